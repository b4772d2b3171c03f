#include "native/runtime/plan_match.h"

#include <string.h>

#include "core/base/dtype.h"
#include "core/families/dense/cudnn_family.h"

/* The family's word, or the whole text if it has none. */
static const char *find_version(const char *kernels, const char *family, size_t *bytes) {
    size_t name_bytes = strlen(family);
    for (const char *word = kernels; *word; word += *bytes + (word[*bytes] == ' ')) {
        *bytes = strcspn(word, " ");
        if (strncmp(word, family, name_bytes) == 0 && word[name_bytes] == '=') {
            return word;
        }
    }
    *bytes = strlen(kernels);
    return kernels;
}

bool as_family_is_unchanged(const char *family, const as_identity *then, const as_identity *now) {
    if (strcmp(family, as_family_cudnn.name) == 0) {
        return strcmp(then->cudnn, now->cudnn) == 0;
    }
    size_t old_bytes;
    size_t new_bytes;
    const char *old_version = find_version(then->kernels, family, &old_bytes);
    const char *new_version = find_version(now->kernels, family, &new_bytes);
    return old_bytes == new_bytes && memcmp(old_version, new_version, old_bytes) == 0;
}

/* A session with another cuDNN runs our own kernels instead, so only those count here. */
static as_status check_kernels(const as_plan_device *section, const as_device *device, as_error *error) {
    for (int32_t i = 0; i < section->variant_count; i++) {
        const char *family = section->variants[i].family;
        if (strcmp(family, as_family_cudnn.name) != 0 &&
            !as_family_is_unchanged(family, &section->identity, &device->identity)) {
            return as_fail(error, AS_PLAN_MISMATCH, "/devices",
                           "the kernels of \"%s\" have changed since the plan was tuned on %s: tune it "
                           "again, which times only "
                           "what has changed, or accept a foreign plan",
                           family, device->identity.name);
        }
    }
    return AS_OK;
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
                   "axes)%s%s; tune a plan "
                   "for this one",
                   planned->name, planned->layer_count, planned->axis_count, network->name,
                   network->layer_count, network->axis_count,
                   layer_differs ? "; they first differ at layer " : "",
                   layer_differs ? network->layers[i].name : "");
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
        return as_fail(
            error, AS_PLAN_MISMATCH, "/devices",
            "the plan was tuned on %s%s, not on this %s: tune it here too, or accept a foreign plan",
            plan->devices[0].identity.name, plan->device_count > 1 ? " and others" : "",
            device->identity.name);
    }
    for (int32_t i = 0; i < plan->device_count; i++) {
        const as_target *target = &plan->devices[i].target;
        if (target->kind == device->target.kind && (!*out || target->arch == device->target.arch)) {
            *out = &plan->devices[i];
        }
    }
    return AS_OK;
}
