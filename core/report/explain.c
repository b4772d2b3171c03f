/* What a session would do for one call. The decisions are core/dispatch's, which the runtime follows too. */
#include <math.h>

#include "core/dispatch/grid.h"
#include "core/network/ragged.h"
#include "core/network/variants.h"
#include "core/plan/internal.h"
#include "core/report/info.h"
#include "core/report/query.h"
#include "core/report/streams.h"

/* A session just after its creation. It borrows from the document's dispatch, which it leaves as it was. */
typedef struct fresh_session {
    as_dispatch dispatch;
    bool owns_placement;
} fresh_session;

static as_status start_session(as_query *query, fresh_session *out) {
    const as_dispatch *dispatch;
    AS_TRY(as_query_dispatch(query, query->device, &dispatch));
    out->dispatch = *dispatch;
    out->dispatch.arena = (as_arena){0};
    return AS_OK;
}

static void end_session(fresh_session *session) {
    if (session->owns_placement) {
        as_placement_release(&session->dispatch.placement);
    }
    as_arena_release(&session->dispatch.arena);
}

static bool has_no_results(const as_network *network, const int64_t *values) {
    for (int32_t i = 0; i < network->output_count; i++) {
        if (values[network->tensors[network->outputs[i]].elements] > 0) {
            return false;
        }
    }
    return true;
}

static as_status route_stage(as_query *query, fresh_session *session, int32_t stage, as_routed_call *call) {
    as_dispatch *dispatch = &session->dispatch;
    int32_t schedule_count = dispatch->schedule_count;
    int32_t graph_count = dispatch->graph_count;
    int32_t alignment_bytes;
    AS_TRY(
        as_request_int32(query, "alignment_bytes", 1, INT32_MAX, AS_FULL_ALIGNMENT_BYTES, &alignment_bytes));
    alignment_bytes &= -alignment_bytes;
    call->batch.launch.stage = stage;
    AS_TRY(
        dispatch->network->is_ragged
            ? as_route_launch(query, dispatch, &call->batch.launch, alignment_bytes, call->axes, &call->route)
            : as_dispatch_route_evaluated(dispatch, stage, call->axes, alignment_bytes, &call->route,
                                          query->error));
    call->is_empty =
        stage == as_last_stage(dispatch->network) && has_no_results(dispatch->network, call->values);
    call->is_new_schedule = dispatch->schedule_count > schedule_count;
    call->is_new_graph = dispatch->graph_count > graph_count;
    if (!call->route.fits && !call->is_empty) {
        as_placement grown;
        AS_TRY(as_dispatch_grow(dispatch, &call->route, INT64_MAX, &grown, query->error));
        if (session->owns_placement) {
            as_placement_release(&dispatch->placement);
        }
        dispatch->placement = grown;
        session->owns_placement = true;
    }
    return AS_OK;
}

/* Fills calls[stage] for each stage, from the axes of the first. */
static as_status make_call(as_query *query, fresh_session *session, as_routed_call *calls) {
    const as_network *network = session->dispatch.network;
    session->dispatch.values = calls->values = AS_NEW(&query->scratch, int64_t, (size_t)network->exprs.count);
    if (!calls->values) {
        return as_fail_memory(query->error);
    }
    AS_TRY(as_network_evaluate(network, calls->axes, calls->values, query->error));
    AS_TRY(as_check_extents(network, calls->values, query->error));
    AS_TRY(network->is_ragged ? as_choose_launch(query, &session->dispatch, &calls->batch) : AS_OK);
    for (int32_t stage = 0; stage < network->stage_count; stage++) {
        calls[stage] = calls[0];
        AS_TRY(route_stage(query, session, stage, &calls[stage]));
    }
    return AS_OK;
}

static void put_operands(as_json_writer *out, const as_network *network, const as_layer *layer,
                         const int64_t *values) {
    as_json_open_array(out, "operands", AS_JSON_INLINE);
    for (int slot = 0; slot < AS_OPERAND_COUNT; slot++) {
        if (layer->operands[slot] == AS_NONE) {
            continue;
        }
        const as_tensor *tensor = &network->tensors[layer->operands[slot]];
        as_json_open_object(out, NULL, AS_JSON_INLINE);
        as_json_put_string(out, "key", layer->op->operands[slot]);
        as_json_put_string(out, "tensor", tensor->name);
        as_json_put_string(out, "kind", as_tensor_kind_name(tensor->kind));
        as_json_put_boolean(out, "written", as_layer_writes(layer, slot));
        as_put_dims(out, "dims", tensor, values);
        as_json_close(out);
    }
    as_json_close(out);
}

/* A pointer shows as the name of its tensor. */
static void put_updates(as_json_writer *out, const as_dispatch *dispatch, int32_t layer,
                        const int64_t *values) {
    const as_network *network = dispatch->network;
    as_json_open_object(out, "updates", AS_JSON_INLINE);
    for (int32_t i = dispatch->updates.first[layer]; i < dispatch->updates.first[layer + 1]; i++) {
        const as_update *update = &dispatch->updates.items[i];
        const char *key = as_update_key(network, update);
        if (update->is_size) {
            as_json_put_integer(out, key, values[update->input - as_first_size_input(network)]);
        } else {
            as_json_put_string(out, key,
                               network->tensors[network->layers[layer].operands[update->slot]].name);
        }
    }
    as_json_close(out);
}

static int64_t count_tiles(const as_routed_call *call, const as_problem *problem, const as_choice *choice,
                           int32_t step) {
    const as_batch *launch = &call->batch.launch;
    if (!problem->layer->per_item) {
        return as_variant_recipe(problem, &choice->variant, &choice->policy).steps[step].tiles;
    }
    int64_t tiles = 0;
    for (int32_t i = 0; i < launch->count; i++) {
        int64_t sizes[AS_MAX_SIZES];
        as_layer_sizes(problem->layer, launch->items[i]->values, sizes);
        const as_problem own = {problem->layer, problem->target, sizes};
        tiles += as_variant_recipe(&own, &choice->variant, &choice->policy).steps[step].tiles;
    }
    return tiles;
}

/* `node` is the layer's first, and moves past its last. */
static void put_launches(as_json_writer *out, const as_dispatch *dispatch, const as_routed_call *call,
                         const as_problem *problem, int32_t layer, int32_t *node) {
    const as_schedule *schedule = call->route.schedule;
    const as_choice *choice = &schedule->layers[layer].choice;
    as_recipe recipe = as_variant_recipe(problem, &choice->variant, &choice->policy);
    as_json_open_array(out, "launches", AS_JSON_INLINE);
    for (; !call->is_empty && *node < schedule->node_count && schedule->nodes[*node].layer == layer;
         ++*node) {
        const as_step *step = &recipe.steps[schedule->nodes[*node].step];
        uint32_t grid = as_node_grid(dispatch->network, problem->target, schedule, *node, call->values);
        int64_t tiles = count_tiles(call, problem, choice, schedule->nodes[*node].step);
        as_json_open_object(out, NULL, AS_JSON_INLINE);
        as_json_put_integer(out, "node", *node);
        as_json_put_string(out, "kernel", step->entry);
        as_json_put_integer(out, "grid", grid);
        as_json_put_integer(out, "threads", step->threads);
        as_json_put_integer(out, "shared_bytes", step->shared_bytes);
        as_json_put_integer(out, "tiles", tiles);
        as_json_put_integer(out, "block", as_ceildiv_rule(tiles, grid, 0).block);
        as_json_close(out);
    }
    as_json_close(out);
}

/* The time of what runs: measured at the group's samples, or else the cost model's at this size. */
static double layer_us(const as_query *query, const as_dispatch *dispatch, const as_routed_call *call,
                       int32_t index) {
    const as_schedule *schedule = call->route.schedule;
    const as_choice *choice = &schedule->layers[index].choice;
    const as_layer *layer = &dispatch->network->layers[index];
    int64_t sizes[AS_MAX_SIZES];
    if (call->is_empty) {
        return 0;
    }
    if (schedule->prefers_cudnn) {
        return as_plan_winner(query->plan, query->device, index, schedule->group)->us;
    }
    if (schedule->layers[index].from_plan) {
        return choice->us;
    }
    as_layer_sizes(layer, call->values, sizes);
    /* Each item has a part of the device, and those that find none free wait for one. */
    const as_target *device = &dispatch->options.target;
    int64_t items = layer->per_item ? as_item_count(dispatch->network, call->values) : 1;
    as_target part = as_target_for(device, layer, items);
    double turns = fmax((double)items * part.units / device->units, 1);
    return turns * choice->variant.family->estimate_us(&(as_problem){layer, &part, sizes}, &choice->variant,
                                                       &choice->policy);
}

static as_work work_of(const as_network *network, const as_layer *layer, const as_routed_call *call) {
    const as_batch *launch = &call->batch.launch;
    as_work work = {0};
    for (int32_t i = 0; i < as_max(launch->count, 1); i++) {
        as_add_work(network, layer, launch->count ? launch->items[i]->values : call->values, i == 0, &work);
    }
    return work;
}

static void put_ranking(const as_query *query, int32_t layer, int32_t group) {
    const as_tuning *tuning =
        group == AS_NONE ? NULL : as_plan_tuning(query->plan, query->device, layer, group);
    int32_t places[2] = {tuning ? tuning->winner : AS_NONE,
                         tuning ? as_tuning_best(tuning, tuning->winner) : AS_NONE};
    for (int i = 0; i < 2; i++) {
        as_put_candidate(query->out, i ? "runner_up" : "winner", query->device,
                         places[i] == AS_NONE ? NULL : &tuning->timings[places[i]]);
    }
}

static void put_kernel(const as_query *query, const as_dispatch *dispatch, const as_routed_call *call,
                       int32_t index, double total_us) {
    const as_schedule *schedule = call->route.schedule;
    const as_scheduled_layer *scheduled = &schedule->layers[index];
    as_json_writer *out = query->out;
    double us = layer_us(query, dispatch, call, index);
    as_json_put_string(out, "family", scheduled->choice.variant.family->name);
    as_json_put_string(out, "label", as_choice_label(&scheduled->choice).text);
    as_json_put_boolean(out, "measured", scheduled->from_plan || schedule->prefers_cudnn);
    as_json_put_rounded(out, "us", us, 3);
    as_json_put_rounded(out, "share", total_us > 0 ? us / total_us : 0, 6);
    as_put_layer_state_bytes(out, &dispatch->network->layers[index], call->values);
}

static void put_layer(const as_query *query, const as_dispatch *dispatch, const as_routed_call *call,
                      const char *key, int32_t index, double total_us, int32_t *node) {
    const as_network *network = dispatch->network;
    const as_layer *layer = &network->layers[index];
    const as_schedule *schedule = call->route.schedule;
    as_json_writer *out = query->out;
    int64_t sizes[AS_MAX_SIZES];
    as_layer_sizes(layer, call->values, sizes);
    as_json_open_object(out, key, AS_JSON_INLINE);
    as_json_put_string(out, "name", layer->name);
    as_json_put_string(out, "op", layer->op->name);
    as_json_put_string(out, "fused", layer->fused);
    put_kernel(query, dispatch, call, index, total_us);
    as_work work = work_of(network, layer, call);
    as_json_put_rounded(out, "flops", work.flops, 0);
    as_json_put_rounded(out, "bytes", work.bytes, 0);
    put_ranking(query, index, schedule->group);
    put_launches(out, dispatch, call, &(as_problem){layer, &dispatch->options.target, sizes}, index, node);
    put_updates(out, dispatch, index, call->values);
    put_operands(out, network, layer, call->values);
    as_json_close(out);
}

/* `node` is as for put_launches. */
static void put_layer_outline(const as_query *query, const as_dispatch *dispatch, const as_routed_call *call,
                              int32_t index, double total_us, int32_t *node) {
    const as_network *network = dispatch->network;
    const as_schedule *schedule = call->route.schedule;
    const as_tensor *output = &network->tensors[network->layers[index].operands[AS_OPERAND_OUT]];
    as_json_writer *out = query->out;
    as_json_open_object(out, NULL, AS_JSON_INLINE);
    put_kernel(query, dispatch, call, index, total_us);
    as_json_open_array(out, "grids", AS_JSON_INLINE);
    for (; !call->is_empty && *node < schedule->node_count && schedule->nodes[*node].layer == index;
         ++*node) {
        as_json_put_integer(out, NULL,
                            as_node_grid(network, &dispatch->options.target, schedule, *node, call->values));
    }
    as_json_close(out);
    as_put_dims(out, "output", output, call->values);
    as_json_close(out);
}

/* The call of a layer's stage. Each stage numbers its own nodes, so at its first layer `node` starts anew. */
static const as_routed_call *enter_layer(const as_network *network, const as_routed_call *calls,
                                         int32_t layer, int32_t *node) {
    int32_t stage = network->layers[layer].stage;
    *node = layer == network->stages[stage].first ? as_first_layer_node(network) : *node;
    return &calls[stage];
}

/* Every layer in brief, and one in full. */
static as_status put_outline(as_query *query, const as_dispatch *dispatch, const as_routed_call *calls,
                             int32_t slowest, double total_us) {
    int32_t count = dispatch->network->layer_count;
    int32_t focus;
    AS_TRY(as_request_int32(query, "layer", 0, count - 1, slowest, &focus));
    int32_t node = 0;
    int32_t focus_node = 0;
    as_json_open_array(query->out, "layers", AS_JSON_LINES);
    for (int32_t i = 0; i < count; i++) {
        const as_routed_call *call = enter_layer(dispatch->network, calls, i, &node);
        focus_node = i == focus ? node : focus_node;
        put_layer_outline(query, dispatch, call, i, total_us, &node);
    }
    as_json_close(query->out);
    if (focus != AS_NONE) {
        as_json_put_integer(query->out, "focus_layer", focus);
        put_layer(query, dispatch, &calls[dispatch->network->layers[focus].stage], "focus", focus, total_us,
                  &focus_node);
    }
    return AS_OK;
}

static void put_route(as_json_writer *out, const as_routed_call *call) {
    const as_schedule *schedule = call->route.schedule;
    as_json_put_string(out, "unplanned", call->route.unplanned);
    as_json_put_boolean(out, "falls_back", call->route.fallback != NULL);
    as_json_put_string(out, "runs", as_call_mode(call));
    as_json_put_number(out, "graph", schedule->graph == AS_NONE ? NAN : (double)schedule->graph);
    as_json_put_integer(out, "node_count", call->is_empty ? 0 : schedule->node_count);
}

static void put_stages(const as_query *query, const as_network *network, const as_routed_call *calls) {
    as_json_writer *out = query->out;
    as_json_open_array(out, "stages", AS_JSON_LINES);
    for (int32_t i = 0; i < network->stage_count; i++) {
        int32_t group = calls[i].route.schedule->group;
        as_json_open_object(out, NULL, AS_JSON_INLINE);
        as_put_stage(out, network, i);
        as_json_put_number(out, "group_id", group == AS_NONE ? NAN : (double)group);
        put_route(out, &calls[i]);
        as_json_close(out);
    }
    as_json_close(out);
}

/* What it says of the call as a whole is of the last stage. */
static as_status put_call(as_query *query, const as_dispatch *dispatch, const as_routed_call *calls,
                          bool is_outline) {
    const as_network *network = dispatch->network;
    const as_routed_call *call = &calls[as_last_stage(network)];
    as_json_writer *out = query->out;
    int32_t group = as_call_group(query->plan, call);
    double total_us = 0;
    double slowest_us = -1;
    int32_t slowest = AS_NONE;
    for (int32_t i = 0; i < network->layer_count; i++) {
        double us = layer_us(query, dispatch, &calls[network->layers[i].stage], i);
        total_us += us;
        if (us > slowest_us) {
            slowest_us = us;
            slowest = i;
        }
    }
    as_json_put_string(out, "device", query->device ? query->device->identity.name : NULL);
    as_put_sizes(out, "sizes", network, call->axes);
    as_json_put_integer(out, "variant", as_variants_index(query->plan->first_network, network));
    as_json_put_integer(out, "group_id", group);
    as_json_put_string(out, "group_label", as_group_label(query->plan, group).text);
    bool is_covered_batch = network->is_ragged && call->route.schedule->group != AS_NONE;
    as_json_put_boolean(out, "in_ranges", is_covered_batch || as_plan_in_ranges(query->plan, call->axes));
    put_route(out, call);
    AS_TRY(network->is_ragged ? as_put_batch(query, &call->batch) : AS_OK);
    if (network->stage_count > 1) {
        put_stages(query, network, calls);
    }
    as_json_put_integer(out, "arena_bytes", dispatch->placement.total_bytes);
    as_put_state_bytes(out, network, call->values);
    as_json_put_rounded(out, "us", total_us, 3);
    if (is_outline) {
        return put_outline(query, dispatch, calls, slowest, total_us);
    }
    as_json_open_array(out, "layers", AS_JSON_LINES);
    int32_t node = 0;
    for (int32_t i = 0; i < network->layer_count; i++) {
        put_layer(query, dispatch, enter_layer(network, calls, i, &node), NULL, i, total_us, &node);
    }
    as_json_close(out);
    return AS_OK;
}

static as_status find_variant(as_query *query, const int64_t *axes, const as_plan **out) {
    const as_network *first = query->plan->first_network;
    const as_network *variant;
    int64_t *values = AS_NEW(&query->scratch, int64_t, (size_t)as_variants_expr_count(first));
    if (!values) {
        return as_fail_memory(query->error);
    }
    AS_TRY(as_variants_evaluate(first, axes, values, &variant, query->error));
    *out = as_plan_of_variant(query->documents[0]->plan, as_variants_index(first, variant));
    return AS_OK;
}

static as_status read_call(as_query *query, const char *key, const as_json *items, const int64_t *like,
                           as_routed_call *call) {
    bool is_ragged = query->plan->network->is_ragged;
    if (!is_ragged && !as_json_is_absent(items)) {
        return as_fail(query->error, AS_INVALID_ARGUMENT, "items",
                       "the plan is for single calls; a batch of items needs one that is tuned for batches");
    }
    AS_TRY(as_json_is_absent(items) ? as_request_call(query, key, like, call->axes) : AS_OK);
    return is_ragged ? as_request_batch(query, items, call->axes, &call->batch) : AS_OK;
}

static as_status make_earlier_call(as_query *query, fresh_session *session, as_routed_call *calls) {
    const as_plan *variant = query->plan;
    AS_TRY(find_variant(query, calls->axes, &variant));
    calls->is_of_other_variant = variant != query->plan;
    calls[as_last_stage(query->plan->network)] = calls[0];
    return calls->is_of_other_variant ? AS_OK : make_call(query, session, calls);
}

static as_status explain(as_query *query, fresh_session *session, bool is_outline) {
    bool has_from = !as_json_is_absent(as_json_get(query->request, "from"));
    as_routed_call from[AS_MAX_STAGES] = {0};
    as_routed_call to[AS_MAX_STAGES] = {0};
    int32_t max_changes;
    AS_TRY(as_request_int32(query, "max_changes", 0, INT32_MAX, INT32_MAX, &max_changes));
    AS_TRY(read_call(query, "sizes", as_json_get(query->request, "items"), NULL, to));
    AS_TRY(has_from ? read_call(query, "from", NULL, to->axes, from) : AS_OK);
    const as_plan *variant;
    AS_TRY(find_variant(query, to->axes, &variant));
    if (variant != query->plan) {
        as_query_turn_to(query, variant, query->device);
    }
    AS_TRY(start_session(query, session));
    AS_TRY(has_from ? make_earlier_call(query, session, from) : AS_OK);
    AS_TRY(make_call(query, session, to));
    as_json_open_object(query->out, NULL, AS_JSON_LINES);
    AS_TRY(put_call(query, &session->dispatch, to, is_outline));
    if (has_from) {
        int32_t last = as_last_stage(query->plan->network);
        as_put_transition(query->out, "from", &session->dispatch, &from[last], &to[last], max_changes);
    } else {
        as_json_put_null(query->out, "from");
    }
    as_json_close(query->out);
    return AS_OK;
}

static as_status explain_afresh(as_query *query, bool is_outline) {
    fresh_session session = {0};
    as_status status = explain(query, &session, is_outline);
    end_session(&session);
    return status;
}

as_status as_query_explain(as_query *query) {
    return explain_afresh(query, false);
}

as_status as_query_outline(as_query *query) {
    return explain_afresh(query, true);
}
