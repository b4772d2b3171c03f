#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/base/integer.h"
#include "tests/cpu/width.h"
#include "tests/support/conformance.h"

TEST(vectors_along_pixels) {
    static const conv_case cases[] = {
        {"pass=dgrad c=3 k=32 filter=3", {{2, 19, 33}, {1, 3, 3}}},
        {"c=2 k=1 filter=3 pad=1 bias=1 act=relu", {{1, 70, 67}, {1, 9, 1100}}},
        {"c=3 k=3 groups=3 filter=9x3 pad=4x1", {{1, 7, 17}, {2, 8, 16}, {1, 130, 75}, {1, 6, 40}}},
        {"pass=dgrad c=5 k=5 groups=5 filter=5 pad=1 bias=1 act=relu", {{1, 15, 35}}, .in_network = true},
        {"pass=dgrad c=2 k=2 groups=2 filter=3 pad=2x0", {{1, 15, 35}}},
        {"c=2 k=2 groups=2 filter=7 stride=2 pad=3", {{1, 29, 43}}},
        {"pass=dgrad c=2 k=2 groups=2 filter=1x131 dilation=1x2 pad=0x70", {{1, 1, 400}, {1, 3, 300}}},
        {"mode=f16 c=2 k=2 groups=2 filter=1x37 stride=1x2", {{1, 1, 300}}},
        {"c=35 k=13 filter=3 pad=1", {{1, 21, 23}, {2, 1, 1}}},
        {"c=300 k=70 residual=1", {{2, 3, 7}, {19, 1, 1}}, .in_network = true},
        {"pass=dgrad c=2 k=3 filter=11 stride=4", {{1, 47, 71}}},
        {"pass=dgrad c=5 k=5 groups=5 filter=3 stride=2 pad=1 bias=1", {{2, 38, 35}}},
        {"pass=dgrad c=1 k=2 filter=1x512 stride=1x128 h=1", {{1, 1, 5000}}},
        {"c=3 k=7 filter=3 dilation=12 pad=12", {{1, 33, 33}, {1, 5, 5}}},
        {"mode=f16 c=36 k=36 groups=9 filter=3 pad=1 bias=1 act=gelu", {{1, 9, 19}}, .in_network = true},
        {"mode=bf16 pass=dgrad c=3 k=20 filter=4 stride=2 pad=1 beta=1", {{1, 20, 38}}},
    };
    skip_unless_width_is_there();
    check_family("cpu_pixels", cases, AS_COUNT(cases));
}

TEST(vectors_along_channels) {
    static const conv_case cases[] = {
        {"layout=nhwc filter_layout=nhwc c=35 k=24 filter=3 pad=1", {{1, 17, 16}, {2, 1, 1}}},
        {"layout=nhwc c=320 k=67 bias=1 residual=1 act=hard_swish", {{2, 3, 7}}, .in_network = true},
        {"c=40 k=35 bias=1", {{9, 1, 1}, {2, 2, 1}}},
        {"layout=nhwc c=300 k=21 filter=3 stride=2 dilation=2 bias=1 residual=1 act=relu", {{2, 9, 14}}},
        {"layout=nhwc c=512 k=17 bias=1 act=relu6", {{1, 3, 5}}},
        {"layout=nhwc c=10 k=38 groups=2 filter=3 pad=1 bias=1", {{1, 40, 170}}},
        {"layout=nhwc c=2 k=300", {{3, 10, 9}}},
        {"mode=f16 c=3 k=16 filter=7 stride=2 pad=3 bias=1 act=relu", {{1, 30, 41}}, .in_network = true},
        {"mode=bf16 pass=dgrad c=38 k=6 groups=2 filter=1x16 stride=1x8 pad=0x4 h=1", {{2, 1, 403}}},
        {"pass=dgrad c=40 k=33 filter=3 stride=2 pad=1 alpha=2", {{2, 14, 35}}},
    };
    skip_unless_width_is_there();
    check_family("cpu_channels", cases, AS_COUNT(cases));
}

TEST(vectors_along_groups) {
    static const conv_case cases[] = {
        {"layout=nhwc c=139 k=139 groups=139 filter=3 pad=1 bias=1", {{1, 17, 19}, {2, 1, 1}}},
        {"mode=f16 c=24 k=24 groups=24 filter=5 stride=2 pad=2 act=relu6", {{1, 39, 40}}, .in_network = true},
        {"layout=nhwc c=48 k=48 groups=48 filter=3 pad=1 bias=1 residual=1 act=relu",
         {{2, 23, 110}, {1, 3, 8}}},
        {"layout=nhwc c=32 k=32 groups=32 filter=5 pad=2 bias=1 act=hard_swish", {{1, 30, 61}}},
        {"layout=nhwc c=16 k=16 groups=16 filter=3x7 pad=1x3", {{1, 30, 70}}, .in_network = true},
        {"layout=nhwc c=16 k=16 groups=16 filter=3 stride=2 dilation=2 pad=2", {{1, 61, 130}}},
        {"c=37 k=37 groups=37 filter=3 stride=2 pad=1 bias=1", {{2, 14, 14}}},
        {"mode=bf16 pass=dgrad c=5 k=5 groups=5 filter=3 stride=2 pad=1", {{2, 22, 21}}},
    };
    skip_unless_width_is_there();
    check_family("cpu_depthwise", cases, AS_COUNT(cases));
}

TEST(backward_filter) {
    static const conv_case outer[] = {
        {"pass=wgrad c=67 k=19 filter=3 pad=1", {{2, 5, 7}}},
        {"pass=wgrad c=2 k=131 stride=2", {{1, 40, 37}}},
        {"pass=wgrad c=2 k=16", {{150, 2, 3}, {9, 1, 1}}},
        {"pass=wgrad mode=f16 c=6 k=48 groups=2 filter=3 stride=2 pad=1 beta=1", {{2, 33, 37}}},
    };
    static const conv_case dots[] = {
        {"pass=wgrad c=9 k=5 filter=3 pad=1", {{2, 19, 35}, {1, 1, 1}}},
        {"pass=wgrad c=3 k=3 groups=3 filter=1x31 pad=0x15 h=1", {{2, 1, 2500}}},
        {"pass=wgrad c=1 k=1", {{1, 700, 701}}},
        {"pass=wgrad mode=bf16 c=36 k=36 groups=9 filter=3 stride=2 pad=1", {{2, 13, 37}}},
    };
    skip_unless_width_is_there();
    check_family("cpu_filter_outer", outer, AS_COUNT(outer));
    check_family("cpu_filter_dots", dots, AS_COUNT(dots));
}

static void run_choice(as_trial *trial, const as_variant *variant) {
    as_runner runner;
    CHECK_OK(as_trial_enter(trial, &(as_choice){*variant, {1, 1}, 0}, &runner, &test_error));
    CHECK_OK(runner.run(runner.context, &test_error));
}

static void check_nan_stays_in_its_windows(as_trial *trial) {
    as_choice plain;
    const as_buffer *out = &trial->buffers[AS_OPERAND_OUT];
    float *input = trial->operands[AS_OPERAND_A];
    size_t inputs = trial->buffers[AS_OPERAND_A].bytes / sizeof(float);
    input[0] = input[inputs / 2] = input[inputs - 1] = NAN;
    CHECK(as_choose_by_role(trial->layer, trial->problem.target, AS_FAMILY_FALLBACK, &plain));
    run_choice(trial, &plain.variant);
    float *wanted = malloc(out->bytes);
    CHECK(wanted);
    memcpy(wanted, out->data, out->bytes);
    static as_choices choices;
    as_list_candidates(&trial->problem, trial->given, AS_MAX_LISTED_VARIANTS, &choices);
    for (int32_t i = 0; i < choices.count; i++) {
        run_choice(trial, &choices.items[i].variant);
        for (size_t j = 0; j < out->bytes / sizeof(float); j++) {
            CHECK(!isnan(((const float *)out->data)[j]) == !isnan(wanted[j]));
        }
    }
    free(wanted);
}

TEST(a_nan_reaches_only_the_results_that_cover_it) {
    static const char *const convs[] = {
        "c=3 k=40 filter=3 stride=2 pad=1",      "c=5 k=5 groups=5 filter=5 stride=2 pad=2",
        "layout=nhwc c=5 k=5 groups=5 filter=3", "pass=dgrad c=2 k=3 filter=5 stride=2x3",
        "pass=wgrad c=5 k=5 groups=5 filter=3",  "pass=wgrad c=5 k=19 filter=3 stride=2"};
    skip_unless_width_is_there();
    for (size_t i = 0; i < AS_COUNT(convs); i++) {
        as_network *network = conv_case_network(&(conv_case){.conv = convs[i]});
        as_trial *trial;
        CHECK_OK(as_trial_create(test_lab(), network, 0, (int64_t[]){2, 19, 43}, &(as_trial_options){0},
                                 &trial, &test_error));
        check_nan_stays_in_its_windows(trial);
        as_trial_destroy(trial);
        as_network_free(network);
    }
}

typedef struct random_axis {
    int64_t filter, stride, dilation, pad, pad_after, length;
} random_axis;

static random_axis draw_axis(uint64_t *seed, int64_t longest) {
    random_axis axis = {check_random(seed, 1, 4), as_max(check_random(seed, -1, 4), 1), 1, 0, 0, 0};
    if (check_random(seed, 0, 1)) {
        axis.dilation = as_max(check_random(seed, -2, 6), 1);
        axis.pad = check_random(seed, -2, 5);
        axis.pad_after = check_random(seed, -2, 5);
    }
    int64_t shortest = (axis.filter - 1) * axis.dilation + 1 - axis.pad - axis.pad_after;
    axis.length = as_max(shortest, 1) + check_random(seed, 0, longest);
    return axis;
}

static conv_case draw_case(uint64_t *seed, char *text, size_t bytes) {
    static const char *const passes[] = {"fwd", "dgrad", "dgrad", "wgrad"};
    static const char *const modes[] = {"f32", "f32", "f16", "bf16"};
    static const char *const layouts[] = {"nchw", "nhwc"};
    static const int64_t channels[][3] = {{1, 3, 3}, {1, 40, 3}, {1, 3, 40},
                                          {3, 5, 5}, {20, 1, 1}, {2, 20, 20}};
    const int64_t *most = channels[check_random(seed, 0, AS_COUNT(channels) - 1)];
    int64_t groups = check_random(seed, 1, most[0]);
    int64_t c = groups * check_random(seed, 1, most[1]);
    int64_t k = groups * check_random(seed, 1, most[2]);
    int64_t kind = check_random(seed, 0, 255);
    bool has_sides = kind % 4 < 3 && kind / 128;
    random_axis y = draw_axis(seed, 12);
    random_axis x = draw_axis(seed, 40);
#define PAIR "%" PRId64 "x%" PRId64
    snprintf(text, bytes,
             "pass=%s mode=%s layout=%s filter_layout=%s bias=%d residual=%d groups=%" PRId64 " c=%" PRId64
             " k=%" PRId64 " filter=" PAIR " stride=" PAIR " dilation=" PAIR " pad=" PAIR " pad_after=" PAIR,
             passes[kind % 4], modes[kind / 4 % 4], layouts[kind / 16 % 2], layouts[kind / 32 % 2], has_sides,
             has_sides, groups, c, k, y.filter, x.filter, y.stride, x.stride, y.dilation, x.dilation, y.pad,
             x.pad, y.pad_after, x.pad_after);
    return (conv_case){text, {{1 + kind / 64 % 2, y.length, x.length}}, .in_network = has_sides};
}

/* ANYSHAPE_RANDOM_CASES asks for more than usual. */
TEST(any_geometry_has_a_fast_family_that_is_right) {
    skip_unless_width_is_there();
    const char *wanted = getenv("ANYSHAPE_RANDOM_CASES");
    uint64_t seed = 1;
    for (long left = wanted ? strtol(wanted, NULL, 10) : 150; left > 0; left--) {
        char text[256];
        conv_case test = draw_case(&seed, text, sizeof text);
        as_network *network = conv_case_network(&test);
        int checked = 0;
        for (int32_t i = 0; i < as_family_count(); i++) {
            const as_family *family = as_family_at(i);
            as_variants variants;
            as_family_variants(family, &network->layers[0], &test_device()->target, &variants);
            if (family->role == AS_FAMILY_TUNED && variants.count > 0) {
                check_family(family->name, &test, 1);
                checked++;
            }
        }
        CHECK(checked > 0);
        as_network_free(network);
    }
}
