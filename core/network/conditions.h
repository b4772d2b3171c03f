/* What the sizes of a call must satisfy. */
#ifndef AS_NETWORK_CONDITIONS_H
#define AS_NETWORK_CONDITIONS_H

#include "core/network/network.h"

enum {
    AS_ALL_CONDITIONS_MET = INT32_MAX
};

/*
 * Fills values[network->exprs.count], and tests in this order that no axis is negative, that nothing
 * overflows, each rule, and each tensor's size. Gives how many conditions held before one failed, which
 * `error` then describes as AS_INVALID_SIZE, or else AS_ALL_CONDITIONS_MET.
 */
int32_t as_conditions_met(const as_network *network, const int64_t *axes, int64_t *values, as_error *error);

static inline bool as_network_accepts(const as_network *network, const int64_t *axes, int64_t *values) {
    return as_conditions_met(network, axes, values, NULL) == AS_ALL_CONDITIONS_MET;
}

/*
 * The same test of all that a stage knows, for which `axes` need hold only those. The values of expressions
 * that it does not know are 0.
 */
as_status as_check_stage(const as_network *network, int32_t stage, const int64_t *axes, int64_t *values,
                         as_error *error);

static inline bool as_stage_accepts(const as_network *network, int32_t stage, const int64_t *axes,
                                    int64_t *values) {
    return as_check_stage(network, stage, axes, values, NULL) == AS_OK;
}

/* as_check_stage, with an error that starts with the sizes. */
as_status as_stage_evaluate(const as_network *network, int32_t stage, const int64_t *axes, int64_t *values,
                            as_error *error);

/* The work of one such test, counted in expressions, by which searches over sizes bound themselves. */
static inline int64_t as_conditions_work(const as_network *network) {
    const int64_t overhead = 16;
    return overhead + network->exprs.count + network->rule_count + network->distinct_shape_count;
}

#endif
