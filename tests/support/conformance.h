/* The one conformance suite for convolution kernels, on every device. */
#ifndef AS_TESTS_CONFORMANCE_H
#define AS_TESTS_CONFORMANCE_H

#include "native/runtime/trial/trial.h"
#include "tests/support/device.h"

typedef struct conv_case {
    /* As cli_parse_conv reads it: "pass=dgrad mode=f16 c=3 k=32 filter=3x3 stride=2 pad=1 bias=1 act=relu".
     */
    const char *conv;
    /* Batch, height and width of x, up to the first of width 0. Choose them around the family's tiles. */
    int64_t sizes[8][3];
    bool in_network;  /* as a layer of a network: sizes behind a table, constant weights, a second output */
    bool gpu_only;    /* too slow for the emulator, and for racecheck */
    bool approximate; /* not exact even on small integers, as with Winograd's larger transforms */
} conv_case;

/*
 * Runs the variants that the family offers for each case at each size, and at an empty batch, and fails if it
 * offers none. Each is checked against float64 with poisoned outputs and guards: on small integers exactly,
 * and on random data within tolerance and twice for equal bits; with its own policies, with a grid of 1 and
 * of 3 and odd splits; and on misaligned operands unless it needs alignment.
 *
 * One variant of each case also runs with long indices. The emulator takes a single variant, a different one
 * from case to case, unless ANYSHAPE_ALL_VARIANTS is set. ANYSHAPE_SANITIZER names compute-sanitizer's tool:
 * each variant then runs with no guards, on integers, with two policies.
 */
void check_family(const char *family, const conv_case *cases, size_t case_count);

/* Adds one of a family's variants again with long indices, if the family offers those. */
void add_with_long_indices(as_variants *variants, size_t which);

/* The network of a case. Its first layer is the convolution, and its axes are batch, height and width. */
as_network *conv_case_network(const conv_case *test);

/* A lab on test_device(), closed at exit. */
as_lab *test_lab(void);

#endif
