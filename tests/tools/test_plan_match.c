/* What is said of a plan from another device, other kernels or another cuDNN. */
#include "native/runtime/plan_match.h"
#include "tests/support/plans.h"

static const char tuned_kernels[] = "conv_general=01 thin_widen_fma=23 dense_data=45 retired=67";

/* With timings of conv_general, thin_widen_fma and a family that this version lacks, but none of dense_data.
 */
static as_plan *tuned_plan(void) {
    static const as_family retired = {.name = "retired"};
    const as_family *families[] = {as_family_find("conv_general"), as_family_find("thin_widen_fma"),
                                   &retired};
    as_plan *plan = test_conv_plan((as_interval[]){{1, 1}, {8, 8}, {8, 8}}, NULL, 0);
    as_plan_device *section = test_plan_device(plan, "made-up GPU");
    section->identity.kernels = tuned_kernels;
    section->identity.cudnn = "9.1.0";
    for (size_t i = 0; i < AS_COUNT(families); i++) {
        CHECK(families[i]);
        CHECK_OK(as_plan_record(plan, section, 0, 0, &(as_variant){.family = families[i]}, &(as_policy){1, 1},
                                &(as_timing){.us = 1}, &test_error));
    }
    return plan;
}

static as_status match(const as_plan *plan, const char *kernels, int32_t arch, bool accept_foreign) {
    as_device device = {.target = plan->devices[0].target, .identity = plan->devices[0].identity};
    const as_plan_device *section;
    device.identity.kernels = kernels;
    device.identity.driver = "99.0";
    device.target.arch = arch;
    return as_plan_match_device(plan, &device, accept_foreign, &section, &test_error);
}

TEST(other_kernels_and_another_driver_are_let_pass) {
    as_plan *plan = tuned_plan();
    CHECK_OK(match(plan, "conv_general=01 thin_widen_fma=FF dense_data=FF", 90, false));
    as_plan_free(plan);
}

TEST(each_family_is_identified_by_its_own_source) {
    for (int32_t i = 0; i < as_family_count(); i++) {
        const as_family *family = as_family_at(i);
        char word[80];
        snprintf(word, sizeof word, "%s=", family->name);
        if (strcmp(family->name, "cudnn") != 0) {
            CHECK_CONTAINS(
                family->device == AS_DEVICE_CPU ? as_cpu_kernels_identity : as_cuda_kernels_identity, word);
        }
    }
}

TEST(another_architecture_is_named) {
    as_plan *plan = tuned_plan();
    CHECK_STATUS(match(plan, tuned_kernels, 80, false), AS_PLAN_MISMATCH);
    CHECK_CONTAINS(test_error.message,
                   "tuned on made-up GPU (sm_90), not on this made-up GPU (sm_80): tune it here");
    as_plan_free(plan);
}

TEST(another_cudnn_is_named) {
    as_plan *plan = tuned_plan();
    CHECK_OK(as_plan_match_cudnn(&plan->devices[0], "9.1.0", &test_error));
    CHECK_STATUS(as_plan_match_cudnn(&plan->devices[0], "9.2.0", &test_error), AS_PLAN_MISMATCH);
    CHECK_CONTAINS(test_error.message, "cuDNN 9.1.0, not of this 9.2.0: tune it again with cuDNN");
    as_plan_free(plan);
}
