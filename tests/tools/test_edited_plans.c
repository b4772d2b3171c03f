/* A plan is data: no edit of a tuned one makes a session wrong or unsafe. */
#include <stdlib.h>

#include "tests/tools/edited_sessions.h"

/*
 * Nothing else in a plan takes a path that differs between devices, and sessions are slow on the others.
 * Under compute-sanitizer they are slower still.
 */
static const char *edited_part(void) {
    if (getenv("ANYSHAPE_SANITIZER")) {
        return "/devices/0/policies/0/";
    }
    return as_device_is_gpu(test_device()) ? "/devices/0/" : "";
}

static void check_edits(fixture setup) {
    fixture_tune(&setup);
    edit_counts counts = run_edited_plans(&setup, edited_part());
    CHECK(counts.unread > 0 && counts.planned > 0);
    fixture_close(&setup);
}

TEST(a_thin_convolution) {
    check_edits(fixture_open(THIN_LAYER));
}

TEST(a_convolution_whose_sums_are_split) {
    check_edits(fixture_open("pass=wgrad c=8 k=16 filter=3"));
}

TEST(a_network_with_branches) {
    static const as_range ranges[] = {{"height", 1, 8}, {"width", 1, 30}};
    fixture setup = {.network = branched_network()};
    CHECK_OK(as_plan_create(setup.network, ranges, 2, &(as_buckets){"height*width", (int64_t[]){50}, 1}, 1,
                            &setup.plan, &test_error));
    check_edits(setup);
}

TEST(a_plan_for_batches) {
    fixture setup = {.network = branched_network()};
    CHECK_OK(branched_plan_batches(setup.network, 3, &setup.plan));
    check_edits(setup);
}

/* Makes it the only candidate of group 0, in a plan of its own. */
static void check_as_winner(const char *conv, const as_variant *variant, as_policy policy) {
    const as_device *device = test_device();
    const int64_t axes[] = {2, 5, 7};
    fixture setup = fixture_open(conv);
    as_plan_device *section;
    /* One group, so that no other kernel is compiled. */
    as_plan_destroy(setup.plan);
    CHECK_OK(as_plan_new(setup.network, (as_interval[]){{2, 2}, {5, 5}, {7, 7}}, NULL, 0, &setup.plan,
                         &test_error));
    CHECK_OK(as_plan_device_for(setup.plan, &device->identity, &device->target, &section, &test_error));
    CHECK_OK(as_plan_record(setup.plan, section, 0, 0, variant, &policy, &(as_timing){.us = 1}, &test_error));
    as_trial *trial = fixture_trial(&setup, axes, (as_trial_options){0});
    check_context("%s: %s with a grid of %d and a split of %d", conv, variant->family->name,
                  (int)policy.grid_target, (int)policy.split);
    fixture_start(&setup, NULL);
    CHECK_OK(as_trial_check_session(trial, setup.session, axes, NULL, &test_error));
    CHECK_INT(stats_of(setup.session).unplanned_calls, 0);
    as_trial_destroy(trial);
    fixture_close(&setup);
}

/* Edits of one value reach only the families that won. */
TEST(each_family_takes_the_most_extreme_policies) {
    static const char *const convs[] = {
        "pass=fwd mode=f16 layout=nhwc c=64 k=64 filter=3 pad=1",
        "pass=wgrad mode=f16 layout=nhwc c=64 k=64 filter=1",
        "pass=wgrad mode=f16 layout=nhwc c=16 k=16 groups=16 filter=3",
        "pass=wgrad c=3 k=8 filter=3",
    };
    for (size_t i = 0; i < AS_COUNT(convs); i++) {
        as_network *network = conv_case_network(&(conv_case){convs[i]});
        for (int32_t f = 0; f < as_family_count(); f++) {
            as_variants variants;
            as_family_variants(as_family_at(f), &network->layers[0], &test_device()->target, &variants);
            if (variants.count > 0 && as_family_at(f)->role != AS_FAMILY_REFERENCE) {
                check_as_winner(convs[i], &variants.items[0], (as_policy){1, AS_MAX_SPLIT});
                check_as_winner(convs[i], &variants.items[0], (as_policy){AS_MAX_GRID, AS_MAX_SPLIT});
            }
        }
        as_network_destroy(network);
    }
}
