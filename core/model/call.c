#include "core/model/call.h"

#include <inttypes.h>
#include <string.h>

bool as_holds_integers(const as_call *call, int32_t index) {
    return as_has_input(call, index) &&
           (call->inputs[index].counts ||
            as_buffer_of(call->program, &call->inputs[index].view)->dtype == AS_I64);
}

void as_give(const as_call *call, int32_t output, as_view view) {
    call->outputs[output] = (as_value){.defined = true, .view = view, .origin = view};
}

const as_graph_attribute *as_find_attribute(const as_call *call, const char *name) {
    for (int32_t i = 0; i < call->node->attribute_count; i++) {
        if (strcmp(call->node->attributes[i].name, name) == 0) {
            return &call->node->attributes[i];
        }
    }
    return NULL;
}

/* NULL if the attribute is absent, or after a fault. */
static const as_literal *find_numbers(const as_call *call, const char *name, bool whole, bool single) {
    const as_graph_attribute *attribute = as_find_attribute(call, name);
    if (!attribute) {
        return NULL;
    }
    const as_literal *numbers = &attribute->numbers;
    if (attribute->text || numbers->refusal || (whole && !as_literal_is_integer(numbers)) ||
        (single ? numbers->count != 1 : numbers->count > AS_MAX_SIZE_ELEMENTS)) {
        as_refuse(call->program, AS_INVALID_MODEL, "the attribute \"%s\" must be %s", name,
                  !single ? "a short list of integers"
                  : whole ? "one integer"
                          : "one number");
        return NULL;
    }
    return numbers;
}

int64_t as_integer_attribute(const as_call *call, const char *name, int64_t absent) {
    const as_literal *numbers = find_numbers(call, name, true, true);
    return numbers ? as_literal_integer(numbers, 0) : absent;
}

float as_real_attribute(const as_call *call, const char *name, float absent) {
    const as_literal *numbers = find_numbers(call, name, false, true);
    return numbers ? (float)as_literal_real(numbers, 0) : absent;
}

int as_choice(const as_call *call, const char *name, const char *const *choices) {
    const as_graph_attribute *attribute = as_find_attribute(call, name);
    if (!attribute) {
        return 0;
    }
    if (!attribute->text) {
        return as_invalid(call->program, "the attribute \"%s\" must be a string", name);
    }
    for (int i = 0; choices[i]; i++) {
        if (strcmp(attribute->text, choices[i]) == 0) {
            return i;
        }
    }
    return as_unsupported(call->program, "its %s is \"%.40s\"", name, attribute->text);
}

static as_list new_list(as_program *program, int64_t count) {
    as_number *items = as_program_allocate(program, count, sizeof *items);
    return (as_list){.given = true, .count = items ? (int32_t)count : 0, .items = items};
}

as_list as_attribute_list(const as_call *call, const char *name) {
    const as_literal *numbers = find_numbers(call, name, true, false);
    if (!numbers) {
        return (as_list){0};
    }
    as_list list = new_list(call->program, numbers->count);
    for (int32_t i = 0; i < list.count; i++) {
        list.items[i] =
            (as_number){as_size(call->program, as_literal_integer(numbers, i)), call->program->one};
    }
    return list;
}

as_list as_input_list(const as_call *call, int32_t index, bool whole) {
    as_program *program = call->program;
    if (!as_has_input(call, index)) {
        return (as_list){0};
    }
    as_view view = as_input(call, index);
    as_walk walk;
    if (!as_walk_start(program, &view, &walk) || walk.count > AS_MAX_SIZE_ELEMENTS) {
        as_refuse(program, AS_UNSUPPORTED,
                  "input %d must be a short list that follows from constants and sizes", index);
        return (as_list){0};
    }
    if (whole && walk.count > 0 && as_buffer_of(program, &view)->dtype != AS_I64) {
        as_refuse(program, AS_INVALID_MODEL, "input %d must hold integers", index);
    }
    as_spend(program, 2 * walk.count);
    as_list list = new_list(program, walk.count);
    for (int32_t i = 0; i < list.count; i++, as_walk_next(&walk)) {
        list.items[i] = as_number_at(program, view.buffer, walk.at);
    }
    return list;
}

as_list as_either_list(const as_call *call, const char *name, int32_t index) {
    return as_has_input(call, index) ? as_input_list(call, index, true) : as_attribute_list(call, name);
}

int64_t as_fixed_item(const as_call *call, as_list list, int32_t index) {
    int64_t value = 1;
    if (!as_known(call->program, as_simplest(call->program, list.items[index].top), &value)) {
        as_refuse(call->program, AS_UNSUPPORTED, "its axes, steps and choices must not depend on the sizes");
    }
    return value;
}

float as_scalar_input(const as_call *call, int32_t index, float absent) {
    if (!as_has_input(call, index)) {
        return absent;
    }
    as_view view = as_real(call->program, as_input(call, index));
    if (!as_is_scalar(call->program, &view, &absent)) {
        as_refuse(call->program, AS_UNSUPPORTED, "input %d must be one constant", index);
    }
    return absent;
}

int32_t as_axis(const as_call *call, int64_t axis, int32_t rank) {
    if (axis < -rank || axis >= rank) {
        return as_invalid(call->program, "there is no axis %" PRId64 " in %d dimensions", axis, rank);
    }
    return (int32_t)(axis < 0 ? axis + rank : axis);
}

int32_t as_axes(const as_call *call, as_list list, int32_t rank, int32_t *axes) {
    int32_t count = list.given ? list.count : rank;
    unsigned seen = 0;
    for (int32_t i = 0; i < count && !as_failed(call->program); i++) {
        int32_t axis = list.given ? as_axis(call, as_fixed_item(call, list, i), rank) : i;
        if (seen >> axis & 1) {
            return as_invalid(call->program, "axis %d is named twice", axis);
        }
        seen |= 1u << axis;
        axes[i] = axis;
    }
    return as_failed(call->program) ? 0 : count;
}

unsigned as_axis_bits(const as_call *call, as_list list, int32_t rank) {
    int32_t axes[AS_MAX_RANK] = {0};
    int32_t count = as_axes(call, list, rank, axes);
    unsigned bits = 0;
    for (int32_t i = 0; i < count; i++) {
        bits |= 1u << axes[i];
    }
    return bits;
}

bool as_check_rank(const as_call *call, const as_view *view, int32_t least, int32_t most) {
    if (view->rank < least) {
        return as_invalid(call->program, "an input has %d dimensions; it needs %d", view->rank, least);
    }
    if (view->rank > most) {
        return as_unsupported(call->program, "an input has %d dimensions, and the most is %d", view->rank,
                              most);
    }
    return true;
}

int64_t as_fixed_length(const as_call *call, const as_view *view, int32_t axis, const char *what) {
    int64_t length = 1;
    if (!as_known(call->program, view->dims[axis], &length)) {
        as_refuse(call->program, AS_UNSUPPORTED, "%s must not depend on the sizes", what);
    }
    if (length < 1 || length > INT32_MAX) {
        as_refuse(call->program, AS_INVALID_MODEL, "%s is %" PRId64, what, length);
        return 1;
    }
    return length;
}

as_view as_along_channels(const as_call *call, as_view vector, int32_t rank) {
    if (vector.rank != 1) {
        as_refuse(call->program, AS_INVALID_MODEL, "a value for each channel must have 1 dimension, not %d",
                  vector.rank);
    }
    while (vector.rank < rank - 1) {
        vector = as_insert_axis(call->program, vector, vector.rank);
    }
    return vector;
}
