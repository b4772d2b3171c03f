#include "core/ops/pool.h"

#include "core/base/error.h"
#include "core/ops/conv.h"

static as_interval allowed(const as_layer *layer, int attribute) {
    (void)layer;
    return attribute == AS_ATTRIBUTE_MODE ? (as_interval){0, AS_POOL_MEAN_WITH_PADDING}
                                          : (as_interval){1, AS_MAX_WINDOW};
}

static as_status validate(const as_layer *layer, as_error *error) {
    AS_TRY(as_layer_check_attributes(layer, allowed, error));
    return as_layer_check_floats(layer, error);
}

const as_layer_kind as_pool_layer = {
    .name = "pool",
    .operands = {"a", NULL, AS_EPILOGUE_OPERANDS},
    .sizes = {AS_PLANE_NAMES, "top", "left", "bottom", "right"},
    .attributes = {"mode", "r", "s", "stride_h", "stride_w", "dilation_h", "dilation_w"},
    .extent = as_plane_extent,
    .validate = validate,
};
