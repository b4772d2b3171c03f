#include "core/families/hopper/costs.h"

#include <math.h>

#include "core/operators/conv.h"

double as_hopper_cycles_per_us(const as_target *target) {
    const double flops_per_cycle = 4096;
    const double nominal_share = 0.85; /* of the peak at the clock that the device holds under load */
    return target->flops_per_us[AS_PRECISION_F16] / (nominal_share * flops_per_cycle * target->units);
}

double as_hopper_link_bytes_per_cycle(const as_target *target, int64_t blocks) {
    const double alone = 60;
    const double among_all = 46;
    return alone + (among_all - alone) * fmin(1, (double)blocks / target->units);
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

void as_shortlist_offer(as_shortlist *shortlist, int64_t split, double cost) {
    int worse = shortlist->costs[1] > shortlist->costs[0];
    if (cost < shortlist->costs[worse]) {
        shortlist->costs[worse] = cost;
        shortlist->splits[worse] = split;
    }
}

void as_shortlist_add_to(const as_shortlist *shortlist, int64_t grid_target, as_policies *out) {
    for (int i = 0; i < 2; i++) {
        if (shortlist->splits[i] > 0) {
            as_policies_add(out, grid_target, shortlist->splits[i]);
        }
    }
}
