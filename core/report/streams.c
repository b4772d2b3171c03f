#include "core/report/streams.h"

#include <stdlib.h>

#include "core/base/integer.h"
#include "core/network/stages.h"
#include "core/plan/streaming.h"

void as_put_state_bytes(as_json_writer *out, const as_network *network, const int64_t *values) {
    if (network->streaming) {
        const as_tensor *state = &network->tensors[network->inputs[network->input_count - 1]];
        as_json_put_integer(out, "state_bytes",
                            AS_STATE_COPIES * as_clamp(values[state->elements], 0, AS_MAX_TENSOR_BYTES));
    }
}

void as_put_layer_state_bytes(as_json_writer *out, const as_layer *layer, const int64_t *values) {
    if (layer->op->state_bytes) {
        int64_t sizes[AS_MAX_SIZES];
        as_layer_sizes(layer, values, sizes);
        as_json_put_rounded(out, "state_bytes", AS_STATE_COPIES * layer->op->state_bytes(layer, sizes), 0);
    }
}

/* The state's size depends only on the other axes, which are taken as 1. */
static as_status put_unit_state_bytes(as_json_writer *out, const as_network *form, as_error *error) {
    int64_t axes[AS_MAX_AXES] = {0};
    int64_t *values = calloc((size_t)form->exprs.count, sizeof *values);
    if (!values) {
        return as_fail_memory(error);
    }
    for (int32_t i = 0; i < form->axis_count - AS_STREAM_AXES; i++) {
        axes[i] = 1;
    }
    if (as_exprs_evaluate(&form->exprs, axes, values)) {
        as_put_state_bytes(out, form, values);
    }
    free(values);
    return AS_OK;
}

static as_status put_axis(as_json_writer *out, const as_model *model, const as_compile_options *options,
                          as_error *error) {
    as_network *form;
    as_error fault;
    as_status status = as_compile_model(model, options, &form, &fault);
    if (status == AS_OUT_OF_MEMORY) {
        return as_fail_memory(error);
    }
    as_json_open_object(out, NULL, AS_JSON_LINES);
    as_json_put_string(out, "axis", options->stream_axis);
    as_json_put_string(out, "refusal", form ? NULL : fault.message);
    status = form ? put_unit_state_bytes(out, form, error) : AS_OK;
    if (form) {
        as_put_streamed_outputs(out, form);
    }
    as_json_close(out);
    as_network_free(form);
    return status;
}

as_status as_put_streams(as_json_writer *out, const as_model *model, as_compile_options options,
                         const as_network *network, as_error *error) {
    options.refusals = NULL;
    as_json_open_array(out, "streams", AS_JSON_LINES);
    for (int32_t i = 0; i < as_given_axis_count(network); i++) {
        options.stream_axis = network->axes[i];
        AS_TRY(put_axis(out, model, &options, error));
    }
    as_json_close(out);
    return AS_OK;
}
