/* How long it takes to get from a call's sizes to its group and its launch sizes. Prints JSON. */
#include <time.h>

#include "core/dispatch/dispatch.h"
#include "core/groups/launch.h"
#include "tests/tools/seeded_plan.h"

enum {
    CALLS = 1 << 16, /* too many for a branch predictor to learn */
    ROUNDS = 41
};

static int64_t sizes[CALLS][3];

/* The group, its winner's policy, and the block and grid for the rows of the output. */
static int64_t by_rule(as_dispatch *dispatch, const int64_t *axes) {
    const as_schedule *schedule = dispatch->by_group[as_plan_group(dispatch->options.plan, axes)];
    as_spread spread =
        as_ceildiv_rule(axes[0] * axes[1] * axes[2], schedule->layers[0].choice.policy.grid_target, 64);
    return spread.block + spread.grid;
}

/* All that a session works out: every size, the rules, the group, and the winner's tiles and grid. */
static int64_t by_session(as_dispatch *dispatch, const int64_t *axes) {
    as_route route;
    CHECK_OK(as_dispatch_route(dispatch, axes, AS_FULL_ALIGNMENT_BYTES, &route, &test_error));
    return as_node_grid(dispatch->network, &dispatch->options.target, route.schedule,
                        route.schedule->node_count - 1, dispatch->values);
}

static int compare_times(const void *left, const void *right) {
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static double median_ns(as_dispatch *dispatch, int64_t (*choose)(as_dispatch *, const int64_t *)) {
    double times[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        int64_t least = INT64_MAX;
        clock_t start = clock();
        for (int i = 0; i < CALLS; i++) {
            least = as_min(least, choose(dispatch, sizes[i]));
        }
        times[round] = (double)(clock() - start) / CLOCKS_PER_SEC * 1e9 / CALLS;
        CHECK(least >= 1);
    }
    qsort(times, ROUNDS, sizeof *times, compare_times);
    return times[ROUNDS / 2];
}

int main(void) {
    int64_t bounds[] = {80, 160, 240, 320, 400, 480, 560, 640};
    as_buckets specs[] = {{"height", bounds, AS_COUNT(bounds)}, {"width", bounds, AS_COUNT(bounds)}};
    as_plan *plan = test_conv_plan((as_interval[]){{8, 8}, {8, 640}, {8, 640}}, specs, 2);
    as_plan_device *device = test_plan_device(plan, "made-up GPU");
    uint64_t state = 1;
    test_seed_plan(plan, device, 8, AS_NONE, 1);
    for (int i = 0; i < CALLS; i++) {
        memcpy(sizes[i], (int64_t[]){8, check_random(&state, 8, 640), check_random(&state, 8, 640)},
               sizeof sizes[i]);
    }
    as_dispatch *dispatch;
    as_dispatch_options options = {.plan = plan, .section = device, .target = device->target};
    CHECK_OK(as_dispatch_new(plan->network, &options, &dispatch, &test_error));
    printf("{\"rule_ns\": %.1f, \"session_ns\": %.1f}\n", median_ns(dispatch, by_rule),
           median_ns(dispatch, by_session));
    as_dispatch_free(dispatch);
    as_plan_free(plan);
    return 0;
}
