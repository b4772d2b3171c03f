#include "core/ops/resize.h"

#include "core/base/error.h"

static as_interval allowed(const as_layer *layer, int attribute) {
    (void)layer;
    (void)attribute;
    return (as_interval){0, AS_RESIZE_LINEAR};
}

static as_status validate(const as_layer *layer, as_error *error) {
    AS_TRY(as_layer_check_attributes(layer, allowed, error));
    return as_layer_check_floats(layer, error);
}

const as_layer_kind as_resize_layer = {
    .name = "resize",
    .operands = {"a", NULL, AS_EPILOGUE_OPERANDS},
    .sizes = {AS_PLANE_NAMES, "step_h", "start_h", "unit_h", "step_w", "start_w", "unit_w"},
    .attributes = {"mode"},
    .extent = as_plane_extent,
    .validate = validate,
};
