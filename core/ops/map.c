#include "core/ops/map.h"

#include "core/base/dtype.h"
#include "core/base/error.h"

static as_interval allowed(const as_layer *layer, int attribute) {
    (void)layer;
    return attribute == AS_MAP_VECTOR ? (as_interval){1, 8} : (as_interval){0, (1 << AS_MAP_SLOT_COUNT) - 1};
}

/* The integers of one byte are those that an f32 holds exactly. */
static bool is_float_or_byte(as_dtype dtype) {
    return as_dtype_is_float(dtype) || as_dtype_bytes(dtype) == 1;
}

static as_status validate(const as_layer *layer, as_error *error) {
    AS_TRY(as_layer_check_attributes(layer, allowed, error));
    for (int i = AS_OPERAND_OUT; i <= AS_OPERAND_OUT2; i++) {
        AS_TRY(as_layer_check_type(layer, i, is_float_or_byte, "a float, bool, i8 or u8", error));
    }
    return AS_OK;
}

static as_status validate_integer(const as_layer *layer, as_error *error) {
    AS_TRY(as_layer_check_attributes(layer, allowed, error));
    for (int i = AS_OPERAND_OUT; i <= AS_OPERAND_OUT2; i++) {
        AS_TRY(as_layer_check_type(layer, i, as_dtype_is_integer, "an integer or bool", error));
    }
    return AS_OK;
}

static double extent(const as_layer *layer, const int64_t *sizes) {
    (void)layer;
    return as_extent_elements(sizes, 0, AS_MAX_RANK);
}

#define MAP_SIZES                                                                                            \
    "length0", "length1", "length2", "length3", "length4", "length5", AS_STRIDED_NAMES("a"),                 \
        AS_STRIDED_NAMES("out"), AS_STRIDED_NAMES("side0"), AS_STRIDED_NAMES("side1"),                       \
        AS_STRIDED_NAMES("side2"), AS_STRIDED_NAMES("side3")

const as_layer_kind as_map_layer = {
    .name = "map",
    .operands = {"a", NULL, AS_EPILOGUE_OPERANDS},
    .sizes = {MAP_SIZES},
    .attributes = {"vector", "packed"},
    .extent = extent,
    .validate = validate,
};

const as_layer_kind as_integer_map_layer = {
    .name = "integer_map",
    .operands = {"a", NULL, AS_EPILOGUE_OPERANDS},
    .sizes = {MAP_SIZES},
    .attributes = {"vector", "packed"},
    .computes_in_integers = true,
    .extent = extent,
    .validate = validate_integer,
};
