#include "core/ops/kind.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/base/dtype.h"
#include "core/base/error.h"

int64_t as_attribute_from_float(float value) {
    int32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

float as_attribute_to_float(int64_t attribute) {
    int32_t bits = (int32_t)attribute;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

double as_extent_elements(const int64_t *sizes, int first, int end) {
    double elements = 1;
    for (int i = first; i < end; i++) {
        elements *= sizes[i] < 0 ? INFINITY : fmax((double)sizes[i], 1);
    }
    return elements;
}

as_status as_layer_check_attributes(const as_layer *layer, as_interval (*allowed)(const as_layer *, int),
                                    as_error *error) {
    for (int i = 0; i < layer->attribute_count; i++) {
        as_interval range = allowed(layer, i);
        if (layer->attributes[i] < range.low || layer->attributes[i] > range.high) {
            return as_fail(error, AS_INVALID_MODEL, layer->name,
                           "%s: %s is %" PRId64 "; it must be from %" PRId64 " to %" PRId64, layer->name,
                           layer->op->attributes[i], layer->attributes[i], range.low, range.high);
        }
    }
    return AS_OK;
}

as_status as_layer_check_present(const as_layer *layer, int operand, as_error *error) {
    if (layer->operands[operand] == AS_NONE) {
        return as_fail(error, AS_INVALID_MODEL, layer->name, "%s: %s lacks an operand, \"%s\"", layer->name,
                       layer->op->name, layer->op->operands[operand]);
    }
    return AS_OK;
}

as_status as_layer_check_type(const as_layer *layer, int operand, bool (*takes)(as_dtype), const char *wanted,
                              as_error *error) {
    if (layer->operands[operand] != AS_NONE && !takes(layer->dtypes[operand])) {
        return as_fail(error, AS_INVALID_MODEL, layer->name, "%s: \"%s\" of %s is %s; it must be %s",
                       layer->name, layer->op->operands[operand], layer->op->name,
                       as_dtype_name(layer->dtypes[operand]), wanted);
    }
    return AS_OK;
}

as_status as_layer_check_floats(const as_layer *layer, as_error *error) {
    AS_TRY(as_layer_check_present(layer, AS_OPERAND_A, error));
    for (int i = 0; i < AS_OPERAND_COUNT; i++) {
        AS_TRY(as_layer_check_type(layer, i, as_dtype_is_float, "f32, f16 or bf16", error));
    }
    return AS_OK;
}

double as_line_extent(const as_layer *layer, const int64_t *sizes) {
    (void)layer;
    return as_extent_elements(sizes, 0, AS_LINE_INNER + 1);
}

static as_interval flag_range(const as_layer *layer, int attribute) {
    (void)layer, (void)attribute;
    return (as_interval){0, 1};
}

as_status as_layer_check_flags(const as_layer *layer, as_error *error) {
    AS_TRY(as_layer_check_attributes(layer, flag_range, error));
    return as_layer_check_present(layer, AS_OPERAND_A, error);
}
