#include "core/ops/normalize.h"

#include "core/base/error.h"

static as_interval allowed(const as_layer *layer, int attribute) {
    (void)layer;
    return attribute == AS_ATTRIBUTE_MODE ? (as_interval){0, AS_NORMALIZE_SOFTMAX}
                                          : (as_interval){INT32_MIN, INT32_MAX};
}

static as_status validate(const as_layer *layer, as_error *error) {
    AS_TRY(as_layer_check_attributes(layer, allowed, error));
    return as_layer_check_floats(layer, error);
}

static double extent(const as_layer *layer, const int64_t *sizes) {
    (void)layer;
    return as_extent_elements(sizes, 0, AS_NORMALIZE_LENGTH + 1);
}

const as_layer_kind as_normalize_layer = {
    .name = "normalize",
    .operands = {"a", NULL, AS_EPILOGUE_OPERANDS},
    .sizes = {"rows", "length"},
    .attributes = {"mode", "epsilon"},
    .extent = extent,
    .validate = validate,
};
