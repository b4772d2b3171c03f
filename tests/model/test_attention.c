/* Attention: that each spelling becomes one layer, and that every kernel gives what separate layers give. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/dtype.h"
#include "core/base/error.h"
#include "core/ops/attention.h"
#include "tests/model/sketch.h"
#include "tests/support/layers.h"

typedef struct attention_case {
    const char *text; /* it ends with the weights p, and the values v */
    as_precision precision;
    int32_t sizes[3][3]; /* the axes; rows after the first that start with 0 are skipped */
    bool gpu_only;       /* each compilation takes the emulator a second */
} attention_case;

/* n items of i queries and j keys, whose heads lie side by side as a projection leaves them. */
#define HEADS(count, head, value_head)                                                                       \
    "input a n,i," #count "," #head "; input b n,j," #count "," #head "; input c n,j," #count                \
    "," #value_head                                                                                          \
    "; q = Transpose a perm=0,2,1,3; k = Transpose b perm=0,2,3,1; v = Transpose c perm=0,2,1,3; "
#define PLAIN "s = MatMul q k; t = Mul s #0.3; p = Softmax t"
#define CAUSAL                                                                                               \
    "ni = Shape a start=1 end=2; nj = Shape b start=1 end=2; ri = Range #0 ni #1; rj = Range #0 nj #1; "     \
    "ui = Unsqueeze ri 1; future = GreaterOrEqual rj ui; "
#define WINDOW "back = Sub ui rj; near = Less back #70; past = Not future; seen = And past near; "

static const attention_case cases[] = {
    {HEADS(2, 64, 64) PLAIN, AS_PRECISION_F16, {{2, 70, 131}, {1, 1, 1}, {1, 5, 0}}, false},
    {HEADS(3, 15, 7) "qs = Mul q #0.5; ks = Mul k #0.5; s = MatMul qs ks; p = Softmax s",
     AS_PRECISION_F16,
     {{2, 19, 65}},
     false},
    {HEADS(2, 24, 70) "input m n,1,1,j; s = MatMul q k; d = Div s #4.0; t = Add m d; p = Softmax t",
     AS_PRECISION_F32,
     {{2, 65, 66}, {1, 3, 0}},
     false},
    /* The first query sees no key, so the guard makes its row 0. */
    {HEADS(1, 40, 40) CAUSAL "s = MatMul q k; low = Log #0.0; t = Where future low s; w = Softmax t; bad = "
                             "IsNaN w; p = Where bad #0.0 w",
     AS_PRECISION_BF16,
     {{1, 70, 70}},
     false},
    /* The lowest float leaves the first query equal weights. */
    {HEADS(2, 32, 32) CAUSAL
     "input r 2,i,j; s = MatMul q k; e = Add s r; d = Mul e #0.2; t = Where future #-3.4e38 d; p = Softmax t",
     AS_PRECISION_F16,
     {{2, 130, 140}},
     true},
    /* A window of 70 keys, which leaves the first and the last steps out, and some queries without a key. */
    {HEADS(1, 64, 64) CAUSAL WINDOW "s = MatMul q k; low = Log #0.0; e = Where seen #0.0 low; t = Add s e; "
                                    "w = Softmax t; bad = IsNaN w; p = Where bad #0.0 w",
     AS_PRECISION_F16,
     {{1, 340, 260}},
     false},
    {HEADS(2, 64, 64) CAUSAL WINDOW
     "s = MatMul q k; e = Where seen #0.0 #-3.4e38; t = Add s e; p = Softmax t",
     AS_PRECISION_F16,
     {{2, 700, 500}, {1, 300, 900}},
     true},
    {HEADS(2, 40, 40) CAUSAL
     "input m n,1,1,j; real = Greater m #0.0; past = Not future; seen = And past real; "
     "s = MatMul q k; e = Where seen #0.0 #-2.0; t = Add s e; p = Softmax t",
     AS_PRECISION_F16,
     {{2, 150, 150}},
     true},
    {HEADS(2, 128, 128) PLAIN, AS_PRECISION_F16, {{3, 200, 257}, {1, 128, 128}}, true},
    {HEADS(1, 512, 512) PLAIN, AS_PRECISION_F16, {{2, 77, 99}}, true},
    {HEADS(2, 80, 200) PLAIN, AS_PRECISION_BF16, {{1, 193, 64}}, true},
    {HEADS(1, 300, 300) PLAIN, AS_PRECISION_F32, {{1, 65, 129}}, true},
    /* Each head of keys serves three of queries. */
    {"input q n,2,3,i,64; input b n,2,1,j,64; input v n,2,1,j,64; k = Transpose b perm=0,1,2,4,3; " PLAIN,
     AS_PRECISION_F16,
     {{2, 33, 300}},
     true},
    {"input q n,i,16; input k n,16,j; input v j,8; " PLAIN, AS_PRECISION_F16, {{2, 9, 11}}, true},
};

/* Weights that are also an output are stored, so the layers stay apart. */
static as_network *build(const attention_case *test, as_precision precision, bool apart) {
    as_text text = {0};
    as_text_print(&text, "%s; y = MatMul p v; %s output y", test->text, apart ? "output p;" : "");
    as_network *network = sketch_at(text.data, precision);
    as_text_release(&text);
    return network;
}

static int32_t find_attention(const as_network *network) {
    for (int32_t i = 0; i < network->layer_count; i++) {
        if (network->layers[i].op == &as_attention_layer) {
            return i;
        }
    }
    return AS_NONE;
}

/* Each variant takes a compilation, so usually only the first and the last of each family run. */
static void check_variants(const as_network *network, const int64_t *axes, bool all) {
    as_trial *trial;
    CHECK_OK(as_trial_create(test_lab(), network, find_attention(network), axes,
                             &(as_trial_options){.seed = 1}, &trial, &test_error));
    for (int32_t f = 0; f < as_family_count(); f++) {
        as_variants variants;
        as_family_variants(as_family_at(f), trial->layer, trial->problem.target, &variants);
        if (all) {
            add_with_long_indices(&variants, (size_t)axes[1]);
        }
        for (int32_t v = 0; v < variants.count; v++) {
            for (int grid = 0; grid < 2 && (all || v == 0 || v == variants.count - 1); grid++) {
                as_runner runner;
                CHECK_OK(as_trial_enter(trial,
                                        &(as_choice){variants.items[v], {grid ? 2 : AS_MAX_GRID, 1}, 0},
                                        &runner, &test_error));
                CHECK_OK(as_trial_check(trial, &runner, NULL, &test_error));
            }
        }
    }
    as_trial_destroy(trial);
}

static void check_case(const attention_case *test, as_device *cpu) {
    as_network *apart = build(test, AS_PRECISION_F32, true);
    as_network *fused = build(test, test->precision, false);
    CHECK(find_attention(apart) == AS_NONE && find_attention(fused) != AS_NONE);
    for (size_t i = 0; i < AS_COUNT(test->sizes) && test->sizes[i][0] > 0; i++) {
        int64_t axes[] = {test->sizes[i][0], test->sizes[i][1], test->sizes[i][2]};
        for (size_t d = 0; d < AS_COUNT(axes) && test_device_checks_races(); d++) {
            axes[d] = as_min(axes[d], (int64_t[]){1, 70, 260}[d]);
        }
        result want = run_network(apart, cpu, axes, NULL);
        result got = run_network(fused, test_device(), axes, NULL);
        CHECK_NEAR(relative_error(&got, want.values), 0, 2 * as_precision_tolerance(test->precision));
        check_variants(fused, axes,
                       strstr(test->text, PLAIN) && !test_device_is_emulated() &&
                           !getenv("ANYSHAPE_SANITIZER"));
        free(want.values);
        free(got.values);
    }
    as_network_destroy(apart);
    as_network_destroy(fused);
}

TEST(one_layer_gives_what_separate_layers_give) {
    as_device *cpu;
    CHECK_OK(as_device_open("cpu", NULL, &cpu, &test_error));
    for (size_t i = 0; i < AS_COUNT(cases); i++) {
        if (!cases[i].gpu_only || !test_device_is_emulated()) {
            check_case(&cases[i], cpu);
        }
    }
    as_device_close(cpu);
}

/* It destroys the network. */
static void check_memory_is_linear(as_network *network) {
    const int64_t length = 1 << 16;
    int64_t *values = calloc((size_t)network->exprs.count, sizeof *values);
    CHECK(values);
    CHECK_OK(as_network_evaluate(network, (int64_t[]){1, length, length}, values, &test_error));
    for (int32_t i = 0; i < network->tensor_count; i++) {
        CHECK(values[network->tensors[i].elements] <= 64 * length);
    }
    free(values);
    as_network_destroy(network);
}

#define SMALL                                                                                                \
    HEADS(2, 8, 8)                                                                                           \
    CAUSAL "input m n,1,1,j; real = Greater m #-0.5; s = MatMul q k; low = Log #0.0; shape = Shape s; "

TEST(no_spelling_of_a_mask_stores_the_square_of_the_length) {
    static const char *const spellings[] = {
        SMALL "t = Add s m; p = Softmax t",
        SMALL "t = Where future #-3.4e38 s; p = Softmax t",
        SMALL "t = Where future #0.5 s; u = Add t m; p = Softmax u",
        SMALL "f = Cast future to=1; e = Mul f #-3.0; u = Add s e; t = Mul u #0.5; p = Softmax t",
        SMALL "all = Expand #-3.4e38 shape; e = Trilu all #1; t = Add s e; p = Softmax t",
        SMALL "all = Expand #1.0 shape; l = Trilu all #2 upper=0; w = Trilu l #-3; o = Sub #1.0 w; "
              "e = Mul o #-10000.0; t = Add e s; p = Softmax t",
        SMALL "d = Sub ui rj; far = Abs d; near = LessOrEqual far #5; t = Where near s #-2.0; p = Softmax t",
        SMALL
        "d = Sub rj ui; far = Abs d; out = GreaterOrEqual far #5; t = Where out #-3.4e38 s; p = Softmax t",
        SMALL "all = Expand real shape; e = Where all #0.0 #-3.4e38; t = Add s e; p = Softmax t",
        SMALL WINDOW "both = And seen real; all = Expand both shape; e = Where all #0.0 low; t = Add s e; "
                     "w = Softmax t; bad = IsNaN w; p = Where bad #0.0 w",
        SMALL "e = Where future #-9.0 #0.0; both = Add m e; t = Add s both; p = Softmax t",
        SMALL "u = Where real s #-3.4e38; t = Where future #-3.4e38 u; p = Softmax t",
        SMALL "any = GreaterOrEqual ui #0; all = Expand any shape; e = Where all #0.0 low; t = Add s e; p = "
              "Softmax t",
    };
    as_device *cpu;
    CHECK_OK(as_device_open("cpu", NULL, &cpu, &test_error));
    for (size_t i = 0; i < AS_COUNT(spellings); i++) {
        const attention_case test = {spellings[i], AS_PRECISION_F32, {{2, 150, 90}, {1, 3, 140}}};
        check_memory_is_linear(build(&test, AS_PRECISION_F16, false));
        if (!test_device_is_emulated()) {
            check_case(&test, cpu);
        }
    }
    as_device_close(cpu);
}

TEST(the_attention_operator_stores_no_scores) {
    check_memory_is_linear(
        sketch_at("input q n,4,i,8; input k n,2,j,8; input m n,1,1,j; real = Greater m #0.0; "
                  "y = Attention q k k real is_causal=1; output y",
                  AS_PRECISION_F16));
}

TEST(a_row_without_keys_is_nan_unless_it_is_guarded) {
    const attention_case test = {HEADS(1, 8, 8) CAUSAL
                                 "s = MatMul q k; low = Log #0.0; t = Where future low s; p = Softmax t"};
    as_network *network = build(&test, AS_PRECISION_F32, false);
    result got = run_network(network, test_device(), (int64_t[]){1, 2, 2}, NULL);
    CHECK(find_attention(network) != AS_NONE);
    CHECK(isnan(got.values[7]) && isfinite(got.values[8]));
    free(got.values);
    as_network_destroy(network);
}
