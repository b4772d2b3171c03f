#include "core/plan/data_ranges.h"

#include <stdlib.h>

#include "core/network/reach.h"
#include "core/network/stages.h"

enum {
    USUAL_GROWTH = 8, /* above the frames that a token of speech lasts */
    SHORTEST_INPUT = 16,
    SMALL_TENSOR = 1 << 22 /* elements */
};

static int64_t longest_dimension(const as_network *network, const as_interval *bounds) {
    int64_t longest = SHORTEST_INPUT;
    for (int32_t i = 0; i < network->input_count; i++) {
        const as_tensor *input = &network->tensors[network->inputs[i]];
        for (int32_t d = 0; d < input->rank; d++) {
            longest = as_max(longest, bounds[input->dims[d]].high);
        }
    }
    return as_min(longest, AS_MAX_TENSOR_BYTES / USUAL_GROWTH);
}

static int64_t largest_tensor(const as_network *network, const as_interval *box, as_interval *bounds) {
    int64_t largest = SMALL_TENSOR;
    as_exprs_bound(&network->exprs, box, bounds);
    for (int32_t i = 0; i < network->distinct_shape_count; i++) {
        largest = as_max(largest, bounds[network->tensors[network->distinct_shapes[i]].elements].high);
    }
    return largest;
}

/* A count's bound can be far above what it ever is, and each thing that it counts may take much memory. */
static void limit_count(const as_network *network, as_interval *box, int32_t axis, int64_t most,
                        as_interval *bounds) {
    int64_t affordable = largest_tensor(network, box, bounds);
    box[axis].high = most;
    while (box[axis].high > 1 && largest_tensor(network, box, bounds) > affordable) {
        box[axis].high /= 2;
    }
}

as_status as_default_data_ranges(const as_network *network, uint32_t named, as_interval *ranges,
                                 as_error *error) {
    if (network->data_axis_count == 0) {
        return AS_OK;
    }
    as_interval *bounds = calloc((size_t)network->exprs.count + 1, sizeof *bounds);
    if (!bounds) {
        return as_fail_memory(error);
    }
    as_interval box[AS_MAX_AXES];
    for (int32_t i = 0; i < network->axis_count; i++) { /* ranges that make no sense are refused later */
        ranges[i] = named >> i & 1 ? ranges[i] : (as_interval){0, 0};
        int64_t high = as_clamp(ranges[i].high, 0, AS_MAX_TENSOR_BYTES);
        box[i] = (as_interval){as_clamp(ranges[i].low, 0, high), high};
    }
    as_exprs_bound(&network->exprs, box, bounds);
    int64_t usual = USUAL_GROWTH * longest_dimension(network, bounds);
    as_interval allowed[AS_MAX_AXES];
    for (int32_t i = 0; i < network->axis_count; i++) {
        allowed[i] =
            named >> i & 1 ? box[i] : (as_interval){0, network->axis_sources[i].is_count ? INT32_MAX : usual};
    }
    as_reach_narrow(&(as_reach){network, network, bounds, 0}, allowed);
    for (int32_t i = as_given_axis_count(network); i < network->axis_count; i++) {
        if (named >> i & 1) {
            continue;
        }
        if (network->axis_sources[i].is_count) {
            limit_count(network, box, i, allowed[i].high, bounds);
        } else {
            box[i].high = allowed[i].high;
        }
        ranges[i].high = box[i].high = as_max(box[i].high, allowed[i].low);
    }
    free(bounds);
    return AS_OK;
}
