/* What the cost models of the Hopper families share. */
#ifndef AS_FAMILIES_HOPPER_COSTS_H
#define AS_FAMILIES_HOPPER_COSTS_H

#include "core/families/family.h"

/* The clock rate, worked out from the nominal rate of the tensor cores. */
double as_hopper_cycles_per_us(const as_target *target);
/* The L2 bandwidth of one multiprocessor while `blocks` blocks are running. */
double as_hopper_l2_bytes_per_cycle(const as_target *target, int64_t blocks);

/*
 * The expected number of waves: how many of the `parts` (tiles times the split) the busiest multiprocessor
 * runs.
 */
double as_hopper_waves(const as_problem *problem, const as_policy *policy, int64_t parts,
                       int64_t blocks_per_unit);

double as_hopper_x_elements(const as_problem *problem);
double as_hopper_y_elements(const as_problem *problem);

/* The two cheapest policies that were offered. */
typedef struct as_shortlist {
    as_policy policies[2]; /* with a split of 0 until there is one */
    double costs[2];
} as_shortlist;

as_shortlist as_shortlist_below(double cost);
void as_shortlist_offer(as_shortlist *shortlist, as_policy policy, double cost);
void as_shortlist_add_to(const as_shortlist *shortlist, as_policies *out);

#endif
