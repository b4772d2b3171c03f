#include "core/ir/print.h"

#include <inttypes.h>
#include <string.h>

#include "core/base/dtype.h"
#include "core/ir/host.h"
#include "core/ir/steps.h"
#include "core/sizes/print.h"

enum {
    MAX_PRINTED_ELEMENTS = 8
};

static void print_sizes(const as_ir *ir, const as_size *sizes, int32_t count, as_text *out) {
    for (int32_t i = 0; i < count; i++) {
        as_text_print(out, "%s", i ? ", " : "");
        as_size_print(&ir->sizes, sizes[i], out);
    }
}

static void print_type(const as_ir *ir, const as_value *value, as_text *out) {
    static const char *const roles[] = {"", " item", " spatial", " channel"};
    as_text_print(out, "%s[", as_dtype_name(value->dtype));
    for (int32_t d = 0; d < value->rank; d++) {
        as_text_print(out, "%s", d ? ", " : "");
        as_size_print(&ir->sizes, value->dims[d], out);
        as_text_print(out, "%s", roles[value->roles[d]]);
    }
    as_text_print(out, "]");
    if (as_dtype_is_float(value->dtype) && value->stored != value->dtype &&
        value->storage != AS_STORAGE_CONSTANT) {
        as_text_print(out, " in %s", as_dtype_name(value->stored));
    }
}

/* False if there are too many to print, or they were not read. */
static bool print_elements(const as_ir *ir, const as_view *view, as_text *out) {
    as_walk walk;
    if (!as_is_fixed_constant(ir, view) || !as_has_data(ir, view) || !as_walk_start(ir, view, &walk) ||
        walk.count > MAX_PRINTED_ELEMENTS) {
        return false;
    }
    const as_literal *literal = &view->buffer->literal;
    as_text_print(out, "{");
    for (int64_t i = 0; i < walk.count; i++, as_walk_next(&walk)) {
        as_text_print(out, "%s", i ? ", " : "");
        if (as_dtype_is_float(literal->dtype)) {
            as_text_print(out, "%.9g", as_literal_real(literal, walk.at));
        } else {
            as_text_print(out, "%" PRId64, as_literal_integer(literal, walk.at));
        }
    }
    as_text_print(out, "}");
    return true;
}

static void print_operand(const as_ir *ir, const as_value *value, as_text *out) {
    if (!value) {
        as_text_print(out, "_");
    } else if (value->storage != AS_STORAGE_CONSTANT) {
        as_text_print(out, "%%%d", value->id);
    } else if (!print_elements(ir, &value->view, out)) {
        as_text_print(out, "\"%s\": ", value->name);
        print_type(ir, value, out);
    }
}

static void print_field(const as_ir *ir, const as_op_field *field, const char *attributes, as_text *out) {
    as_text_print(out, " %s=", field->name);
    for (size_t at = 0; at < field->bytes; at += sizeof(as_size)) {
        union {
            as_size size;
            double real;
        } item;
        memcpy(&item, attributes + field->offset_bytes + at, sizeof item);
        as_text_print(out, "%s", at ? "," : "");
        if (field->is_real) {
            as_text_print(out, "%.9g", item.real);
        } else if (field->choices) {
            as_text_print(out, "%s", field->choices[item.size]);
        } else {
            as_size_print(&ir->sizes, item.size, out);
        }
    }
}

static void print_node(const as_ir *ir, const as_ir_node *node, as_text *out) {
    for (int32_t i = 0; i < node->output_count; i++) {
        as_text_print(out, "%s%%%d: ", i ? ", " : "", node->outputs[i]->id);
        print_type(ir, node->outputs[i], out);
    }
    as_text_print(out, " = %s(", node->op->name);
    for (int32_t i = 0; i < node->input_count; i++) {
        as_text_print(out, "%s", i ? ", " : "");
        print_operand(ir, node->inputs[i], out);
    }
    as_text_print(out, ")");
    for (const as_op_field *field = node->op->fields; field && field->name; field++) {
        print_field(ir, field, node->attributes, out);
    }
    as_text_print(out, "  # %s \"%s\"\n", node->origin->op, node->origin->name);
}

static void print_graph(const as_ir *ir, as_text *out) {
    for (int32_t i = 0; i < ir->input_count; i++) {
        as_text_print(out, "input \"%s\" %%%d: ", ir->inputs[i]->name, ir->inputs[i]->id);
        print_type(ir, ir->inputs[i], out);
        as_text_print(out, "\n");
    }
    for (int32_t i = 0; i < ir->node_count; i++) {
        print_node(ir, ir->nodes[i], out);
    }
    for (int32_t i = 0; i < ir->output_count; i++) {
        as_text_print(out, "output \"%s\" ", ir->outputs[i].origin->name);
        print_operand(ir, ir->outputs[i].value, out);
        as_text_print(out, "\n");
    }
}

static void print_nest(const as_ir_buffer *buffer, as_text *out) {
    if (buffer->nest) {
        as_slice slice = buffer->slice;
        as_text_print(out, " in @%d(%d to %d of %d)", buffer->nest->id, slice.start,
                      slice.start + slice.length, slice.pitch);
    }
}

static void print_view(const as_ir *ir, const as_view *view, as_text *out) {
    const as_ir_buffer *buffer = view->buffer;
    double scalar;
    if (!buffer) {
        as_text_print(out, "_");
        return;
    }
    if (as_is_scalar(view, &scalar)) {
        as_text_print(out, "{%.9g}", scalar);
        return;
    }
    if (buffer->storage == AS_STORAGE_TEMPORARY || buffer->storage == AS_STORAGE_COUNTER) {
        as_text_print(out, buffer->storage == AS_STORAGE_COUNTER ? "counter" : "@%d", buffer->id);
    } else {
        as_text_print(out, "\"%s\"", buffer->name);
    }
    print_nest(buffer, out);
    as_text_print(out, ": %s[", as_dtype_name(buffer->dtype));
    print_sizes(ir, view->dims, view->rank, out);
    as_text_print(out, "] by [");
    print_sizes(ir, view->strides, view->rank, out);
    as_text_print(out, "]%s", view->offset != 0 ? " from " : "");
    print_sizes(ir, &view->offset, view->offset != 0, out);
}

static void print_views(const as_ir *ir, const as_view *views, int32_t count, as_text *out) {
    for (int32_t i = 0; i < count; i++) {
        as_text_print(out, "%s", i ? ", " : "");
        print_view(ir, &views[i], out);
    }
}

static void print_fused(const as_ir *ir, const as_ir_step *step, as_text *out) {
    const as_fusion *fusion = step->fusion;
    print_view(ir, &fusion->out, out);
    if (fusion->out2) {
        as_text_print(out, ", @%d", fusion->out2->id);
        print_nest(fusion->out2, out);
    }
    as_text_print(out, "%s", step->result_count > 1 ? ", " : "");
    print_views(ir, step->results + 1, step->result_count - 1, out);
    if (fusion->out.buffer->overwrites) {
        as_text_print(out, " over @%d", fusion->out.buffer->overwrites->id);
    }
    as_text_print(out, " = %s(", step->kind->layer->name);
    print_views(ir, step->kind->is_map ? &fusion->a : step->operands,
                step->kind->is_map ? 1 : step->operand_count, out);
    as_text_print(out, ")");
    for (int32_t i = 1; i < fusion->epilogue.operation_count; i++) {
        const as_operation *operation = &fusion->epilogue.operations[i];
        as_text_print(out, " | %s", as_elementwise_name(operation->op));
        if (operation->op == AS_EW_SIDE) {
            as_text_print(out, " ");
            print_view(ir, &fusion->sides[operation->a], out);
        }
    }
}

static void print_step(const as_ir *ir, const as_ir_step *step, as_text *out) {
    if (step->fusion) {
        print_fused(ir, step, out);
    } else {
        print_views(ir, step->results, step->result_count, out);
        as_text_print(out, " = %s(",
                      step->kind->is_map ? as_elementwise_name(step->operation.op) : step->kind->layer->name);
        print_views(ir, step->operands, step->operand_count, out);
        as_text_print(out, ")%s%s", step->scale ? " scaled" : "", step->bias ? " biased" : "");
    }
    as_text_print(out, "  # %s \"%s\"\n", step->origin->op, step->origin->name);
}

void as_ir_print(const as_ir *ir, as_text *out) {
    if (!ir->laid_out) {
        print_graph(ir, out);
    }
    for (int32_t i = 0; i < ir->step_count; i++) {
        print_step(ir, ir->steps[i], out);
    }
    for (int32_t i = 0; i < ir->sizes.rule_count; i++) {
        const as_size_rule *rule = &ir->sizes.rules[i];
        as_text_print(out, "rule ");
        as_size_print(&ir->sizes, rule->left, out);
        as_text_print(out, rule->equal ? " == " : " <= ");
        as_size_print(&ir->sizes, rule->right, out);
        as_text_print(out, "  # \"%s\": %s\n", rule->owner, rule->text);
    }
}
