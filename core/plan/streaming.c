#include "core/plan/streaming.h"

#include "core/base/integer.h"

void as_complete_stream_ranges(const as_network *network, uint32_t *named, as_interval *ranges) {
    const as_streaming *streaming = network->streaming;
    if (!streaming) {
        return;
    }
    int32_t position = as_network_find_axis(network, AS_STREAM_POSITION, NULL);
    ranges[streaming->axis].low = as_min(ranges[streaming->axis].low, 0);
    ranges[position] = (as_interval){0, streaming->warm_up + streaming->period - 1};
    ranges[position + 1] = (as_interval){0, AS_MAX_TENSOR_BYTES};
    ranges[position + 2] = (as_interval){0, 1};
    *named |= ((1u << AS_STREAM_AXES) - 1) << position;
}

void as_put_stream_under_way(const as_network *network, int64_t *axes, bool ends) {
    int32_t position = as_network_find_axis(network, AS_STREAM_POSITION, NULL);
    axes[position] = network->streaming->warm_up + network->streaming->period - 1;
    axes[position + 1] = 0;
    axes[position + 2] = ends;
}

void as_put_stream_context(as_json_writer *out, const as_stream_context *context) {
    if (!context->is_streamed) {
        return;
    }
    if (context->look_back >= 0) {
        as_json_put_integer(out, "look_back", context->look_back);
    }
    as_json_put_integer(out, "look_ahead", context->look_ahead);
}

void as_put_streamed_outputs(as_json_writer *out, const as_network *form) {
    as_json_open_array(out, "outputs", AS_JSON_LINES);
    for (int32_t i = 0; i < form->output_count - 1; i++) {
        const as_streamed_output *own = &form->streaming->outputs[i];
        as_json_open_object(out, NULL, AS_JSON_INLINE);
        as_json_put_string(out, "name", form->tensors[form->outputs[i]].name);
        as_json_put_integer(out, "dimension", own->dimension);
        as_put_stream_context(out, &(as_stream_context){true, own->look_back, own->look_ahead});
        as_json_put_integers(out, "ratio", (const int64_t[]){own->columns, own->input_columns}, 2);
        as_json_close(out);
    }
    as_json_close(out);
}

void as_put_stream(as_json_writer *out, const as_network *network) {
    const as_streaming *streaming = network->streaming;
    if (!streaming) {
        return;
    }
    as_json_open_object(out, "stream", AS_JSON_LINES);
    as_json_put_string(out, "axis", network->axes[streaming->axis]);
    as_json_put_integer(out, "warm_up", streaming->warm_up);
    as_json_put_integer(out, "period", streaming->period);
    as_put_streamed_outputs(out, network);
    as_json_close(out);
}

static as_status read_columns(const as_json *at, const char *key, int64_t least, int64_t *out,
                              as_error *error) {
    return as_json_need_integer(at, key, least, INT64_MAX / 2, out, error);
}

as_status as_read_stream_context(const as_json *json, as_stream_context *out, as_error *error) {
    bool is_bounded = as_json_get(json, "look_back") != NULL;
    if (!is_bounded && !as_json_get(json, "look_ahead")) {
        return AS_OK;
    }
    *out = (as_stream_context){.is_streamed = true, .look_back = -1};
    AS_TRY(is_bounded ? read_columns(json, "look_back", 0, &out->look_back, error) : AS_OK);
    return read_columns(json, "look_ahead", 0, &out->look_ahead, error);
}

static as_status read_output(const as_json *json, as_streamed_output *out, as_error *error) {
    const as_json *ratio;
    as_stream_context context = {0};
    AS_TRY(as_json_need_int32(json, "dimension", 0, AS_MAX_RANK - 1, &out->dimension, error));
    AS_TRY(read_columns(json, "look_ahead", 0, &out->look_ahead, error));
    AS_TRY(as_read_stream_context(json, &context, error));
    out->look_back = context.look_back;
    AS_TRY(as_json_need(json, "ratio", AS_JSON_ARRAY, &ratio, error));
    if (ratio->count != 2) {
        return as_json_fail(error, AS_WRONG_TYPE, ratio, "a ratio is [columns, columns of the input]");
    }
    AS_TRY(read_columns(&ratio->items[0], NULL, 1, &out->columns, error));
    return read_columns(&ratio->items[1], NULL, 1, &out->input_columns, error);
}

static bool has_stream_axes_after(const as_network *network, int32_t axis) {
    int32_t position = as_network_find_axis(network, AS_STREAM_POSITION, NULL);
    return axis != AS_NONE && axis < position &&
           as_network_find_axis(network, AS_STREAM_OFFSET, NULL) == position + 1 &&
           as_network_find_axis(network, AS_STREAM_ENDS, NULL) == position + 2;
}

as_status as_read_stream(const as_json *json, as_network *network, as_error *error) {
    const as_json *stream = as_json_get(json, "stream");
    const as_json *outputs;
    const char *axis;
    if (!stream) {
        return AS_OK;
    }
    as_streaming *own = AS_NEW(&network->arena, as_streaming, 1);
    if (!own ||
        !(own->outputs = AS_NEW(&network->arena, as_streamed_output, (size_t)network->output_count))) {
        return as_fail_memory(error);
    }
    AS_TRY(as_json_need_string(stream, "axis", &axis, error));
    AS_TRY(read_columns(stream, "warm_up", 0, &own->warm_up, error));
    AS_TRY(read_columns(stream, "period", 1, &own->period, error));
    AS_TRY(as_json_need(stream, "outputs", AS_JSON_ARRAY, &outputs, error));
    own->axis = as_network_find_axis(network, axis, NULL);
    if (!has_stream_axes_after(network, own->axis)) {
        return as_json_fail(error, AS_UNSUPPORTED_PLAN, stream,
                            "the network needs the axis \"%.60s\", and after it %s, %s and %s", axis,
                            AS_STREAM_POSITION, AS_STREAM_OFFSET, AS_STREAM_ENDS);
    }
    if (network->input_count == 0 || outputs->count != network->output_count - 1) {
        return as_json_fail(error, AS_UNSUPPORTED_PLAN, outputs,
                            "the network needs these outputs, and the state as its last input and output");
    }
    for (int32_t i = 0; i < outputs->count; i++) {
        AS_TRY(read_output(&outputs->items[i], &own->outputs[i], error));
    }
    network->streaming = own;
    return AS_OK;
}
