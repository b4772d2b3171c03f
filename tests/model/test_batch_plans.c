/* What the core decides about ragged batches, with no device: their plans, and when they are split. */
#include <stdlib.h>
#include <string.h>

#include "core/dispatch/batch.h"
#include "core/network/ragged_form.h"
#include "tests/model/sketch.h"
#include "tests/support/targets.h"

#define POINTWISE "a = Conv x ~16,8,3,3 pads=1,1,1,1; b = Conv a ~16,16,1,1; y = Conv b ~8,16,3,3; output y"

/* Whether so many items, all with these two axes if the network has any, may run in one launch. */
static bool fits_one_launch(const char *text, int64_t height, int64_t width, int32_t count) {
    as_network *network = sketch_at(text, AS_PRECISION_F16);
    as_network *ragged;
    as_dispatch *dispatch;
    CHECK_OK(as_network_make_ragged(network, &ragged, &test_error));
    CHECK_OK(as_dispatch_new(ragged, &(as_dispatch_options){.target = test_cuda_target(90)}, &dispatch,
                             &test_error));
    as_batch_item item = {{height, width}, calloc((size_t)ragged->exprs.count, sizeof(int64_t))};
    item.axes[as_item_count_axis(ragged)] = 1;
    CHECK_OK(as_network_evaluate(ragged, item.axes, item.values, &test_error));
    as_batch_item *items[AS_MAX_ITEMS];
    for (int32_t i = 0; i < count; i++) {
        items[i] = &item;
    }
    bool fits = as_batch_survey(dispatch, &(as_batch){items, count, 0});
    free(item.values);
    as_dispatch_free(dispatch);
    as_network_free(ragged);
    as_network_destroy(network);
    return fits;
}

TEST(a_batch_is_split_before_its_tensors_reach_2_to_the_30_elements) {
    const char *text = "input x 1,8,h,w; " POINTWISE;
    CHECK(fits_one_launch(text, 1024, 1024, 63));
    CHECK(!fits_one_launch(text, 1024, 1024, 64));
    CHECK(!fits_one_launch(text, 8192, 8192, 1));
}

/* The joined layer has few channels, and writes them at the pitch of a far wider tensor. */
TEST(so_is_one_whose_items_have_a_fixed_shape) {
    const char *text =
        "input x 1,8,128,128; a = Conv x ~8,8,3,3 pads=1,1,1,1; b = Conv a ~8,8,1,1; "
        "c = Conv a ~248,8,3,3 pads=1,1,1,1; d = Concat b c axis=1; y = Conv d ~8,256,3,3; output y";
    CHECK(fits_one_launch(text, 0, 0, 255));
    CHECK(!fits_one_launch(text, 0, 0, 256));
}

TEST(weights_do_not_count_for_each_item) {
    CHECK(fits_one_launch("input x 1,2048; y = MatMul x ~2048,1024; output y", 0, 0, AS_MAX_ITEMS));
}

static as_network *network;

/* A total of 0 is left out. */
static as_plan *new_plan(int64_t total, const as_buckets *buckets) {
    const as_range ranges[] = {{"h", 3, 10}, {"w", 3, 20}, {AS_ITEM_COUNT, 1, 8}, {AS_TOTAL_SIZE, 0, total}};
    as_plan *plan;
    network = sketch_at("input x 1,8,h,w; " POINTWISE, AS_PRECISION_F32);
    CHECK_OK(as_plan_create(network, ranges, total ? 4 : 3, buckets, buckets != NULL, &plan, &test_error));
    return plan;
}

static void widen(as_plan *plan, as_range range, const as_buckets *buckets) {
    CHECK_OK(as_plan_widen(plan, network, &range, 1, buckets, buckets != NULL, &test_error));
}

static void free_plan(as_plan *plan) {
    as_plan_destroy(plan);
    as_network_destroy(network);
}

static int64_t most_total(const as_plan *plan) {
    return plan->ranges[as_total_size_axis(plan->network)].high;
}

TEST(widening_keeps_a_bound_on_the_total_and_raises_one_that_was_only_the_most_possible) {
    as_plan *plan = new_plan(500, NULL);
    widen(plan, (as_range){"w", 21, 40}, NULL);
    CHECK_INT(most_total(plan), 500);
    CHECK_INT(plan->grouping->feature_count, 2);
    widen(plan, (as_range){AS_TOTAL_SIZE, 0, 100000}, NULL);
    CHECK_INT(most_total(plan), 8 * 10 * 40);
    widen(plan, (as_range){"h", 5, 30}, NULL);
    CHECK_INT(most_total(plan), 8 * 30 * 40);
    widen(plan, (as_range){AS_ITEM_COUNT, 1, 4}, NULL);
    CHECK_INT(most_total(plan), 8 * 30 * 40);
    CHECK_STATUS(as_plan_widen(plan, network, &(as_range){AS_ITEM_COUNT, 1, 1025}, 1, NULL, 0, &test_error),
                 AS_INVALID_ARGUMENT);
    free_plan(plan);
}

TEST(a_batch_within_the_ranges_is_planned_even_if_its_group_has_no_sample) {
    as_plan *plan = new_plan(0, NULL);
    as_dispatch *dispatch;
    as_dispatch_options options = {.plan = plan, .target = test_cuda_target(90)};
    CHECK_OK(as_dispatch_new(plan->network, &options, &dispatch, &test_error));
    const int64_t axes[] = {10, 20, 2, 1500};
    as_route route;
    CHECK_INT(plan->samples[as_plan_group(plan, axes)].count, 0);
    CHECK_OK(as_dispatch_route(dispatch, axes, AS_FULL_ALIGNMENT_BYTES, &route, &test_error));
    CHECK(route.schedule->group != AS_NONE && route.schedule->most_items >= 2);
    CHECK(route.schedule->box[3].high >= 1500);
    as_dispatch_free(dispatch);
    free_plan(plan);
}

TEST(the_buckets_that_made_a_plan_for_batches_also_widen_it) {
    const as_buckets buckets = {AS_TOTAL_SIZE, (int64_t[]){300, 1600}, 2};
    as_plan *plan = new_plan(0, &buckets);
    int32_t groups = plan->group_count;
    widen(plan, (as_range){"w", 3, 20}, &buckets);
    CHECK_INT(plan->group_count, groups);
    widen(plan, (as_range){AS_ITEM_COUNT, 1, 16}, &buckets);
    CHECK_INT(plan->group_count, groups + 3);
    free_plan(plan);
}
