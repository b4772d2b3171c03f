/* Operators whose results the host knows: constants, and the sizes of tensors. */
#include <string.h>

#include "core/model/call.h"

static as_view list_view(as_program *program, const as_expr *items, int32_t count) {
    as_view view = as_new_sizes(program, AS_I64, &(as_view){.rank = 1, .dims = {as_size(program, count)}});
    for (int32_t i = 0; i < count && !as_failed(program); i++) {
        as_buffer_of(program, &view)->numbers[i] = (as_number){items[i], program->one};
    }
    return view;
}

static int32_t shape_bound(int64_t bound, int32_t rank) {
    return bound < -rank ? 0 : bound > rank ? rank : (int32_t)(bound < 0 ? bound + rank : bound);
}

void as_lower_shape(const as_call *call) {
    as_view x = as_input(call, 0);
    int32_t start = shape_bound(as_integer_attribute(call, "start", 0), x.rank);
    int32_t end = shape_bound(as_integer_attribute(call, "end", x.rank), x.rank);
    as_give(call, 0, list_view(call->program, x.dims + start, end > start ? end - start : 0));
}

void as_lower_size(const as_call *call) {
    as_view x = as_input(call, 0);
    as_expr count = as_span(call->program, &x, 0, x.rank);
    as_give(call, 0, as_remove_axis(list_view(call->program, &count, 1), 0));
}

void as_lower_product(const as_call *call) {
    as_program *program = call->program;
    as_view x = as_input(call, 0);
    if (as_buffer_of(program, &x)->dtype != AS_I64 || x.rank != 1 ||
        as_integer_attribute(call, "noop_with_empty_axes", 0)) {
        as_refuse(program, AS_UNSUPPORTED, "it works on a list of sizes only");
    }
    as_list factors = as_input_list(call, 0, true);
    as_expr result = program->one;
    for (int32_t i = 0; i < factors.count; i++) {
        result = as_product(program, result, factors.items[i].top);
    }
    as_view view = list_view(program, &result, 1);
    as_give(call, 0, as_integer_attribute(call, "keepdims", 1) ? view : as_remove_axis(view, 0));
}

void as_lower_constant(const as_call *call) {
    const as_graph_attribute *value = call->node->attributes;
    if (call->node->attribute_count != 1 || value->text || strncmp(value->name, "value", 5) != 0 ||
        strstr(value->name, "string")) {
        as_refuse(call->program, AS_UNSUPPORTED, "its value must be a dense tensor or numbers");
        return;
    }
    as_literal literal = value->numbers;
    if (strcmp(value->name, "value_int") == 0 || strcmp(value->name, "value_float") == 0) {
        literal.rank = literal.count != 1;
    }
    as_give(call, 0, as_literal_view(call->program, &literal, call->node->name));
}

void as_lower_constant_of_shape(const as_call *call) {
    as_program *program = call->program;
    const as_graph_attribute *value = as_find_attribute(call, "value");
    as_list dims = as_input_list(call, 0, true);
    if (value && (value->text || value->numbers.count != 1)) {
        as_refuse(program, AS_INVALID_MODEL, "its value must be one number");
        return;
    }
    if (dims.count > AS_MAX_RANK) {
        as_refuse(program, AS_UNSUPPORTED, "it needs more than %d dimensions", AS_MAX_RANK);
        return;
    }
    as_view view =
        value ? as_literal_view(program, &value->numbers, call->node->name) : as_scalar(program, 0);
    view.rank = dims.count;
    for (int32_t d = 0; d < dims.count; d++) {
        view.dims[d] = as_simplest(program, dims.items[d].top);
        view.strides[d] = program->zero;
        as_require_at_least(program, view.dims[d], program->zero, "a length must not be negative");
    }
    as_give(call, 0, view);
}
