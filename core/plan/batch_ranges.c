#include "core/plan/batch_ranges.h"

#include <math.h>

#include "core/base/error.h"
#include "core/base/integer.h"
#include "core/network/ragged.h"

static as_interval reachable_totals(const as_network *ragged, const as_interval *ranges) {
    double least = (double)ranges[as_item_count_axis(ragged)].low;
    double most = (double)ranges[as_item_count_axis(ragged)].high;
    for (uint32_t axes = as_item_size_axes(ragged); axes; axes &= axes - 1) {
        least *= (double)as_max(ranges[__builtin_ctz(axes)].low, 1);
        most *= (double)as_max(ranges[__builtin_ctz(axes)].high, 1);
    }
    const double limit = (double)AS_MAX_TENSOR_BYTES;
    return (as_interval){(int64_t)fmax(fmin(least, limit), 0), (int64_t)fmin(most, limit)};
}

/* Any other is left as it is, for the plan to refuse. */
static bool is_valid(as_interval range) {
    return range.low >= 0 && range.low <= range.high;
}

as_status as_complete_batch_ranges(const as_network *ragged, uint32_t named, as_interval *ranges,
                                   as_error *error) {
    as_interval *count = &ranges[as_item_count_axis(ragged)];
    as_interval *total = &ranges[as_total_size_axis(ragged)];
    if (count->high < 1 || count->high > AS_MAX_ITEMS) {
        return as_fail(error, AS_INVALID_ARGUMENT, AS_ITEM_COUNT, "the range of %s must end within 1 to %d",
                       AS_ITEM_COUNT, AS_MAX_ITEMS);
    }
    count->low = count->low == 0 ? 1 : count->low;
    as_interval reached = reachable_totals(ragged, ranges);
    if (!(named >> as_total_size_axis(ragged) & 1)) {
        *total = reached;
    } else if (is_valid(*total)) {
        total->high = as_min(total->high, reached.high);
        total->low = as_min(as_max(total->low, reached.low), total->high);
    }
    return AS_OK;
}

as_status as_widen_batch_ranges(const as_network *ragged, const as_interval *earlier, uint32_t named,
                                as_interval *ranges, as_error *error) {
    for (int32_t i = 0; i < ragged->axis_count; i++) {
        if (is_valid(ranges[i])) {
            ranges[i] =
                (as_interval){as_min(ranges[i].low, earlier[i].low), as_max(ranges[i].high, earlier[i].high)};
        }
    }
    int32_t total = as_total_size_axis(ragged);
    as_interval reached = reachable_totals(ragged, earlier);
    if (!(named >> total & 1)) {
        ranges[total].low = earlier[total].low <= reached.low ? 0 : earlier[total].low;
        ranges[total].high = earlier[total].high >= reached.high ? AS_MAX_TENSOR_BYTES : earlier[total].high;
    }
    return as_complete_batch_ranges(ragged, 1u << total, ranges, error);
}
