#include "core/import/nodes.h"

#include <stdio.h>
#include <string.h>

#include "core/base/text.h"
#include "core/import/translators.h"
#include "core/ops/pool.h"
#include "core/ops/recurrence.h"
#include "core/ops/reduce.h"

typedef struct row {
    const char *op;
    void (*translate)(const as_translation *t);
    int variant;
    int32_t required_inputs, most_inputs;
    const char *attributes; /* their names, with spaces between */
} row;

static const row rows[] = {
#define AS_NODE(op, function, ...) {op, as_translate_##function, __VA_ARGS__},
#include "core/import/nodes.def"
#undef AS_NODE
};

static const row *find_row(const char *op) {
    for (size_t i = 0; i < AS_COUNT(rows); i++) {
        if (rows[i].op[0] == op[0] && strcmp(rows[i].op, op) == 0) {
            return &rows[i];
        }
    }
    return NULL;
}

bool as_is_known_operator(const char *op) {
    return strcmp(op, "If") == 0 || find_row(op) || as_op_from_onnx(op) ||
           as_elementwise_from_onnx(op) != AS_EW_COUNT;
}

const char *as_advice_for_operator(const char *op) {
    bool is_quantized = strstr(op, "QLinear") || strstr(op, "Integer") || strstr(op, "DynamicQuantize") ||
                        strstr(op, "QGemm");
    return is_quantized ? "it computes in integers: use the float model, or one with QuantizeLinear and "
                          "DequantizeLinear"
                        : "";
}

/* To pass over an input or attribute, such as a misspelt one, would compute another function in silence. */
static void check_form(const as_translation *t, const row *kind) {
    const as_model_node *node = t->node;
    for (int32_t i = 0; i < kind->required_inputs; i++) {
        if (!as_input(t, i)) {
            as_invalid(t->ir, "it needs %d input%s", kind->required_inputs,
                       kind->required_inputs == 1 ? "" : "s");
        }
    }
    for (int32_t i = 0; kind->most_inputs == AS_MAX_NODE_PARTS && i < node->input_count; i++) {
        if (!as_input(t, i)) {
            as_invalid(t->ir, "input %d is left out", i);
        }
    }
    if (node->input_count > kind->most_inputs) {
        as_invalid(t->ir, "it has %d inputs; the most is %d", node->input_count, kind->most_inputs);
    }
    if (node->output_count == 0) {
        as_invalid(t->ir, "it has no output");
    }
    for (int32_t i = 0; i < node->attribute_count && !as_failed(t->ir); i++) {
        const char *name = node->attributes[i].name;
        if (!as_has_word(kind->attributes, name)) {
            as_invalid(t->ir, "it has no attribute \"%.100s\"; it has %s", name,
                       *kind->attributes ? kind->attributes : "none");
        } else if (as_model_find_attribute(node, name) != &node->attributes[i]) {
            as_invalid(t->ir, "the attribute \"%s\" is given twice", name);
        }
    }
}

static void translate_by(as_translation *t, const row *kind) {
    check_form(t, kind);
    t->variant = kind->variant;
    if (!as_failed(t->ir)) {
        kind->translate(t);
    }
}

static void translate_by_form(as_translation *t, const as_op *op) {
    char attributes[256] = "";
    for (const as_op_field *field = op->fields; field->name; field++) {
        size_t length = strlen(attributes);
        if (field->input == 0 || field->was_attribute) {
            snprintf(attributes + length, sizeof attributes - length, "%s%s", length ? " " : "", field->name);
        }
    }
    translate_by(t, &(row){op->onnx.name, as_translate_form, 0, op->onnx.required_inputs,
                           op->onnx.most_inputs, attributes});
}

void as_translate(as_translation *t) {
    const row *kind = find_row(t->node->op);
    if (kind) {
        translate_by(t, kind);
        return;
    }
    const as_op *op = as_op_from_onnx(t->node->op);
    if (op) {
        translate_by_form(t, op);
        return;
    }
    as_elementwise operation = as_elementwise_from_onnx(t->node->op);
    const as_elementwise_row *info = as_elementwise_info(operation);
    char attributes[64];
    snprintf(attributes, sizeof attributes, "%s%s%s", info->x.name ? info->x.name : "",
             info->y.name ? " " : "", info->y.name ? info->y.name : "");
    translate_by(t, &(row){t->node->op, as_translate_elementwise, (int)operation, info->arity, info->arity,
                           attributes});
}
