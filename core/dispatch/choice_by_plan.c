/* Taking a choice from a plan, which may have been edited or be out of date. */
#include "core/dispatch/choice.h"

static bool is_offered(const as_problem *problem, const as_choice *choice) {
    const as_family *family = choice->variant.family;
    const as_policy *policy = &choice->policy;
    if (family->role == AS_FAMILY_REFERENCE || policy->grid_target < 1 || policy->grid_target > AS_MAX_GRID ||
        policy->split < 1 || policy->split > AS_MAX_SPLIT) {
        return false;
    }
    return as_variant_is_offered(&choice->variant, problem->layer, problem->target);
}

bool as_choose_by_plan(const as_plan_device *section, const as_tuning *tuning, const as_problem *problem,
                       as_needs given, as_choice *out) {
    bool found = false;
    for (int32_t i = 0; tuning && i < tuning->timing_count; i++) {
        const as_timing *timing = &tuning->timings[i];
        if (timing->failure || (found && timing->us >= out->us)) {
            continue;
        }
        as_choice choice = {.policy = section->policies[timing->policy].policy, .us = timing->us};
        if (as_plan_variant_bind(&section->variants[timing->variant], &choice.variant) &&
            is_offered(problem, &choice) &&
            as_needs_are_met(as_variant_recipe(problem, &choice.variant, &choice.policy).needs, given)) {
            *out = choice;
            found = true;
        }
    }
    return found;
}
