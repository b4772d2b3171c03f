/* What a session decides for each call: its schedule, and more room in the arena if it needs that. */
#include "core/base/integer.h"
#include "core/dispatch/internal.h"
#include "core/network/ragged.h"

/* A fixed grid covers this many times the first call's tiles, as the sizes of a class differ by up to twice.
 */
static const double class_grid_headroom = 2.2;

static as_schedule *find_of_class(const as_dispatch *dispatch, uint32_t size_class) {
    for (int32_t i = dispatch->schedule_count - 1; i >= 0; i--) {
        if (dispatch->schedules[i]->size_class == size_class) {
            return dispatch->schedules[i];
        }
    }
    return NULL;
}

/* While a stream starts, its late layers have little or no work, whatever the early ones have. */
static uint32_t output_class(const as_network *network, const int64_t *values) {
    int64_t elements = network->streaming ? values[network->tensors[network->outputs[0]].elements] : 0;
    return elements > 0 ? (uint32_t)as_min(64 - __builtin_clzll((uint64_t)elements), 31) : 0;
}

/* Calls that the plan does not cover share a schedule if their largest tensors are within a factor of two,
 * and so are their numbers of items. */
static as_status route_unplanned(as_dispatch *dispatch, int32_t stage, const int64_t *axes,
                                 int32_t alignment_bytes, as_route *route, as_error *error) {
    const as_network *network = dispatch->network;
    const int64_t *values = dispatch->values;
    int64_t largest =
        as_largest_tensor(network, stage, values) * as_min(as_item_count(network, values), AS_MAX_ITEMS);
    as_index_width width = AS_INDEX_32_TENSOR;
    for (int32_t i = network->stages[stage].first; i < network->stages[stage].end; i++) {
        width = (as_index_width)as_min(width, as_layer_index_width(network, &network->layers[i], values));
    }
    bool aligned = alignment_bytes >= AS_VECTOR_BYTES;
    int32_t most_items =
        as_power_of_two_over(network->is_ragged ? axes[as_item_count_axis(network)] : 1, AS_MAX_ITEMS);
    int size_bits = 63 - __builtin_clzll((uint64_t)largest);
    uint32_t size_class =
        (uint32_t)(most_items << 16 | stage << 12 | size_bits << 4 | (int)width << 1 | aligned) |
        output_class(network, values) << 27;
    as_schedule *schedule = find_of_class(dispatch, size_class);
    if (!schedule) {
        as_extent extent = {values, values, class_grid_headroom, width, most_items};
        AS_TRY(as_dispatch_add_schedule(dispatch, stage, AS_NONE, &extent, aligned, &schedule, error));
        schedule->size_class = size_class;
        as_dispatch_assign_graph(dispatch, schedule);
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
    int64_t size = as_largest_tensor(dispatch->network, stage, dispatch->values);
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

/*
 * A group of batches may lack a sample and still get a batch, such as one of empty items. Any schedule with
 * room for its items can run it, so it takes the one that is nearest in total size.
 */
static const as_schedule *find_near_batch(const as_dispatch *dispatch, int32_t stage, const int64_t *axes) {
    int32_t group_count = dispatch->options.plan->group_count;
    int32_t total = as_total_size_axis(dispatch->network);
    const as_schedule *best = NULL;
    int64_t least_distance = INT64_MAX;
    for (int32_t group = 0; group < group_count; group++) {
        const as_schedule *other = dispatch->by_group[stage * group_count + group];
        if (other && other->most_items >= axes[as_item_count_axis(dispatch->network)]) {
            int64_t distance =
                as_max(other->box[total].low - axes[total], axes[total] - other->box[total].high);
            best = distance < least_distance ? other : best;
            least_distance = as_min(distance, least_distance);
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
    if (!schedule && in_ranges && dispatch->network->is_ragged) {
        schedule = find_near_batch(dispatch, stage, axes);
    }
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
    const double headrooms[] = {AS_GROWTH_HEADROOM, 1};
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
