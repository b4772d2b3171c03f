/* Operators whose own file in core/ops gives their ONNX form. */
#include <string.h>

#include "core/import/translators.h"

static as_size read_size(const as_translation *t, const as_op_field *field) {
    if (field->choices) {
        return as_choice_attribute(t, field->name, field->choices);
    }
    if (field->was_attribute && !as_input(t, field->input) == !as_has_attribute(t, field->name)) {
        as_invalid(t->ir, "it needs its %s once, as an input or as an attribute", field->name);
    }
    if (field->input == 0 || !as_input(t, field->input)) {
        return as_constant(&t->ir->sizes, as_integer_attribute(t, field->name, (int64_t)field->absent));
    }
    as_list list = as_input_list(t, field->input);
    if (list.count != 1) {
        as_invalid(t->ir, "its %s must be one integer", field->name);
        return 0;
    }
    return as_settled(&t->ir->sizes, list.items[0]);
}

static void read_field(const as_translation *t, const as_op_field *field, char *attributes) {
    if (field->is_real) {
        double real = as_real_attribute(t, field->name, (float)field->absent);
        memcpy(attributes + field->offset_bytes, &real, sizeof real);
        return;
    }
    as_size size = read_size(t, field);
    if (field->is_axis) {
        size = as_check_axis(t, as_fixed_item(t, (as_list){true, 1, &size}, 0), t->inputs[0]->rank);
    }
    memcpy(attributes + field->offset_bytes, &size, sizeof size);
}

void as_translate_form(const as_translation *t) {
    const as_op *op = as_op_from_onnx(t->node->op);
    char *attributes = as_ir_allocate(t->ir, 1, op->attribute_bytes);
    as_value **outputs = as_ir_allocate(t->ir, op->onnx.outputs, sizeof(as_value *));
    int32_t input_count = t->node->input_count;
    for (const as_op_field *field = op->fields; field->name && !as_failed(t->ir); field++) {
        read_field(t, field, attributes);
        input_count = field->input > 0 && field->input < input_count ? field->input : input_count;
    }
    if (as_failed(t->ir)) {
        return;
    }
    as_ir_add(t->ir, &(as_ir_node){op, NULL, t->inputs, outputs, input_count, op->onnx.outputs, attributes});
    for (int32_t i = 0; i < op->onnx.outputs && i < t->node->output_count; i++) {
        t->outputs[i] = outputs[i];
    }
}
