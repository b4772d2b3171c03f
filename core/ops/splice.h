/*
 * splice: what a layer of a stream reads, from the columns that the stream has kept and those that are new.
 *
 * `a` is [outer][length][inner], and has the columns from 0. The state holds the `kept` before those, from
 * byte `place` on, laid out alike and in the type of `out`. `out` gets `count` columns from `start` on. Only
 * those from `low` up to `high` exist, and the mode of a pad says what lies outside. The next state gets the
 * last `kept` columns, at the same place. There is no epilogue.
 */
#ifndef AS_OPS_SPLICE_H
#define AS_OPS_SPLICE_H

#include "core/ir/build.h"
#include "core/ops/kind.h"

extern const as_layer_kind as_splice_layer;

enum {
    AS_SPLICE_COUNT = AS_LINE_INNER + 1,
    AS_SPLICE_START,
    AS_SPLICE_LOW,
    AS_SPLICE_HIGH,
    AS_SPLICE_KEPT,
    AS_SPLICE_PLACE,

    AS_SPLICE_STATE = AS_OPERAND_B,
    AS_SPLICE_NEXT_STATE = AS_OPERAND_EXTRA
};

/* Those that it writes in each line: of `out`, and then of the next state. */
static inline int64_t as_spliced_columns(const int64_t *sizes) {
    return sizes[AS_SPLICE_COUNT] + sizes[AS_SPLICE_KEPT];
}

/* A part of the state that two splices share: one reads it before a layer, and one writes it afterwards. */
typedef struct as_state_slot {
    bool is_placed;
    as_size place;
} as_state_slot;

typedef struct as_splicing {
    as_size axis, length, count, start, low, high, kept, mode;
    double value;
    as_state_slot *slot; /* or NULL */
} as_splicing;

as_value *as_ir_splice(as_ir *ir, as_value *x, const as_splicing *splicing);
/* Adds the state as the last input and output. The splices that only write a slot are kept alive by it. */
void as_ir_add_state(as_ir *ir, as_value *const *writers, int32_t writer_count);

#endif
