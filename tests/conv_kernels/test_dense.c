/* Tiles hold 64, 128 or 256 pixels, and steps 16, 32 or 64: the sizes lie on and beside those. */
#include "tests/support/conformance.h"

TEST(forward_in_each_type_and_layout) {
    static const conv_case cases[] = {
        {"c=16 k=64 filter=3 pad=1", {{1, 1, 127}, {2, 8, 8}, {1, 3, 43}, {1, 1, 257}}},
        {"layout=nhwc c=20 k=130 filter=2x3 stride=2x1 dilation=1x2 pad=1x0 pad_after=0x3 bias=1 act=relu",
         {{3, 5, 11}, {1, 1, 2}}},
        {"mode=tf32 c=13 k=33 filter=3x2 stride=1x3 pad=-1x2 alpha=0.5 beta=2", {{2, 9, 25}, {1, 5, 1}}},
        {"mode=f16 c=64 k=128 filter=1x3 dilation=1x5 pad=0x5 h=1 bias=1 residual=1 act=leaky_relu slope=0.5",
         {{1, 1, 63}, {1, 1, 64}, {1, 1, 129}},
         .in_network = true},
        {"mode=bf16 filter_layout=nchw c=14 k=18 groups=2 filter=5 pad=2", {{2, 7, 10}}},
        {"mode=tf32 c=96 k=256 filter=3 pad=1", {{1, 1, 127}, {2, 8, 8}, {3, 17, 19}}, .gpu_only = true},
        {"mode=tf32 layout=nhwc c=72 k=250 filter=3 stride=2", {{3, 17, 19}}, .gpu_only = true},
        /* Its wgmma variants spill registers, which once crashed the compiler. */
        {"mode=tf32 layout=nhwc c=256 k=64 bias=1 residual=1 act=relu",
         {{1, 17, 19}},
         .in_network = true,
         .gpu_only = true},
        {"mode=f16 layout=nchw c=64 k=128 filter=3 pad=1 bias=1", {{3, 17, 19}}, .gpu_only = true},
    };
    check_family("dense_data", cases, AS_COUNT(cases));
}

TEST(an_even_number_of_taps_pads_channels_only_to_four) {
    static const conv_case cases[] = {
        {"mode=f16 c=3 k=40 filter=4 stride=4 bias=1", {{2, 19, 33}, {1, 4, 4}}},
        {"mode=bf16 c=12 k=16 filter=2x3 pad=1", {{2, 7, 10}}, .in_network = true},
        {"mode=f16 layout=nchw c=2 k=32 filter=1x6 h=1", {{2, 1, 70}}},
    };
    check_family("dense_data", cases, AS_COUNT(cases));
}

TEST(backward_data_by_phases) {
    static const conv_case cases[] = {
        {"pass=dgrad c=24 k=16 filter=3 stride=2 pad=1", {{1, 15, 17}, {2, 16, 16}, {1, 1, 1}}},
        /* Some phases meet no tap, and the dilation shares a factor with the stride. */
        {"pass=dgrad mode=f16 layout=nchw c=10 k=9 filter=2x5 stride=3x4 dilation=1x2 pad=0x3 bias=1",
         {{2, 9, 14}, {1, 2, 3}}},
        {"pass=dgrad c=40 k=70 stride=2 pad=1x0 beta=2 bias=1", {{2, 14, 15}, {1, 1, 1}}},
        {"pass=dgrad mode=tf32 layout=nhwc c=68 k=48 groups=2 filter=1x8 stride=1x3 dilation=1x2 pad=0x-2 "
         "h=1",
         {{1, 1, 200}},
         .in_network = true},
        {"pass=dgrad mode=bf16 c=128 k=136 filter=4 stride=2 pad=1", {{2, 22, 26}}, .gpu_only = true},
    };
    check_family("dense_data", cases, AS_COUNT(cases));
}

TEST(backward_filter_in_each_type_and_layout) {
    static const conv_case cases[] = {
        {"pass=wgrad c=16 k=64 filter=3 pad=1", {{1, 1, 31}, {2, 4, 4}, {1, 3, 11}, {3, 7, 9}}},
        {"pass=wgrad layout=nhwc c=12 k=70 groups=2 filter=2x3 stride=2x1 dilation=1x2 pad=1x0 beta=1",
         {{3, 5, 11}, {1, 1, 5}}},
        {"pass=wgrad mode=tf32 layout=nhwc filter_layout=nhwc c=32 k=36 filter=2 stride=2", {{2, 9, 17}}},
        {"pass=wgrad mode=f16 c=40 k=24 filter=1x3 pad=0x1", {{1, 1, 63}, {1, 2, 32}, {1, 5, 13}}},
        {"pass=wgrad mode=bf16 layout=nchw c=5 k=7 filter=3 pad=-1x2", {{2, 9, 8}, {1, 5, 1700}}},
        {"pass=wgrad mode=tf32 c=72 k=256 filter=3 pad=1", {{3, 17, 19}}, .gpu_only = true},
        {"pass=wgrad c=128 k=128", {{4, 250, 251}}, .gpu_only = true},
    };
    check_family("dense_filter", cases, AS_COUNT(cases));
}

/* A tile holds 32 input tiles of 2 by 2 outputs; in the backward-filter pass a step holds 8. */
TEST(winograd_in_each_pass) {
    static const conv_case data_cases[] = {
        {"c=20 k=66 filter=3 pad=1", {{1, 3, 33}, {1, 2, 62}, {2, 8, 8}, {3, 1, 21}}},
        {"pass=dgrad layout=nhwc c=48 k=32 groups=2 filter=3 pad=-1x3 pad_after=2x0 bias=1 residual=1 "
         "act=relu",
         {{2, 7, 9}, {1, 2, 1}},
         .in_network = true},
    };
    static const conv_case filter_cases[] = {
        {"pass=wgrad c=33 k=20 filter=3 pad=1 beta=1", {{1, 1, 13}, {1, 4, 8}, {3, 2, 5}, {2, 9, 7}}},
        {"pass=wgrad layout=nhwc c=32 k=136 groups=2 filter=3 pad=0x2", {{2, 7, 9}}},
        {"pass=wgrad c=64 k=64 filter=3", {{8, 250, 251}}, .gpu_only = true},
    };
    check_family("winograd_data", data_cases, AS_COUNT(data_cases));
    check_family("winograd_filter", filter_cases, AS_COUNT(filter_cases));
}
