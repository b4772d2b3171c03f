/* A schedule is the launches of one stage, which is usually the whole network, for one group of sizes. */
#ifndef AS_DISPATCH_SCHEDULE_H
#define AS_DISPATCH_SCHEDULE_H

#include "core/dispatch/choice.h"
#include "core/dispatch/placement.h"

/* The first words of a row in a ragged batch's table: see batch.h. */
enum {
    AS_ROW_SHARE, /* an as_share_word; in the first row, the number of items */
    AS_ROW_ZERO,  /* the offset in what needs none */
    AS_ROW_TABLE
};

/* Launch `to` runs after launch `from`, which has the lower index. */
typedef struct as_edge {
    int32_t from, to;
} as_edge;

/* One launch. Where sizes come from the table, node 0 writes it and has the layer AS_NONE. */
typedef struct as_launch_node {
    int32_t layer, step;
    uint32_t grid; /* if the layer reads the table: the same for the whole group. See as_node_grid. */
    bool overlaps; /* it has one predecessor, a layer's launch, and may start before that ends */
} as_launch_node;

typedef struct as_scheduled_layer {
    as_choice choice;
    bool from_plan;
    as_recipe recipe;     /* at the largest sizes that the schedule was made for */
    int32_t scratch_word; /* in a ragged network: where a row has its offset, or AS_ROW_ZERO */
} as_scheduled_layer;

typedef struct as_schedule {
    int32_t id;    /* from 0, in the order in which a dispatch made its schedules */
    int32_t group; /* AS_NONE if the cost model made it, for calls that the plan does not cover */
    int32_t stage;
    bool is_tuned;              /* each layer's choice is from the plan */
    as_scheduled_layer *layers; /* by the network's layer. Those of other stages are blank. */
    as_launch_node *nodes;
    int32_t node_count;
    as_edge *edges;
    int32_t edge_count;
    uint64_t topology;             /* a hash of what a graph update cannot change */
    int32_t graph;                 /* which of the session's graphs runs it; AS_NONE for plain launches */
    int32_t most_items, row_words; /* in a ragged network */
    uint32_t size_class;           /* if not 0, it takes the unplanned calls of this class */

    /* Of a group's first schedule: the axes for which it holds, and its size at the group's largest sample.
     */
    as_interval box[AS_MAX_AXES];
    int64_t largest_tensor;

    int32_t alignment_bytes;       /* that it needs of the caller's pointers */
    struct as_schedule *unaligned; /* for calls that lack it; NULL if it needs none */
    bool prefers_cudnn;            /* the winner is this engine, and the launches are its stand-in */
    as_variant cudnn;
} as_schedule;

/* The first node that belongs to a layer. A ragged batch's table is copied to the device, and has no node. */
static inline int32_t as_first_layer_node(const as_network *network) {
    return network->sizes_from_table && !network->is_ragged;
}

/* Of the table of a ragged network. */
static inline int64_t as_rows_bytes(const as_schedule *schedule) {
    return (schedule->most_items + 1) * (int64_t)schedule->row_words * (int64_t)sizeof(uint64_t);
}

static inline int64_t as_counter_slot_bytes(const as_network *network, const as_schedule *schedule,
                                            int32_t layer) {
    return schedule->layers[layer].recipe.counter_bytes *
           (network->layers[layer].per_item ? schedule->most_items : 1);
}

/* The sizes that a schedule must serve, as values of the network's expressions. */
typedef struct as_extent {
    const int64_t *typical; /* for choosing, and for the grids */
    const int64_t *highest; /* none is ever above these */
    double grid_headroom;   /* a fixed grid covers up to this many times the typical tiles */
    as_index_width index;   /* no layer may use narrower indices */
    int64_t most_items;     /* in a batch, if the network is ragged */
} as_extent;

/* Fills in the nodes, edges, topology and alignment of a schedule whose layers have their choices. */
as_status as_schedule_complete(as_arena *arena, const as_network *network, const as_target *target,
                               const as_precedence *order, const as_extent *extent, as_schedule *schedule,
                               as_error *error);

/* The blocks of a layer's node in a call with these values. */
uint32_t as_node_grid(const as_network *network, const as_target *target, const as_schedule *schedule,
                      int32_t node, const int64_t *values);

/* The start of a layer's scratch slot that holds weights which are prepared on each call. */
int64_t as_scratch_prepared_bytes(const as_layer *layer, const as_recipe *recipe);
/* All of it, for one item. */
int64_t as_scratch_bytes(const as_layer *layer, const as_recipe *recipe);

/* as_slot_holds for all that the schedule needs at these values. Items of a batch count as all alike. */
bool as_schedule_fits(const as_network *network, const as_target *target, const as_schedule *schedule,
                      const int64_t *values, double headroom, as_placement *placement);

#endif
