#include "native/model/input_values.h"

#include <inttypes.h>
#include <string.h>

#include "core/base/dtype.h"
#include "core/base/text.h"
#include "core/network/network.h"

enum {
    MAX_LISTED_INPUTS = 16
};

static bool is_constant(const as_model_graph *graph, const char *name) {
    for (int32_t i = 0; i < graph->constant_count; i++) {
        if (strcmp(graph->constants[i].name, name) == 0) {
            return true;
        }
    }
    return false;
}

const as_model_input *as_find_model_input(const as_model_graph *graph, const char *name) {
    for (int32_t i = 0; i < graph->input_count; i++) {
        if (strcmp(graph->inputs[i].name, name) == 0) {
            return is_constant(graph, name) ? NULL : &graph->inputs[i];
        }
    }
    return NULL;
}

const as_input_value *as_find_input_value(const as_input_value *values, int32_t count, const char *name) {
    for (int32_t i = 0; i < count; i++) {
        if (strcmp(values[i].name, name) == 0) {
            return &values[i];
        }
    }
    return NULL;
}

static as_status refuse_name(const as_model_graph *graph, const char *name, as_error *error) {
    as_text names = {0};
    for (int32_t i = 0; i < graph->input_count && i < MAX_LISTED_INPUTS; i++) {
        if (!is_constant(graph, graph->inputs[i].name)) {
            as_text_print(&names, "%s\"%s\"", names.bytes ? ", " : "", graph->inputs[i].name);
        }
    }
    as_status status =
        names.failed ? as_fail_memory(error)
                     : as_fail(error, AS_INVALID_ARGUMENT, name, "the model has no input \"%s\"; it has %s%s",
                               name, names.data ? names.data : "none",
                               graph->input_count > MAX_LISTED_INPUTS ? ", ..." : "");
    as_text_release(&names);
    return status;
}

static bool is_well_formed(const as_input_value *value) {
    as_literal shape;
    return value->name && (value->dtype == AS_F64 || as_dtype_suits_networks(value->dtype)) &&
           value->rank >= 0 && value->rank <= AS_MAX_RANK &&
           as_literal_set_shape(&shape, value->dims, value->rank) && (value->data || shape.count == 0);
}

as_status as_check_input_values(const as_model_graph *graph, const as_input_value *values, int32_t count,
                                const char *argument, as_error *error) {
    if (count < 0 || (count > 0 && !values)) {
        return as_fail(error, AS_INVALID_ARGUMENT, argument, "%s must point to as many values as its count",
                       argument);
    }
    for (int32_t i = 0; i < count; i++) {
        const char *name = values[i].name;
        if (!is_well_formed(&values[i])) {
            return as_fail(
                error, AS_INVALID_ARGUMENT, argument,
                "%s[%d] needs a name, data, up to %d lengths of 0 or more, and the type " AS_TYPES_IN_WORDS,
                argument, i, AS_MAX_RANK);
        }
        if (!as_find_model_input(graph, name)) {
            return refuse_name(graph, name, error);
        }
        if (as_find_input_value(values, i, name)) {
            return as_fail(error, AS_INVALID_ARGUMENT, name, "the input \"%s\" is given twice", name);
        }
    }
    return AS_OK;
}

static as_status check_type(const as_input_value *value, const as_model_input *input, as_error *error) {
    if (input->refusal) {
        return as_fail(error, AS_UNSUPPORTED, input->name, "the input \"%s\" %s", input->name,
                       input->refusal);
    }
    bool wants_floats = as_dtype_is_float(input->dtype);
    if (wants_floats != as_dtype_is_float(value->dtype) && !(wants_floats && value->rank == 0)) {
        return as_fail(error, AS_WRONG_TYPE, input->name, "the input \"%s\" holds %s, but it is given %s",
                       input->name, as_dtype_name(input->dtype), wants_floats ? "integers" : "floats");
    }
    return AS_OK;
}

static as_status find_shape(const as_input_value *value, const as_model_input *input, as_literal *out,
                            as_error *error) {
    if (value->rank != input->rank && value->rank != 0) {
        return as_fail(error, AS_INVALID_SIZE, input->name,
                       "the input \"%s\" is given %d dimensions; it must have %d", input->name, value->rank,
                       input->rank);
    }
    int64_t dims[AS_MAX_RANK] = {0};
    for (int32_t d = 0; d < input->rank; d++) {
        dims[d] = value->rank > 0 ? value->dims[d] : 1;
        if (!input->axes[d] && dims[d] != input->lengths[d]) {
            return as_fail(error, AS_INVALID_SIZE, input->name,
                           "dimension %d of the input \"%s\" is %" PRId64 "; it must be %" PRId64, d,
                           input->name, dims[d], input->lengths[d]);
        }
    }
    as_literal_set_shape(out, dims, input->rank);
    return AS_OK;
}

static as_status convert_integers(const as_input_value *value, const as_literal *to, void *data,
                                  as_error *error) {
    int64_t lowest = as_dtype_lowest(to->dtype);
    int64_t highest = as_dtype_highest(to->dtype);
    for (int64_t i = 0; i < to->count; i++) {
        int64_t element = as_integer_load(value->data, value->dtype, i);
        if (element < lowest || element > highest) {
            return as_fail(error, AS_INVALID_ARGUMENT, value->name,
                           "element %" PRId64 " of the input \"%s\" is %" PRId64
                           ", but %s holds only %" PRId64 " to %" PRId64,
                           i, value->name, element, as_dtype_name(to->dtype), lowest, highest);
        }
        as_integer_store(data, to->dtype, i, element);
    }
    return AS_OK;
}

as_status as_convert_input_value(as_arena *arena, const as_input_value *value, const as_model_input *input,
                                 as_dtype dtype, as_literal *out, as_error *error) {
    *out = (as_literal){.dtype = dtype};
    AS_TRY(check_type(value, input, error));
    AS_TRY(find_shape(value, input, out, error));
    void *data = as_arena_allocate(arena, (size_t)out->count, as_dtype_bytes(dtype));
    if (!data) {
        return as_fail_memory(error);
    }
    out->data = data;
    if (as_dtype_is_integer(dtype)) {
        return convert_integers(value, out, data, error);
    }
    for (int64_t i = 0; i < out->count; i++) {
        as_element_store(data, dtype, i, as_element_load(value->data, value->dtype, i));
    }
    return AS_OK;
}

void as_take_steering_axes(const as_network *network, int32_t input, const void *data, int64_t count,
                           int64_t *axes) {
    for (int32_t axis = 0; axis < network->axis_count; axis++) {
        const as_axis_source *source = &network->axis_sources[axis];
        if (source->is_element && source->input == input && source->element < count) {
            axes[axis] =
                as_integer_load(data, network->tensors[network->inputs[input]].dtype, source->element);
        }
    }
}
