/* What is said of sizes that a network refuses. */
#include "core/network/conditions.h"
#include "core/network/nearest.h"
#include "core/plan/refused.h"
#include "tests/support/plans.h"

/* Each axis is a multiple of `multiple` from `least` to `most`. */
typedef struct limits {
    int64_t multiple, least, most;
} limits;

static void add_rule(as_network *network, as_expr left, bool equal, as_expr right) {
    CHECK_OK(as_network_add_rule(network, &(as_rule){"layer", "a rule", equal, left, right}, &test_error));
}

/* The inputs t0 and t1 have the axes "a" and "b". As in a U-Net, the rules rise by powers of two. */
static as_network *limited_network(limits allowed, bool tied) {
    as_network *network;
    as_expr axes[2];
    CHECK_OK(as_network_new("limited", AS_PRECISION_F32, &network, &test_error));
    as_exprs *exprs = &network->exprs;
    for (int i = 0; i < 2; i++) {
        CHECK_OK(as_network_add_axis(network, i ? "b" : "a", &axes[i], &test_error));
        as_expr one = as_expr_constant(exprs, 1);
        test_add_tensor(network, AS_TENSOR_INPUT, (as_expr[]){one, one, one, axes[i]});
        add_rule(network, as_expr_constant(exprs, allowed.least), false, axes[i]);
    }
    for (int64_t step = 2; step <= allowed.multiple; step *= 2) {
        for (int i = 0; i < 2; i++) {
            add_rule(network, as_expr_constant(exprs, 0), true,
                     as_expr_with(exprs, AS_EXPR_MOD, axes[i], step));
        }
    }
    for (int i = 0; i < 2; i++) {
        add_rule(network, axes[i], false, as_expr_constant(exprs, allowed.most));
    }
    if (tied) {
        add_rule(network, axes[0], true, axes[1]);
    }
    CHECK_OK(as_network_finish(network, &test_error));
    return network;
}

static void check_axis(const as_nearest *nearest, int axis, int64_t size, limits allowed) {
    int64_t least = as_round_up(allowed.least, allowed.multiple);
    int64_t most = allowed.most / allowed.multiple * allowed.multiple;
    int64_t below = as_min(size / allowed.multiple * allowed.multiple, most);
    int64_t above = as_max(as_round_up(size, allowed.multiple), least);
    bool works = below == above;
    CHECK_INT(nearest->below[axis], works || below < least ? 0 : below);
    CHECK_INT(nearest->above[axis], works || above > most ? 0 : above);
}

TEST(the_nearest_sizes_are_exact_however_far_they_are) {
    uint64_t state = 1;
    for (int round = 0; round < 300; round++) {
        limits allowed = {1 << check_random(&state, 0, 6), check_random(&state, 1, 1 << round % 18)};
        allowed.most = 3 * allowed.least + 256 + check_random(&state, 0, 1 << round % 23);
        int64_t axes[2];
        for (int i = 0; i < 2; i++) {
            axes[i] = check_random(&state, 0, (int64_t)1 << check_random(&state, 1, 34));
        }
        check_context("round %d", round);
        as_network *network = limited_network(allowed, false);
        int64_t values[256];
        as_nearest nearest;
        CHECK(as_find_nearest_sizes(network, axes, values, &nearest));
        CHECK(as_network_accepts(network, nearest.axes, values));
        check_axis(&nearest, 0, axes[0], allowed);
        check_axis(&nearest, 1, axes[1], allowed);
        as_network_free(network);
    }
}

static const char *refusal(limits allowed, bool tied, int64_t a, int64_t b) {
    as_network *network = limited_network(allowed, tied);
    int64_t values[256];
    CHECK_STATUS(as_network_evaluate(network, (int64_t[]){a, b}, values, &test_error), AS_INVALID_SIZE);
    as_network_free(network);
    return test_error.message;
}

TEST(a_refusal_names_the_inputs_and_the_sizes_that_work) {
    limits allowed = {32, 1, 4096};
    CHECK_TEXT(refusal(allowed, false, 64, 70),
               "the input \"t1\" has b=70 (nearest that work: 64, 96), which is "
               "refused: layer: a rule (2 is not 0)");
    CHECK_CONTAINS(refusal(allowed, false, -1, INT64_MAX),
                   "\"t0\" has a=-1 (nearest that works: 32) and the input \"t1\" has b=9223372036854775807 "
                   "(nearest that works: 4096)");
    CHECK_CONTAINS(refusal(allowed, true, 64, 128), "a=64 (nearest that works: 128), which");
}

TEST(without_any_size_that_works_the_search_ends_and_the_inputs_are_still_named) {
    CHECK_CONTAINS(refusal((limits){32, 40, 50}, false, 45, 45),
                   "the input \"t0\" has a=45 and the input \"t1\" has b=45, which is refused");
}

static as_refused_sizes refused_in(int64_t multiple, as_interval range) {
    as_network *network = test_chain_network(1, multiple);
    as_plan *plan;
    as_refused_sizes refused;
    CHECK_OK(as_plan_new(network, (as_interval[]){{1, 1}, range, range}, NULL, 0, &plan, &test_error));
    CHECK_OK(as_plan_refused_sizes(plan, &refused, &test_error));
    as_plan_free(plan);
    as_network_free(network);
    return refused;
}

TEST(the_refused_share_of_the_ranges_is_counted_or_sampled) {
    CHECK_TEXT(refused_in(1, (as_interval){1, 100}).text, "");
    as_refused_sizes counted = refused_in(2, (as_interval){1, 10});
    CHECK_CONTAINS(counted.text, "refuses 75 of the 100 sizes in the ranges (75%)");
    CHECK_NEAR(refused_in(2, (as_interval){1, 10000}).share, 0.75, 0.02);
}
