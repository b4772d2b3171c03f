/*
 * A better compiler changes layers, temporaries and the form of every size. It does not change the shapes of
 * the inputs and outputs, nor the arithmetic of the convolutions and matrix products, so those are compared,
 * at some of the plan's samples. Names and weights are not: a model that was trained again keeps its plan.
 *
 * This guards against picking the wrong file. Results never depend on it, as a session takes only timings
 * from a plan.
 */
#include "core/plan/same_model.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/dtype.h"
#include "core/network/variants.h"
#include "core/plan/problem.h"

enum {
    PLANNED,
    GIVEN,
    MAX_PROBED_GROUPS = 8
};

/* The share of either network's arithmetic that a compiler may have folded, merged or rewritten away. */
static const double most_unmatched = 0.1;
static const double rounding = 1e-9;

typedef struct work {
    double flops;
    int32_t layer;
} work;

typedef struct side {
    const as_network *first;
    const as_network *network; /* its variant that takes the sizes at hand */
    int64_t *values;
    work *works; /* of the layers that do arithmetic, the most first */
    int32_t work_count;
} side;

/* What differs, for the message. Nothing does if `what` is NULL. */
typedef struct difference {
    const char *what, *name;
} difference;

static difference at_layer(const as_network *network, int32_t layer) {
    return (difference){"they first differ at layer ", network->layers[layer].name};
}

static const as_tensor *port(const as_network *network, int32_t index) {
    int32_t inputs = network->input_count;
    return &network->tensors[index < inputs ? network->inputs[index] : network->outputs[index - inputs]];
}

static difference compare_ports(const side *sides) {
    const as_network *given = sides[GIVEN].network;
    for (int32_t i = 0; i < given->input_count + given->output_count; i++) {
        const as_tensor *a = port(sides[PLANNED].network, i);
        const as_tensor *b = port(given, i);
        bool same = a->rank == b->rank;
        for (int32_t d = 0; same && d < a->rank; d++) {
            same = sides[PLANNED].values[a->dims[d]] == sides[GIVEN].values[b->dims[d]];
        }
        if (!same) {
            return (difference){"they differ in the shape of ", b->name};
        }
    }
    return (difference){0};
}

static int most_first(const void *left, const void *right) {
    const work *a = left;
    const work *b = right;
    return a->flops != b->flops ? (a->flops > b->flops ? -1 : 1) : a->layer - b->layer;
}

/* Gives their sum. */
static double list_work(side *s) {
    double total = 0;
    s->work_count = 0;
    for (int32_t i = 0; i < s->network->layer_count; i++) {
        double flops = as_layer_flops(&s->network->layers[i], s->values);
        if (flops > 0) {
            s->works[s->work_count++] = (work){flops, i};
            total += flops;
        }
    }
    qsort(s->works, (size_t)s->work_count, sizeof *s->works, most_first);
    return total;
}

/* Layers that were joined or split leave the total as it was. Failing that, nearly all must pair up. */
static difference compare_arithmetic(side *sides) {
    double totals[] = {list_work(&sides[PLANNED]), list_work(&sides[GIVEN])};
    double larger = fmax(totals[PLANNED], totals[GIVEN]);
    if (fabs(totals[PLANNED] - totals[GIVEN]) <= rounding * larger) {
        return (difference){0};
    }
    const side *planned = &sides[PLANNED];
    const side *given = &sides[GIVEN];
    double matched = 0;
    int32_t first_unmatched = INT32_MAX;
    for (int32_t g = 0, p = 0; g < given->work_count; g++) {
        double flops = given->works[g].flops;
        while (p < planned->work_count && planned->works[p].flops > flops * (1 + rounding)) {
            p++;
        }
        if (p < planned->work_count && planned->works[p].flops >= flops * (1 - rounding)) {
            matched += planned->works[p++].flops;
        } else {
            first_unmatched = (int32_t)as_min(first_unmatched, given->works[g].layer);
        }
    }
    if (matched >= (1 - most_unmatched) * larger) {
        return (difference){0};
    }
    return first_unmatched == INT32_MAX ? (difference){"the plan's has more convolutions or products", ""}
                                        : at_layer(given->network, first_unmatched);
}

/* Sizes at which the networks agree, and at which they do not. */
typedef struct votes {
    int32_t agreeing, differing;
    difference first;
} votes;

static void probe(side *sides, const int64_t *axes, votes *tally) {
    for (int i = PLANNED; i <= GIVEN; i++) {
        sides[i].network = as_variants_find(sides[i].first, axes, sides[i].values);
        if (!sides[i].network) {
            return;
        }
    }
    difference found = compare_ports(sides);
    found = found.what ? found : compare_arithmetic(sides);
    tally->first = tally->first.what ? tally->first : found;
    tally->agreeing += !found.what;
    tally->differing += found.what != NULL;
}

static void probe_samples(const as_plan *plan, side *sides, votes *tally) {
    int32_t reachable = 0;
    for (int32_t group = 0; group < plan->group_count; group++) {
        reachable += plan->samples[group].count > 0;
    }
    int64_t stride = as_ceil_div(reachable, MAX_PROBED_GROUPS);
    for (int32_t group = 0, seen = 0; group < plan->group_count; group++) {
        const as_group_samples *samples = &plan->samples[group];
        bool is_probed = samples->count > 0 && seen++ % stride == 0;
        for (int32_t i = 0; is_probed && i < samples->count; i++) {
            probe(sides, samples->axes[i], tally);
        }
    }
}

/* Most probes decide, since a later version may round a length otherwise at a few sizes. */
static difference compare_at_samples(const as_plan *plan, side *sides) {
    votes tally = {0};
    for (; plan; plan = plan->next_variant) {
        probe_samples(plan, sides, &tally);
    }
    if (tally.agreeing > tally.differing) {
        return (difference){0};
    }
    return tally.first.what ? tally.first : (difference){"this one refuses the plan's sizes", ""};
}

/* One convolution or product of the caller's own arrays leaves a compiler nothing to change. */
static bool is_bare_layer(const as_network *network) {
    return as_network_is_one_layer(network) && network->layers[0].op->flops &&
           network->layers[0].constant_operands == 0;
}

static int32_t most_layers(const as_network *first) {
    int32_t most = 0;
    for (; first; first = first->next_variant) {
        most = (int32_t)as_max(most, first->layer_count);
    }
    return most;
}

static as_status find_difference(as_arena *scratch, const as_plan *plan, const as_network *network,
                                 difference *out, as_error *error) {
    const as_network *planned = plan->network;
    if (planned->axis_count != network->axis_count || planned->data_axis_count != network->data_axis_count ||
        planned->input_count != network->input_count || planned->output_count != network->output_count) {
        *out = (difference){"their axes, inputs or outputs differ in number", ""};
        return AS_OK;
    }
    if (is_bare_layer(planned) && is_bare_layer(network) &&
        as_problem_form(planned->layers) != as_problem_form(network->layers)) {
        *out = at_layer(network, 0);
        return AS_OK;
    }
    if (planned->fingerprint == network->fingerprint) {
        return AS_OK;
    }
    side sides[] = {{.first = planned}, {.first = network}};
    for (size_t i = 0; i < AS_COUNT(sides); i++) {
        sides[i].values = AS_NEW(scratch, int64_t, (size_t)as_variants_expr_count(sides[i].first));
        sides[i].works = AS_NEW(scratch, work, (size_t)most_layers(sides[i].first));
        if (!sides[i].values || !sides[i].works) {
            return as_fail_memory(error);
        }
    }
    *out = compare_at_samples(plan, sides);
    return AS_OK;
}

as_status as_plan_match_network(const as_plan *plan, const as_network *network, as_error *error) {
    const as_network *planned = plan->network;
    if (planned->precision != network->precision) {
        return as_fail(error, AS_PLAN_MISMATCH, "/network/precision", "the plan is for %s, not %s",
                       as_precision_name(planned->precision), as_precision_name(network->precision));
    }
    as_arena scratch = {0};
    difference found = {0};
    as_status status = find_difference(&scratch, plan, network, &found, error);
    as_arena_release(&scratch);
    if (status != AS_OK || !found.what) {
        return status;
    }
    return as_fail(error, AS_PLAN_MISMATCH, "/network",
                   "the plan is for another network: \"%s\" (%d layers, %d axes), not \"%s\" (%d layers, %d "
                   "axes); %s%s; tune a plan for this one",
                   planned->name, planned->layer_count, planned->axis_count, network->name,
                   network->layer_count, network->axis_count, found.what, found.name);
}
