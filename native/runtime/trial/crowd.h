/*
 * The other items in a trial of a layer that runs for each item of a ragged batch. They have smaller sizes,
 * as a real batch's differ, and memory of their own. They are timed but not checked.
 */
#ifndef AS_TRIAL_CROWD_H
#define AS_TRIAL_CROWD_H

#include "core/dispatch/arguments.h"
#include "native/runtime/trial/buffer.h"

enum {
    /* A row of the trial's table has the layer's words, then these. */
    AS_TRIAL_SHARE = AS_MAX_WORDS,
    AS_TRIAL_SCRATCH,
    AS_TRIAL_COUNT, /* in the first row: how many items take part */
    AS_TRIAL_ROW_WORDS
};

typedef struct as_crowd {
    int32_t count;  /* of all items, with the trial's own, which is the first */
    uint64_t *rows; /* on the host */
    as_buffer buffers[AS_OPERAND_COUNT];
} as_crowd;

/* The first of the layer's operands that is the same tensor. */
static inline int as_first_use(const as_layer *layer, int operand) {
    int first = 0;
    while (layer->operands[first] != layer->operands[operand]) {
        first++;
    }
    return first;
}

/*
 * Gives the rows after the first their sizes, and memory for each operand that is not constant. `axes` are
 * those of the first item, and `values` is scratch.
 */
as_status as_crowd_gather(as_lab *lab, const as_network *network, const as_layer *layer, const int64_t *axes,
                          int64_t *values, as_crowd *crowd, as_error *error);
void as_crowd_release(as_lab *lab, as_crowd *crowd);

#endif
