/*
 * Where things lie in a session's arena. Its slots are the tensors, then each layer's scratch (weights that
 * are prepared on each call, then the workspace), then each layer's counters, then the table of sizes.
 * Tensors and scratch share memory where their lifetimes allow; counters and the table come first and never
 * do.
 */
#ifndef AS_DISPATCH_PLACEMENT_H
#define AS_DISPATCH_PLACEMENT_H

#include "core/dispatch/precedence.h"

enum {
    AS_SLOT_ALIGNMENT_BYTES = 256
};

typedef struct as_placement {
    int64_t *capacities, *offsets; /* by slot, in bytes */
    int64_t lasting_bytes;         /* the part that keeps its contents, and must start as zeros */
    int64_t total_bytes;
} as_placement;

static inline int32_t as_scratch_slot(const as_network *network, int32_t layer) {
    return network->tensor_count + layer;
}

static inline int32_t as_counter_slot(const as_network *network, int32_t layer) {
    return network->tensor_count + network->layer_count + layer;
}

static inline int32_t as_table_slot(const as_network *network) {
    return network->tensor_count + 2 * network->layer_count;
}

/* With the capacities of `from`, or with none if that is NULL. */
as_status as_placement_new(const as_network *network, const as_placement *from, as_placement *out,
                           as_error *error);
void as_placement_release(as_placement *placement);

/*
 * Whether the slot has room for so many bytes. If `headroom` is above 0, a capacity that falls short is
 * raised to that many times what is needed, and the placement must then be arranged.
 */
bool as_slot_holds(as_placement *placement, int32_t slot, int64_t bytes, double headroom);
/* The same for the bytes of all slots. */
bool as_placement_holds(as_placement *placement, const as_network *network, const int64_t *needs,
                        double headroom);

/* Sets the offsets and totals from the capacities. They hold however the layers run within `order`. */
as_status as_placement_arrange(as_placement *placement, const as_network *network, const as_precedence *order,
                               as_error *error);

#endif
