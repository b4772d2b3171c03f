#include "core/families/grouped/tiling.h"
#include "tests/support/conformance.h"

/* One below, at and one above the tiles of each kind of layer, for a target as large as its source. */
#define PLANES                                                                                               \
    {                                                                                                        \
        {2, 29, 33}, {1, 7, 9}, {1, 8, 8}, {1, 15, 17}, {1, 27, 65}, {1, 28, 64}, {1, 17, 63}, {             \
            3, 1, 1                                                                                          \
        }                                                                                                    \
    }
#define PIXELS                                                                                               \
    {                                                                                                        \
        {2, 9, 17}, {1, 3, 5}, {1, 4, 4}, {1, 7, 7}, {1, 8, 28}, {1, 9, 29}, {1, 16, 27}, {                  \
            3, 1, 1                                                                                          \
        }                                                                                                    \
    }
#define ROWS                                                                                                 \
    {                                                                                                        \
        {2, 1, 385}, {1, 1, 63}, {1, 1, 64}, {1, 1, 129}, {1, 1, 383}, {1, 1, 896}, {                        \
            3, 1, 1                                                                                          \
        }                                                                                                    \
    }
#define STRIDED                                                                                              \
    {                                                                                                        \
        {2, 17, 33}, {1, 15, 15}, {1, 16, 56}, {1, 57, 18}, {1, 9, 129}, {                                   \
            1, 8, 7                                                                                          \
        }                                                                                                    \
    }

TEST(direct_in_nchw) {
    static const conv_case cases[] = {
        {"c=5 k=5 groups=5 filter=3 pad=1 bias=1 residual=1 act=relu", PLANES},
        {"pass=dgrad c=3 k=6 groups=3 filter=5x4 stride=2x3 pad=2x-1 pad_after=1x2 beta=2", STRIDED},
        {"pass=dgrad c=6 k=6 groups=6 filter=1x31 pad=0x15 h=1", ROWS},
        {"mode=f16 layout=nchw c=6 k=8 groups=2 filter=3 stride=1x2 dilation=3x2 pad=3x2 bias=1", STRIDED,
         .in_network = true},
        {"c=2 k=6 groups=2 filter=13x11 pad=6x5 filter_layout=nhwc", PLANES, .gpu_only = true},
        {"mode=tf32 c=3 k=3 groups=3 filter=1x3 dilation=1x130 pad=0x130 h=1", ROWS, .gpu_only = true},
    };
    check_family("grouped_direct", cases, AS_COUNT(cases));
}

TEST(direct_in_nhwc) {
    static const conv_case cases[] = {
        {"mode=f16 c=72 k=72 groups=72 filter=3 pad=1 bias=1 act=hard_swish", PIXELS, .in_network = true},
        {"pass=dgrad mode=bf16 c=40 k=40 groups=40 filter=3 stride=2 pad=1 residual=1", STRIDED},
        {"mode=f16 c=7 k=14 groups=7 filter=2x3 dilation=2x3 pad=1x3 filter_layout=nchw", PIXELS},
        {"pass=dgrad layout=nhwc c=12 k=6 groups=3 filter=1x75 stride=1x2 pad=0x37 h=1 bias=1", ROWS},
        {"mode=f16 c=66 k=66 groups=66 filter=5 stride=2 dilation=2x1 pad=4x2", STRIDED, .gpu_only = true},
    };
    check_family("grouped_direct", cases, AS_COUNT(cases));
}

TEST(filter_on_fma_units) {
    static const conv_case cases[] = {
        {"pass=wgrad c=5 k=5 groups=5 filter=3 pad=1 beta=1", PLANES},
        {"pass=wgrad mode=f16 c=40 k=40 groups=40 filter=5 stride=2 pad=2", STRIDED},
        {"pass=wgrad c=2 k=4 groups=2 filter=1x131 pad=0x65 h=1", ROWS},
        {"pass=wgrad mode=bf16 c=6 k=12 groups=3 filter=3x2 dilation=2 pad=2x1 filter_layout=nchw", PIXELS},
        {"pass=wgrad mode=f16 layout=nchw c=8 k=8 groups=2 filter=3 stride=2x1 pad=-1x1", STRIDED,
         .gpu_only = true},
        {"pass=wgrad layout=nhwc c=6 k=6 groups=6 filter=11 pad=5", PIXELS, .gpu_only = true},
    };
    check_family("grouped_filter", cases, AS_COUNT(cases));
}

static int count_atomic_variants(const conv_case *test, as_variant *last) {
    as_network *network = conv_case_network(test);
    as_variants variants;
    as_family_variants(as_family_find("grouped_filter"), &network->layers[0], &test_device()->target,
                       &variants);
    as_network_free(network);
    int count = 0;
    for (int32_t i = 0; i < variants.count; i++) {
        count += as_grouped_shape_of(&variants.items[i]).atomic;
    }
    *last = variants.items[variants.count - 1];
    return count;
}

TEST(parts_add_by_atomics_only_where_allowed) {
    const conv_case strict = {"pass=wgrad c=5 k=5 groups=5 filter=3 pad=1"};
    const conv_case waived = {"pass=wgrad c=5 k=5 groups=5 filter=3 pad=1 unrepeatable=1"};
    as_choice choice = {.policy = {AS_MAX_GRID, 5}};
    CHECK_INT(count_atomic_variants(&strict, &choice.variant), 0);
    CHECK_INT(count_atomic_variants(&waived, &choice.variant), 1);

    as_network *network = conv_case_network(&waived);
    as_trial *trial;
    as_runner runner;
    CHECK_OK(as_trial_create(test_lab(), network, 0, (int64_t[]){3, 30, 67},
                             &(as_trial_options){.small_integers = true}, &trial, &test_error));
    CHECK_INT(as_variant_recipe(&trial->problem, &choice.variant, &choice.policy).workspace_bytes, 0);
    CHECK_OK(as_trial_enter(trial, &choice, &runner, &test_error));
    /* The second run finds whatever the first left in the totals. */
    for (int run = 0; run < 2; run++) {
        as_verdict verdict;
        CHECK_OK(as_trial_check(trial, &runner, &verdict, &test_error));
        CHECK_INT(verdict.inexact, 0);
    }
    as_trial_destroy(trial);
    as_network_free(network);
}

TEST(gather_on_tensor_cores) {
    static const conv_case cases[] = {
        {"mode=f16 c=72 k=72 groups=18 filter=3 pad=1 bias=1 residual=1 act=relu", PIXELS,
         .in_network = true},
        {"pass=dgrad mode=bf16 c=48 k=48 groups=2 filter=3 stride=2 pad=1 bias=1", STRIDED},
        {"mode=f16 c=16 k=32 groups=2 filter=1x21 stride=1x2 pad=0x10 h=1 filter_layout=nchw", ROWS},
        {"pass=dgrad mode=f16 c=24 k=16 groups=8 filter=5 dilation=2 pad=4", PIXELS, .gpu_only = true},
    };
    check_family("grouped_mma", cases, AS_COUNT(cases));
}

TEST(filter_on_tensor_cores) {
    static const conv_case cases[] = {
        {"pass=wgrad mode=f16 c=72 k=72 groups=18 filter=3 pad=1 alpha=0.5", PIXELS},
        {"pass=wgrad mode=bf16 c=48 k=48 groups=2 filter=5 stride=2 pad=2 filter_layout=nchw", STRIDED,
         .gpu_only = true},
        {"pass=wgrad mode=f16 c=16 k=32 groups=8 filter=1x21 dilation=1x2 pad=0x20 h=1", ROWS},
        {"pass=wgrad mode=f16 c=8 k=16 groups=8 filter=3 stride=2 pad=1", STRIDED, .gpu_only = true},
    };
    check_family("grouped_mma_filter", cases, AS_COUNT(cases));
}
