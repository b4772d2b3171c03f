/* Networks that are built layer by layer, and running a layer's kernels on given data. */
#ifndef AS_TESTS_LAYERS_H
#define AS_TESTS_LAYERS_H

#include "tests/support/conformance.h"

as_network *new_network(void);
int32_t add_flat_tensor(as_network *network, const char *name, as_tensor_kind kind, as_dtype dtype,
                        as_expr length);

/* A layer with no operands, whose first `count` sizes are these constants. The others are 0. */
as_layer layer_with_sizes(as_network *network, const as_layer_kind *kind, const int64_t *sizes, int count);
/* A map of either kind with no operands, in one packed loop whose length `vector` divides. */
as_layer flat_map(as_network *network, const as_layer_kind *kind, as_expr length, int vector);

/* Gives the layer an operand that is a new input or output of the network. */
void add_port(as_network *network, as_layer *layer, int operand, as_dtype dtype, int64_t elements);
/* Adds the layer as the last, and finishes the network. */
as_network *finish_with(as_network *network, const as_layer *layer);

/* Each variant that test_device() has for the layer, once whole and once with a small grid and a split. */
void list_choices(const as_layer *layer, as_choices *out);

/* Where there is NVRTC, even with no GPU, each variant must compile and keep its arrays in registers. */
void check_variants_compile(const as_layer *layer, const as_variants *variants, const as_target *target);

/*
 * Runs the first layer of a network that has no axes. `operands` are on the host, by slot. The choice must
 * also pass the tuner's check on random data.
 */
void run_choice(const as_network *network, const as_choice *choice, void *const *operands);

#endif
