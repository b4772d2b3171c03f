#include "native/runtime/plan_match.h"

#include <string.h>

#include "core/plan/fit.h"
#include "core/plan/same_model.h"

/* With the architecture, as one name can have several: a processor's widest vectors may be turned off. */
static void describe_device(const char *name, const as_target *target, as_text *out) {
    as_text_print(out, target->kind == AS_DEVICE_CPU ? "%.100s (%d-bit vectors)" : "%.100s (sm_%d)", name,
                  target->arch);
}

void as_describe_foreign_plan(const as_plan *plan, const as_device *device, as_text *out) {
    as_text_print(out, "the plan was tuned on ");
    describe_device(plan->devices[0].identity.name, &plan->devices[0].target, out);
    as_text_print(out, "%s, not on this ", plan->device_count > 1 ? " and others" : "");
    describe_device(device->identity.name, &device->target, out);
}

static as_status refuse_device(const as_plan *plan, const as_device *device, as_error *error) {
    as_text names = {0};
    as_describe_foreign_plan(plan, device, &names);
    as_status status =
        names.failed
            ? as_fail_memory(error)
            : as_fail(error, AS_PLAN_MISMATCH, "/devices",
                      "%s: tune it here too, which keeps the other timings, or accept a foreign plan",
                      names.data);
    as_text_release(&names);
    return status;
}

as_status as_plan_match_device(const as_plan *plan, const as_device *device, bool accept_foreign,
                               const as_plan_device **out, as_error *error) {
    *out = as_plan_find_device(plan, device->identity.name, &device->target);
    if (*out || plan->device_count == 0) {
        return AS_OK;
    }
    if (!accept_foreign) {
        return refuse_device(plan, device, error);
    }
    for (int32_t i = 0; i < plan->device_count; i++) {
        const as_target *target = &plan->devices[i].target;
        if (target->kind == device->target.kind && (!*out || target->arch == device->target.arch)) {
            *out = &plan->devices[i];
        }
    }
    return AS_OK;
}

as_status as_plan_fit_device(const as_plan *plan, const as_network *network, const as_device *device,
                             bool accept_foreign, as_plan **out, as_error *error) {
    const as_plan_device *section;
    *out = NULL;
    as_status status = as_plan_match_device(plan, device, accept_foreign, &section, error);
    if (status != AS_OK) {
        /* Tuning here would not help a plan of another model, so that is the fault to report. */
        AS_TRY(as_plan_match_network(plan, network, error));
        return status;
    }
    return as_plan_fit(plan, network, section, out, error);
}

as_status as_plan_match_cudnn(const as_plan_device *section, const char *version, as_error *error) {
    if (strcmp(section->identity.cudnn, version) == 0) {
        return AS_OK;
    }
    return as_fail(
        error, AS_PLAN_MISMATCH, "/devices",
        "the plan's engines are those of cuDNN %.16s, not of this %.16s: tune it again with cuDNN, "
        "which times only them",
        section->identity.cudnn, version);
}
