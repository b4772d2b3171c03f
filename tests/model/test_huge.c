/*
 * Layers past 2^32 elements, where an index of 32 bits wraps whether it has a sign or not. None may fall to a
 * plain kernel, and on a GPU each family that takes one must be right. A case needs up to 40 GB there.
 */
#include <stdlib.h>

#include "core/ops/conv.h"
#include "tests/model/sketch.h"
#include "tests/support/conformance.h"
#include "tests/support/sizes.h"
#include "tests/support/targets.h"

typedef struct huge_case {
    const char *text; /* a convolution as conv_case has it, or a sketch of one layer in f16 */
    int64_t axes[3];
} huge_case;

#define LONG_LINE (((int64_t)1 << 32) + 4099)

static const huge_case convolutions[] = {
    /* One image. */
    {"pass=fwd mode=f16 c=1 k=1 filter=3 pad=1 bias=1", {1, 65601, 65603}},
    {"pass=dgrad mode=f16 layout=nchw c=1 k=1 filter=3 stride=2 pad=1", {1, 65601, 65603}},
    {"pass=fwd mode=f16 layout=nchw c=2 k=2 groups=2 filter=3 pad=1", {1, 46401, 46403}},
    {"pass=fwd mode=f16 c=64 k=64 groups=16 filter=3 pad=1", {1, 8201, 8203}},
    {"pass=wgrad mode=f16 c=64 k=64 groups=16 filter=3 pad=1", {1, 8201, 8203}},
    {"pass=fwd mode=f16 c=3 k=64 filter=3 pad=1", {1, 8201, 8203}},
    {"pass=dgrad mode=f16 c=3 k=64 filter=3 pad=1", {1, 8201, 8203}},
    {"pass=wgrad mode=f16 c=3 k=64 filter=3 pad=1", {1, 8201, 8203}},
    {"pass=dgrad mode=f16 layout=nchw c=3 k=64 filter=3 pad=1", {1, 8201, 8203}},
    /* One row, as a batch of one and a width. */
    {"pass=fwd mode=f16 c=1 k=1 filter=1x5 pad=0x2 h=1", {1, LONG_LINE}},
    {"pass=dgrad mode=f16 c=1 k=2 filter=1x8 stride=1x4 h=1", {1, LONG_LINE}},
    {"pass=wgrad mode=f16 c=1 k=1 filter=1x5 pad=0x2 h=1", {1, LONG_LINE}},
    /* Many images. */
    {"pass=fwd mode=f16 c=1 k=1 filter=3 pad=1", {4194311, 31, 34}},
    {"pass=wgrad mode=f16 layout=nchw c=1 k=1 filter=2 stride=2", {4194311, 31, 34}},
};

#define PIXELS(nodes)                                                                                        \
    "input z n,h,w,8; x = Transpose z perm=0,3,1,2; " nodes "; y = Transpose r perm=0,2,3,1; output y"

static const huge_case operators[] = {
    {"input x n,h,w,8; input g n,1,1,8; a = Mul x g; y = Relu a; output y", {3, 13401, 13403}},
    {"input x n,h,w,8; y = Transpose x perm=0,3,1,2; output y", {1, 23201, 23203}},
    {"input a n,16; input b n,8; y = Concat a b axis=1; output y", {179000003}},
    {PIXELS("r = MaxPool x kernel_shape=3,3 strides=2,2"), {1, 23201, 23203}},
    {"input x n,1,w; y = AveragePool x kernel_shape=400 strides=160; output y", {1, LONG_LINE}},
    {PIXELS("r = Pad x 0,0,2,5,0,0,1,0 mode=reflect"), {1, 23201, 23203}},
    {"input x n,1,h,w; y = Resize x _ 1.0,1.0,2.0,2.0 mode=linear; output y", {1, 32801, 32803}},
    {"input q n,i,64; input b n,j,64; input v n,j,64; k = Transpose b perm=0,2,1; s = MatMul q k; "
     "p = Softmax s; y = MatMul p v; output y",
     {1, 67200001, 70}},
    {"input q n,i,64; input b n,j,64; input v n,j,64; k = Transpose b perm=0,2,1; s = MatMul q k; "
     "p = Softmax s; y = MatMul p v; output y",
     {517001, 9, 130}},
};

static void for_each_case(void (*check)(const as_network *network, const int64_t *axes)) {
    for (size_t i = 0; i < AS_COUNT(convolutions); i++) {
        as_network *network = conv_case_network(&(conv_case){convolutions[i].text});
        check(network, convolutions[i].axes);
        as_network_free(network);
    }
    for (size_t i = 0; i < AS_COUNT(operators); i++) {
        as_network *network = sketch_at(operators[i].text, AS_PRECISION_F16);
        CHECK_INT(network->layer_count, 1);
        check(network, operators[i].axes);
        as_network_destroy(network);
    }
}

static void check_cost_model(const as_network *network, const int64_t *axes) {
    const layer_call call = test_layer_call(network, 0, axes);
    CHECK(call.index < AS_INDEX_32_IMAGE);
    for (int architecture = 80; architecture <= 90; architecture += 10) {
        const as_target target = test_cuda_target(architecture);
        const as_problem problem = {&network->layers[0], &target, call.sizes};
        const as_choice best = as_choose_by_model(&problem, (as_needs){AS_VECTOR_BYTES, call.index}, NULL);
        as_choice plain;
        CHECK(as_choose_by_role(problem.layer, &target, AS_FAMILY_FALLBACK, &plain));
        CHECK(!as_variant_equal(&best.variant, &plain.variant));
        CHECK(as_variant_is_offered(&best.variant, problem.layer, &target));
    }
}

TEST(no_size_falls_to_a_plain_kernel) {
    for_each_case(check_cost_model);
}

static bool is_of_family(const void *family, const as_layer *layer, const as_variant *variant) {
    (void)layer;
    return variant->family == family;
}

static void check_families(const as_network *network, const int64_t *axes) {
    const as_trial_options options = {.seed = 1, .reference_flops = 1e10};
    as_trial *trial;
    as_status status = as_trial_create(test_lab(), network, 0, axes, &options, &trial, &test_error);
    if (status == AS_OUT_OF_MEMORY) {
        check_skip("the GPU has too little memory");
    }
    CHECK_OK(status);
    int32_t checked = 0;
    for (int32_t f = 0; f < as_family_count(); f++) {
        const as_kernel_filter filter = {is_of_family, as_family_at(f)};
        const as_choice choice = as_choose_among(&trial->problem, trial->given, &filter);
        if (choice.variant.has_long_indices) {
            as_runner runner;
            CHECK_OK(as_trial_enter(trial, &choice, &runner, &test_error));
            CHECK_OK(as_trial_check(trial, &runner, NULL, &test_error));
            checked++;
        }
    }
    CHECK(checked > 0);
    as_trial_destroy(trial);
}

TEST(long_indices_reach_every_element) {
    if (as_device_is_gpu(test_device()) && !getenv("ANYSHAPE_SANITIZER")) {
        for_each_case(check_families);
    }
}
