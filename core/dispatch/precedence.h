/* Which layers must wait for which. */
#ifndef AS_DISPATCH_PRECEDENCE_H
#define AS_DISPATCH_PRECEDENCE_H

#include "core/network/network.h"

/* A longer network runs one layer after another. */
enum {
    AS_MAX_BRANCHED_LAYERS = 4096
};

/* Zeroed, it is the order in which each layer waits for the one before it. */
typedef struct as_precedence {
    bool has_branches;
    int32_t *first;        /* [layer_count + 1], into `predecessors` */
    int32_t *predecessors; /* without those that another of them waits for */
    uint64_t *ancestors;   /* a row of bits for each layer */
    int32_t row_words;
} as_precedence;

/* A ragged batch fills the device, unless it is of a stream's short chunks. */
static inline bool as_may_run_side_by_side(const as_network *network) {
    return !network->is_ragged || network->streaming;
}

/* Only what the stages and the operands demand. `out` is zeroed if that leaves no two layers independent. */
as_status as_precedence_find(as_arena *arena, const as_network *network, as_precedence *out, as_error *error);

/* Whether `earlier` has always ended when `later` starts. */
static inline bool as_precedes(const as_precedence *order, int32_t earlier, int32_t later) {
    if (!order->has_branches) {
        return earlier < later;
    }
    return order->ancestors[(int64_t)later * order->row_words + earlier / 64] >> (earlier % 64) & 1;
}

/* The first layer that may not have ended when `layer` starts: at the latest, that one itself. */
int32_t as_first_unfinished(const as_precedence *order, int32_t layer);

#endif
