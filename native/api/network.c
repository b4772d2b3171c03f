/* The public calls on networks. */
#include <inttypes.h>
#include <stdlib.h>

#include "anyshape.h"
#include "core/base/error.h"
#include "core/base/integer.h"
#include "core/network/variants.h"
#include "core/ops/conv.h"
#include "native/api/options.h"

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

int32_t as_network_axis_count(const as_network *network) {
    return network->axis_count;
}

const char *as_network_axis_name(const as_network *network, int32_t axis) {
    return axis >= 0 && axis < network->axis_count ? network->axes[axis] : NULL;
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

/* `values` may be NULL. */
static as_port describe(const as_network *network, const as_tensor *tensor, const int64_t *values) {
    as_port port = {.name = tensor->name, .dtype = tensor->dtype, .rank = tensor->rank};
    int64_t elements = values ? values[tensor->elements] : 0;
    as_expr_is_constant(&network->exprs, tensor->elements, &elements);
    port.bytes = (size_t)elements * as_dtype_bytes(tensor->dtype);
    for (int32_t d = 0; d < tensor->rank; d++) {
        port.dims[d] = values ? values[tensor->dims[d]] : AS_ANY;
        as_expr_is_constant(&network->exprs, tensor->dims[d], &port.dims[d]);
    }
    return port;
}

/* Callers ask on each call, so most networks need no allocation. */
enum {
    STACK_VALUES = 2048
};

/* Replaces *network by the variant that takes the call. */
static as_status evaluate(const as_network **network, const int64_t *axes, int64_t *stack, int64_t **values,
                          as_error *error) {
    int32_t count = as_variants_expr_count(*network);
    *values = count <= STACK_VALUES ? stack : malloc((size_t)count * sizeof(int64_t));
    return *values ? as_variants_evaluate(*network, axes, *values, network, error) : as_fail_memory(error);
}

/* Leaves fixed only what is the same in every variant. */
static as_port describe_any_output(const as_network *first, int32_t index) {
    as_port port = describe(first, &first->tensors[first->outputs[index]], NULL);
    for (const as_network *variant = first->next_variant; variant; variant = variant->next_variant) {
        as_port other = describe(variant, &variant->tensors[variant->outputs[index]], NULL);
        port.bytes = other.bytes == port.bytes ? port.bytes : 0;
        for (int32_t d = 0; d < port.rank; d++) {
            if (other.rank != port.rank || other.dims[d] != port.dims[d]) {
                port.dims[d] = AS_ANY;
                port.bytes = 0;
            }
        }
    }
    return port;
}

as_status as_network_ports(const as_network *network, const int64_t *axes, as_port *inputs, as_port *outputs,
                           as_error *error) {
    if (!network) {
        return as_fail(error, AS_INVALID_ARGUMENT, "network", "network must not be NULL");
    }
    int64_t stack[STACK_VALUES];
    int64_t *values = NULL;
    as_status status = axes ? evaluate(&network, axes, stack, &values, error) : AS_OK;
    for (int32_t i = 0; status == AS_OK && inputs && i < network->input_count; i++) {
        inputs[i] = describe(network, &network->tensors[network->inputs[i]], values);
    }
    for (int32_t i = 0; status == AS_OK && outputs && i < network->output_count; i++) {
        outputs[i] = axes ? describe(network, &network->tensors[network->outputs[i]], values)
                          : describe_any_output(network, i);
    }
    if (values != stack) {
        free(values);
    }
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
    for (int32_t axis = 0; axis < network->axis_count; axis++) {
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
        as_port wanted = describe(network, &network->tensors[network->inputs[i]], values);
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

as_status as_network_find_axes(const as_network *network, const as_port *inputs, int64_t *axes,
                               as_error *error) {
    if (!network || (!inputs && network->input_count > 0) || (!axes && network->axis_count > 0)) {
        return as_fail(error, AS_INVALID_ARGUMENT,
                       !network  ? "network"
                       : !inputs ? "inputs"
                                 : "axes",
                       "network, inputs and axes must not be NULL");
    }
    int64_t stack[STACK_VALUES];
    int64_t *values = NULL;
    AS_TRY(check_inputs(network, inputs, NULL, error));
    if (network->axis_count > 0) {
        AS_TRY(guess_axes(network, inputs, axes, error));
        AS_TRY(check_shared_names(network, inputs, axes, error));
    }
    as_status status = evaluate(&network, axes, stack, &values, error);
    if (status == AS_OK) {
        status = check_inputs(network, inputs, values, error);
    }
    if (values != stack) {
        free(values);
    }
    return status;
}
