#include "tests/support/conformance.h"

static void check_on_hopper(const char *family, const conv_case *cases, size_t case_count) {
    if (test_device()->target.arch != 90) {
        check_skip("these kernels need sm_90");
    }
    check_family(family, cases, case_count);
}

/* Lines of 63 to 65 and 255 to 257 pixels lie around the smallest and the largest tile. */
TEST(forward_is_right_around_its_tiles) {
    static const conv_case cases[] = {
        {"pass=fwd mode=f16 c=128 k=248 filter=3 pad=1 bias=1 residual=1 act=relu",
         {{2, 7, 9}, {1, 1, 255}, {1, 1, 256}, {1, 1, 257}, {3, 5, 1}}},
        {"pass=fwd mode=f16 c=64 k=128 filter=1x5 pad=0x2 h=1 residual=1", {{1, 1, 900}}, .in_network = true},
        {"pass=fwd mode=bf16 c=72 k=24 bias=1 act=hard_swish",
         {{1, 9, 7}, {1, 8, 8}, {1, 5, 13}, {1, 1, 1}, {2, 19, 17}},
         .in_network = true},
        {"pass=fwd mode=f16 c=32 k=64 filter=1x11 dilation=1x5 pad=0x25 h=1 bias=1 residual=1",
         {{2, 1, 140}, {1, 1, 3}, {1, 1, 700}},
         .in_network = true},
        {"pass=fwd mode=f16 filter_layout=nchw c=32 k=176 groups=2 filter=2x7 stride=3x2 dilation=2x3 "
         "pad=-1x4 "
         "pad_after=2x11 alpha=0.5 beta=2",
         {{2, 11, 23}, {1, 2, 4}}},
    };
    check_on_hopper("conv_hopper", cases, AS_COUNT(cases));
}

TEST(backward_data_is_right_in_every_phase) {
    static const conv_case cases[] = {
        {"pass=dgrad mode=f16 c=64 k=80 filter=3 stride=2 pad=1 beta=1",
         {{2, 13, 10}, {1, 1, 1}, {1, 23, 25}}},
        {"pass=dgrad mode=f16 c=32 k=64 filter=1x16 stride=1x8 pad=0x4 h=1 bias=1",
         {{1, 1, 520}, {2, 1, 15}},
         .in_network = true},
        {"pass=dgrad mode=bf16 filter_layout=nchw c=48 k=16 filter=2x5 stride=3x4 dilation=1x6 pad=2x-1 "
         "bias=1",
         {{2, 8, 41}, {1, 1, 27}}},
        {"pass=dgrad mode=f16 c=32 k=32 groups=2 filter=3 dilation=40 pad=40", {{1, 43, 45}}},
    };
    check_on_hopper("conv_hopper", cases, AS_COUNT(cases));
}

/* Sources are then copied 8 or 4 bytes at a time, and results stored in pieces of 4, 2 or 1. */
TEST(channels_need_not_be_multiples_of_8) {
    static const conv_case cases[] = {
        {"pass=fwd mode=f16 c=76 k=97 filter=3 pad=1 bias=1 residual=1 act=relu",
         {{2, 7, 9}, {1, 1, 1}},
         .in_network = true},
        {"pass=fwd mode=bf16 c=146 k=20 bias=1 residual=1", {{1, 9, 15}}},
        {"pass=dgrad mode=f16 c=30 k=22 filter=3 stride=2 pad=1 beta=1", {{2, 13, 10}}},
    };
    check_on_hopper("conv_hopper", cases, AS_COUNT(cases));
}

/* The channel counts end inside a tile and inside a chunk, at each width of a row in shared memory. */
TEST(weights_are_gathered_from_the_filter_itself) {
    static const conv_case cases[] = {
        {"pass=fwd mode=f16 c=136 k=248 filter=3 pad=1 bias=1 residual=1 act=relu",
         {{2, 7, 9}, {1, 1, 255}, {1, 1, 256}, {1, 1, 257}}},
        {"pass=dgrad mode=f16 c=184 k=80 filter=3 stride=2 pad=1 beta=1",
         {{2, 13, 10}, {1, 1, 1}, {1, 23, 25}}},
        {"pass=fwd mode=bf16 filter_layout=nchw c=8 k=88", {{1, 9, 7}, {1, 8, 8}, {1, 5, 13}, {2, 29, 17}}},
        {"pass=dgrad mode=bf16 c=48 k=32 groups=2 filter=2x3 dilation=1x2 bias=1", {{2, 8, 41}, {1, 2, 127}}},
        {"pass=fwd mode=f16 c=48 k=64 groups=2 filter=1x5 stride=1x2 h=1", {{3, 1, 300}}},
        {"pass=dgrad mode=f16 c=256 k=24 filter=1x2 h=1", {{1, 1, 128}, {1, 1, 900}}},
    };
    check_on_hopper("conv_hopper_unpacked", cases, AS_COUNT(cases));
}

/*
 * The last wave has, for each multiprocessor, a half, one and a half, or two and a half slabs of 64 pixels,
 * after four whole ones.
 */
TEST(the_tiles_of_the_last_wave_are_shortened) {
    const int64_t half = 32 * test_device()->target.units;
    const conv_case cases[] = {
        {"pass=fwd mode=f16 c=16 k=128 filter=1x2 h=1 residual=1",
         {{1, 1, 9 * half}, {1, 1, 11 * half + 1}, {1, 1, 13 * half - 1}}},
        {"pass=dgrad mode=f16 c=32 k=16 filter=1x4 stride=1x2 h=1 beta=1",
         {{1, 1, 9 * half}, {3, 1, 5 * half}}},
    };
    check_on_hopper("conv_hopper", cases, AS_COUNT(cases));
}

TEST(backward_filter_is_right_around_its_runs) {
    static const conv_case cases[] = {
        {"pass=wgrad mode=f16 c=8 k=72 filter=2x3 pad=1", {{2, 7, 9}, {1, 1, 63}, {1, 1, 64}, {1, 1, 65}}},
        {"pass=wgrad mode=bf16 c=104 k=16 stride=2 beta=1", {{3, 13, 21}, {1, 1, 1}}, .in_network = true},
        {"pass=wgrad mode=f16 c=16 k=8 filter=1x11 dilation=1x5 pad=0x25 h=1",
         {{2, 1, 300}, {1, 1, 127}, {1, 1, 128}, {1, 1, 129}, {1, 1, 5000}}},
        {"pass=wgrad mode=f16 filter_layout=nchw c=32 k=32 groups=2 filter=2x3 stride=3x2 pad=-1x4 alpha=0.5",
         {{2, 11, 23}, {1, 4, 1}}},
        {"pass=wgrad mode=f16 c=120 k=136 filter=3 pad=1", {{2, 7, 9}, {3, 40, 33}}, .gpu_only = true},
        {"pass=wgrad mode=f16 c=264 k=200", {{2, 7, 9}, {3, 40, 33}}, .gpu_only = true},
    };
    check_on_hopper("conv_hopper_filter", cases, AS_COUNT(cases));
}
