/* The sample of a group of ragged batches. */
#include <math.h>
#include <string.h>

#include "core/network/ragged.h"
#include "core/plan/sampler.h"

/* Finds the largest item of at most that size, or failing that a smallest one. */
static bool find_item(as_sampler *s, uint32_t axes, int64_t size, int64_t *found) {
    int64_t largest = as_axes_product(s->highs, axes);
    for (size = as_max(size, 1); !as_sampler_find_largest(s, axes, (as_interval){0, size}, 0, found);
         size += size / 4 + 1) {
        if (size >= largest || size > AS_MAX_TENSOR_BYTES || s->work > AS_MAX_SAMPLER_WORK) {
            return false;
        }
    }
    return true;
}

/* An item is tried with the other axes at the base, where a large count from data would rule out small ones.
 */
static void lower_loose_axes(as_sampler *s) {
    for (uint32_t loose = as_loose_axes(s->plan); loose; loose &= loose - 1) {
        int32_t axis = __builtin_ctz(loose);
        int64_t before = s->base[axis];
        s->base[axis] = s->lows[axis];
        s->base[axis] = as_sampler_accepts(s, s->base) ? s->lows[axis] : before;
    }
}

/* The sizes that depend on an item's data shrink with it. */
static void shrink_item(as_sampler *s, uint32_t axes, int64_t size, int64_t *sample) {
    const as_network *network = s->plan->network;
    int64_t found[AS_MAX_AXES];
    memcpy(found, sample, sizeof found);
    lower_loose_axes(s);
    if (!find_item(s, axes, size, found)) {
        return;
    }
    double part =
        fmin((double)as_axes_product(found, axes) / (double)as_max(as_axes_product(sample, axes), 1), 1);
    for (uint32_t loose = as_loose_axes(s->plan); loose; loose &= loose - 1) {
        int32_t axis = __builtin_ctz(loose);
        found[axis] = as_max((int64_t)(part * (double)sample[axis]),
                             as_min(sample[axis], as_max(s->plan->ranges[axis].low, 1)));
    }
    if (as_sampler_accepts(s, found)) {
        memcpy(sample, found, (size_t)network->axis_count * sizeof *found);
    }
}

void as_sampler_fit_batch(as_sampler *s, int32_t group) {
    const as_network *network = s->plan->network;
    as_group_samples *samples = &s->plan->samples[group];
    int64_t *count = &samples->axes[0][as_item_count_axis(network)];
    int64_t total = samples->axes[0][as_total_size_axis(network)];
    uint32_t size_axes = as_item_size_axes(network);
    uint32_t free_axes = size_axes & ~as_bucketed_axes(s->plan);
    int64_t fixed = as_max(as_axes_product(samples->axes[0], size_axes & ~free_axes), 1);
    int64_t largest = as_axes_product(samples->axes[0], size_axes);
    as_interval box[AS_MAX_AXES];
    as_plan_group_box(s->plan, group, box);
    bool reaches = *count > 0 && largest >= as_ceil_div(box[as_total_size_axis(network)].low, *count);
    if (reaches && free_axes && as_axes_product(s->lows, free_axes) > 0) {
        shrink_item(s, free_axes, total / *count / fixed, samples->axes[0]);
    }
    *count = as_min(*count, total / as_max(as_axes_product(samples->axes[0], size_axes), 1));
    samples->count = reaches && *count >= as_max(box[as_item_count_axis(network)].low, 1);
}
