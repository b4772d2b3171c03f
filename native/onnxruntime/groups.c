#include "native/onnxruntime/groups.h"

#include "core/base/dtype.h"

static bool is_light(const as_node_group *group, const as_ort_node *node) {
    for (int32_t i = 0; i < node->reads.count; i++) {
        const as_ort_value *value = &group->graph->values[node->reads.items[i]];
        bool is_made_lightly = value->producer != AS_NO_INDEX && group->nodes[value->producer].is_light;
        if (as_dtype_is_float(value->dtype) && !value->is_constant && !is_made_lightly) {
            return false;
        }
    }
    return true;
}

as_status as_node_group_start(const as_ort_graph *graph, as_arena *arena, as_node_group *out,
                              as_error *error) {
    *out = (as_node_group){graph, AS_NEW(arena, as_node_state, (size_t)graph->node_count),
                           AS_NEW(arena, as_value_state, (size_t)graph->value_count), 0};
    if (!out->nodes || !out->values) {
        return as_fail_memory(error);
    }
    for (int32_t i = 0; i < graph->node_count; i++) {
        out->nodes[i].is_light = is_light(out, &graph->nodes[i]);
    }
    return AS_OK;
}

static bool must_wait(const as_node_group *group, int32_t index) {
    const as_ort_indices *reads = &group->graph->nodes[index].reads;
    for (int32_t i = 0; i < reads->count; i++) {
        int32_t producer = group->graph->values[reads->items[i]].producer;
        const as_node_state *before = producer == AS_NO_INDEX ? NULL : &group->nodes[producer];
        if (before &&
            (before->must_wait || (before->is_member && group->nodes[index].fate != AS_NODE_OPEN))) {
            return true;
        }
    }
    return false;
}

/* Whether later groups read what the node writes, and nothing else does. */
static bool only_serves_later_groups(const as_node_group *group, const as_ort_node *node) {
    bool serves = false;
    for (int32_t i = 0; i < node->writes.count; i++) {
        const as_value_state *value = &group->values[node->writes.items[i]];
        if (value->is_needed_now) {
            return false;
        }
        serves = serves || value->is_read_outside;
    }
    return serves;
}

/*
 * Arithmetic on shapes and weights is best done where it is used: its results are then known to the compiler,
 * and need not pass through ONNX Runtime. So with `defers`, such nodes wait for their readers.
 */
static void note_readers(as_node_group *group, bool defers) {
    const as_ort_graph *graph = group->graph;
    for (int32_t i = 0; i < graph->value_count; i++) {
        group->values[i] = (as_value_state){.is_needed_now = graph->values[i].is_output};
    }
    for (int32_t i = graph->node_count - 1; i >= 0; i--) {
        const as_ort_node *node = &graph->nodes[i];
        as_node_state *own = &group->nodes[i];
        if (defers && own->is_member && own->is_light && only_serves_later_groups(group, node)) {
            own->is_member = false;
            group->member_count--;
        }
        for (int32_t j = 0; j < node->reads.count; j++) {
            as_value_state *value = &group->values[node->reads.items[j]];
            value->is_read_inside |= own->is_member;
            value->is_read_outside |= !own->is_member;
            value->is_needed_now |= own->is_member || own->fate == AS_NODE_LEFT;
        }
    }
}

void as_node_group_gather(as_node_group *group, int32_t most) {
    group->member_count = 0;
    for (int32_t i = 0; i < group->graph->node_count; i++) {
        as_node_state *own = &group->nodes[i];
        own->must_wait = must_wait(group, i);
        own->is_member = own->fate == AS_NODE_OPEN && !own->must_wait && group->member_count < most;
        group->member_count += own->is_member;
    }
    note_readers(group, group->member_count < most);
}

static bool is_made_inside(const as_node_group *group, int32_t value) {
    int32_t producer = group->graph->values[value].producer;
    return producer != AS_NO_INDEX && group->nodes[producer].is_member;
}

bool as_is_group_input(const as_node_group *group, int32_t value) {
    return group->values[value].is_read_inside && !is_made_inside(group, value) &&
           !group->graph->values[value].is_constant;
}

bool as_is_group_output(const as_node_group *group, int32_t value) {
    return is_made_inside(group, value) &&
           (group->values[value].is_read_outside || group->graph->values[value].is_output);
}
