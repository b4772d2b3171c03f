#include "core/dispatch/dispatch.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "core/base/integer.h"
#include "core/families/dense/cudnn_family.h"
#include "core/network/ragged.h"
#include "core/network/reach.h"
#include "core/network/stages.h"

/*
 * How much larger a fixed grid is than the typical number of tiles. The sizes of a group differ in shape, and
 * so a little in tiles. The sizes that share an unplanned schedule differ by up to a factor of two.
 */
static const double group_grid_headroom = 1.2;
static const double class_grid_headroom = 2.2;
/*
 * The arena grows by this factor more than it must, so that a run of rising sizes grows it only a logarithmic
 * number of times.
 */
static const double growth_headroom = 1.25;

static const as_precedence serial_order = {0};

static bool runs_side_by_side(const as_dispatch_options *options, int32_t group) {
    if (options->branching != AS_BRANCH_AS_MEASURED) {
        return options->branching == AS_BRANCH_ALWAYS;
    }
    const as_group_timing *timing =
        options->section && group != AS_NONE ? &options->section->group_timings[group] : NULL;
    return timing && timing->parallel_us > 0 && timing->parallel_us < timing->serial_us;
}

static const as_tuning *tuning_of(const as_dispatch *dispatch, int32_t layer, int32_t group) {
    const as_dispatch_options *options = &dispatch->options;
    return options->section && group != AS_NONE
               ? as_plan_tuning(options->plan, options->section, layer, group)
               : NULL;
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
        as_choose_by_plan(dispatch->options.section, tuning_of(dispatch, index, schedule->group), &problem,
                          given, &scheduled->choice);
    const as_variants *barred = dispatch->options.barred;
    if (!scheduled->from_plan || (barred && as_variants_have(barred, &scheduled->choice.variant))) {
        scheduled->from_plan = false;
        scheduled->choice = as_choose_by_model(&problem, given, barred);
    }
}

static as_status new_schedule(as_dispatch *dispatch, int32_t stage, int32_t group, const as_extent *extent,
                              bool aligned, as_schedule **out, as_error *error) {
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
    const as_precedence *order = runs_side_by_side(&dispatch->options, group) && !network->is_ragged
                                     ? &dispatch->order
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
static void assign_graph(as_dispatch *dispatch, as_schedule *schedule) {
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

static void note_cudnn_winner(const as_dispatch *dispatch, as_schedule *schedule) {
    const as_tuning *tuning =
        as_network_is_one_layer(dispatch->network) ? tuning_of(dispatch, 0, schedule->group) : NULL;
    if (tuning && tuning->winner != AS_NONE) {
        const as_plan_variant *winner =
            &dispatch->options.section->variants[tuning->timings[tuning->winner].variant];
        schedule->prefers_cudnn =
            as_plan_variant_bind(winner, &schedule->cudnn) && schedule->cudnn.family == &as_family_cudnn;
    }
}

/*
 * How tight an expression's bound is depends on its form. That of a tensor's elements sizes the arena, so it
 * is held to the product of the dimensions' bounds, whichever way the product is written.
 */
static void tighten_elements(const as_tensor *tensor, int64_t *highest) {
    int64_t product = 1;
    for (int32_t d = 0; d < tensor->rank; d++) {
        if (!as_checked_mul(product, as_max(highest[tensor->dims[d]], 0), &product)) {
            product = INT64_MAX;
        }
    }
    highest[tensor->elements] = as_min(highest[tensor->elements], product);
}

as_status as_group_highest(const as_plan *plan, const as_network *network, int32_t stage, int32_t group,
                           int64_t *highest, as_error *error) {
    if (network->is_ragged) {
        return as_network_evaluate(network, plan->samples[group].axes[0], highest, error);
    }
    as_interval box[AS_MAX_AXES];
    as_interval *bounds = calloc((size_t)network->exprs.count + 1, sizeof *bounds);
    if (!bounds) {
        return as_fail_memory(error);
    }
    as_plan_group_box(plan, group, box);
    /* A variant for tiny inputs then gets a tiny arena. Only the last stage can count on all the rules. */
    if (plan->first_network->next_variant && stage == as_last_stage(network)) {
        as_reach_narrow(&(as_reach){network, network, bounds, 0}, box);
    }
    as_exprs_bound(&network->exprs, box, bounds);
    for (int32_t i = 0; i < network->exprs.count; i++) {
        highest[i] = bounds[i].high;
    }
    free(bounds);
    for (int32_t i = 0; i < network->tensor_count; i++) {
        const as_tensor *tensor = &network->tensors[i];
        tighten_elements(tensor, highest);
        if (tensor->first_stage <= stage &&
            highest[tensor->elements] > AS_MAX_TENSOR_BYTES / (int64_t)as_dtype_bytes(tensor->dtype)) {
            return as_fail(error, AS_LIMIT_EXCEEDED, tensor->name,
                           "within the plan's ranges \"%s\" may reach %" PRId64
                           " elements; a tensor may have at most 2^42 bytes",
                           tensor->name, highest[tensor->elements]);
        }
    }
    return AS_OK;
}

static int64_t changing_elements(const as_network *network, int32_t stage, int32_t tensor,
                                 const int64_t *values) {
    as_expr elements = network->tensors[tensor].elements;
    return network->expr_stages[elements] > stage || as_expr_is_constant(&network->exprs, elements, NULL)
               ? 0
               : values[elements];
}

/* In a later stage only its own results count, as what it takes from earlier ones may be far larger. */
static int64_t largest_tensor(const as_network *network, int32_t stage, const int64_t *values) {
    int64_t largest = 1;
    for (int32_t i = 0; stage == 0 && i < network->distinct_shape_count; i++) {
        largest = as_max(largest, changing_elements(network, stage, network->distinct_shapes[i], values));
    }
    for (int32_t i = network->stages[stage].first; stage > 0 && i < network->stages[stage].end; i++) {
        largest = as_max(
            largest, changing_elements(network, stage, network->layers[i].operands[AS_OPERAND_OUT], values));
    }
    return largest;
}

/*
 * How much more room than the sample a group needs. A ragged sample's items are all alike and may fall short
 * of the group's total, and the tensors of other items are not quite in proportion to their size.
 */
static double room_beyond_sample(const as_network *network, const int64_t *sample) {
    if (!network->is_ragged) {
        return 1;
    }
    double sampled = (double)sample[as_item_count_axis(network)] *
                     (double)as_axes_product(sample, as_item_size_axes(network));
    return growth_headroom * fmin(fmax((double)sample[as_total_size_axis(network)] / fmax(sampled, 1), 1), 2);
}

static int64_t most_items_in(const as_plan *plan, int32_t group) {
    as_interval box[AS_MAX_AXES];
    as_plan_group_box(plan, group, box);
    return plan->network->is_ragged ? as_clamp(box[as_item_count_axis(plan->network)].high, 1, AS_MAX_ITEMS)
                                    : 1;
}

static as_status schedule_group(as_dispatch *dispatch, int32_t stage, int32_t group, int64_t *highest,
                                as_error *error) {
    const as_network *network = dispatch->network;
    const as_plan *plan = dispatch->options.plan;
    AS_TRY(as_network_evaluate(network, plan->samples[group].axes[0], dispatch->values, error));
    AS_TRY(as_group_highest(plan, network, stage, group, highest, error));
    as_extent extent = {dispatch->values, highest, group_grid_headroom, AS_INDEX_32_TENSOR,
                        most_items_in(plan, group)};
    double room = room_beyond_sample(network, plan->samples[group].axes[0]);
    as_schedule *schedule;
    AS_TRY(new_schedule(dispatch, stage, group, &extent, true, &schedule, error));
    dispatch->by_group[stage * plan->group_count + group] = schedule;
    as_plan_group_box(plan, group, schedule->box);
    schedule->largest_tensor = largest_tensor(network, stage, dispatch->values);
    assign_graph(dispatch, schedule);
    note_cudnn_winner(dispatch, schedule);
    as_schedule_fits(network, &dispatch->options.target, schedule, highest, room, &dispatch->placement);
    if (schedule->alignment_bytes > 0) {
        AS_TRY(new_schedule(dispatch, stage, group, &extent, false, &schedule->unaligned, error));
        as_schedule_fits(network, &dispatch->options.target, schedule->unaligned, highest, room,
                         &dispatch->placement);
    }
    return AS_OK;
}

static as_status schedule_groups(as_dispatch *dispatch, as_error *error) {
    const as_plan *plan = dispatch->options.plan;
    int32_t group_count = plan ? plan->group_count : 0;
    int32_t stage_count = dispatch->network->stage_count;
    int64_t *highest = AS_NEW(&dispatch->arena, int64_t, (size_t)dispatch->network->exprs.count);
    dispatch->by_group = (as_schedule **)as_arena_allocate(
        &dispatch->arena, (size_t)stage_count * (size_t)group_count, sizeof(as_schedule *));
    if (!highest || !dispatch->by_group) {
        return as_fail_memory(error);
    }
    bool any_branches = runs_side_by_side(&dispatch->options, AS_NONE);
    for (int32_t group = 0; group < group_count; group++) {
        any_branches = any_branches || runs_side_by_side(&dispatch->options, group);
    }
    if (any_branches) {
        AS_TRY(as_precedence_find(&dispatch->arena, dispatch->network, &dispatch->order, error));
    }
    for (int32_t group = 0; group < group_count; group++) {
        for (int32_t stage = 0; stage < stage_count && plan->samples[group].count > 0; stage++) {
            AS_TRY(schedule_group(dispatch, stage, group, highest, error));
        }
    }
    return AS_OK;
}

static int32_t find_offset_word(as_dispatch *dispatch, int32_t index) {
    const as_tensor *tensors = dispatch->network->tensors;
    int32_t at = 0;
    for (; at < dispatch->offset_count; at++) {
        const as_tensor *other = &tensors[dispatch->offset_tensors[at]];
        if (other->elements == tensors[index].elements && other->dtype == tensors[index].dtype) {
            break;
        }
    }
    if (at == dispatch->offset_count) {
        dispatch->offset_tensors[dispatch->offset_count++] = index;
    }
    return as_first_offset_word(dispatch) + at;
}

static as_status lay_out_rows(as_dispatch *dispatch, as_error *error) {
    const as_network *network = dispatch->network;
    dispatch->table_sums = AS_NEW(&dispatch->arena, bool, (size_t)dispatch->table_words);
    dispatch->offset_tensors = AS_NEW(&dispatch->arena, int32_t, (size_t)network->tensor_count);
    dispatch->offset_words = AS_NEW(&dispatch->arena, int32_t, (size_t)network->tensor_count);
    dispatch->needs = AS_NEW(&dispatch->arena, int64_t, (size_t)as_table_slot(network) + 1);
    if (!dispatch->table_sums || !dispatch->offset_tensors || !dispatch->offset_words || !dispatch->needs) {
        return as_fail_memory(error);
    }
    for (int32_t i = 0; i < dispatch->updates.count; i++) {
        const as_update *update = &dispatch->updates.items[i];
        dispatch->table_sums[dispatch->update_places[i]] |=
            update->is_size && !network->layers[update->layer].per_item;
    }
    for (int32_t i = 0; i < network->tensor_count; i++) {
        bool is_internal = network->tensors[i].kind == AS_TENSOR_INTERNAL;
        dispatch->offset_words[i] = is_internal ? find_offset_word(dispatch, i) : AS_ROW_ZERO;
    }
    return AS_OK;
}

static as_status lay_out_table(as_dispatch *dispatch, as_error *error) {
    const as_network *network = dispatch->network;
    const as_updates *updates = &dispatch->updates;
    int32_t *places = AS_NEW(&dispatch->arena, int32_t, (size_t)as_call_input_count(network)); /* plus one */
    dispatch->table_inputs = AS_NEW(&dispatch->arena, int32_t, (size_t)updates->count + 1);
    dispatch->update_places = AS_NEW(&dispatch->arena, int32_t, (size_t)updates->count);
    if (!places || !dispatch->table_inputs || !dispatch->update_places) {
        return as_fail_memory(error);
    }
    for (int32_t i = 0; i < updates->count && network->sizes_from_table; i++) {
        int32_t input = updates->items[i].input;
        if (places[input] == 0) {
            dispatch->table_inputs[dispatch->table_words++] = input;
            places[input] = dispatch->table_words;
        }
        dispatch->update_places[i] = places[input] - 1;
    }
    if (network->sizes_from_table && network->takes_seed) {
        dispatch->table_inputs[dispatch->table_words++] = AS_NONE;
    }
    if (network->is_ragged) {
        return lay_out_rows(dispatch, error);
    }
    if (dispatch->table_words > AS_MAX_TABLE_WORDS) {
        return as_fail(error, AS_LIMIT_EXCEEDED, network->name,
                       "the network has %d distinct sizes that change; the limit is %d",
                       dispatch->table_words, AS_MAX_TABLE_WORDS);
    }
    dispatch->placement.capacities[as_table_slot(network)] =
        dispatch->table_words * (int64_t)sizeof(uint64_t);
    return AS_OK;
}

static as_status set_up(as_dispatch *dispatch, as_error *error) {
    const as_network *network = dispatch->network;
    as_dispatch_options *options = &dispatch->options;
    options->max_graphs =
        options->max_graphs > 0 ? options->max_graphs : AS_DEFAULT_MAX_GRAPHS * network->stage_count;
    dispatch->values = AS_NEW(&dispatch->arena, int64_t, (size_t)network->exprs.count);
    dispatch->graph_topologies = AS_NEW(&dispatch->arena, uint64_t, (size_t)options->max_graphs);
    if (!dispatch->values || !dispatch->graph_topologies) {
        return as_fail_memory(error);
    }
    AS_TRY(as_updates_list(&dispatch->arena, network, &dispatch->updates, error));
    AS_TRY(as_placement_new(network, NULL, &dispatch->placement, error));
    AS_TRY(lay_out_table(dispatch, error));
    AS_TRY(schedule_groups(dispatch, error));
    return as_placement_arrange(&dispatch->placement, network, &dispatch->order, error);
}

as_status as_dispatch_new(const as_network *network, const as_dispatch_options *options, as_dispatch **out,
                          as_error *error) {
    as_dispatch *dispatch = *out = calloc(1, sizeof *dispatch);
    if (!dispatch) {
        return as_fail_memory(error);
    }
    dispatch->network = network;
    dispatch->options = *options;
    as_status status = set_up(dispatch, error);
    if (status != AS_OK) {
        as_dispatch_free(dispatch);
        *out = NULL;
    }
    return status;
}

void as_dispatch_free(as_dispatch *dispatch) {
    if (dispatch) {
        as_placement_release(&dispatch->placement);
        as_arena_release(&dispatch->arena);
        free(dispatch);
    }
}

static as_schedule *find_of_class(const as_dispatch *dispatch, uint32_t size_class) {
    for (int32_t i = dispatch->schedule_count - 1; i >= 0; i--) {
        if (dispatch->schedules[i]->size_class == size_class) {
            return dispatch->schedules[i];
        }
    }
    return NULL;
}

/* Calls that the plan does not cover share a schedule if their largest tensors are within a factor of two,
 * and so are their numbers of items. */
static as_status route_unplanned(as_dispatch *dispatch, int32_t stage, const int64_t *axes,
                                 int32_t alignment_bytes, as_route *route, as_error *error) {
    const as_network *network = dispatch->network;
    const int64_t *values = dispatch->values;
    int64_t largest =
        largest_tensor(network, stage, values) * as_min(as_item_count(network, values), AS_MAX_ITEMS);
    as_index_width width = AS_INDEX_32_TENSOR;
    for (int32_t i = network->stages[stage].first; i < network->stages[stage].end; i++) {
        width = (as_index_width)as_min(width, as_layer_index_width(network, &network->layers[i], values));
    }
    bool aligned = alignment_bytes >= AS_VECTOR_BYTES;
    int32_t most_items =
        as_power_of_two_over(network->is_ragged ? axes[as_item_count_axis(network)] : 1, AS_MAX_ITEMS);
    int size_bits = 63 - __builtin_clzll((uint64_t)largest);
    uint32_t size_class =
        (uint32_t)(most_items << 16 | stage << 12 | size_bits << 4 | (int)width << 1 | aligned);
    as_schedule *schedule = find_of_class(dispatch, size_class);
    if (!schedule) {
        as_extent extent = {values, values, class_grid_headroom, width, most_items};
        AS_TRY(new_schedule(dispatch, stage, AS_NONE, &extent, aligned, &schedule, error));
        schedule->size_class = size_class;
        assign_graph(dispatch, schedule);
    }
    route->schedule = schedule;
    route->fits =
        as_schedule_fits(network, &dispatch->options.target, schedule, values, 0, &dispatch->placement);
    return AS_OK;
}

static bool contains(const as_interval *box, const int64_t *axes, int32_t count) {
    bool all = true;
    for (int32_t i = 0; i < count; i++) {
        all = all && axes[i] >= box[i].low && axes[i] <= box[i].high;
    }
    return all;
}

/*
 * A stage may not know all axes, and its work follows only some of those that it knows. So it takes the group
 * that was timed at the least size that covers its own, among those whose schedules hold for its axes.
 */
static const as_schedule *find_by_size(const as_dispatch *dispatch, int32_t stage, const int64_t *axes) {
    int32_t group_count = dispatch->options.plan->group_count;
    int64_t size = largest_tensor(dispatch->network, stage, dispatch->values);
    const as_schedule *best = NULL;
    for (int32_t group = 0; group < group_count; group++) {
        const as_schedule *other = dispatch->by_group[stage * group_count + group];
        if (other && contains(other->box, axes, dispatch->network->stages[stage].axis_count) &&
            (!best || (best->largest_tensor < size ? other->largest_tensor > best->largest_tensor
                                                   : other->largest_tensor >= size &&
                                                         other->largest_tensor < best->largest_tensor))) {
            best = other;
        }
    }
    return best;
}

as_status as_dispatch_route(as_dispatch *dispatch, const int64_t *axes, int32_t alignment_bytes,
                            as_route *out, as_error *error) {
    AS_TRY(as_network_evaluate(dispatch->network, axes, dispatch->values, error));
    return as_dispatch_route_evaluated(dispatch, as_last_stage(dispatch->network), axes, alignment_bytes, out,
                                       error);
}

as_status as_dispatch_route_evaluated(as_dispatch *dispatch, int32_t stage, const int64_t *axes,
                                      int32_t alignment_bytes, as_route *out, as_error *error) {
    const as_plan *plan = dispatch->options.plan;
    bool in_ranges = plan && contains(plan->ranges, axes, dispatch->network->stages[stage].axis_count);
    const as_schedule *schedule = !in_ranges ? NULL
                                  : dispatch->network->data_axis_count > 0
                                      ? find_by_size(dispatch, stage, axes)
                                      : dispatch->by_group[as_plan_group(plan, axes)];
    if (!schedule) {
        *out = (as_route){.unplanned = !plan       ? "there is no plan"
                                       : in_ranges ? "the plan holds their group to be unreachable"
                                                   : "they are outside the plan's ranges"};
        return route_unplanned(dispatch, stage, axes, alignment_bytes, out, error);
    }
    bool falls_back = alignment_bytes < schedule->alignment_bytes;
    *out = (as_route){
        .schedule = falls_back ? schedule->unaligned : schedule,
        .unplanned = schedule->is_tuned ? NULL : "their group is not fully tuned",
        .fallback = falls_back ? "the winners need pointers aligned to 16 bytes" : NULL,
        .fits = true,
    };
    return AS_OK;
}

void as_dispatch_forget(as_dispatch *dispatch, const as_schedule *schedule) {
    dispatch->schedules[schedule->id]->size_class = 0;
}

as_status as_dispatch_grow(const as_dispatch *dispatch, const as_route *route, int64_t max_bytes,
                           as_placement *out, as_error *error) {
    const double headrooms[] = {growth_headroom, 1};
    for (size_t i = 0;; i++) {
        AS_TRY(as_placement_new(dispatch->network, &dispatch->placement, out, error));
        if (route->needs) {
            as_placement_holds(out, dispatch->network, route->needs, headrooms[i]);
        } else {
            as_schedule_fits(dispatch->network, &dispatch->options.target, route->schedule, dispatch->values,
                             headrooms[i], out);
        }
        as_status status = as_placement_arrange(out, dispatch->network, &dispatch->order, error);
        if (status == AS_OK && (out->total_bytes <= max_bytes || i + 1 == AS_COUNT(headrooms))) {
            return AS_OK;
        }
        as_placement_release(out);
        AS_TRY(status);
    }
}
