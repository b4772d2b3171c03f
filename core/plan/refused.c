#include "core/plan/refused.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/hash.h"
#include "core/json/decimal.h"
#include "core/network/conditions.h"
#include "core/network/ragged.h"
#include "core/network/variants.h"

enum {
    MAX_TRIES = 1 << 16,
    MAX_WORK = 1 << 24
};

typedef struct census {
    const as_plan *plan;
    int64_t lengths[AS_MAX_AXES];
    int64_t tries, refused;
    bool is_whole;
    as_error example;
} census;

/* A sample starts with the two corners of the ranges, where a network's least and greatest sizes show. */
static void pick_size(const census *c, int64_t index, int64_t *axes) {
    int64_t rest = index;
    for (int32_t i = 0; i < c->plan->network->axis_count; i++) {
        int64_t length = c->lengths[i];
        int64_t drawn = index < 2 ? index * (length - 1)
                                  : (int64_t)(as_hash_word((uint64_t)index, (uint64_t)i) % (uint64_t)length);
        axes[i] = c->plan->ranges[i].low + (c->is_whole ? rest % length : drawn);
        rest /= length;
    }
}

static void describe(const census *c, as_refused_sizes *out) {
    out->share = (double)c->refused / (double)c->tries;
    if (c->refused > 0) {
        snprintf(out->text, sizeof out->text,
                 "the model refuses %" PRId64 " of %s%" PRId64 " sizes %s the ranges (%s%%); for example, %s",
                 c->refused, c->is_whole ? "the " : "", c->tries, c->is_whole ? "in" : "drawn from",
                 as_decimal_rounded(100 * out->share, 3).text, c->example.message);
    }
}

as_status as_plan_refused_sizes(const as_plan *plan, as_refused_sizes *out, as_error *error) {
    const as_network *network = plan->network;
    census c = {.plan = plan};
    int32_t chosen_axes = network->is_ragged ? as_item_count_axis(network) : as_given_axis_count(network);
    *out = (as_refused_sizes){0};
    for (int32_t i = 0; i < AS_MAX_AXES; i++) {
        c.lengths[i] = i < chosen_axes ? plan->ranges[i].high - plan->ranges[i].low + 1 : 1;
    }
    int64_t size_count = as_axes_product(c.lengths, (1u << network->axis_count) - 1);
    c.tries = as_min(size_count, as_clamp(MAX_WORK / as_conditions_work(network), 2, MAX_TRIES));
    c.is_whole = c.tries == size_count;
    int64_t *values = calloc((size_t)as_variants_expr_count(network) + 1, sizeof *values);
    if (!values) {
        return as_fail_memory(error);
    }
    for (int64_t index = 0; index < c.tries; index++) {
        int64_t axes[AS_MAX_AXES];
        pick_size(&c, index, axes);
        const as_network *variant;
        c.refused += as_variants_evaluate_given(network, axes, values, &variant,
                                                c.refused ? NULL : &c.example) != AS_OK;
    }
    free(values);
    describe(&c, out);
    return AS_OK;
}
