/* The memory of the CPU's recurrence, on which its recipe and its kernels agree. */
#ifndef AS_FAMILIES_CPU_RECURRENCE_H
#define AS_FAMILIES_CPU_RECURRENCE_H

#include "core/base/integer.h"
#include "core/ops/recurrence.h"

enum {
    AS_CPU_RECURRENCE_ITEMS = 4, /* the most in a tile */
    /* An item's rows in the scratch: 4 of sums, 4 of inputs, the hidden state, the cell state and a spare. */
    AS_CPU_RECURRENCE_ITEM_ROWS = 11,
    /* The rows that the items share: 3 of peepholes, the reset bias, and the offsets of a product's terms. */
    AS_CPU_RECURRENCE_SHARED_ROWS = 5
};

/* The floats in a row: the width, rounded up to the widest vector. */
static inline int64_t as_cpu_recurrence_pitch(const as_layer *layer) {
    return as_round_up(layer->attributes[AS_RECURRENCE_WIDTH], 16);
}

#endif
