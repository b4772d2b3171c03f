/*
 * splice: what a layer of a stream reads, from the columns that the stream has kept and those that are new.
 *
 * `a` is [outer][length][inner], and has the columns from 0. The state holds the `kept` before those, from
 * byte `place` on, laid out alike and in the type of `out`. `out` gets `count` columns from `start` on. Only
 * those from `low` up to `high` exist, and the mode of a pad says what lies outside. The next state gets the
 * last `kept` columns, at the same place. There is no epilogue.
 *
 * `second`, if it is there, is like `out` with a count and a start of its own. Otherwise that count is 0.
 */
#ifndef AS_OPS_SPLICE_H
#define AS_OPS_SPLICE_H

#include "core/ir/build.h"
#include "core/ir/steps.h"
#include "core/ops/kind.h"

extern const as_layer_kind as_splice_layer;

enum {
    AS_SPLICE_COUNT = AS_LINE_INNER + 1,
    AS_SPLICE_START,
    AS_SPLICE_LOW,
    AS_SPLICE_HIGH,
    AS_SPLICE_KEPT,
    AS_SPLICE_PLACE,
    AS_SPLICE_SECOND_COUNT,
    AS_SPLICE_SECOND_START,

    AS_SPLICE_STATE = AS_OPERAND_B,
    AS_SPLICE_NEXT_STATE = AS_OPERAND_EXTRA,
    AS_SPLICE_SECOND
};

/* Those that it writes in each line: of `out`, of `second`, and then of the next state. */
static inline int64_t as_spliced_columns(const int64_t *sizes) {
    return sizes[AS_SPLICE_COUNT] + sizes[AS_SPLICE_SECOND_COUNT] + sizes[AS_SPLICE_KEPT];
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

/* Whether the step is a splice that pads with zeros, and whose part of the state is its own. */
bool as_is_plain_splice(const as_ir_step *step);
/* Makes a splice give another's result too. False if they read or pad other columns. */
bool as_join_splices(as_ir *ir, as_ir_step *splice, const as_ir_step *other);
/* Gives each splice without a slot its part of the state. */
void as_place_splices(as_ir *ir);

#endif
