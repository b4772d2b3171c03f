#include "core/ir/build.h"

#include <string.h>

#include "core/base/dtype.h"
#include "core/ir/host.h"

as_size as_ir_axis(as_ir *ir, const char *name) {
    int32_t number = 0;
    while (number < ir->axis_count && strcmp(ir->axes[number], name) != 0) {
        number++;
    }
    if (number == AS_MAX_AXES) {
        as_refuse(ir, AS_LIMIT_EXCEEDED, "a network may have at most %d free axes", AS_MAX_AXES);
        return 1;
    }
    if (number == ir->axis_count) {
        ir->axes[ir->axis_count++] = name;
    }
    return as_axis(&ir->sizes, number, name, (as_interval){0, AS_MAX_AXIS_LENGTH});
}

/* NULL after a fault. */
static as_value *new_value(as_ir *ir, as_storage storage) {
    if (ir->value_count == AS_MAX_VALUES) {
        as_refuse(ir, AS_LIMIT_EXCEEDED, "a model may have at most %d tensors before fusion", AS_MAX_VALUES);
    }
    as_value *value = as_ir_allocate(ir, 1, sizeof *value);
    if (value) {
        *value = (as_value){
            .id = ir->value_count++, .storage = storage, .name = ir->origin ? ir->origin->name : ""};
    }
    return value;
}

as_value *as_ir_input(as_ir *ir, const char *name, as_dtype dtype, const as_shape *shape) {
    as_value *value = new_value(ir, AS_STORAGE_INPUT);
    if (!value || !as_ir_grow(ir, (void *)&ir->inputs, ir->input_count, sizeof(as_value *))) {
        return &ir->placeholder;
    }
    value->name = name;
    value->dtype = value->stored = dtype;
    value->shape = *shape;
    ir->inputs[ir->input_count++] = value;
    return value;
}

void as_ir_add_output(as_ir *ir, as_value *value) {
    if (as_ir_grow(ir, &ir->outputs, ir->output_count, sizeof *ir->outputs)) {
        ir->outputs[ir->output_count++] = (as_ir_output){.origin = ir->origin, .value = value};
    }
}

as_value *as_ir_constant(as_ir *ir, as_dtype dtype, as_view view) {
    as_value *value = new_value(ir, AS_STORAGE_CONSTANT);
    if (!value) {
        return &ir->placeholder;
    }
    value->name = view.buffer->name;
    value->dtype = dtype;
    value->shape = view.shape;
    value->known = true;
    value->view = view;
    return value;
}

as_value *as_ir_literal(as_ir *ir, const as_literal *literal, const char *name) {
    if (literal->refusal) {
        as_unsupported(ir, "\"%.100s\" %s", name, literal->refusal);
        return &ir->placeholder;
    }
    return as_ir_constant(ir, literal->dtype, as_literal_view(ir, literal, name));
}

as_value *as_ir_scalar(as_ir *ir, as_dtype dtype, double value) {
    as_view view = as_new_host_buffer(ir, AS_STORAGE_CONSTANT, dtype, &(as_shape){0}, as_plain_order());
    if (!as_failed(ir) && as_dtype_is_float(dtype)) {
        as_host_set_real(view.buffer, 0, value);
    } else if (!as_failed(ir)) {
        as_host_set_integer(view.buffer, 0, (int64_t)value);
    }
    return as_ir_constant(ir, dtype, view);
}

bool as_value_is_scalar(const as_value *value, double *out) {
    return value->storage == AS_STORAGE_CONSTANT && as_is_scalar(&value->view, out);
}

/* Whether the host knows the inputs, and the outputs are not much larger than those. */
static bool is_worth_folding(const as_ir_node *node) {
    int64_t elements = 0;
    bool of_sizes = false;
    for (int32_t i = 0; i < node->input_count; i++) {
        const as_value *input = node->inputs[i];
        if (input && !input->known) {
            return false;
        }
        elements += input && elements < AS_MAX_AXIS_LENGTH ? input->view.buffer->elements : 0;
        of_sizes = of_sizes || (input && input->storage != AS_STORAGE_CONSTANT);
    }
    for (int32_t i = 0; i < node->output_count; i++) {
        const as_shape *shape = &node->outputs[i]->shape;
        if (!as_worth_folding(shape, node->op->view ? INT64_MAX : elements) ||
            (of_sizes && as_fixed_count(shape) > AS_MAX_SIZE_ELEMENTS)) {
            return false;
        }
    }
    return true;
}

/* Finds the outputs' elements on the host, if it can. True if that makes all of them constants. */
static bool fold(as_ir *ir, const as_ir_node *node) {
    if (!is_worth_folding(node)) {
        return false;
    }
    if (node->op->view) {
        node->outputs[0]->view = node->op->view(ir, node, node->inputs[0]->view);
    } else if (!node->op->fold || !node->op->fold(ir, node)) {
        return false;
    }
    bool constant = true;
    for (int32_t i = 0; i < node->output_count; i++) {
        as_value *output = node->outputs[i];
        as_walk walk;
        output->view = as_host_settled(ir, output->view);
        output->known = as_walk_start(ir, &output->view, &walk);
        constant = constant && output->known && output->view.buffer->storage == AS_STORAGE_CONSTANT;
    }
    for (int32_t i = 0; constant && i < node->output_count; i++) {
        node->outputs[i]->storage = AS_STORAGE_CONSTANT;
    }
    return constant;
}

static void append(as_ir *ir, as_ir_node *node) {
    if (as_ir_grow(ir, (void *)&ir->nodes, ir->node_count, sizeof(as_ir_node *))) {
        ir->nodes[ir->node_count++] = node;
    }
}

static void *copy_of(as_ir *ir, const void *items, int32_t count, size_t item_bytes) {
    void *copy = as_ir_allocate(ir, count, item_bytes);
    return copy && count > 0 && item_bytes > 0 ? memcpy(copy, items, (size_t)count * item_bytes) : copy;
}

static void keep(as_ir *ir, const as_ir_node *given) {
    as_ir_node *node = copy_of(ir, given, 1, sizeof *node);
    if (!node) {
        return;
    }
    node->origin = ir->origin;
    node->inputs = copy_of(ir, (const void *)given->inputs, given->input_count, sizeof(as_value *));
    node->outputs = copy_of(ir, (const void *)given->outputs, given->output_count, sizeof(as_value *));
    node->attributes = copy_of(ir, given->attributes, 1, given->op->attribute_bytes);
    for (int32_t i = 0; i < given->output_count; i++) {
        given->outputs[i]->producer = node;
        given->outputs[i]->stored = given->outputs[i]->dtype;
    }
    append(ir, node);
}

void as_ir_add(as_ir *ir, const as_ir_node *node) {
    for (int32_t i = 0; i < node->output_count; i++) {
        node->outputs[i] = new_value(ir, AS_STORAGE_TEMPORARY);
    }
    if (!as_failed(ir)) {
        node->op->infer(ir, node);
    }
    if (!as_failed(ir) && !fold(ir, node)) {
        keep(ir, node);
    }
    for (int32_t i = 0; as_failed(ir) && i < node->output_count; i++) {
        node->outputs[i] = &ir->placeholder;
    }
}

as_value *as_ir_apply(as_ir *ir, const as_op *op, as_value *const *inputs, int32_t input_count,
                      const void *attributes) {
    as_value *output;
    as_ir_add(ir, &(as_ir_node){op, NULL, (as_value **)inputs, &output, input_count, 1, attributes});
    return output;
}

const void *as_made_by(const as_value *value, const as_op *op) {
    return value->producer && value->producer->op == op ? value->producer->attributes : NULL;
}

static as_value *current(as_value *value) {
    while (value && value->replacement) {
        value = value->replacement;
    }
    return value;
}

void as_ir_rewrite(as_ir *ir, as_value *(*rewrite)(as_ir *ir, const as_ir_node *node, void *context),
                   void *context) {
    as_ir_node **nodes = ir->nodes;
    int32_t count = ir->node_count;
    ir->nodes = NULL;
    ir->node_count = 0;
    for (int32_t i = 0; i < count && !as_failed(ir); i++) {
        as_ir_node *node = nodes[i];
        for (int32_t j = 0; j < node->input_count; j++) {
            node->inputs[j] = current(node->inputs[j]);
        }
        ir->origin = node->origin;
        node->outputs[0]->replacement = rewrite(ir, node, context);
        if (!node->outputs[0]->replacement) {
            append(ir, node);
        }
    }
    for (int32_t i = 0; i < ir->output_count; i++) {
        ir->outputs[i].value = current(ir->outputs[i].value);
    }
}
