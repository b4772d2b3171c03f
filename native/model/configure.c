#include "native/model/configure.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/dtype.h"
#include "native/api/options.h"
#include "native/model/input_values.h"

static as_status free_axis(as_model_graph *graph, const as_free_axis *axis, as_error *error) {
    if (!axis->name || !as_is_axis_name(axis->name)) {
        return as_fail(error, AS_INVALID_ARGUMENT, "free_axes",
                       "an axis needs a name of up to %d letters, digits and _, that starts with no digit",
                       AS_MAX_AXIS_NAME_BYTES);
    }
    for (int32_t i = 0; i < graph->input_count; i++) {
        as_model_input *input = &graph->inputs[i];
        if (axis->input && strcmp(axis->input, input->name) != 0) {
            continue;
        }
        if (axis->dimension < 0 || axis->dimension >= input->rank) {
            return as_fail(error, AS_INVALID_ARGUMENT, "free_axes",
                           "the input \"%s\" has %d dimensions, so %s cannot be number %d", input->name,
                           input->rank, axis->name, axis->dimension);
        }
        input->axes[axis->dimension] = axis->name;
        return AS_OK;
    }
    return as_fail(error, AS_INVALID_ARGUMENT, "free_axes",
                   "the model has no input \"%s\"; its first is \"%s\"", axis->input ? axis->input : "",
                   graph->input_count ? graph->inputs->name : "");
}

/* A constant of an input's name stands in for that input. */
static as_status pin(as_model *model, const as_input_value *value, as_error *error) {
    const as_model_input *input = as_find_model_input(&model->graph, value->name);
    as_model_constant constant = {.name = input->name};
    AS_TRY(as_convert_input_value(&model->arena, value, input, input->dtype, &constant.literal, error));
    for (int64_t i = 0; i < constant.literal.count; i++) {
        double given = as_element_load(value->data, value->dtype, i);
        if (isfinite(given) && !isfinite(as_literal_real(&constant.literal, i))) {
            return as_fail(error, AS_INVALID_ARGUMENT, input->name,
                           "element %" PRId64 " of the input \"%s\" is %g, which is too large for %s", i,
                           input->name, given, as_dtype_name(input->dtype));
        }
    }
    model->graph.constants[model->graph.constant_count++] = constant;
    model->totals.elements += constant.literal.count;
    return AS_OK;
}

/* Gives the model its own lists of inputs and constants, with room for the pins. */
static as_status copy_lists(const as_model_graph *graph, int32_t pin_count, as_model *to, as_error *error) {
    to->graph.inputs = AS_NEW(&to->arena, as_model_input, (size_t)graph->input_count);
    to->graph.constants =
        AS_NEW(&to->arena, as_model_constant, (size_t)graph->constant_count + (size_t)pin_count);
    if (!to->graph.inputs || !to->graph.constants) {
        return as_fail_memory(error);
    }
    for (int32_t i = 0; i < graph->input_count; i++) {
        to->graph.inputs[i] = graph->inputs[i];
    }
    for (int32_t i = 0; i < graph->constant_count; i++) {
        to->graph.constants[i] = graph->constants[i];
    }
    return AS_OK;
}

as_status as_model_configure(const as_model *model, const as_model_options *options, as_configured_model *out,
                             as_error *error) {
    *out = (as_configured_model){.model = *model};
    out->model.arena = (as_arena){0};
    as_model_options own = AS_MODEL_OPTIONS_INIT;
    AS_TRY(as_options_copy(&own, options, "as_model_options", error));
    if (own.free_axis_count < 0 || (own.free_axis_count > 0 && !own.free_axes)) {
        return as_fail(error, AS_INVALID_ARGUMENT, "free_axes",
                       "free_axes must point to free_axis_count axes");
    }
    AS_TRY(as_check_input_values(&model->graph, own.pins, own.pin_count, "pins", error));
    AS_TRY(copy_lists(&model->graph, own.pin_count, &out->model, error));
    for (int32_t i = 0; i < own.free_axis_count; i++) {
        AS_TRY(free_axis(&out->model.graph, &own.free_axes[i], error));
    }
    for (int32_t i = 0; i < own.pin_count; i++) {
        AS_TRY(pin(&out->model, &own.pins[i], error));
    }
    out->options.precision = own.precision;
    out->options.stream_axis = own.stream_axis;
    out->options.passes.verifies = getenv("ANYSHAPE_VERIFY") != NULL;
    return AS_OK;
}
