#include "core/import/translation.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/base/dtype.h"
#include "core/import/data_sizes.h"
#include "core/import/inputs.h"
#include "core/ir/host.h"

enum {
    MAX_LIST_ITEMS = 1 << 12
};

/* NULL if the attribute is absent, or after a fault. */
static const as_literal *find_numbers(const as_translation *t, const char *name, bool whole, bool single) {
    const as_model_attribute *attribute = as_model_find_attribute(t->node, name);
    if (!attribute) {
        return NULL;
    }
    const as_literal *numbers = &attribute->numbers;
    if (attribute->text || attribute->texts || attribute->graph || numbers->refusal ||
        (whole && as_dtype_is_float(numbers->dtype)) ||
        (single ? numbers->count != 1 : numbers->count > MAX_LIST_ITEMS)) {
        as_invalid(t->ir, "the attribute \"%s\" must be %s %s%s", name, single ? "one" : "a short list of",
                   whole ? "integer" : "number", single ? "" : "s");
        return NULL;
    }
    return numbers;
}

int64_t as_integer_attribute(const as_translation *t, const char *name, int64_t absent) {
    const as_literal *numbers = find_numbers(t, name, true, true);
    return numbers ? as_literal_integer(numbers, 0) : absent;
}

float as_real_attribute(const as_translation *t, const char *name, float absent) {
    const as_literal *numbers = find_numbers(t, name, false, true);
    return numbers ? (float)as_literal_real(numbers, 0) : absent;
}

int as_choice_attribute(const as_translation *t, const char *name, const char *const *choices) {
    const as_model_attribute *attribute = as_model_find_attribute(t->node, name);
    if (!attribute) {
        return 0;
    }
    if (!attribute->text) {
        as_invalid(t->ir, "the attribute \"%s\" must be a string", name);
        return 0;
    }
    for (int i = 0; choices[i]; i++) {
        if (strcmp(attribute->text, choices[i]) == 0) {
            return i;
        }
    }
    as_unsupported(t->ir, "its %s is \"%.40s\"", name, attribute->text);
    return 0;
}

as_dtype as_type_attribute(const as_translation *t, const char *name, as_dtype absent) {
    int64_t code = as_integer_attribute(t, name, 0);
    if (code != 0 && !as_dtype_from_onnx(code, &absent)) {
        as_unsupported(t->ir, "its type is not " AS_TYPES_IN_WORDS);
    }
    return absent;
}

as_value *as_value_attribute(const as_translation *t, const char *name) {
    const as_literal *numbers = find_numbers(t, name, false, false);
    return numbers ? as_ir_literal(t->ir, numbers, t->node->name) : NULL;
}

static as_list new_list(as_ir *ir, int64_t count) {
    as_size *items = as_spend(ir, 2 * count) ? as_ir_allocate(ir, count, sizeof *items) : NULL;
    return (as_list){.given = true, .count = items ? (int32_t)count : 0, .items = items};
}

as_list as_known_list(const as_translation *t, as_value *value, const char *what) {
    as_ir *ir = t->ir;
    as_walk walk;
    if (!value) {
        return (as_list){0};
    }
    as_steer_by_inputs(ir, value);
    value = value->known ? value : as_bring_to_host(ir, value);
    if (!value || !as_walk_start(ir, &value->view, &walk) || walk.count > MAX_LIST_ITEMS) {
        as_unsupported(ir, "%s must be a short list that follows from constants, sizes and a few integers",
                       what);
        return (as_list){0};
    }
    if (walk.count > 0 && !as_has_data(ir, &value->view)) {
        as_unsupported(ir, "%s holds sizes, and is in an external file that was not given", what);
    }
    as_list list = new_list(ir, walk.count);
    for (int32_t i = 0; i < list.count; i++, as_walk_next(&walk)) {
        if (!as_host_size(ir, value->view.buffer, walk.at, &list.items[i])) {
            as_invalid(ir, "%s holds NaN", what);
        }
    }
    return list;
}

as_list as_input_list(const as_translation *t, int32_t index) {
    char what[24];
    snprintf(what, sizeof what, "input %d", index);
    as_value *value = as_input(t, index);
    as_list list = as_known_list(t, value, what);
    if (list.count > 0 && as_dtype_is_float(value->dtype)) {
        as_invalid(t->ir, "%s must hold integers", what);
        return (as_list){0};
    }
    return list;
}

as_list as_attribute_list(const as_translation *t, const char *name) {
    const as_literal *numbers = find_numbers(t, name, true, false);
    as_list list = numbers ? new_list(t->ir, numbers->count) : (as_list){0};
    for (int32_t i = 0; i < list.count; i++) {
        list.items[i] = as_constant(&t->ir->sizes, as_literal_integer(numbers, i));
    }
    return list;
}

as_list as_either_list(const as_translation *t, const char *name, int32_t index) {
    return as_input(t, index) ? as_input_list(t, index) : as_attribute_list(t, name);
}

int64_t as_fixed_item(const as_translation *t, as_list list, int32_t index) {
    int64_t value = 1;
    if (!as_is_constant(&t->ir->sizes, as_settled(&t->ir->sizes, list.items[index]), &value)) {
        as_unsupported(t->ir, "its axes, steps and choices must not depend on the sizes");
    }
    return value;
}

as_shape as_shape_from_list(const as_translation *t, as_list list) {
    as_shape shape = {.rank = as_fits_rank(t->ir, list.count) ? list.count : 0};
    for (int32_t d = 0; d < shape.rank; d++) {
        as_require_at_least(t->ir, list.items[d], 0, "a length must not be negative");
        shape.dims[d] = as_settled(&t->ir->sizes, list.items[d]);
    }
    return shape;
}

int32_t as_check_axis(const as_translation *t, int64_t axis, int32_t rank) {
    if (axis < -rank || axis >= rank) {
        as_invalid(t->ir, "there is no axis %" PRId64 " in %d dimensions", axis, rank);
        return 0;
    }
    return (int32_t)(axis < 0 ? axis + rank : axis);
}

int32_t as_axis_attribute(const as_translation *t, const char *name, int64_t absent, int32_t rank) {
    return as_check_axis(t, as_integer_attribute(t, name, absent), rank);
}

int32_t as_axes_from_list(const as_translation *t, as_list list, int32_t rank, int32_t *axes) {
    int32_t count = list.given ? list.count : rank;
    unsigned seen = 0;
    for (int32_t i = 0; i < count && !as_failed(t->ir); i++) {
        int32_t axis = list.given ? as_check_axis(t, as_fixed_item(t, list, i), rank) : i;
        if (seen >> axis & 1) {
            as_invalid(t->ir, "axis %d is named twice", axis);
        } else {
            axes[i] = axis;
        }
        seen |= 1U << axis;
    }
    return as_failed(t->ir) ? 0 : count;
}

unsigned as_axis_bits(const as_translation *t, as_list list, int32_t rank) {
    int32_t axes[AS_MAX_RANK] = {0};
    int32_t count = as_axes_from_list(t, list, rank, axes);
    unsigned bits = 0;
    for (int32_t i = 0; i < count; i++) {
        bits |= 1U << axes[i];
    }
    return bits;
}

as_value *as_sizes_value(as_ir *ir, const as_size *items, int32_t count) {
    as_value *parts[AS_MAX_RANK];
    for (int32_t i = 0; i < count; i++) {
        parts[i] = as_ir_iota(ir, AS_I64, items[i], 0, 1);
    }
    return count > 0 ? as_ir_concat(ir, parts, count, 0) : as_ir_iota(ir, AS_I64, 0, 0, 0);
}

as_value *as_to_scalar(as_ir *ir, as_value *value) {
    return value ? as_ir_reshape(ir, value, &(as_shape){0}) : NULL;
}

as_value *as_along_axis(as_ir *ir, as_value *vector, int32_t axis, int32_t rank) {
    if (vector->rank != 1) {
        as_invalid(ir, "a value for each channel must have 1 dimension, not %d", vector->rank);
    }
    as_shape shape = {.rank = rank > axis ? rank - axis : 1, .dims = {vector->dims[0], 1, 1, 1, 1, 1}};
    return as_ir_reshape(ir, vector, &shape);
}

as_value *as_drop_axes(as_ir *ir, as_value *x, unsigned axis_bits) {
    as_shape shape = as_shape_without_axes(x->shape, axis_bits);
    return as_ir_reshape(ir, x, &shape);
}
