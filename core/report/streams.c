#include "core/report/streams.h"

#include <stdlib.h>

#include "core/base/integer.h"
#include "core/network/stages.h"

/* It is held twice. Its size depends only on the other axes, which are taken as 1. */
static as_status put_state_bytes(as_json_writer *out, const as_network *form, as_error *error) {
    int64_t axes[AS_MAX_AXES] = {0};
    int64_t *values = calloc((size_t)form->exprs.count, sizeof *values);
    if (!values) {
        return as_fail_memory(error);
    }
    for (int32_t i = 0; i < form->axis_count - AS_STREAM_AXES; i++) {
        axes[i] = 1;
    }
    if (as_exprs_evaluate(&form->exprs, axes, values)) {
        const as_tensor *state = &form->tensors[form->inputs[form->input_count - 1]];
        as_json_put_integer(out, "state_bytes",
                            2 * as_clamp(values[state->elements], 0, AS_MAX_TENSOR_BYTES));
    }
    free(values);
    return AS_OK;
}

static void put_outputs(as_json_writer *out, const as_network *form) {
    const as_streaming *streaming = form->streaming;
    as_json_open_array(out, "outputs", AS_JSON_LINES);
    for (int32_t i = 0; i < form->output_count - 1; i++) {
        const as_streamed_output *own = &streaming->outputs[i];
        as_json_open_object(out, NULL, AS_JSON_INLINE);
        as_json_put_string(out, "name", form->tensors[form->outputs[i]].name);
        as_json_put_integer(out, "dimension", own->dimension);
        if (own->look_back >= 0) {
            as_json_put_integer(out, "look_back", own->look_back);
        }
        as_json_put_integer(out, "look_ahead", own->look_ahead);
        as_json_put_integers(out, "ratio", (const int64_t[]){own->columns, own->input_columns}, 2);
        as_json_close(out);
    }
    as_json_close(out);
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
    status = form ? put_state_bytes(out, form, error) : AS_OK;
    if (form) {
        put_outputs(out, form);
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
