/* A network as a plan file holds it. network_read.c reads it back. */
#include <math.h>

#include "core/base/dtype.h"
#include "core/plan/internal.h"
#include "core/plan/streaming.h"

const char *as_tensor_kind_name(as_tensor_kind kind) {
    static const char *const names[] = {"input", "output", "constant", "internal"};
    return names[kind];
}

const char *as_side_kind_name(as_side_kind kind) {
    static const char *const names[] = {"full", "channel", "pixel"};
    return names[kind];
}

static void write_expr(const as_expr_node *node, as_json_writer *writer) {
    as_json_open_array(writer, NULL, AS_JSON_INLINE);
    as_json_put_string(writer, NULL, as_expr_op_name(node->op));
    if (node->op == AS_EXPR_CONSTANT || node->op == AS_EXPR_AXIS) {
        as_json_put_integer(writer, NULL, node->value);
    } else {
        as_json_put_integer(writer, NULL, node->a);
        as_json_put_integer(writer, NULL, node->b);
    }
    as_json_close(writer);
}

static void write_tensor(const as_tensor *tensor, as_json_writer *writer) {
    as_json_open_object(writer, NULL, AS_JSON_INLINE);
    as_json_put_string(writer, "name", tensor->name);
    as_json_put_string(writer, "kind", as_tensor_kind_name(tensor->kind));
    as_json_put_string(writer, "dtype", as_dtype_name(tensor->dtype));
    as_json_open_array(writer, "dims", AS_JSON_INLINE);
    for (int32_t d = 0; d < tensor->rank; d++) {
        as_json_put_integer(writer, NULL, tensor->dims[d]);
    }
    as_json_close(writer);
    as_json_close(writer);
}

/* Left out if it is 0. */
static void write_parameter(as_json_writer *writer, const char *key, float value) {
    if (!isfinite(value)) {
        as_json_put_string(writer, key, isnan(value) ? "nan" : value > 0 ? "inf" : "-inf");
    } else if (value != 0) {
        as_json_put_float(writer, key, value);
    }
}

static void write_operation(const as_operation *operation, as_json_writer *writer) {
    as_json_open_object(writer, NULL, AS_JSON_INLINE);
    as_json_put_string(writer, "op", as_elementwise_name(operation->op));
    if (as_elementwise_arity(operation->op) > 0 || operation->op == AS_EW_SIDE) {
        as_json_put_integer(writer, "a", operation->a);
    }
    if (as_elementwise_arity(operation->op) > 1) {
        as_json_put_integer(writer, "b", operation->b);
    }
    write_parameter(writer, "x", operation->x);
    write_parameter(writer, "y", operation->y);
    as_json_close(writer);
}

static void write_epilogue(const as_epilogue *epilogue, as_json_writer *writer) {
    as_json_open_object(writer, "chain", AS_JSON_INLINE);
    as_json_open_array(writer, "links", AS_JSON_INLINE);
    for (int32_t i = 0; i < epilogue->operation_count; i++) {
        write_operation(&epilogue->operations[i], writer);
    }
    as_json_close(writer);
    as_json_open_array(writer, "sides", AS_JSON_INLINE);
    for (int32_t i = 0; i < epilogue->side_count; i++) {
        as_json_put_string(writer, NULL, as_side_kind_name(epilogue->sides[i]));
    }
    as_json_close(writer);
    if (epilogue->pixel_length) {
        as_json_put_integer(writer, "pixel_length", epilogue->pixel_length);
    }
    as_json_put_integer(writer, "out", epilogue->out);
    as_json_put_integer(writer, "out2", epilogue->out2);
    as_json_close(writer);
}

static void write_slices(const as_layer *layer, as_json_writer *writer) {
    as_json_open_object(writer, "slices", AS_JSON_INLINE);
    for (int i = 0; i < AS_OPERAND_EXTRA; i++) {
        if (layer->slices[i].length) {
            as_json_open_object(writer, layer->op->operands[i], AS_JSON_INLINE);
            as_json_put_integer(writer, "length", layer->slices[i].length);
            as_json_put_integer(writer, "pitch", layer->slices[i].pitch);
            as_json_put_integer(writer, "start", layer->slices[i].start);
            as_json_close(writer);
        }
    }
    as_json_close(writer);
}

static void write_layer(const as_layer *layer, as_json_writer *writer) {
    const as_layer_kind *op = layer->op;
    as_json_open_object(writer, NULL, AS_JSON_INLINE);
    as_json_put_string(writer, "name", layer->name);
    as_json_put_string(writer, "op", op->name);
    as_json_put_string(writer, "fused", layer->fused);
    as_json_put_string(writer, "precision", as_precision_name(layer->precision));
    as_put_stream_context(writer, &layer->context);
    if (layer->per_item) {
        as_json_put_boolean(writer, "per_item", true);
    }
    if (layer->allow_unrepeatable) {
        as_json_put_boolean(writer, "allow_unrepeatable", true);
    }
    as_json_open_object(writer, "operands", AS_JSON_INLINE);
    for (int i = 0; i < AS_OPERAND_COUNT; i++) {
        if (layer->operands[i] != AS_NONE) {
            as_json_put_integer(writer, op->operands[i], layer->operands[i]);
        }
    }
    as_json_close(writer);
    if (as_sliced_operands(layer)) {
        write_slices(layer, writer);
    }
    as_json_open_object(writer, "sizes", AS_JSON_INLINE);
    for (int32_t i = 0; i < layer->size_count; i++) {
        as_json_put_integer(writer, op->sizes[i], layer->sizes[i]);
    }
    as_json_close(writer);
    as_json_open_object(writer, "attributes", AS_JSON_INLINE);
    for (int32_t i = 0; i < layer->attribute_count; i++) {
        if (as_layer_states_attribute(layer, i)) {
            as_json_put_integer(writer, op->attributes[i], layer->attributes[i]);
        }
    }
    as_json_close(writer);
    if (layer->epilogue.operation_count > 0 || layer->epilogue.side_count > 0) {
        write_epilogue(&layer->epilogue, writer);
    }
    as_json_close(writer);
}

static void write_rule(const as_rule *rule, as_json_writer *writer) {
    as_json_open_object(writer, NULL, AS_JSON_INLINE);
    as_json_put_string(writer, "layer", rule->layer);
    as_json_put_integer(writer, "left", rule->left);
    as_json_put_boolean(writer, "equal", rule->equal);
    as_json_put_integer(writer, "right", rule->right);
    as_json_put_string(writer, "text", rule->text);
    as_json_close(writer);
}

static void write_stages(const as_network *network, as_json_writer *writer) {
    as_json_put_integer(writer, "data_axis_count", network->data_axis_count);
    as_json_open_array(writer, "stage_ends", AS_JSON_LINES);
    for (int32_t i = 0; i + 1 < network->stage_count; i++) {
        as_json_open_object(writer, NULL, AS_JSON_INLINE);
        as_json_put_integer(writer, "before_layer", network->stages[i].end);
        as_json_put_integer(writer, "sizes", network->stages[i].sizes);
        as_json_close(writer);
    }
    as_json_close(writer);
}

void as_network_write(const as_network *network, as_json_writer *writer, const char *key) {
    as_json_open_object(writer, key, AS_JSON_LINES);
    as_json_put_string(writer, "name", network->name);
    as_json_put_string(writer, "precision", as_precision_name(network->precision));
    as_json_put_strings(writer, "axes", network->axes, network->axis_count);
    as_json_open_array(writer, "expressions", AS_JSON_LINES);
    for (int32_t i = 0; i < network->exprs.count - network->unlisted_expr_count; i++) {
        write_expr(&network->exprs.nodes[i], writer);
    }
    as_json_close(writer);
    as_json_open_array(writer, "tensors", AS_JSON_LINES);
    for (int32_t i = 0; i < network->tensor_count; i++) {
        write_tensor(&network->tensors[i], writer);
    }
    as_json_close(writer);
    as_json_open_array(writer, "layers", AS_JSON_LINES);
    for (int32_t i = 0; i < network->layer_count; i++) {
        write_layer(&network->layers[i], writer);
    }
    as_json_close(writer);
    as_json_open_array(writer, "rules", AS_JSON_LINES);
    for (int32_t i = 0; i < network->rule_count; i++) {
        write_rule(&network->rules[i], writer);
    }
    as_json_close(writer);
    as_put_stream(writer, network);
    if (network->is_ragged) {
        as_json_put_boolean(writer, "ragged", true);
        as_json_open_array(writer, "size_axes", AS_JSON_INLINE);
        for (uint32_t axes = network->size_axes; axes; axes &= axes - 1) {
            as_json_put_integer(writer, NULL, __builtin_ctz(axes));
        }
        as_json_close(writer);
    }
    if (network->data_axis_count > 0) {
        write_stages(network, writer);
    }
    as_json_close(writer);
}
