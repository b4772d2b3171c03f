/* Which of a graph's nodes a session updates between two calls, or why it has more to do. */
#include <stdio.h>
#include <string.h>

#include "core/plan/internal.h"
#include "core/report/query.h"

/* All that a layer's launch is made from, apart from the caller's pointers. */
typedef struct node_state {
    int32_t layer;
    const as_choice *choice;
    const as_step *step;
    uint32_t grid;
} node_state;

/* Collects the changes to one node, whose object is opened at the first. */
typedef struct node_update {
    as_json_writer *out;
    const as_network *network;
    int32_t node, layer;
    int32_t count, most_listed; /* of changes. Those past the most are only counted. */
} node_update;

const char *as_call_mode(const as_routed_call *call) {
    const as_schedule *schedule = call->route.schedule;
    if (call->is_empty) {
        return "nothing";
    }
    return schedule->prefers_cudnn ? "cudnn" : schedule->graph == AS_NONE ? "launches" : "graph";
}

int32_t as_call_group(const as_plan *plan, const as_routed_call *call) {
    const as_schedule *schedule = call->route.schedule;
    return schedule && schedule->group != AS_NONE ? schedule->group : as_plan_group(plan, call->axes);
}

/* False if the change is not listed. */
static bool begin_change(node_update *changes, const char *key) {
    if (changes->count++ == 0) {
        as_json_open_object(changes->out, NULL, AS_JSON_INLINE);
        as_json_put_integer(changes->out, "node", changes->node);
        if (changes->layer == AS_NONE) {
            as_json_put_null(changes->out, "layer");
        } else {
            as_json_put_integer(changes->out, "layer", changes->layer);
        }
        as_json_open_array(changes->out, "changes", AS_JSON_INLINE);
    }
    if (changes->count > changes->most_listed) {
        return false;
    }
    as_json_open_object(changes->out, NULL, AS_JSON_INLINE);
    as_json_put_string(changes->out, "key", key);
    return true;
}

static void end_update(node_update *changes) {
    if (changes->count > 0) {
        as_json_close(changes->out);
        if (changes->count > changes->most_listed) {
            as_json_put_integer(changes->out, "unlisted_changes", changes->count - changes->most_listed);
        }
        as_json_close(changes->out);
    }
}

static void compare_integers(node_update *changes, const char *key, int64_t from, int64_t to) {
    if (from != to && begin_change(changes, key)) {
        as_json_put_integer(changes->out, "from", from);
        as_json_put_integer(changes->out, "to", to);
        as_json_close(changes->out);
    }
}

static void compare_strings(node_update *changes, const char *key, const char *from, const char *to) {
    if (strcmp(from, to) != 0 && begin_change(changes, key)) {
        as_json_put_string(changes->out, "from", from);
        as_json_put_string(changes->out, "to", to);
        as_json_close(changes->out);
    }
}

static node_state state_of(const as_dispatch *dispatch, const as_routed_call *call, int32_t index) {
    const as_schedule *schedule = call->route.schedule;
    const as_launch_node *node = &schedule->nodes[index];
    const as_scheduled_layer *scheduled = &schedule->layers[node->layer];
    return (node_state){
        node->layer, &scheduled->choice, &scheduled->recipe.steps[node->step],
        as_node_grid(dispatch->network, &dispatch->options.target, schedule, index, call->values)};
}

static as_label variant_label(const as_choice *choice) {
    return as_choice_label(&(as_choice){.variant = choice->variant, .policy = {AS_MAX_GRID, 1}});
}

static void compare_variants(node_update *changes, const as_choice *from, const as_choice *to) {
    if (!as_variant_equal(&from->variant, &to->variant) && begin_change(changes, "variant")) {
        as_json_put_string(changes->out, "from", variant_label(from).text);
        as_json_put_string(changes->out, "to", variant_label(to).text);
        as_json_close(changes->out);
    }
}

static void compare_layer_nodes(node_update *changes, const as_dispatch *dispatch, const as_routed_call *from,
                                const as_routed_call *to) {
    node_state before = state_of(dispatch, from, changes->node);
    node_state after = state_of(dispatch, to, changes->node);
    const as_layer *layer = &changes->network->layers[after.layer];
    compare_integers(changes, "layer", before.layer, after.layer);
    compare_variants(changes, before.choice, after.choice);
    compare_strings(changes, "kernel", before.step->entry, after.step->entry);
    compare_integers(changes, "grid", before.grid, after.grid);
    compare_integers(changes, "threads", before.step->threads, after.step->threads);
    compare_integers(changes, "shared_bytes", before.step->shared_bytes, after.step->shared_bytes);
    compare_integers(changes, "split", before.choice->policy.split, after.choice->policy.split);
    for (int32_t i = 0; !layer->sizes_from_table && i < layer->size_count; i++) {
        compare_integers(changes, layer->op->sizes[i], from->values[layer->sizes[i]],
                         to->values[layer->sizes[i]]);
    }
}

/* Each word of the table is named after the first layer that reads it. */
static void compare_tables(node_update *changes, const as_dispatch *dispatch, const as_routed_call *from,
                           const as_routed_call *to) {
    int32_t next_place = 0;
    for (int32_t i = 0; i < dispatch->updates.count; i++) {
        const as_update *update = &dispatch->updates.items[i];
        bool is_first = dispatch->update_places[i] == next_place;
        next_place += is_first;
        if (is_first && update->is_size) {
            as_expr expr = update->input - as_first_size_input(changes->network);
            as_label key = {""};
            if (changes->count < changes->most_listed) {
                snprintf(key.text, sizeof key.text, "%.200s.%s", changes->network->layers[update->layer].name,
                         as_update_key(changes->network, update));
            }
            compare_integers(changes, key.text, from->values[expr], to->values[expr]);
        }
    }
}

static void put_node_updates(as_json_writer *out, const as_dispatch *dispatch, const as_routed_call *from,
                             const as_routed_call *to, int32_t max_changes) {
    const as_schedule *schedule = to->route.schedule;
    int32_t patch_count = 0;
    for (int32_t node = 0; node < schedule->node_count; node++) {
        node_update changes = {out, dispatch->network, node, schedule->nodes[node].layer,
                               .most_listed = patch_count < max_changes ? max_changes : 0};
        if (changes.layer == AS_NONE) {
            compare_tables(&changes, dispatch, from, to);
        } else if (schedule != from->route.schedule || !dispatch->network->sizes_from_table) {
            compare_layer_nodes(&changes, dispatch, from, to);
        }
        end_update(&changes);
        patch_count += changes.count > 0;
    }
}

typedef struct verdict {
    const char *action, *reason;
} verdict;

static verdict judge(const as_routed_call *from, const as_routed_call *to) {
    const as_schedule *before = from->route.schedule;
    const as_schedule *after = to->route.schedule;
    if (to->is_empty) {
        return (verdict){"none", "the call has no results, so nothing runs"};
    }
    if (to->is_new_schedule) {
        return (verdict){"rebuild", to->is_new_graph
                                        ? "the plan does not cover these sizes: the session loads the "
                                          "cost model's kernels and instantiates a graph for them"
                                        : "the plan does not cover these sizes: the session loads the "
                                          "cost model's kernels"};
    }
    if (!to->route.fits) {
        return (verdict){"rebuild", "the arena has to grow, which moves what every node points to"};
    }
    if (after->prefers_cudnn) {
        return (verdict){"none", "cuDNN's engine is launched directly, with a plan for each size"};
    }
    if (after->graph == AS_NONE) {
        return (verdict){"none", "no graph is kept for this call, so its kernels are launched one by one"};
    }
    if (from->is_of_other_variant) {
        return (verdict){"switch", "it takes another variant of the network, whose graph the session holds "
                                   "already and updates from its own last call"};
    }
    if (strcmp(as_call_mode(from), "graph") != 0 || before->graph != after->graph) {
        return (verdict){"switch",
                         before->topology == after->topology
                             ? "it runs on a graph that the session holds already, which is updated from "
                               "its own last call"
                             : "its launches differ in number or order, which no graph update can change: it "
                               "runs on another graph that the session holds already, which is updated "
                               "from its own last call"};
    }
    return (verdict){"patch", "both calls run on the same graph"};
}

void as_put_transition(as_json_writer *out, const char *key, const as_dispatch *dispatch,
                       const as_routed_call *from, const as_routed_call *to, int32_t max_changes) {
    verdict result = judge(from, to);
    as_json_open_object(out, key, AS_JSON_LINES);
    as_put_sizes(out, "sizes", dispatch->network, from->axes);
    as_json_put_integer(out, "group_id", as_call_group(dispatch->options.plan, from));
    as_json_put_string(out, "action", result.action);
    as_json_put_string(out, "reason", result.reason);
    as_json_open_array(out, "patches", AS_JSON_LINES);
    if (strcmp(result.action, "patch") == 0) {
        put_node_updates(out, dispatch, from, to, max_changes);
    }
    as_json_close(out);
    as_json_close(out);
}
