#include "core/network/reach.h"

#include "core/network/conditions.h"

enum {
    MAX_NARROWING_WORK = 1 << 24
};

static bool may_accept(const as_network *network, const as_interval *bounds) {
    for (int32_t i = 0; i < network->rule_count; i++) {
        as_interval left = bounds[network->rules[i].left];
        as_interval right = bounds[network->rules[i].right];
        if (left.low > right.high || (network->rules[i].equal && left.high < right.low)) {
            return false;
        }
    }
    for (int32_t i = 0; i < network->distinct_shape_count; i++) {
        if (bounds[network->tensors[network->distinct_shapes[i]].elements].low > AS_MAX_TENSOR_BYTES) {
            return false;
        }
    }
    return true;
}

static bool rules_hold_throughout(const as_network *network, const as_interval *bounds) {
    for (int32_t i = 0; i < network->rule_count; i++) {
        as_interval left = bounds[network->rules[i].left];
        as_interval right = bounds[network->rules[i].right];
        if (left.high > right.low || (network->rules[i].equal && left.low < right.high)) {
            return false;
        }
    }
    return true;
}

static const as_interval *bound(as_reach *reach, const as_network *network, const as_interval *box) {
    reach->work += as_conditions_work(network);
    as_exprs_bound(&network->exprs, box, reach->bounds);
    return reach->bounds;
}

bool as_reach_may_take(as_reach *reach, const as_interval *box) {
    bool may = may_accept(reach->variant, bound(reach, reach->variant, box));
    for (const as_network *earlier = reach->first; may && earlier != reach->variant;
         earlier = earlier->next_variant) {
        may = !rules_hold_throughout(earlier, bound(reach, earlier, box));
    }
    return may;
}

/* Cuts off pieces of doubling length while that succeeds, and of halving length after. Some is left. */
static void narrow_end(as_reach *reach, as_interval *box, int32_t axis, bool at_top) {
    as_interval kept = box[axis];
    bool grows = true;
    for (int64_t length = 1; length > 0; length = grows ? 2 * length : length / 2) {
        box[axis] = at_top ? (as_interval){kept.high - length + 1, kept.high}
                           : (as_interval){kept.low, kept.low + length - 1};
        bool cuts = length <= kept.high - kept.low && reach->work < MAX_NARROWING_WORK &&
                    !as_reach_may_take(reach, box);
        kept.high -= cuts && at_top ? length : 0;
        kept.low += cuts && !at_top ? length : 0;
        grows = grows && cuts;
    }
    box[axis] = kept;
}

bool as_reach_narrow(as_reach *reach, as_interval *box) {
    for (int32_t axis = 0; axis < reach->variant->axis_count; axis++) {
        if (!as_reach_may_take(reach, box)) {
            return false;
        }
        narrow_end(reach, box, axis, false);
        narrow_end(reach, box, axis, true);
    }
    return as_reach_may_take(reach, box);
}
