/*
 * How many columns of a value a stream has, as a function of the columns of its input so far. The variable is
 * the model's own axis, ir->stream.length, which no call of the streaming form gives.
 */
#ifndef AS_OPS_PACE_H
#define AS_OPS_PACE_H

#include "core/ir/ir.h"

/* A length of input past every threshold. */
#define AS_FAR_LENGTH ((int64_t)1 << 28)

/* From the threshold on, both rise by the same amount in each of ir->stream.period columns of input. */
typedef struct as_pace {
    int64_t threshold; /* with less input, nothing is settled */
    as_size settled;   /* the columns that no later input can change */
    as_size total;     /* those that there are if the stream ends here */
} as_pace;

#define as_cannot_stream(ir, ...) as_unsupported(ir, "it cannot stream: " __VA_ARGS__)

/* The value of a size at a length of the input. It must depend on no other axis. */
int64_t as_size_at(as_ir *ir, as_size size, int64_t length);
/* What the size gains in a period. */
int64_t as_gain_of(as_ir *ir, as_size size);
/* The least length of the input, from `from` on, at which a rising size is at least `least`. */
int64_t as_first_length_with(as_ir *ir, as_size size, int64_t least, int64_t from);
/* The largest value of a size that repeats, in the period that starts at `from`. */
int64_t as_most_in_period(as_ir *ir, as_size size, int64_t from);
/* Makes the stream's period one after which this size's roundings repeat too. */
void as_widen_period(as_ir *ir, as_size size);

/* Settles what `ready` says, from the threshold on, but never a column that an early end would leave out. */
as_pace as_new_pace(as_ir *ir, int64_t threshold, as_size ready, as_size total);
/* That of the columns which both have. */
as_pace as_slower_pace(as_ir *ir, as_pace a, as_pace b);

static inline bool as_same_pace(as_pace a, as_pace b) {
    return a.threshold == b.threshold && a.settled == b.settled && a.total == b.total;
}

/* Sizes of a call: the columns before its chunk, those with it, and the difference. */
as_size as_columns_before(as_ir *ir, as_pace pace);
as_size as_columns_after(as_ir *ir, as_pace pace);
as_size as_new_columns(as_ir *ir, as_pace pace);
/* The first of those counts from the reduced position. This one counts from the start of the stream. */
as_size as_all_columns_before(as_ir *ir, as_pace pace);
/* A size of the model as it would be if the stream ended with the call's chunk. */
as_size as_size_at_end(as_ir *ir, as_size size);
/* The size, or 0 if that is negative or `count` is 0, as one atom so that proofs about it stay short. */
as_size as_length_if_any(as_ir *ir, as_size count, as_size size);

#endif
