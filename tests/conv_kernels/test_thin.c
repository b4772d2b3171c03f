/* The sizes put the strip sequence's length one below, at and one above a tile, and strips likewise. */
#include "tests/support/conformance.h"

TEST(many_channels_to_few_by_fma) {
    static const conv_case cases[] = {
        {"pass=dgrad c=3 k=10 filter=3", {{1, 8, 123}, {1, 9, 124}, {1, 10, 125}, {3, 17, 5}}},
        {"pass=dgrad c=2 k=7 filter=7x5 stride=2x3 dilation=1x2 pad=3x4 bias=1 act=relu",
         {{2, 19, 200}, {1, 1, 1}}},
        {"pass=dgrad mode=bf16 layout=nchw c=1 k=5 filter=3x4 stride=4x2 dilation=2 pad=-1x5 beta=2",
         {{2, 22, 31}}},
        {"pass=fwd layout=nhwc c=24 k=2 filter=3 stride=2x1 dilation=9x3 pad=9x1 residual=1",
         {{2, 13, 70}},
         .in_network = true},
        {"pass=fwd mode=f16 c=12 k=1 h=1 filter=1x7 pad=0x3 act=tanh", {{5, 1, 121}, {1, 1, 123}}},
        {"pass=dgrad c=3 k=200 filter=8x11 stride=2x4", {{1, 9, 23}}},
    };
    check_family("thin_narrow_fma", cases, AS_COUNT(cases));
}

TEST(many_channels_to_few_on_tensor_cores) {
    static const conv_case cases[] = {
        {"pass=dgrad mode=f16 c=3 k=32 filter=3",
         {{1, 3, 59}, {1, 4, 60}, {1, 5, 61}, {1, 3, 123}, {1, 4, 124}, {1, 3, 125}, {3, 9, 5}}},
        {"pass=dgrad mode=bf16 c=3 k=40 filter=7 stride=2 pad=3 bias=1", {{2, 11, 61}, {1, 1, 1}}},
        {"pass=dgrad mode=bf16 layout=nchw c=2 k=11 filter=2x5 stride=3x2 dilation=1x3 pad=1 beta=1",
         {{2, 14, 45}}},
        {"pass=fwd mode=f16 c=32 k=1 h=1 filter=1x7 pad=0x3 bias=1 act=tanh",
         {{1, 1, 300}, {5, 1, 9}},
         .in_network = true},
        {"pass=dgrad mode=f16 c=4 k=400 filter=4x16 stride=2x8", {{1, 6, 25}}},
    };
    check_family("thin_narrow_mma", cases, AS_COUNT(cases));
}

TEST(few_channels_to_many_by_fma) {
    static const conv_case cases[] = {
        {"pass=fwd c=3 k=32 filter=3", {{1, 5, 129}, {1, 6, 130}, {1, 7, 131}, {3, 11, 5}}},
        {"pass=fwd layout=nhwc c=3 k=20 filter=5x3 stride=2x3 dilation=1x2 pad=2x4 bias=1 act=hard_swish",
         {{2, 19, 50}, {1, 1, 1}},
         .in_network = true},
        {"pass=dgrad mode=bf16 layout=nchw c=19 k=2 filter=3x4 stride=2x4 dilation=1x2 pad=-1x3 beta=1",
         {{2, 21, 40}}},
        {"pass=fwd mode=f16 c=1 k=1 h=1 filter=1x5 stride=1x2 pad=0x2",
         {{9, 1, 257}, {1, 1, 3}, {15, 1, 200}, {16, 1, 200}, {17, 1, 200}, {65, 1, 200}}},
        /* Some warps meet no border, and others reach one with their last row or column alone. */
        {"pass=fwd c=2 k=3 filter=3 dilation=2x1 pad=2x1", {{2, 25, 96}, {1, 26, 97}}},
        {"pass=dgrad mode=bf16 c=4 k=2 filter=3x5 stride=2 pad=1x2", {{1, 49, 192}, {1, 48, 195}}},
    };
    check_family("thin_widen_fma", cases, AS_COUNT(cases));
}

TEST(few_channels_to_many_on_tensor_cores) {
    static const conv_case cases[] = {
        {"pass=fwd mode=f16 c=3 k=32 filter=3", {{1, 9, 127}, {1, 10, 128}, {1, 11, 129}, {3, 5, 5}}},
        {"pass=fwd mode=f16 c=3 k=56 filter=7 stride=2 pad=3 bias=1 act=relu",
         {{2, 17, 37}, {1, 1, 1}},
         .in_network = true},
        {"pass=dgrad mode=bf16 layout=nchw c=13 k=2 filter=3x2 dilation=12x5 pad=12x1 residual=1",
         {{2, 9, 40}}},
        {"pass=fwd mode=bf16 c=1 k=16 h=1 filter=1x10 stride=1x5", {{3, 1, 333}}},
        {"pass=fwd mode=f16 c=3 k=128 filter=11 stride=4", {{1, 19, 31}}},
    };
    check_family("thin_widen_mma", cases, AS_COUNT(cases));
}

TEST(filter_gradient_by_fma) {
    static const conv_case cases[] = {
        {"pass=wgrad c=3 k=32 filter=3", {{1, 9, 31}, {1, 10, 32}, {1, 11, 33}, {3, 5, 5}}},
        {"pass=wgrad layout=nhwc c=19 k=2 filter=3x2 dilation=2x3 pad=2x1 beta=1", {{2, 9, 40}, {1, 1, 2}}},
        {"pass=wgrad mode=bf16 layout=nchw c=30 k=3 filter=2x5 stride=3x2 pad=-1x2 alpha=0.5", {{2, 14, 21}}},
        {"pass=wgrad c=1 k=5 h=1 filter=1x27 stride=1x2 pad=0x2", {{9, 1, 257}}},
        /* At a small split, long enough for sums to move to the workspace on the way. */
        {"pass=wgrad c=3 k=64 filter=7 stride=2 pad=3", {{8, 225, 227}}, .gpu_only = true},
    };
    check_family("thin_filter_fma", cases, AS_COUNT(cases));
}

TEST(filter_gradient_on_tensor_cores) {
    static const conv_case cases[] = {
        {"pass=wgrad mode=f16 c=3 k=32 filter=3",
         {{1, 9, 31}, {1, 10, 32}, {1, 11, 33}, {1, 5, 63}, {1, 6, 64}, {1, 7, 65}, {3, 5, 5}}},
        {"pass=wgrad mode=bf16 c=3 k=88 filter=7 stride=2 pad=3 beta=1", {{2, 17, 21}, {1, 1, 1}}},
        {"pass=wgrad mode=bf16 layout=nchw c=21 k=2 filter=3x2 dilation=2x3 pad=2x1", {{2, 9, 40}}},
        {"pass=wgrad mode=f16 c=1 k=5 h=1 filter=1x27 stride=1x2 pad=0x2", {{9, 1, 257}}},
        {"pass=wgrad mode=bf16 c=3 k=64 filter=7 stride=2 pad=3", {{32, 225, 227}}, .gpu_only = true},
    };
    check_family("thin_filter_mma", cases, AS_COUNT(cases));
}
