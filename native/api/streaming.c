/* What the streaming form of a network says of itself. */
#include "native/api/streaming.h"

#include <inttypes.h>
#include <stdlib.h>

#include "anyshape/streaming.h"
#include "core/base/error.h"
#include "core/network/conditions.h"
#include "native/api/ports.h"

as_status as_check_streaming(const as_network *network, as_error *error) {
    if (!network || !network->streaming) {
        return as_fail(error, AS_INVALID_ARGUMENT, "network",
                       "streams need a network that was loaded with stream_axis");
    }
    return AS_OK;
}

const char *as_network_stream_axis(const as_network *network) {
    return network && network->streaming ? network->axes[network->streaming->axis] : NULL;
}

as_status as_push_axes(const as_network *network, const int64_t *given, int64_t *axes, as_error *error) {
    int32_t count = network->axis_count - AS_STREAM_AXES;
    if (!given) {
        return as_fail(error, AS_INVALID_ARGUMENT, "axes", "axes must not be NULL");
    }
    for (int32_t i = 0; i < network->axis_count; i++) {
        axes[i] = i < count && i != network->streaming->axis ? given[i] : 0;
    }
    return AS_OK;
}

as_status as_describe_push(const as_network *network, const int64_t *axes, as_port *outputs, as_port *state,
                           as_error *error) {
    int64_t *values = malloc((size_t)network->exprs.count * sizeof *values);
    if (!values) {
        return as_fail_memory(error);
    }
    bool is_valid = as_conditions_met(network, axes, values, error) == AS_ALL_CONDITIONS_MET;
    int32_t count = network->output_count - 1;
    for (int32_t i = 0; is_valid && outputs && i < count; i++) {
        outputs[i] = as_describe_port(network, network->outputs[i], values, 0);
    }
    if (is_valid && state) {
        *state = as_describe_port(network, network->outputs[count], values, 0);
    }
    free(values);
    return is_valid ? AS_OK : AS_INVALID_SIZE;
}

as_status as_streaming_describe(const as_network *network, int32_t output, as_streaming_info *info,
                                as_error *error) {
    AS_TRY(as_check_streaming(network, error));
    if (!info || info->struct_size < sizeof *info || output < 0 || output >= network->output_count - 1) {
        return as_fail(error, AS_INVALID_ARGUMENT, "info",
                       "info must start from AS_STREAMING_INFO_INIT, and output be from 0 to %d",
                       network->output_count - 2);
    }
    const as_streaming *streaming = network->streaming;
    const as_streamed_output *own = &streaming->outputs[output];
    *info = (as_streaming_info){info->struct_size, streaming->axis, own->dimension,    own->look_back,
                                own->look_ahead,   own->columns,    own->input_columns};
    return AS_OK;
}

int32_t as_streaming_input_dimension(const as_network *network, int32_t input) {
    if (!network || !network->streaming || input < 0 || input >= network->input_count) {
        return AS_NONE;
    }
    const as_tensor *tensor = &network->tensors[network->inputs[input]];
    for (int32_t d = 0; d < tensor->rank; d++) {
        const as_expr_node *node = &network->exprs.nodes[tensor->dims[d]];
        if (node->op == AS_EXPR_AXIS && node->value == network->streaming->axis) {
            return d;
        }
    }
    return AS_NONE;
}

as_status as_streaming_state_bytes(const as_network *network, const int64_t *axes, uint64_t *bytes,
                                   as_error *error) {
    AS_TRY(as_check_streaming(network, error));
    if (!bytes) {
        return as_fail(error, AS_INVALID_ARGUMENT, "bytes", "bytes must not be NULL");
    }
    int64_t all[AS_MAX_AXES];
    as_port state;
    AS_TRY(as_push_axes(network, axes, all, error));
    AS_TRY(as_describe_push(network, all, NULL, &state, error));
    *bytes = 2 * (uint64_t)state.bytes;
    return AS_OK;
}

/* Each dimension of a model's input is fixed, or is an axis. `found` has a bit for each axis that is set. */
static as_status match_input(const as_network *network, const as_tensor *tensor, const as_port *given,
                             int64_t *axes, uint32_t *found, as_error *error) {
    if (given->rank != tensor->rank) {
        return as_fail(error, AS_INVALID_SIZE, tensor->name,
                       "the input \"%s\" has %d dimensions; it must have %d", tensor->name, given->rank,
                       tensor->rank);
    }
    for (int32_t d = 0; d < tensor->rank; d++) {
        const as_expr_node *node = &network->exprs.nodes[tensor->dims[d]];
        if (node->op == AS_EXPR_AXIS && !(*found >> node->value & 1)) {
            *found |= 1U << node->value;
            axes[node->value] = given->dims[d];
        }
        int64_t wanted = node->op == AS_EXPR_AXIS ? axes[node->value] : node->value;
        if (given->dims[d] != wanted) {
            return as_fail(error, AS_INVALID_SIZE, tensor->name,
                           "dimension %d of the input \"%s\" is %" PRId64 "; it must be %" PRId64, d,
                           tensor->name, given->dims[d], wanted);
        }
    }
    return AS_OK;
}

as_status as_streaming_find_axes(const as_network *network, const as_port *inputs, int64_t *axes,
                                 as_error *error) {
    AS_TRY(as_check_streaming(network, error));
    if (!inputs || !axes) {
        return as_fail(error, AS_INVALID_ARGUMENT, inputs ? "axes" : "inputs",
                       "inputs and axes must not be NULL");
    }
    uint32_t found = 0;
    for (int32_t i = 0; i < network->input_count - 1; i++) {
        AS_TRY(match_input(network, &network->tensors[network->inputs[i]], &inputs[i], axes, &found, error));
    }
    return AS_OK;
}
