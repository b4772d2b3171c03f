#include "native/runtime/plan_match.h"

#include <string.h>

#include "core/base/dtype.h"
#include "core/families/dense/cudnn_family.h"

enum {
    MAX_CHECKED_FAMILIES = 128 /* far more than any version has */
};

/* Only the families that were timed matter. cuDNN's version shows when a session opens it. */
static as_status check_kernels(const as_plan_device *section, const as_device *device, as_error *error) {
    const char *names[MAX_CHECKED_FAMILIES] = {as_family_cudnn.name};
    as_names seen = {names, 1};
    as_text changed = {0};
    for (int32_t i = 0; i < section->variant_count && seen.count < MAX_CHECKED_FAMILIES; i++) {
        const char *family = section->variants[i].family;
        if (as_names_find(&seen, family) >= 0) {
            continue;
        }
        names[seen.count++] = family;
        if (!as_family_is_unchanged(family, &section->identity, &device->identity)) {
            as_text_print(&changed, "%s%.64s", changed.data ? ", " : "", family);
        }
    }
    as_status status = changed.failed ? as_fail_memory(error) : AS_OK;
    if (status == AS_OK && changed.data) {
        status =
            as_fail(error, AS_PLAN_MISMATCH, "/devices",
                    "the kernels of %s have changed since the plan was tuned on %s: tune it again, which "
                    "times only those, or accept a foreign plan",
                    changed.data, device->identity.name);
    }
    as_text_release(&changed);
    return status;
}

static bool same_expressions(const as_exprs *a, const as_exprs *b) {
    for (int32_t i = 0; i < a->count && i < b->count; i++) {
        const as_expr_node *x = &a->nodes[i];
        const as_expr_node *y = &b->nodes[i];
        if (x->op != y->op || x->a != y->a || x->b != y->b || x->value != y->value) {
            return false;
        }
    }
    return a->count == b->count;
}

as_status as_plan_match_network(const as_plan *plan, const as_network *network, as_error *error) {
    const as_network *planned = plan->network;
    if (planned->precision != network->precision) {
        return as_fail(error, AS_PLAN_MISMATCH, "/network/precision", "the plan is for %s, not %s",
                       as_precision_name(planned->precision), as_precision_name(network->precision));
    }
    if (planned->fingerprint == network->fingerprint && planned->layer_count == network->layer_count &&
        planned->axis_count == network->axis_count && same_expressions(&planned->exprs, &network->exprs)) {
        return AS_OK;
    }
    int32_t i = 0;
    while (i < planned->layer_count && i < network->layer_count &&
           as_layer_kernel_hash(&planned->layers[i]) == as_layer_kernel_hash(&network->layers[i])) {
        i++;
    }
    bool layer_differs = i < planned->layer_count && i < network->layer_count;
    return as_fail(error, AS_PLAN_MISMATCH, "/network",
                   "the plan is for another network: \"%s\" (%d layers, %d axes), not \"%s\" (%d layers, %d "
                   "axes)%s%s; tune a plan for this one",
                   planned->name, planned->layer_count, planned->axis_count, network->name,
                   network->layer_count, network->axis_count,
                   layer_differs ? "; they first differ at layer " : "",
                   layer_differs ? network->layers[i].name : "");
}

/* With the architecture, as one name can have several: a processor's widest vectors may be turned off. */
static void describe_device(const char *name, const as_target *target, as_text *out) {
    as_text_print(out, target->kind == AS_DEVICE_CPU ? "%.100s (%d-bit vectors)" : "%.100s (sm_%d)", name,
                  target->arch);
}

static as_status refuse_device(const as_plan *plan, const as_device *device, as_error *error) {
    as_text names = {0};
    describe_device(plan->devices[0].identity.name, &plan->devices[0].target, &names);
    as_text_print(&names, "%s, not on this ", plan->device_count > 1 ? " and others" : "");
    describe_device(device->identity.name, &device->target, &names);
    as_status status = names.failed
                           ? as_fail_memory(error)
                           : as_fail(error, AS_PLAN_MISMATCH, "/devices",
                                     "the plan was tuned on %s: tune it here too, which keeps the other "
                                     "timings, or accept a foreign plan",
                                     names.data);
    as_text_release(&names);
    return status;
}

as_status as_plan_match_device(const as_plan *plan, const as_device *device, bool accept_foreign,
                               const as_plan_device **out, as_error *error) {
    *out = as_plan_find_device(plan, device->identity.name, &device->target);
    if (*out && !accept_foreign) {
        return check_kernels(*out, device, error);
    }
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
