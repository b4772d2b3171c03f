#include "tests/support/conformance.h"

TEST(general_kernel_takes_any_geometry) {
    static const conv_case cases[] = {
        {"pass=fwd c=6 k=4 groups=2 filter=3x2 stride=2x3 dilation=2x1 pad=2x0 pad_after=0x3 bias=1 act=relu",
         {{2, 9, 11}, {1, 3, 1}}},
        {"pass=dgrad c=6 k=4 groups=2 filter=3x2 stride=2x3 dilation=2x1 pad=-1x4 alpha=0.5 beta=2",
         {{2, 9, 11}, {1, 7, 1}}},
        {"pass=wgrad mode=bf16 c=3 k=6 groups=3 filter=2 stride=2 pad=1 beta=1", {{3, 9, 11}, {1, 1, 1}}},
        {"pass=dgrad mode=f16 filter_layout=nchw c=5 k=3 filter=1x4 stride=1x2 h=1 residual=1 act=gelu",
         {{2, 1, 300}},
         .in_network = true},
    };
    check_family(as_device_is_gpu(test_device()) ? "conv_general" : "cpu_conv_general", cases,
                 AS_COUNT(cases));
}
