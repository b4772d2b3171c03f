/* Networks and plans for tests. Their timings are made up from a seed, and their device is called so. */
#ifndef AS_TESTS_PLANS_H
#define AS_TESTS_PLANS_H

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/ops/conv.h"
#include "core/plan/plan.h"
#include "tests/support/check.h"

/* With nothing after its last byte, so that a sanitizer sees any read past it. */
static inline char *test_exact_copy(const char *text, size_t bytes) {
    char *copy = malloc(bytes ? bytes : 1);
    CHECK(copy);
    return memcpy(copy, text, bytes);
}

/* The text with its first `old_part` replaced. */
static inline as_text test_replace(const char *text, const char *old_part, const char *new_part) {
    const char *at = strstr(text, old_part);
    as_text edited = {0};
    CHECK(at);
    as_text_print(&edited, "%.*s%s%s", (int)(at - text), text, new_part, at + strlen(old_part));
    return edited;
}

static inline int32_t test_add_tensor(as_network *network, as_tensor_kind kind, const as_expr dims[4]) {
    char name[32];
    snprintf(name, sizeof name, "t%d", network->tensor_count);
    as_tensor tensor = {.name = name, .kind = kind, .rank = 4, .dims = {dims[0], dims[1], dims[2], dims[3]}};
    int32_t index;
    CHECK_OK(as_network_add_tensor(network, &tensor, &index, &test_error));
    return index;
}

/* Different padded 3x3 convolutions in a row, whose height and width must be multiples of `multiple`. */
static inline as_network *test_chain_network(int32_t layer_count, int64_t multiple) {
    static const char *const names[] = {"batch", "height", "width"};
    as_network *network;
    as_expr axes[3];
    CHECK_OK(as_network_new("chain", AS_PRECISION_F32, &network, &test_error));
    as_exprs *exprs = &network->exprs;
    for (int i = 0; i < 3; i++) {
        CHECK_OK(as_network_add_axis(network, names[i], &axes[i], &test_error));
    }
    for (int i = 1; i < 3; i++) {
        as_rule rule = {"skip", "the size must be a multiple of the stride", true, as_expr_constant(exprs, 0),
                        0};
        rule.right = as_expr_with(exprs, AS_EXPR_MOD, axes[i], multiple);
        CHECK_OK(as_network_add_rule(network, &rule, &test_error));
    }
    as_expr three = as_expr_constant(exprs, 3);
    as_expr c = three;
    int32_t input = test_add_tensor(network, AS_TENSOR_INPUT, (as_expr[]){axes[0], c, axes[1], axes[2]});
    for (int32_t i = 0; i < layer_count; i++) {
        as_geometry geometry = {AS_FORWARD, AS_NCHW, AS_NCHW, 3 + i, 4 + i, 1, 3, 3, 1, 1, 1, 1, 1, 1};
        as_layer layer = as_conv_layer(&geometry, AS_PRECISION_F32);
        as_expr k = as_expr_constant(exprs, geometry.k);
        char name[32];
        snprintf(name, sizeof name, "conv%d", i);
        layer.name = name;
        layer.allow_unrepeatable = i == 1;
        layer.fused = "Conv+Clip";
        memcpy(layer.sizes, (as_expr[]){axes[0], axes[1], axes[2], axes[1], axes[2]}, 5 * sizeof(as_expr));
        layer.operands[AS_OPERAND_A] = input;
        layer.operands[AS_OPERAND_B] =
            test_add_tensor(network, AS_TENSOR_CONSTANT, (as_expr[]){k, c, three, three});
        input = test_add_tensor(network, i + 1 < layer_count ? AS_TENSOR_INTERNAL : AS_TENSOR_OUTPUT,
                                (as_expr[]){axes[0], k, axes[1], axes[2]});
        layer.operands[AS_OPERAND_OUT] = input;
        as_epilogue_append(&layer.epilogue, (as_operation){.op = AS_EW_CLIP, .x = 0.1f, .y = INFINITY});
        CHECK_OK(as_network_add_layer(network, &layer, &test_error));
        c = k;
    }
    CHECK_OK(as_network_finish(network, &test_error));
    return network;
}

/* A plan for the backward-data pass of one unpadded 3x3 convolution. */
static inline as_plan *test_conv_plan(const as_interval *ranges, const as_buckets *specs,
                                      int32_t spec_count) {
    as_conv conv = AS_CONV_INIT;
    conv.pass = AS_BACKWARD_DATA;
    conv.channels = 3;
    conv.filters = 32;
    conv.filter[0] = conv.filter[1] = 3;
    as_network *network;
    as_plan *plan;
    CHECK_OK(as_conv_network(&conv, &network, &test_error));
    CHECK_OK(as_plan_new(network, ranges, specs, spec_count, &plan, &test_error));
    as_network_free(network);
    return plan;
}

static inline as_plan_device *test_plan_device(as_plan *plan, const char *name) {
    as_identity identity = {name, "13.0", "NVRTC 13.0", "", as_cuda_kernels_identity};
    as_target target = {AS_DEVICE_CUDA, 90, 232448, 132, 50 << 20, 3e6, {5e7, 4e8, 8e8, 8e8}};
    as_plan_device *device;
    CHECK_OK(as_plan_device_for(plan, &identity, &target, &device, &test_error));
    return device;
}

/* Gives every layer `candidate_count` timings in every group that has samples. */
static inline void test_fill_plan(as_plan *plan, const char *device_name, int32_t candidate_count,
                                  uint64_t seed) {
    as_plan_device *device = test_plan_device(plan, device_name);
    as_variant variant = {.family = as_family_find("conv_general"), .num_warps = 8};
    device->group_timings[0] = (as_group_timing){100.5, 90.25};
    for (int32_t layer = 0; layer < plan->network->layer_count; layer++) {
        for (int32_t group = 0; group < plan->group_count; group++) {
            for (int32_t i = 0; plan->samples[group].count > 0 && i < candidate_count; i++) {
                double us = (double)check_random(&seed, 2000, 90000) / 1e3;
                as_timing timing = {.us = us, .sample_us = {1.25 * us, 0.75 * us}, .spread_us = us / 100};
                timing.failure = i == 2 && layer % 7 == 0 ? "the result is wrong" : NULL;
                CHECK_OK(as_plan_record(plan, device, layer, group, &variant, &(as_policy){132 * (i + 1), 1},
                                        &timing, &test_error));
            }
        }
    }
}

static inline as_plan *test_tuned_plan(int32_t layer_count, int32_t candidate_count, uint64_t seed) {
    as_network *network = test_chain_network(layer_count, 1);
    as_buckets specs[] = {{"height*width", (int64_t[]){1024, 4096}, 2}, {"batch", (int64_t[]){2}, 1}};
    as_plan *plan;
    CHECK_OK(as_plan_new(network, (as_interval[]){{1, 4}, {8, 64}, {8, 64}}, specs, 2, &plan, &test_error));
    as_network_free(network);
    test_fill_plan(plan, "made-up GPU", candidate_count, seed);
    return plan;
}

static inline as_text test_plan_text(const as_plan *plan) {
    as_text text = {0};
    CHECK_OK(as_plan_write(plan, &text, &test_error));
    return text;
}

#endif
