/*
 * The CUDA kernels of the operators besides convolutions. Each network must give what it gives on the CPU,
 * and each variant what its fallback gives, with any grid and split. On the CPU, 16-bit results are compared
 * with f32.
 */
#include <stdlib.h>

#include "core/base/dtype.h"
#include "core/ops/conv.h"
#include "tests/model/sketch.h"
#include "tests/support/layers.h"
#include "tests/support/targets.h"

typedef struct operator_case {
    const char *text;
    as_precision precision;
    int32_t sizes[3][3]; /* the axes; rows of zeros are skipped */
    bool gpu_only;       /* each compilation takes the emulator a second */
} operator_case;

#define IMAGE(channels, nodes)                                                                               \
    "input z n,h,w," #channels "; x = Transpose z perm=0,3,1,2; " nodes                                      \
    "; y = Transpose r perm=0,2,3,1; output y"
#define IMAGE_SIZES                                                                                          \
    {                                                                                                        \
        {2, 9, 13}, {1, 3, 3}, {                                                                             \
            0, 5, 5                                                                                          \
        }                                                                                                    \
    }
#define F16 AS_PRECISION_F16
#define F32 AS_PRECISION_F32

static void check_choice(as_trial *trial, const as_choice *choice) {
    as_runner runner;
    CHECK_OK(as_trial_enter(trial, choice, &runner, &test_error));
    CHECK_OK(as_trial_check(trial, &runner, NULL, &test_error));
}

/* Convolutions have a suite of their own, but it cannot make these. */
static bool is_only_in_networks(const as_layer *layer) {
    return as_sliced_operands(layer) || layer->epilogue.pixel_length ||
           as_layer_geometry(layer).pad_mode != AS_PAD_CONSTANT;
}

static void list_variants(int32_t index, const as_layer *layer, const as_target *target, as_variants *out) {
    const as_family *family = as_family_at(index);
    out->count = 0;
    if (!as_layer_is_conv(layer) || family == as_family_find("conv_vector")) {
        as_family_variants(family, layer, target, out);
    } else if (is_only_in_networks(layer) && family->role != AS_FAMILY_REFERENCE) {
        as_family_variants(family, layer, target, out);
        out->count = getenv("ANYSHAPE_ALL_VARIANTS") ? out->count : out->count > 0;
    }
}

static void compile_variants(const as_layer *layer) {
    for (int32_t f = 0; f < as_family_count(); f++) {
        as_target target = test_cuda_target(as_family_at(f) == as_family_find("conv_hopper") ? 90 : 80);
        as_variants variants;
        list_variants(f, layer, &target, &variants);
        check_variants_compile(layer, &variants, &target);
    }
}

static void check_variants(const as_network *network, int32_t layer, const int64_t *axes) {
    as_trial *trial;
    CHECK_OK(as_trial_create(test_lab(), network, layer, axes, &(as_trial_options){.seed = 1}, &trial,
                             &test_error));
    for (int32_t f = 0; f < as_family_count(); f++) {
        as_variants variants;
        list_variants(f, trial->layer, trial->problem.target, &variants);
        if (!test_device_is_emulated() || getenv("ANYSHAPE_ALL_VARIANTS")) {
            add_with_long_indices(&variants, (size_t)variants.count - 1);
        }
        for (int32_t v = 0; v < variants.count; v++) {
            check_choice(trial, &(as_choice){variants.items[v], {AS_MAX_GRID, 1}, 0});
            check_choice(trial, &(as_choice){variants.items[v], {2, 3}, 0});
        }
    }
    as_trial_destroy(trial);
}

static void check_case(const operator_case *test, as_device *cpu) {
    as_network *plain = sketch_at(test->text, F32);
    as_network *network = sketch_at(test->text, test->precision);
    for (size_t i = 0; i < AS_COUNT(test->sizes) && (test->sizes[i][0] || test->sizes[i][1]); i++) {
        const int64_t axes[] = {test->sizes[i][0], test->sizes[i][1], test->sizes[i][2]};
        result want = run_network(plain, cpu, axes, NULL);
        result got = run_network(network, test_device(), axes, NULL);
        CHECK_NEAR(relative_error(&got, want.values), 0, 2 * as_precision_tolerance(test->precision));
        for (int32_t layer = 0; layer < network->layer_count; layer++) {
            check_variants(network, layer, axes);
        }
        free(want.values);
        free(got.values);
    }
    bool compiles = !as_device_is_gpu(test_device()) && (!test->gpu_only || getenv("ANYSHAPE_ALL_VARIANTS"));
    for (int32_t layer = 0; compiles && layer < network->layer_count; layer++) {
        compile_variants(&network->layers[layer]);
    }
    as_network_destroy(plain);
    as_network_destroy(network);
}

static void check_cases(const operator_case *cases, size_t count) {
    as_device *cpu;
    CHECK_OK(as_device_open("cpu", NULL, &cpu, &test_error));
    for (size_t i = 0; i < count; i++) {
        if (!cases[i].gpu_only || !test_device_is_emulated() || getenv("ANYSHAPE_ALL_VARIANTS")) {
            check_case(&cases[i], cpu);
        }
    }
    as_device_close(cpu);
}

TEST(maps) {
    static const operator_case cases[] = {
        {"input x n,h,w,16; input g n,1,1,16; a = Mul x g; b = Add a ~16; y = Gelu b; output a; output y",
         F16, IMAGE_SIZES, false},
        {"input x n,3,h,w; a = Sub x ~3,1,1; y = Transpose a perm=0,2,3,1; output y",
         F16,
         {{2, 23, 27}, {0, 1, 1}},
         false},
        {"input x n,h,w,8; s = Softplus x; l = Log s; c = LessOrEqual x #0.0; y = Where c l s; output y", F32,
         IMAGE_SIZES, false},
        {"input x n,h,w,70; y = Transpose x perm=0,3,1,2; output y", F32, IMAGE_SIZES, true},
        {"input x n,h,w,2; y = Transpose x perm=0,3,1,2; output y", AS_PRECISION_BF16, {{2, 33, 35}}, true},
        {"input x n,h,w,8; s = Slice x -1 -999 1 -2; y = Concat s x axis=1; output y", F32, IMAGE_SIZES,
         true},
        {"input x n,w; s = Shape x start=1; c = Cast s to=1; r = Range #0.0 c #1.0; y = Add x r; output y",
         F32,
         {{3, 300}},
         true},
    };
    check_cases(cases, AS_COUNT(cases));
}

TEST(joins) {
    static const operator_case cases[] = {
        /* Vectors of 8, 2 and 1, rows in reverse, and more parts than one layer takes. */
        {"input a n,w,16; input b n,w,2; input c n,w,3; y = Concat a b c b a b c b a b c b c c axis=2; "
         "output y",
         F16,
         {{3, 170}, {1, 1}, {0, 5}},
         false},
        {"input a n,16; s = Slice a -1 -999 0 -1; y = Concat a s a axis=1; output y", F16, {{300}}, false},
        {"input a n,w; input b n,h; y = Concat a b axis=1; output y", F32, {{3, 700, 5}, {2, 0, 3}}, false},
    };
    check_cases(cases, AS_COUNT(cases));
}

TEST(planes) {
    static const operator_case cases[] = {
        {IMAGE(8, "p = MaxPool x kernel_shape=3,3 strides=2,2 pads=1,1,1,1; r = Mul p ~8,1,1"), F16,
         IMAGE_SIZES, false},
        {IMAGE(6, "r = AveragePool x kernel_shape=2,3 strides=2,2 pads=0,1,1,0 ceil_mode=1 dilations=2,1"),
         F32, IMAGE_SIZES, true},
        {"input x n,3,h,w; y = AveragePool x kernel_shape=7,9 pads=3,4,3,4 count_include_pad=1; output y",
         F32, IMAGE_SIZES, true},
        {"input x n,1,h,w; p = AveragePool x kernel_shape=2,2 strides=2,2; y = Relu p; output y",
         F16,
         {{9, 27, 30}, {1, 2, 2}},
         false},
        {IMAGE(4, "r = Pad x 0,0,2,5,0,0,1,0 mode=reflect"), F32, IMAGE_SIZES, false},
        {IMAGE(8, "r = Pad x 0,0,2,-1,0,0,1,3 #-1.5"), F16, IMAGE_SIZES, true},
        {IMAGE(8, "a = Pad x 0,0,4,0,0,0,0,1 mode=wrap; r = Pad a 0,0,1,0,0,0,0,2 mode=edge"), F16,
         IMAGE_SIZES, true},
        {IMAGE(8, "r = Resize x _ 1.0,1.0,1.7,0.6 mode=linear"), F16, IMAGE_SIZES, false},
        {IMAGE(3, "r = Resize x _ 1.0,1.0,2.0,3.0"), F32, IMAGE_SIZES, true},
        {IMAGE(4,
               "r = Resize x _ _ 21,8 axes=2,3 coordinate_transformation_mode=asymmetric nearest_mode=floor"),
         F32, IMAGE_SIZES, true},
    };
    check_cases(cases, AS_COUNT(cases));
}

#define SAMPLED(channels, attributes)                                                                        \
    IMAGE(channels, "input u n,w,h,2; g = Mul u #2.5; r = GridSample x g " attributes)

TEST(samples) {
    static const operator_case cases[] = {
        {IMAGE(8,
               "p = Resize x _ 1.0,1.0,1.7,0.6 mode=cubic antialias=1 exclude_outside=1; r = Mul p ~8,1,1"),
         F16, IMAGE_SIZES, false},
        {IMAGE(3, "r = Resize x _ _ 2,20 axes=2,3 mode=linear antialias=1"), F32, IMAGE_SIZES, true},
        {IMAGE(3, "r = Resize x _ 1.0,1.0,1.0,2.5 mode=cubic"), F32, IMAGE_SIZES, false},
        {SAMPLED(4, "mode=cubic padding_mode=reflection"), F32, IMAGE_SIZES, false},
        {SAMPLED(1, "align_corners=1"), F32, IMAGE_SIZES, true},
        {SAMPLED(3, "mode=nearest padding_mode=border"), F32, IMAGE_SIZES, true},
        {IMAGE(8, "g = Expand ~1,5,7,2 2,5,7,2; r = GridSample x g"), F16, {{2, 9, 13}}, true},
        /* Operands that are read in place: some channels of rows in reverse, and a transposed grid. */
        {IMAGE(24, "input u n,2,h,w; g = Transpose u perm=0,3,2,1; s = Slice x 8,-1 16,-99 1,2 1,-1; r = "
                   "GridSample s g"),
         F16, IMAGE_SIZES, false},
        /* Coordinates that are huge, infinite and NaN. */
        {IMAGE(2, "input u n,w,h,2; e = Mul u #200.0; f = Exp e; s = Sqrt u; g = Mul f s; "
                  "r = GridSample x g padding_mode=border"),
         F32, IMAGE_SIZES, true},
    };
    check_cases(cases, AS_COUNT(cases));
}

#define SAME " pads=1,1,1,1; "

TEST(slices) {
    static const operator_case cases[] = {
        /* A dense block of 16, 34 and 49 channels: every operand is a slice, and the last vectors are short.
         */
        {IMAGE(16, "a = Conv x ~18,16,1,1 ~18; c = Concat x a axis=1; b = Conv c ~15,34,3,3" SAME
                   "d = Concat x a b axis=1; e = Conv d ~16,49,1,1; r = Add e x"),
         F16, IMAGE_SIZES, false},
        /* A result that is stored twice, after a thin layer, and pools in place. */
        {IMAGE(3, "a = Conv x ~8,3,3,3" SAME "b = Conv a ~8,1,3,3 group=8" SAME
                  "p = MaxPool b kernel_shape=3,3" SAME "q = MaxPool p kernel_shape=3,3" SAME
                  "c = Concat a p q axis=1; r = Relu c"),
         F16, IMAGE_SIZES, false},
        {IMAGE(16, "a = Relu x; b = ConvTranspose a ~16,16,3,3" SAME "c = Concat b a axis=1; r = Relu c"),
         F32, IMAGE_SIZES, false},
        {"input x n,16,1,1; a = Relu x; b = Conv a ~24,16,1,1; c = Concat b a axis=1; y = Relu c; output y",
         F16,
         {{3}},
         true},
    };
    check_cases(cases, AS_COUNT(cases));
}

TEST(masks_by_pixel) {
    static const operator_case cases[] = {
        {IMAGE(16, "input m n,1,h,w; a = Conv x ~24,16,3,3 ~24" SAME "r = Mul a m"), F16, IMAGE_SIZES, false},
        {IMAGE(16, "m = ReduceMax x 1; a = Conv x ~18,16,1,1; b = Mul a m; r = Add b ~18,1,1"), F16,
         IMAGE_SIZES, false},
        {"input x n,w,24; input m n,w,1; a = Softmax x; y = Mul a m; output y", F32, {{3, 47}}, false},
    };
    check_cases(cases, AS_COUNT(cases));
}

#define SIGNAL(channels, nodes)                                                                              \
    "input z n,w," #channels "; x = Transpose z perm=0,2,1; " nodes "; y = Transpose r perm=0,2,1; output y"

TEST(convolutions_that_read_edges_and_reflections) {
    static const operator_case cases[] = {
        {SIGNAL(16, "u = Concat x x x x axis=2; p = Pad u 0,0,3,0,0,2 mode=reflect; r = Conv p ~24,16,3 "
                    "dilations=2"),
         F16,
         {{2, 70}, {3, 1}},
         false},
        {SIGNAL(
             16,
             "p = Pad x 0,0,5,0,0,5 mode=edge; r = ConvTranspose p ~16,1,12 strides=2 group=16 pads=15,15"),
         F16,
         {{2, 150}, {3, 1}},
         false},
        {SIGNAL(32, "p = Pad x 0,0,5,0,0,6 mode=edge; r = Conv p ~32,4,12 strides=2 group=8"),
         F16,
         {{2, 151}, {3, 1}},
         false},
        {SIGNAL(16, "p = Pad x 0,0,1,0,0,1 mode=edge; r = ConvTranspose p ~16,16,8 strides=4 pads=6,6"),
         F16,
         {{2, 70}, {3, 1}},
         false},
        {IMAGE(5, "p = Pad x 0,0,0,2,0,0,0,1 mode=edge; r = Conv p ~5,1,1,4 group=5 pads=1,0,1,0"), F16,
         IMAGE_SIZES, false},
        {SIGNAL(13, "p = Pad x 0,0,2,0,0,0 mode=edge; r = Conv p ~14,13,3"), F32, {{2, 70}, {3, 1}}, true},
    };
    check_cases(cases, AS_COUNT(cases));
}

TEST(reductions) {
    static const operator_case cases[] = {
        {IMAGE(72, "g = GlobalAveragePool x; r = Add g ~72,1,1"),
         F16,
         {{1, 41, 29}, {3, 1, 2}, {0, 4, 4}},
         false},
        {IMAGE(80, "r = GroupNormalization x ~80 ~80 num_groups=8"), F16, IMAGE_SIZES, false},
        {IMAGE(24, "r = InstanceNormalization x ~24 ~24"), F16, {{2, 41, 29}, {3, 1, 2}}, false},
        {IMAGE(1000, "r = GroupNormalization x ~1000 ~1000 num_groups=1"), F16, IMAGE_SIZES, true},
        /* At a fixed batch, the scale is a side of the statistics. */
        {"input x 1,600,w; y = GroupNormalization x ~600 ~600 num_groups=1; output y", F16, {{37}}, false},
        /* A mean that is far from 0, which a sum of squares would not survive. */
        {"input x n,h,w; a = Add x #1000.0; m = ReduceMean a 1; d = Sub a m; s = Mul d d; y = ReduceMean s "
         "1; output y",
         F32,
         {{2, 700, 37}, {1, 1, 1}},
         false},
        {IMAGE(6, "r = GroupNormalization x ~6 ~6 num_groups=2"), F32, IMAGE_SIZES, true},
        {"input x n,h,w; y = ReduceMax x 2; output y", F32, {{2, 3, 1500}}, true},
        {"input x n,h,w; y = ReduceSum x 1; output y", F32, {{2, 70, 45}}, true},
        /* Many short lines. */
        {"input x n,w,48; s = ReduceSum x 2; y = Tanh s; output y", F16, {{3, 301}, {0, 1}}, false},
        {"input x n,w,7; y = ReduceMax x 2; output y", F32, {{3, 301}}, true},
        {"input x n,3,w; m = ReduceMean x 1; y = ReduceMin x 1; output m; output y", F16, {{3, 301}}, false},
        {IMAGE(32, "m = ReduceMean x 1; d = Sub x m; s = Mul d d; v = ReduceMean s 1; e = Add v #0.01; "
                   "q = Sqrt e; r = Div d q"),
         F16, IMAGE_SIZES, false},
        {"input x n,5,w; a = Add x #1000.0; m = ReduceMean a 1; d = Sub a m; s = Mul d d; y = ReduceMean s "
         "1; "
         "output y",
         F32,
         {{3, 301}},
         true},
        {"input x n,2048; y = ReduceSumSquare x 1; output y", F32, {{19}}, true},
        {"input x n,w,24; y = LayerNormalization x ~24 ~24; output y", F16, {{3, 47}, {0, 1}}, false},
        {"input x n,w; y = Softmax x; output y", F32, {{9, 1001}, {1, 1}}, true},
        {"input x n,2560; y = LayerNormalization x ~2560; output y", AS_PRECISION_BF16, {{3}}, true},
    };
    check_cases(cases, AS_COUNT(cases));
}

TEST(a_few_long_lines) {
    static const operator_case cases[] = {
        /* Whole parts of the row are masked. */
        {"input x n,w; p = Pad x 0,20000,0,9000 #-1e99; y = Softmax p; output y",
         F32,
         {{1, 11000}, {2, 1}},
         false},
        /* The parts' means differ, and are far from 0. */
        {"input x n,20000; a = Add x #100.0; p = Pad a 0,0,0,20000 #90.0; y = LayerNormalization p ~40000; "
         "output y",
         F32,
         {{1}, {0}},
         false},
        {"input x n,w; y = CumSum x #1; output y", F32, {{1, 50001}}, false},
        {"input x n,w,9; y = CumSum x #1 reverse=1; output y", F32, {{1, 9001}}, true},
        /* Ties in every part. */
        {"input x n,w; r = Round x; y = ArgMax r axis=1; output y", F32, {{2, 50001}}, false},
        {"input x n,w; r = Round x; y = ArgMin r axis=1 select_last_index=1; output y",
         F32,
         {{1, 50001}},
         true},
        {"input x n,1,w; y = AveragePool x kernel_shape=400 strides=160 pads=200,200; output y",
         F32,
         {{2, 3001}, {1, 1}},
         false},
        {SIGNAL(24, "p = MaxPool x kernel_shape=37 strides=30 dilations=2 ceil_mode=1; r = Mul p ~24,1"),
         F16,
         {{2, 500}},
         false},
    };
    check_cases(cases, AS_COUNT(cases));
}

TEST(running_sums) {
    static const operator_case cases[] = {
        {"input x n,w; y = CumSum x #-1 exclusive=1 reverse=1; output y", F32, {{3, 2100}, {2, 0}}, false},
        {"input x n,h,w; y = CumSum x #1; output y", F16, {{2, 70, 19}}, true},
        {"input x n,h,w; m = Mul x #999.0; i = Cast m to=6; y = CumSum i #1; output y",
         F32,
         {{2, 70, 19}},
         true},
    };
    check_cases(cases, AS_COUNT(cases));
}

/* A network's grids are fixed and have room to spare, and must still be whole clusters. */
TEST(recurrences) {
    static const operator_case cases[] = {
        {"input x t,n,8; r = Mul ~1,160,40 #0.05; y = LSTM x ~1,160,8 r ~1,320; output y",
         F16,
         {{3, 9}, {2, 0}, {0, 1}},
         false},
        {"input x t,n,8; r = Mul ~1,768,256 #0.01; y = GRU x ~1,768,8 r linear_before_reset=1; output y",
         F16,
         {{3, 17}},
         true},
    };
    check_cases(cases, AS_COUNT(cases));
}

/* Indices from -5 to 5, with many repeats, of an input that is called `name`. */
#define INDICES(name, shape) "input " name " " shape "; m = Mul " name " #5.0; i = Cast m to=7; "

TEST(indexing) {
    static const operator_case cases[] = {
        {"input x n,h,8; " INDICES("j", "w,3") "y = Gather x i axis=1; output y",
         F32,
         {{2, 6, 50}, {1, 7, 0}},
         false},
        {"input x n,h,8; input u n,w,7; " INDICES(
             "j", "n,w,7") "y = ScatterElements x i u axis=1 reduction=add; output y",
         F32,
         {{2, 6, 50}},
         false},
        {"input x n,h,8; input u w,8; " INDICES("j", "w,2") "y = ScatterND x i u; output y",
         F32,
         {{6, 7, 300}},
         true},
        {"input x n,h,w; " INDICES("j", "n,h,9") "y = GatherElements x i axis=2; output y",
         F32,
         {{3, 20, 6}},
         true},
        {"input x n,h,w,6; " INDICES("j", "n,9,2") "y = GatherND x i batch_dims=1; output y",
         F32,
         {{3, 20, 6}},
         true},
        {"input x n,w; i = ArgMax x axis=1; y = Gather ~300,16 i; output y", F16, {{2, 3}}, true},
    };
    check_cases(cases, AS_COUNT(cases));
}

TEST(random_numbers) {
    as_network *network = sketch_at("input x n; r = RandomNormalLike x; y = Add x r; output y", F16);
    check_variants(network, 0, (int64_t[]){2051});
    if (!as_device_is_gpu(test_device())) {
        compile_variants(&network->layers[0]);
    }
    as_network_destroy(network);
}

TEST(ranking) {
    static const operator_case cases[] = {
        {"input x n,w; y = ArgMax x axis=1 select_last_index=1; output y", F32, {{3, 2100}, {9, 1}}, false},
        {INDICES("x", "n,h,w") "y = ArgMin i axis=1; output y", F32, {{2, 70, 19}}, true},
        {"input x n,w; v,y = TopK x 37; output v; output y", F32, {{2, 2100}, {1, 37}}, false},
        {"input x n,w; v,y = TopK x 200 largest=0; output v", F16, {{1, 9000}, {2, 450}}, false},
        /* Whole sorts, of several runs with many ties. */
        {INDICES("x", "n,w") "s = Shape x start=1; v,y = TopK i s; output y",
         F32,
         {{2, 2100}, {3, 1}, {2, 0}},
         false},
        {"input x n,w; v,y = TopK x 5000; output v; output y", F32, {{2, 30000}, {1, 5000}}, true},
        {INDICES("x", "n,w") "b = Cast i to=3; v,y = TopK b 3; output y", F32, {{2, 700}}, true},
        {INDICES("x", "n,w") "b = Cast i to=2; v,y = TopK b 3; output y", F32, {{2, 700}}, true},
        {INDICES("x", "n,h,w") "s = Shape x start=2; v,y = TopK i s axis=1 largest=0; output y",
         F32,
         {{1, 600, 3}, {1, 5, 5}},
         true},
    };
    check_cases(cases, AS_COUNT(cases));
}

/* The last axis of each is a count from data, which only the trials of single layers take from here. */
TEST(selections) {
    const int32_t part = test_device_checks_races() ? 30 : 1;
    const operator_case cases[] = {
        {"input x n; p = Relu x; y = NonZero p; output y", F32, {{4200, 9}, {1, 1}}, false},
        {"input x n; p = Relu x; y = NonZero p; output y", F32, {{600000 / part, 9}}, true},
        {"input b 2,n,4; input s 2,3,n; y = NonMaxSuppression b s #20 #0.3 #0.5; output y",
         F32,
         {{600 / part, 9}, {2, 1}},
         false},
        {"input b 1,n,4; input s 1,2,n; y = NonMaxSuppression b s #999 #0.1 center_point_box=1; output y",
         F32,
         {{700 / part, 9}},
         true},
    };
    check_cases(cases, AS_COUNT(cases));
}

TEST(products) {
    static const operator_case cases[] = {
        {"input a 2,3,m,k; input b 3,n,k; t = Transpose b perm=0,2,1; p = MatMul a t; y = Relu p; output y",
         F32,
         {{65, 19, 70}, {1, 1, 1}},
         false},
        {"input a 2,k,m; input b k,n; t = Transpose a perm=0,2,1; y = MatMul t b; output y",
         F16,
         {{33, 5, 130}},
         true},
        {"input a m,k; input b n,k; t = Transpose b; y = MatMul a t; output y", F16, {{70, 45, 67}}, false},
        /* Rows of the result that allow vectors of 8, 2 and 1, and lines of the factors that are aligned and
           not. */
        {"input a 2,m,k; input b 2,k,n; input c 2,m,n; p = MatMul a b; y = Add p c; output y",
         F16,
         {{130, 168, 136}, {5, 33, 130}, {129, 8, 3}},
         false},
        /* Few results with long sums, which a session splits. */
        {"input a 2,k,m; t = Transpose a perm=0,2,1; p = MatMul t a; y = Relu p; output y",
         F16,
         {{700, 70}, {0, 3}},
         false},
        /* Sums of a fixed length that one slab holds, which NVIDIA's assembler can get wrong. */
        {"input a 3,m,16; input b 3,16,17; p = MatMul a b; y = Relu p; output y", F16, {{300}}, true},
        {"input a 3,m,24; input b 3,n,24; t = Transpose b perm=0,2,1; y = MatMul a t; output y",
         F16,
         {{130, 70}},
         true},
        {"input x n,264; y = Gemm x ~264,10 ~10; output y", F16, {{1}, {3}}, false},
        {"input x n,7; y = Gemm x ~7,5; output y", F32, {{2}}, true},
    };
    check_cases(cases, AS_COUNT(cases));
}
