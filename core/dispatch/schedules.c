/* Making a dispatch's schedules: a choice for each layer, and a graph to run them on. */
#include "core/base/integer.h"
#include "core/dispatch/internal.h"
#include "core/network/ragged.h"

static const as_precedence serial_order = {0};

bool as_runs_side_by_side(const as_dispatch_options *options, int32_t group) {
    if (options->branching != AS_BRANCH_AS_MEASURED) {
        return options->branching == AS_BRANCH_ALWAYS;
    }
    const as_group_timing *timing =
        options->section && group != AS_NONE ? &options->section->group_timings[group] : NULL;
    return timing && timing->parallel_us > 0 && timing->parallel_us < timing->serial_us;
}

const as_tuning *as_dispatch_tuning(const as_dispatch *dispatch, int32_t layer, int32_t group) {
    const as_dispatch_options *options = &dispatch->options;
    return options->section && group != AS_NONE
               ? as_plan_tuning(options->plan, options->section, layer, group)
               : NULL;
}

/* A kernel is right for any size that meets its needs, so one that was compiled for other sizes will do. */
static void keep_to_compiled(const as_kernel_filter *compiled, const as_problem *problem, as_needs given,
                             as_scheduled_layer *scheduled) {
    const as_variant *chosen = &scheduled->choice.variant;
    if (!compiled->accepts || !chosen->family ||
        compiled->accepts(compiled->context, problem->layer, chosen)) {
        return;
    }
    as_choice other = as_choose_among(problem, given, compiled);
    if (other.variant.family) {
        scheduled->choice = other;
        scheduled->from_plan = false;
    }
}

static void choose(const as_dispatch *dispatch, const as_extent *extent, bool aligned, as_schedule *schedule,
                   int32_t index) {
    const as_layer *layer = &dispatch->network->layers[index];
    as_scheduled_layer *scheduled = &schedule->layers[index];
    as_index_width width = as_layer_index_width(dispatch->network, layer, extent->highest);
    const as_layer *twin = &dispatch->network->layers[layer->twin];
    bool twin_is_alike =
        twin != layer && twin->stage == layer->stage && !twin->caller_operands && !layer->caller_operands;
    if (twin_is_alike && width == AS_INDEX_32_TENSOR) {
        *scheduled = schedule->layers[layer->twin];
        return;
    }
    int64_t sizes[AS_MAX_SIZES];
    as_layer_sizes(layer, extent->typical, sizes);
    as_target target =
        as_target_for(&dispatch->options.target, layer, as_item_count(dispatch->network, extent->typical));
    as_problem problem = {layer, &target, sizes};
    as_needs given = {aligned || !layer->caller_operands ? AS_VECTOR_BYTES : 0,
                      (as_index_width)as_min(extent->index, width)};
    scheduled->from_plan =
        as_choose_by_plan(dispatch->options.section, as_dispatch_tuning(dispatch, index, schedule->group),
                          &problem, given, &scheduled->choice);
    const as_variants *barred = dispatch->options.barred;
    if (!scheduled->from_plan || (barred && as_variants_have(barred, &scheduled->choice.variant))) {
        scheduled->from_plan = false;
        scheduled->choice = as_choose_by_model(&problem, given, barred);
    }
    keep_to_compiled(&dispatch->options.compiled, &problem, given, scheduled);
}

as_status as_dispatch_add_schedule(as_dispatch *dispatch, int32_t stage, int32_t group,
                                   const as_extent *extent, bool aligned, as_schedule **out,
                                   as_error *error) {
    const as_network *network = dispatch->network;
    as_schedule *schedule = AS_NEW(&dispatch->arena, as_schedule, 1);
    as_scheduled_layer *layers = AS_NEW(&dispatch->arena, as_scheduled_layer, (size_t)network->layer_count);
    if (!schedule || !layers) {
        return as_fail_memory(error);
    }
    *schedule = (as_schedule){.id = dispatch->schedule_count,
                              .group = group,
                              .stage = stage,
                              .is_tuned = true,
                              .layers = layers,
                              .graph = AS_NONE,
                              .most_items = (int32_t)extent->most_items,
                              .row_words = as_first_offset_word(dispatch) + dispatch->offset_count};
    for (int32_t i = network->stages[stage].first; i < network->stages[stage].end; i++) {
        choose(dispatch, extent, aligned, schedule, i);
        schedule->is_tuned = schedule->is_tuned && layers[i].from_plan;
        if (!layers[i].choice.variant.family) {
            return as_fail(error, AS_UNSUPPORTED, network->layers[i].name,
                           "this device has no kernel for %s (layer \"%s\")", network->layers[i].op->name,
                           network->layers[i].name);
        }
    }
    const as_precedence *order =
        as_runs_side_by_side(&dispatch->options, group) && as_may_run_side_by_side(network) ? &dispatch->order
                                                                                            : &serial_order;
    AS_TRY(as_schedule_complete(&dispatch->arena, network, &dispatch->options.target, order, extent, schedule,
                                error));
    if (!as_arena_grow(&dispatch->arena, (void *)&dispatch->schedules, (size_t)dispatch->schedule_count,
                       sizeof(as_schedule *))) {
        return as_fail_memory(error);
    }
    *out = dispatch->schedules[dispatch->schedule_count++] = schedule;
    return AS_OK;
}

/*
 * Without a table, every call updates every node anyway, so schedules share a graph where they can. With one,
 * each schedule takes its own graph, as far as the cap allows, so that a call updates only the table's node.
 */
void as_dispatch_assign_graph(as_dispatch *dispatch, as_schedule *schedule) {
    bool has_room = dispatch->graph_count < dispatch->options.max_graphs;
    bool shares = !dispatch->network->sizes_from_table || !has_room;
    for (int32_t i = dispatch->graph_count - 1; i >= 0 && shares; i--) {
        if (dispatch->graph_topologies[i] == schedule->topology) {
            schedule->graph = i;
            return;
        }
    }
    if (has_room && schedule->node_count > 0) {
        schedule->graph = dispatch->graph_count++;
        dispatch->graph_topologies[schedule->graph] = schedule->topology;
    }
}

static int64_t changing_elements(const as_network *network, int32_t stage, int32_t tensor,
                                 const int64_t *values) {
    as_expr elements = network->tensors[tensor].elements;
    return network->expr_stages[elements] > stage || as_expr_is_constant(&network->exprs, elements, NULL)
               ? 0
               : values[elements];
}

int64_t as_largest_tensor(const as_network *network, int32_t stage, const int64_t *values) {
    int64_t largest = 1;
    bool only_results = stage > 0 || network->streaming; /* whose state may be far larger than a chunk */
    for (int32_t i = 0; !only_results && i < network->distinct_shape_count; i++) {
        largest = as_max(largest, changing_elements(network, stage, network->distinct_shapes[i], values));
    }
    for (int32_t i = network->stages[stage].first; only_results && i < network->stages[stage].end; i++) {
        largest = as_max(
            largest, changing_elements(network, stage, network->layers[i].operands[AS_OPERAND_OUT], values));
    }
    return largest;
}
