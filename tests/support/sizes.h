/* A layer's sizes in a call, for tests that ask families about them. */
#ifndef AS_TESTS_SIZES_H
#define AS_TESTS_SIZES_H

#include <stdlib.h>

#include "core/dispatch/choice.h"
#include "tests/support/check.h"

typedef struct layer_call {
    int64_t sizes[AS_MAX_SIZES];
    as_index_width index;
} layer_call;

/* The network must be able to run at these axes. */
static inline layer_call test_layer_call(const as_network *network, int32_t layer, const int64_t *axes) {
    layer_call call;
    int64_t *values = calloc((size_t)network->exprs.count, sizeof *values);
    CHECK(values);
    CHECK_OK(as_network_evaluate(network, axes, values, &test_error));
    as_layer_sizes(&network->layers[layer], values, call.sizes);
    call.index = as_layer_index_width(network, &network->layers[layer], values);
    free(values);
    return call;
}

#endif
