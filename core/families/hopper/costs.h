/* What the cost models of the Hopper families share. */
#ifndef AS_FAMILIES_HOPPER_COSTS_H
#define AS_FAMILIES_HOPPER_COSTS_H

#include "core/families/family.h"

/* The clock, from the nominal rate of the tensor cores. */
double as_hopper_cycles_per_us(const as_target *target);
/* What one multiprocessor gets from the L2 cache while `blocks` blocks are at work. */
double as_hopper_link_bytes_per_cycle(const as_target *target, int64_t blocks);

double as_hopper_x_elements(const as_problem *problem);
double as_hopper_y_elements(const as_problem *problem);

/* The two cheapest splits that were offered. */
typedef struct as_shortlist {
    int64_t splits[2]; /* 0: none yet */
    double costs[2];
} as_shortlist;

as_shortlist as_shortlist_below(double cost);
void as_shortlist_offer(as_shortlist *shortlist, int64_t split, double cost);
void as_shortlist_add_to(const as_shortlist *shortlist, int64_t grid_target, as_policies *out);

#endif
