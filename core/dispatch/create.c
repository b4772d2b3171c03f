/* What a session decides when it is created: the schedules of the plan's groups, and their arena. */
#include "core/dispatch/dispatch.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "core/base/integer.h"
#include "core/dispatch/internal.h"
#include "core/families/dense/cudnn_family.h"
#include "core/network/ragged.h"
#include "core/network/reach.h"
#include "core/network/stages.h"
#include "core/plan/streaming.h"

/*
 * How much larger a fixed grid is than the typical number of tiles, as the sizes of a group differ in shape.
 */
static const double group_grid_headroom = 1.2;

static void note_cudnn_winner(const as_dispatch *dispatch, as_schedule *schedule) {
    const as_tuning *tuning =
        as_network_is_one_layer(dispatch->network) ? as_dispatch_tuning(dispatch, 0, schedule->group) : NULL;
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

/* A stream's last push is its largest. It may be one that a rule about the whole length refuses. */
static as_status evaluate_largest_item(const as_network *network, const int64_t *sample, int64_t *values,
                                       as_error *error) {
    if (network->streaming) {
        int64_t axes[AS_MAX_AXES];
        memcpy(axes, sample, sizeof axes);
        as_put_stream_under_way(network, axes, true);
        if (as_exprs_evaluate(&network->exprs, axes, values)) {
            return AS_OK;
        }
    }
    return as_network_evaluate(network, sample, values, error);
}

as_status as_group_highest(const as_plan *plan, const as_network *network, int32_t stage, int32_t group,
                           int64_t *highest, as_error *error) {
    if (network->is_ragged) {
        return evaluate_largest_item(network, plan->samples[group].axes[0], highest, error);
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
    return AS_GROWTH_HEADROOM *
           fmin(fmax((double)sample[as_total_size_axis(network)] / fmax(sampled, 1), 1), 2);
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
    AS_TRY(as_dispatch_add_schedule(dispatch, stage, group, &extent, true, &schedule, error));
    dispatch->by_group[stage * plan->group_count + group] = schedule;
    as_plan_group_box(plan, group, schedule->box);
    schedule->largest_tensor = as_largest_tensor(network, stage, dispatch->values);
    as_dispatch_assign_graph(dispatch, schedule);
    note_cudnn_winner(dispatch, schedule);
    as_schedule_fits(network, &dispatch->options.target, schedule, highest, room, &dispatch->placement);
    if (schedule->alignment_bytes > 0) {
        AS_TRY(as_dispatch_add_schedule(dispatch, stage, group, &extent, false, &schedule->unaligned, error));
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
    bool any_branches = as_runs_side_by_side(&dispatch->options, AS_NONE);
    for (int32_t group = 0; group < group_count; group++) {
        any_branches = any_branches || as_runs_side_by_side(&dispatch->options, group);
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
    AS_TRY(as_dispatch_lay_out_table(dispatch, error));
    AS_TRY(schedule_groups(dispatch, error));
    AS_TRY(as_dispatch_hold_lopsided_batches(dispatch, error));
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
