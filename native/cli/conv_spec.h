/* A convolution as a line of text, for the command line and for tests. */
#ifndef AS_CLI_CONV_SPEC_H
#define AS_CLI_CONV_SPEC_H

#include "anyshape/types.h"

#define CLI_CONV_HELP                                                                                        \
    "A convolution is KEY=VALUE words, split by commas or spaces. A pair is HxW, or one number for both.\n"  \
    "  c, k, groups                channels of x and of y, and groups (1)\n"                                 \
    "  filter, stride, dilation    pairs (1)\n"                                                              \
    "  pad, pad_after              pairs: on both sides (0), and on the far side if it differs\n"            \
    "  n, h, w                     fix the batch, height or width, which otherwise are axes\n"               \
    "  pass                        fwd (the default), dgrad or wgrad\n"                                      \
    "  mode                        f32 (the default) and tf32, in NCHW; f16 and bf16, in NHWC\n"             \
    "  layout, filter_layout       nchw or nhwc, instead of the mode's\n"                                    \
    "  alpha, beta, slope          numbers (1, 0, 0.01)\n"                                                   \
    "  bias, residual, unrepeatable   0 or 1\n"                                                              \
    "  act                         none, relu, relu6, leaky_relu, sigmoid, tanh, silu, gelu, hard_swish\n"

extern const char *const cli_pass_names[3];

as_status cli_parse_conv(const char *text, as_conv *out, as_error *error);

/* Sets the precision, and both layouts to those that go with it. */
void cli_set_mode(as_conv *conv, as_precision precision);

#endif
