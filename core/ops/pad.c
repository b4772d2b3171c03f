#include "core/ops/pad.h"

#include "core/base/error.h"

static as_interval allowed(const as_layer *layer, int attribute) {
    (void)layer;
    return attribute == AS_ATTRIBUTE_MODE ? (as_interval){0, AS_PAD_WRAP}
                                          : (as_interval){INT32_MIN, INT32_MAX};
}

static as_status validate(const as_layer *layer, as_error *error) {
    AS_TRY(as_layer_check_attributes(layer, allowed, error));
    return as_layer_check_floats(layer, error);
}

const as_layer_kind as_pad_layer = {
    .name = "pad",
    .operands = {"a", NULL, AS_EPILOGUE_OPERANDS},
    .sizes = {AS_PLANE_NAMES, "top", "left"},
    .attributes = {"mode", "value"},
    .extent = as_plane_extent,
    .validate = validate,
};
