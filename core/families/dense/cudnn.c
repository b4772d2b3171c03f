#include "core/families/dense/cudnn_family.h"

#include "core/base/integer.h"
#include "core/ops/conv.h"

/* A parameter KNOB_i is value * KNOB_RADIX + type + 1, and 0 where there is no knob. */
enum {
    KNOB_RADIX = 100,
    KNOB_VALUE_LIMIT = INT32_MAX / KNOB_RADIX - 1
};

bool as_cudnn_config_add(as_cudnn_config *config, int64_t type, int64_t value) {
    if (config->knob_count == AS_CUDNN_MAX_KNOBS || type < 0 || type + 1 >= KNOB_RADIX ||
        value < -KNOB_VALUE_LIMIT || value > KNOB_VALUE_LIMIT) {
        return false;
    }
    int32_t at = config->knob_count++;
    for (; at > 0 && config->knobs[at - 1].type > type; at--) {
        config->knobs[at] = config->knobs[at - 1];
    }
    config->knobs[at] = (as_cudnn_knob){(int32_t)type, (int32_t)value};
    return true;
}

as_variant as_cudnn_config_variant(const as_cudnn_config *config) {
    as_variant variant = {.family = &as_family_cudnn, .values = {config->engine}};
    for (int32_t i = 0; i < config->knob_count; i++) {
        variant.values[1 + i] = config->knobs[i].value * KNOB_RADIX + config->knobs[i].type + 1;
    }
    return variant;
}

as_cudnn_config as_cudnn_variant_config(const as_variant *variant) {
    as_cudnn_config config = {.engine = variant->values[0]};
    for (int32_t i = 1; i < AS_MAX_PARAMETERS; i++) {
        int64_t value = as_floor_div(variant->values[i], KNOB_RADIX);
        as_cudnn_config_add(&config, variant->values[i] - value * KNOB_RADIX - 1, value);
    }
    return config;
}

static void variants(const as_layer *layer, const as_target *target, as_variants *out) {
    (void)layer;
    (void)target;
    (void)out;
}

static void recipe(const as_problem *problem, const as_variant *variant, const as_policy *policy,
                   as_recipe *out) {
    (void)problem;
    (void)variant;
    (void)policy;
    out->needs.alignment_bytes = AS_CUDNN_ALIGNMENT_BYTES;
}

/* Nothing is known of an engine before it is timed, so this is only the time of its arithmetic. */
static double estimate_us(const as_problem *problem, const as_variant *variant, const as_policy *policy) {
    (void)variant;
    (void)policy;
    const as_layer *layer = problem->layer;
    return as_roofline_us(problem->target, layer->precision, 0, layer->op->flops(layer, problem->sizes),
                          problem->target->units, 1);
}

const as_family as_family_cudnn = {
    .name = "cudnn",
    .kinds = {AS_CONV_KINDS},
    .device = AS_DEVICE_CUDA,
    .parameters = {"ENGINE", "KNOB_0", "KNOB_1", "KNOB_2", "KNOB_3", "KNOB_4", "KNOB_5", "KNOB_6", "KNOB_7",
                   "KNOB_8", "KNOB_9", "KNOB_10", "KNOB_11", "KNOB_12", "KNOB_13", "KNOB_14"},
    .variants = variants,
    .recipe = recipe,
    .estimate_us = estimate_us,
};
