#include "core/families/hopper/costs.h"

#include <math.h>

#include "core/base/integer.h"
#include "core/ops/conv.h"

double as_hopper_cycles_per_us(const as_target *target) {
    const double flops_per_cycle = 4096;
    const double nominal_share = 0.85; /* of the peak at the clock that the device holds under load */
    return target->flops_per_us[AS_PRECISION_F16] / (nominal_share * flops_per_cycle * target->units);
}

double as_hopper_l2_bytes_per_cycle(const as_target *target, int64_t blocks) {
    const double alone = 52;
    const double among_all = 38;
    return alone + (among_all - alone) * fmin(1, (double)blocks / target->units);
}

/*
 * A new block goes wherever the previous launch left room, so several of the blocks with the most parts may
 * share a multiprocessor. The estimate adds the chance of that to an even spread.
 */
double as_hopper_waves(const as_problem *problem, const as_policy *policy, int64_t parts,
                       int64_t blocks_per_unit) {
    int64_t units = problem->target->units;
    int64_t even = as_ceil_div(parts, units);
    if (policy->grid_target <= units) {
        return (double)as_ceil_div(parts, policy->grid_target);
    }
    int64_t worst = as_min(even + 1, blocks_per_unit * as_ceil_div(parts, policy->grid_target));
    double chance = problem->layer->cache_is_warm ? 0.15 : 0.8;
    return (double)even + (3 * parts > units ? chance * (double)as_max(worst - even, 0) : 0);
}

double as_hopper_x_elements(const as_problem *problem) {
    const int64_t *sizes = problem->sizes;
    return (double)sizes[AS_CONV_N] * (double)sizes[AS_CONV_H] * (double)sizes[AS_CONV_W] *
           (double)as_layer_geometry(problem->layer).c;
}

double as_hopper_y_elements(const as_problem *problem) {
    const int64_t *sizes = problem->sizes;
    return (double)sizes[AS_CONV_N] * (double)sizes[AS_CONV_P] * (double)sizes[AS_CONV_Q] *
           (double)as_layer_geometry(problem->layer).k;
}

as_shortlist as_shortlist_below(double cost) {
    return (as_shortlist){.costs = {cost, cost}};
}

void as_shortlist_offer(as_shortlist *shortlist, as_policy policy, double cost) {
    int worse = shortlist->costs[1] > shortlist->costs[0];
    if (cost < shortlist->costs[worse]) {
        shortlist->costs[worse] = cost;
        shortlist->policies[worse] = policy;
    }
}

void as_shortlist_add_to(const as_shortlist *shortlist, as_policies *out) {
    for (int i = 0; i < 2; i++) {
        if (shortlist->policies[i].split > 0) {
            as_policies_add(out, shortlist->policies[i].grid_target, shortlist->policies[i].split);
        }
    }
}
