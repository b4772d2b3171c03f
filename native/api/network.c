/* The public calls on networks. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "anyshape.h"
#include "core/base/error.h"
#include "core/base/integer.h"
#include "core/network/conditions.h"
#include "core/network/stages.h"
#include "core/network/variants.h"
#include "core/ops/conv.h"
#include "native/api/options.h"
#include "native/api/ports.h"

as_status as_network_from_conv(const as_conv *conv, as_network **out, as_error *error) {
    if (!out) {
        return as_fail(error, AS_INVALID_ARGUMENT, "out", "out must not be NULL");
    }
    *out = NULL;
    as_conv own = AS_CONV_INIT;
    AS_TRY(as_options_copy(&own, conv, "as_conv", error));
    return as_conv_network(&own, out, error);
}

void as_network_destroy(as_network *network) {
    as_network_free(network);
}

as_precision as_network_precision(const as_network *network) {
    return network->precision;
}

int32_t as_network_axis_count(const as_network *network) {
    return as_given_axis_count(network);
}

const char *as_network_axis_name(const as_network *network, int32_t axis) {
    return axis >= 0 && axis < as_given_axis_count(network) ? network->axes[axis] : NULL;
}

const char *as_network_data_axis_name(const as_network *network, int32_t index) {
    return index >= 0 && index < network->data_axis_count
               ? network->axes[as_given_axis_count(network) + index]
               : NULL;
}

bool as_network_axis_element(const as_network *network, int32_t axis, int32_t *input, int32_t *element) {
    if (axis < 0 || axis >= network->axis_count || !network->axis_sources[axis].is_element) {
        return false;
    }
    if (input) {
        *input = network->axis_sources[axis].input;
    }
    if (element) {
        *element = network->axis_sources[axis].element;
    }
    return true;
}

int32_t as_network_input_count(const as_network *network) {
    return network->input_count;
}

int32_t as_network_output_count(const as_network *network) {
    return network->output_count;
}

static int32_t dimension_axis(const as_network *variant, int32_t port, int32_t dimension) {
    int32_t inputs = variant->input_count;
    if (port < 0 || port >= inputs + variant->output_count) {
        return AS_NONE;
    }
    const as_tensor *tensor =
        &variant->tensors[port < inputs ? variant->inputs[port] : variant->outputs[port - inputs]];
    if (dimension < 0 || dimension >= tensor->rank) {
        return AS_NONE;
    }
    const as_expr_node *length = &variant->exprs.nodes[tensor->dims[dimension]];
    return length->op == AS_EXPR_AXIS ? (int32_t)length->value : AS_NONE;
}

const char *as_network_dimension_name(const as_network *network, int32_t port, int32_t dimension) {
    int32_t axis = dimension_axis(network, port, dimension);
    bool is_output = port >= network->input_count;
    for (const as_network *other = network->next_variant; other && is_output; other = other->next_variant) {
        axis = dimension_axis(other, port, dimension) == axis ? axis : AS_NONE;
    }
    return axis == AS_NONE ? NULL : network->axes[axis];
}

as_port as_describe_port(const as_network *network, int32_t index, const int64_t *values, int32_t stage) {
    const as_tensor *tensor = &network->tensors[index];
    as_port port = {.name = tensor->name, .dtype = tensor->dtype, .rank = tensor->rank};
    int64_t elements = values ? values[tensor->elements] : 0;
    as_expr_is_constant(&network->exprs, tensor->elements, &elements);
    port.bytes = (size_t)elements * as_dtype_bytes(tensor->dtype);
    for (int32_t d = 0; d < tensor->rank; d++) {
        as_expr length = tensor->dims[d];
        port.dims[d] = values && network->expr_stages[length] <= stage ? values[length] : AS_ANY;
        as_expr_is_constant(&network->exprs, length, &port.dims[d]);
    }
    return port;
}

/* Room for the expressions of any variant. Callers ask on each call, so most networks need no allocation. */
typedef struct scratch {
    int64_t *values;
    int64_t stack[2048];
} scratch;

static as_status open_scratch(const as_network *network, scratch *out, as_error *error) {
    size_t count = (size_t)as_variants_expr_count(network);
    out->values = count <= AS_COUNT(out->stack) ? out->stack : malloc(count * sizeof(int64_t));
    return out->values ? AS_OK : as_fail_memory(error);
}

static void close_scratch(scratch *room) {
    if (room->values != room->stack) {
        free(room->values);
    }
}

/* Leaves known only what is the same in the other variant too. */
static void blur(as_port *port, const as_port *other) {
    port->bytes = other->bytes == port->bytes ? port->bytes : 0;
    for (int32_t d = 0; d < port->rank; d++) {
        if (other->rank != port->rank || other->dims[d] != port->dims[d]) {
            port->dims[d] = AS_ANY;
            port->bytes = 0;
        }
    }
}

/* `values` are those of `first`. Without axes, or where data decide, a later variant may yet take the call.
 */
static void describe_outputs(const as_network *first, const int64_t *axes, int64_t *values,
                             as_port *outputs) {
    for (int32_t i = 0; i < first->output_count; i++) {
        outputs[i] = as_describe_port(first, first->outputs[i], values, 0);
    }
    const as_network *variant = !axes || first->stage_count > 1 ? first->next_variant : NULL;
    for (; variant; variant = variant->next_variant) {
        bool may_take = !axes || as_stage_accepts(variant, 0, axes, values);
        for (int32_t i = 0; may_take && i < first->output_count; i++) {
            as_port other = as_describe_port(variant, variant->outputs[i], values, 0);
            blur(&outputs[i], &other);
        }
    }
}

as_status as_network_ports(const as_network *network, const int64_t *axes, as_port *inputs, as_port *outputs,
                           as_error *error) {
    if (!network) {
        return as_fail(error, AS_INVALID_ARGUMENT, "network", "network must not be NULL");
    }
    scratch room;
    room.values = NULL;
    AS_TRY(axes ? open_scratch(network, &room, error) : AS_OK);
    as_status status = axes ? as_variants_evaluate_given(network, axes, room.values, &network, error) : AS_OK;
    for (int32_t i = 0; status == AS_OK && inputs && i < network->input_count; i++) {
        inputs[i] = as_describe_port(network, network->inputs[i], room.values, 0);
    }
    if (status == AS_OK && outputs) {
        describe_outputs(network, axes, room.values, outputs);
    }
    close_scratch(&room);
    return status;
}

as_status as_describe_all_ports(const as_network *network, const int64_t *axes, as_port *ports,
                                as_error *error) {
    scratch room;
    AS_TRY(open_scratch(network, &room, error));
    as_status status = as_variants_evaluate(network, axes, room.values, &network, error);
    for (int32_t i = 0; status == AS_OK && i < network->input_count + network->output_count; i++) {
        int32_t tensor =
            i < network->input_count ? network->inputs[i] : network->outputs[i - network->input_count];
        ports[i] = as_describe_port(network, tensor, room.values, as_last_stage(network));
    }
    close_scratch(&room);
    return status;
}

/*
 * Undoes the steps between an axis and a dimension, such as those from x's height to dy's. Where several
 * values of the axis give that length, it takes the least. Gives the axis, or AS_NONE if there is no such way
 * back.
 */
static int32_t solve(const as_exprs *exprs, as_expr expr, int64_t *value) {
    for (;;) {
        const as_expr_node *node = &exprs->nodes[expr];
        int64_t constant;
        if (node->op == AS_EXPR_AXIS) {
            return (int32_t)node->value;
        }
        bool undone = as_expr_is_constant(exprs, node->b, &constant) &&
                      ((node->op == AS_EXPR_ADD && as_checked_sub(*value, constant, value)) ||
                       (node->op == AS_EXPR_DIV && as_checked_mul(*value, constant, value)));
        if (!undone) {
            return AS_NONE;
        }
        expr = node->a;
    }
}

static as_status guess_axes(const as_network *network, const as_port *inputs, int64_t *axes,
                            as_error *error) {
    uint32_t found = 0;
    uint32_t direct = 0;
    for (int32_t i = 0; i < network->input_count; i++) {
        const as_tensor *tensor = &network->tensors[network->inputs[i]];
        for (int32_t d = 0; d < tensor->rank; d++) {
            int64_t value = inputs[i].dims[d];
            int32_t axis = solve(&network->exprs, tensor->dims[d], &value);
            if (axis != AS_NONE && !(direct >> axis & 1)) {
                axes[axis] = value;
                found |= 1u << axis;
                direct |= (uint32_t)(network->exprs.nodes[tensor->dims[d]].op == AS_EXPR_AXIS) << axis;
            }
        }
    }
    for (int32_t axis = 0; axis < as_given_axis_count(network); axis++) {
        if (!(found >> axis & 1) && !network->axis_sources[axis].is_element) {
            return as_fail(error, AS_INVALID_SIZE, network->axes[axis],
                           "no input's shape gives the axis \"%s\"", network->axes[axis]);
        }
    }
    return AS_OK;
}

/* The first dimension of an input that is just this axis. */
static const as_tensor *first_use(const as_network *network, as_expr axis, int32_t *dimension) {
    for (int32_t i = 0; i < network->input_count; i++) {
        const as_tensor *tensor = &network->tensors[network->inputs[i]];
        for (*dimension = 0; *dimension < tensor->rank; ++*dimension) {
            if (tensor->dims[*dimension] == axis) {
                return tensor;
            }
        }
    }
    return NULL;
}

/* Exporters often give one name to lengths that need not be equal. */
static as_status check_shared_names(const as_network *network, const as_port *inputs, const int64_t *axes,
                                    as_error *error) {
    for (int32_t i = 0; i < network->input_count; i++) {
        const as_tensor *tensor = &network->tensors[network->inputs[i]];
        for (int32_t d = 0; d < tensor->rank; d++) {
            const as_expr_node *node = &network->exprs.nodes[tensor->dims[d]];
            if (node->op != AS_EXPR_AXIS || inputs[i].dims[d] == axes[node->value]) {
                continue;
            }
            int32_t first_d = 0;
            const as_tensor *first = first_use(network, tensor->dims[d], &first_d);
            return as_fail(error, AS_INVALID_SIZE, tensor->name,
                           "dimension %d of the input \"%s\" is %" PRId64
                           ", and dimension %d of \"%s\" is %" PRId64
                           ", but both are the axis \"%s\"; if they may differ, rename one with "
                           "--free-axis NAME=%s:%d, or free_axes in C and Python",
                           d, tensor->name, inputs[i].dims[d], first_d, first ? first->name : "",
                           axes[node->value], network->axes[node->value], tensor->name, d);
        }
    }
    return AS_OK;
}

static as_status check_inputs(const as_network *network, const as_port *inputs, const int64_t *values,
                              as_error *error) {
    for (int32_t i = 0; i < network->input_count; i++) {
        as_port wanted = as_describe_port(network, network->inputs[i], values, 0);
        if (inputs[i].rank != wanted.rank) {
            return as_fail(error, AS_INVALID_SIZE, wanted.name,
                           "the input \"%s\" has %d dimensions; it must have %d", wanted.name, inputs[i].rank,
                           wanted.rank);
        }
        for (int32_t d = 0; d < wanted.rank; d++) {
            if (wanted.dims[d] != AS_ANY && inputs[i].dims[d] != wanted.dims[d]) {
                return as_fail(error, AS_INVALID_SIZE, wanted.name,
                               "dimension %d of the input \"%s\" is %" PRId64 "; it must be %" PRId64, d,
                               wanted.name, inputs[i].dims[d], wanted.dims[d]);
            }
        }
    }
    return AS_OK;
}

/* `outputs` may be NULL, and so may `axes` if there are none. `values` is room for the expressions of any
 * variant. */
static as_status size_item(const as_network *network, const as_port *inputs, int64_t *axes, as_port *outputs,
                           int64_t *values, as_error *error) {
    int64_t no_axes = 0;
    axes = axes ? axes : &no_axes;
    AS_TRY(check_inputs(network, inputs, NULL, error));
    if (as_given_axis_count(network) > 0) {
        AS_TRY(guess_axes(network, inputs, axes, error));
        AS_TRY(check_shared_names(network, inputs, axes, error));
    }
    AS_TRY(as_variants_evaluate_given(network, axes, values, &network, error));
    AS_TRY(check_inputs(network, inputs, values, error));
    if (outputs) {
        describe_outputs(network, axes, values, outputs);
    }
    return AS_OK;
}

static as_status check_sizing(const as_network *network, const as_port *inputs, const int64_t *axes,
                              as_error *error) {
    const char *missing = !network                                    ? "network"
                          : !inputs && network->input_count > 0       ? "inputs"
                          : !axes && as_given_axis_count(network) > 0 ? "axes"
                                                                      : NULL;
    return missing ? as_fail(error, AS_INVALID_ARGUMENT, missing, "network, inputs and axes must not be NULL")
                   : AS_OK;
}

as_status as_network_find_axes(const as_network *network, const as_port *inputs, int64_t *axes,
                               as_error *error) {
    AS_TRY(check_sizing(network, inputs, axes, error));
    scratch room;
    AS_TRY(open_scratch(network, &room, error));
    as_status status = size_item(network, inputs, axes, NULL, room.values, error);
    close_scratch(&room);
    return status;
}

as_status as_name_item(int32_t number, as_status status, as_error *error) {
    if (status == AS_OK || !error || number == AS_NONE) {
        return status;
    }
    as_error cause = *error;
    char path[sizeof cause.path];
    snprintf(path, sizeof path, "/items/%d", number);
    return as_fail(error, status, path, "item %d: %s", number, cause.message);
}

as_status as_network_size_items(const as_network *network, int32_t count, const as_port *inputs,
                                int64_t *axes, as_port *outputs, as_error *error) {
    AS_TRY(check_sizing(network, inputs, axes, error));
    if (count < 0 || !outputs) {
        return as_fail(error, AS_INVALID_ARGUMENT, outputs ? "count" : "outputs",
                       "sizing items needs a count of 0 or more, and `outputs`");
    }
    scratch room;
    AS_TRY(open_scratch(network, &room, error));
    as_status status = AS_OK;
    for (int64_t i = 0; i < count && status == AS_OK; i++) {
        status = size_item(network, inputs ? inputs + i * network->input_count : NULL,
                           axes ? axes + i * as_given_axis_count(network) : NULL,
                           outputs + i * network->output_count, room.values, error);
        status = as_name_item((int32_t)i, status, error);
    }
    close_scratch(&room);
    return status;
}
