#include "core/import/inputs.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/base/dtype.h"
#include "core/ops/ops.h"

enum {
    MAX_STEERING_ELEMENTS = 8,
    MAX_STEERING_INPUTS = 64,
    MAX_STEERING_NODES = 64
};

static bool is_taken(const as_ir *ir, const char *name) {
    for (int32_t i = 0; i < ir->axis_count; i++) {
        if (strcmp(ir->axes[i], name) == 0) {
            return true;
        }
    }
    return false;
}

as_size as_new_axis(as_ir *ir, const char *wanted, const char *input, int32_t place) {
    const size_t capacity = AS_MAX_AXIS_NAME_BYTES + 16;
    char *name = as_ir_allocate(ir, (int64_t)capacity, 1);
    if (!name) {
        return 1;
    }
    snprintf(name, capacity, "%.*s", AS_MAX_AXIS_NAME_BYTES + 1, wanted);
    if (!as_is_axis_name(name) || is_taken(ir, name)) {
        snprintf(name, capacity, "%.*s_%d", AS_MAX_AXIS_NAME_BYTES, input, place);
    }
    for (int number = ir->axis_count; !as_is_axis_name(name) || is_taken(ir, name); number++) {
        snprintf(name, capacity, "axis_%d", number);
    }
    return as_ir_axis(ir, name);
}

/* What converters write for any length that they do not know. */
static bool is_placeholder(const char *name) {
    static const char *const placeholders[] = {"",     "?",    "*",   "-1",      "_",       "None",
                                               "none", "null", "unk", "unknown", "dynamic", "Dynamic"};
    for (size_t i = 0; i < AS_COUNT(placeholders); i++) {
        if (strcmp(name, placeholders[i]) == 0) {
            return true;
        }
    }
    return false;
}

static bool is_repeated(const as_model_graph *graph, const char *name) {
    int count = 0;
    for (int32_t i = 0; i < graph->input_count && count < 2; i++) {
        for (int32_t d = 0; d < graph->inputs[i].rank; d++) {
            count += graph->inputs[i].axes[d] && strcmp(graph->inputs[i].axes[d], name) == 0;
        }
    }
    return count >= 2;
}

static as_size find_axis(as_ir *ir, const as_model_graph *graph, const as_model_input *input, int32_t d,
                         as_axis_spellings *spellings) {
    const char *given = input->axes[d];
    if (as_failed(ir)) {
        return 1;
    }
    if (is_placeholder(given)) {
        return as_new_axis(ir, is_repeated(graph, given) ? "" : given, input->name, d);
    }
    for (int32_t i = 0; i < ir->axis_count; i++) {
        if (spellings->of[i] && strcmp(spellings->of[i], given) == 0) {
            return as_ir_axis(ir, ir->axes[i]);
        }
    }
    if (ir->axis_count < AS_MAX_AXES) {
        spellings->of[ir->axis_count] = given;
    }
    return as_new_axis(ir, given, input->name, d);
}

as_value *as_value_of_axes(as_ir *ir, const as_size *axes, const as_value *like) {
    as_value *elements[AS_MAX_AXES];
    int32_t count = (int32_t)as_fixed_count(&like->shape);
    for (int32_t i = 0; i < count; i++) {
        elements[i] = as_ir_iota(ir, AS_I64, axes[i], 0, 1);
    }
    return as_ir_cast(ir, as_ir_reshape(ir, as_ir_concat(ir, elements, count, 0), &like->shape), like->dtype);
}

static as_value *make_axes_of(as_ir *ir, const as_value *input) {
    as_size axes[MAX_STEERING_ELEMENTS] = {0};
    int32_t count = (int32_t)as_fixed_count(&input->shape);
    for (int32_t i = 0; i < count; i++) {
        axes[i] = as_new_axis(ir, count == 1 ? input->name : "", input->name, i);
        if (as_failed(ir)) {
            return &ir->placeholder;
        }
        ir->axis_sources[ir->axis_count - 1] = (as_axis_source){true, ir->input_count - 1, .element = i};
    }
    return as_value_of_axes(ir, axes, input);
}

as_value *as_import_input(as_ir *ir, const as_model_graph *graph, const as_model_input *input, bool steers,
                          as_axis_spellings *spellings) {
    if (input->refusal) {
        as_unsupported(ir, "it %s", input->refusal);
    }
    as_shape shape = {.rank = input->rank};
    for (int32_t d = 0; d < input->rank; d++) {
        if (!input->axes[d] && input->lengths[d] > AS_MAX_TENSOR_BYTES) {
            as_refuse(ir, AS_LIMIT_EXCEEDED,
                      "dimension %d is %" PRId64 "; a tensor may have at most 2^42 bytes", d,
                      input->lengths[d]);
        }
        shape.dims[d] = input->axes[d] ? find_axis(ir, graph, input, d, spellings) : input->lengths[d];
    }
    as_value *value = as_ir_input(ir, input->name, input->dtype, &shape);
    return steers && !as_failed(ir) ? make_axes_of(ir, value) : value;
}

/* Gathers a bit for each input that the value follows from. False if one is not a few integers. */
static bool find_steering(const as_ir *ir, const as_value *value, uint64_t *bits, int *nodes_left) {
    if (!value || value->known) {
        return true;
    }
    if (value->producer) {
        bool all = (*nodes_left)-- > 0;
        for (int32_t i = 0; all && i < value->producer->input_count; i++) {
            all = find_steering(ir, value->producer->inputs[i], bits, nodes_left);
        }
        return all;
    }
    int64_t count = as_fixed_count(&value->shape);
    for (int32_t i = 0; i < ir->input_count && i < MAX_STEERING_INPUTS; i++) {
        if (ir->inputs[i] == value) {
            *bits |= (uint64_t)1 << i;
            return as_dtype_is_integer(value->dtype) && count >= 1 && count <= MAX_STEERING_ELEMENTS;
        }
    }
    return false;
}

void as_steer_by_inputs(as_ir *ir, const as_value *value) {
    uint64_t bits = 0;
    int nodes_left = MAX_STEERING_NODES;
    if (!as_failed(ir) && find_steering(ir, value, &bits, &nodes_left) && bits != 0) {
        ir->steering_inputs |= bits;
        as_refuse(ir, AS_CANCELLED, "an input steers the model");
    }
}
