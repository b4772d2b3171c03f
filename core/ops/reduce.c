#include "core/ops/reduce.h"

#include "core/base/dtype.h"
#include "core/base/error.h"
#include "core/ops/conv.h"

static as_interval allowed(const as_layer *layer, int attribute) {
    (void)layer;
    return attribute == AS_ATTRIBUTE_MODE ? (as_interval){0, AS_REDUCE_MIN}
                                          : (as_interval){1, AS_MAX_CHANNELS};
}

static as_status validate(const as_layer *layer, as_error *error) {
    AS_TRY(as_layer_check_attributes(layer, allowed, error));
    return as_layer_check_floats(layer, error);
}

static double extent(const as_layer *layer, const int64_t *sizes) {
    (void)layer;
    return as_extent_elements(sizes, 0, AS_REDUCE_INNER + 1);
}

const as_layer_kind as_reduce_layer = {
    .name = "reduce",
    .operands = {"a", "center", AS_EPILOGUE_OPERANDS},
    .sizes = {"outer", "length", "inner"},
    .attributes = {"mode", "group"},
    .extent = extent,
    .validate = validate,
};

static as_status validate_integer(const as_layer *layer, as_error *error) {
    AS_TRY(as_layer_check_attributes(layer, allowed, error));
    int64_t mode = layer->attributes[AS_ATTRIBUTE_MODE];
    if (mode == AS_REDUCE_VARIANCE || mode == AS_REDUCE_SUM_SQUARES ||
        layer->attributes[AS_REDUCE_GROUP] != 1 || layer->epilogue.out != 0) {
        return as_fail(
            error, AS_INVALID_MODEL, layer->name,
            "%s: integer_reduce is a sum, mean, max, min or product, with a group of 1 and no epilogue",
            layer->name);
    }
    AS_TRY(as_layer_check_present(layer, AS_OPERAND_A, error));
    AS_TRY(as_layer_check_type(layer, AS_OPERAND_A, as_dtype_is_integer, "an integer or bool", error));
    return as_layer_check_type(layer, AS_OPERAND_OUT, as_dtype_is_integer, "an integer or bool", error);
}

const as_layer_kind as_integer_reduce_layer = {
    .name = "integer_reduce",
    .operands = {"a", NULL, "out"},
    .sizes = {"outer", "length", "inner"},
    .attributes = {"mode", "group"},
    .computes_in_integers = true,
    .extent = extent,
    .validate = validate_integer,
};
