/*
 * Cuts a graph into groups of nodes that can each be fused. No path leaves a group and comes back, and a
 * group reads only from those before it, so the fused graph has no cycle.
 */
#ifndef AS_ONNXRUNTIME_GROUPS_H
#define AS_ONNXRUNTIME_GROUPS_H

#include "native/onnxruntime/graph.h"

typedef enum as_node_fate {
    AS_NODE_OPEN,
    AS_NODE_LEFT,  /* to ONNX Runtime */
    AS_NODE_TAKEN, /* by an earlier group */
} as_node_fate;

typedef struct as_node_state {
    as_node_fate fate; /* the caller decides it */
    bool is_member;
    bool must_wait; /* it comes after the group */
    bool is_light;  /* it follows from constants and integers alone */
} as_node_state;

/* How the group and the rest of the graph use a value. */
typedef struct as_value_state {
    bool is_read_inside, is_read_outside;
    bool is_needed_now; /* by the group, ONNX Runtime or the caller, and not just by later groups */
} as_value_state;

typedef struct as_node_group {
    const as_ort_graph *graph;
    as_node_state *nodes;
    as_value_state *values;
    int32_t member_count;
} as_node_group;

/* All nodes are open. */
as_status as_node_group_start(const as_ort_graph *graph, as_arena *arena, as_node_group *out,
                              as_error *error);
/* Makes members of the open nodes that can run next, together: at least one if there is any, and at most
 * `most`. */
void as_node_group_gather(as_node_group *group, int32_t most);

/* A constant is no input. */
bool as_is_group_input(const as_node_group *group, int32_t value);
bool as_is_group_output(const as_node_group *group, int32_t value);

#endif
