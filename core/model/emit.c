/* Writes the program's layers, tensors and rules to a network. */
#include <stdio.h>
#include <string.h>

#include "core/model/program.h"
#include "core/ops/map.h"
#include "core/ops/matmul.h"

typedef struct emitter {
    as_program *program;
    as_fusion *const *fusions;
    as_network *network;
    as_error *error;
} emitter;

static as_status add_buffer(const emitter *state, as_program_buffer *buffer) {
    as_tensor tensor = {.name = buffer->name, .dtype = buffer->dtype, .rank = buffer->rank};
    tensor.kind = buffer->kind == AS_BUFFER_INPUT    ? AS_TENSOR_INPUT
                  : buffer->kind == AS_BUFFER_OUTPUT ? AS_TENSOR_OUTPUT
                                                     : AS_TENSOR_INTERNAL;
    memcpy(tensor.dims, buffer->dims, sizeof tensor.dims);
    return as_network_add_tensor(state->network, &tensor, &buffer->tensor, state->error);
}

/* A packed copy of a view of a constant. Layers that share weights share it too. */
static as_status add_constant(const emitter *state, const as_view *view, as_dtype dtype,
                              const as_program_step *conv, int32_t *out) {
    as_program *program = state->program;
    as_program_buffer *buffer = as_buffer_of(program, view);
    *out = buffer->tensor;
    if (!conv && *out != AS_NONE && state->network->tensors[*out].dtype == dtype &&
        as_same_view(program, &buffer->packed, view)) {
        return AS_OK;
    }
    as_walk walk;
    if (!as_walk_start(program, view, &walk) || !as_spend(program, walk.count)) {
        as_refuse(program, AS_INVALID_MODEL, "it reads past the end of the constant \"%.100s\"",
                  buffer->name);
        return AS_INVALID_MODEL;
    }
    as_tensor tensor = {.name = buffer->name, .kind = AS_TENSOR_CONSTANT, .dtype = dtype, .rank = view->rank};
    memcpy(tensor.dims, view->dims, sizeof tensor.dims);
    if (buffer->literal.data) {
        void *data =
            (uint64_t)walk.count <= SIZE_MAX
                ? as_arena_allocate(&state->network->arena, (size_t)walk.count, as_dtype_bytes(dtype))
                : NULL;
        if (!data) {
            return as_fail_memory(state->error);
        }
        if (!as_pack_constant(&buffer->literal, walk, conv, dtype, data)) {
            as_refuse(program, AS_UNSUPPORTED, "\"%.100s\" has values too large for f16; use bf16 or f32",
                      buffer->name);
            return AS_UNSUPPORTED;
        }
        tensor.data = data;
    }
    AS_TRY(as_network_add_tensor(state->network, &tensor, out, state->error));
    if (!conv) {
        buffer->tensor = *out;
        buffer->packed = *view;
    }
    return AS_OK;
}

/* The tensor of a whole buffer. Constants that are read this way stay in f32. */
static as_status find_tensor(const emitter *state, int32_t index, int32_t *out) {
    as_program *program = state->program;
    as_program_buffer *buffer = &program->buffers[index];
    if (buffer->kind == AS_BUFFER_CONSTANT) {
        as_view whole = {index, 1, {buffer->elements}, {program->one}, program->zero};
        return add_constant(state, &whole, AS_F32, NULL, out);
    }
    if (buffer->replaces != AS_NONE) {
        buffer->tensor = program->buffers[buffer->replaces].tensor;
    } else if (buffer->tensor == AS_NONE && buffer->kind != AS_BUFFER_COUNTER) {
        AS_TRY(add_buffer(state, buffer));
    }
    *out = buffer->tensor;
    return AS_OK;
}

static as_status set_operands(const emitter *state, const as_program_step *step, const as_fusion *fusion,
                              as_layer *layer) {
    as_program *program = state->program;
    bool strided = step->op == &as_map_layer || step->op == &as_matmul_layer;
    for (int32_t i = 0; i < (step->op == &as_map_layer ? 1 : step->operand_count); i++) {
        const as_view *view = i == 0 ? &fusion->a : &step->operands[i];
        if (!strided && as_on_host(program, view)) {
            AS_TRY(add_constant(state, view, program->dtype, i == 1 && step->scale ? step : NULL,
                                &layer->operands[i]));
        } else {
            AS_TRY(find_tensor(state, view->buffer, &layer->operands[i]));
        }
    }
    for (int32_t i = 0; i < fusion->epilogue.side_count; i++) {
        AS_TRY(find_tensor(state, fusion->sides[i].buffer, &layer->operands[AS_OPERAND_SIDE + i]));
    }
    AS_TRY(find_tensor(state, fusion->out.buffer, &layer->operands[AS_OPERAND_OUT]));
    return fusion->out2 == AS_NONE ? AS_OK
                                   : find_tensor(state, fusion->out2, &layer->operands[AS_OPERAND_OUT2]);
}

/* Such as "Conv+BatchNormalization+Relu". A copy that only changes the layout for a node is a "Layout". */
static void name_members(const as_program *program, int32_t index, char *text, size_t capacity) {
    const as_graph_node *last = NULL;
    size_t length = 0;
    for (; index != AS_NONE && length < capacity; index = program->steps[index].next_member) {
        const as_program_step *step = &program->steps[index];
        bool copies = step->op == &as_map_layer && step->link.op == AS_EW_VALUE &&
                      strcmp(step->node->op, "Concat") != 0;
        if (step->node != last || copies) {
            length += (size_t)snprintf(text + length, capacity - length, "%s%s", length ? "+" : "",
                                       copies ? "Layout" : step->node->op);
        }
        last = step->node;
    }
}

static as_status add_layer(const emitter *state, int32_t index) {
    as_program *program = state->program;
    const as_program_step *step = &program->steps[index];
    const as_fusion *fusion = state->fusions[index];
    char fused[160];
    name_members(program, index, fused, sizeof fused);
    program->node = step->node;
    as_layer layer = as_layer_blank(step->op, program->precision);
    layer.name = step->node->name;
    layer.fused = fused;
    layer.epilogue = fusion->epilogue;
    memcpy(layer.sizes, step->sizes, sizeof step->sizes);
    memcpy(layer.attributes, step->attributes, sizeof step->attributes);
    if (step->op == &as_map_layer) {
        as_lay_out_map(program, fusion, &layer);
    }
    AS_TRY(set_operands(state, step, fusion, &layer));
    return as_network_add_layer(state->network, &layer, state->error);
}

/* A host that must come before this one and is not written yet, or AS_NONE. Written ones are not `live`. */
static int32_t find_missing(const emitter *state, int32_t index) {
    as_program *program = state->program;
    const as_program_step *step = &program->steps[index];
    const as_fusion *fusion = state->fusions[index];
    for (int32_t i = 0; i < step->operand_count + fusion->epilogue.side_count; i++) {
        const as_view *view =
            i < step->operand_count ? &step->operands[i] : &fusion->sides[i - step->operand_count];
        for (int32_t *writer = &as_buffer_of(program, view)->writer; *writer != AS_NONE;
             *writer = program->steps[*writer].previous_writer) {
            int32_t host = program->steps[*writer].host;
            if (program->steps[host].live) {
                return host;
            }
        }
    }
    return AS_NONE;
}

/* Keeps to the model's order as far as fusion allows, since its author's order tends to free memory early. */
static as_status add_layers(const emitter *state) {
    as_program *program = state->program;
    int32_t *waiting = as_program_allocate(program, program->step_count, sizeof *waiting);
    for (int32_t i = 0; waiting && i < program->step_count; i++) {
        int32_t count = 0;
        if (state->fusions[i] && program->steps[i].live) {
            waiting[count++] = i;
        }
        while (count > 0) {
            int32_t missing = find_missing(state, waiting[count - 1]);
            if (missing != AS_NONE) {
                waiting[count++] = missing;
                continue;
            }
            AS_TRY(add_layer(state, waiting[--count]));
            program->steps[waiting[count]].live = false;
        }
    }
    return AS_OK;
}

/* Replaces each expression of the network by its entry in `table`, or, if `marking`, sets that entry to 1. */
static void visit_exprs(as_network *network, as_expr *table, bool marking) {
#define VISIT(expr) (marking ? (table[expr] = 1) : ((expr) = table[expr]))
    for (int32_t i = 0; i < network->tensor_count; i++) {
        for (int32_t d = 0; d < network->tensors[i].rank; d++) {
            VISIT(network->tensors[i].dims[d]);
        }
    }
    for (int32_t i = 0; i < network->layer_count; i++) {
        as_layer *layer = &network->layers[i];
        for (int32_t j = 0; j < AS_MAX_SIZES && layer->op->sizes[j]; j++) {
            VISIT(layer->sizes[j]);
        }
    }
    for (int32_t i = 0; i < network->rule_count; i++) {
        VISIT(network->rules[i].left);
        VISIT(network->rules[i].right);
    }
#undef VISIT
}

/* Every call evaluates all of a network's expressions, so it gets only those that it uses. */
static void move_exprs(as_program *program, as_network *network) {
    const as_expr_node *nodes = program->exprs.nodes;
    as_expr *table = as_program_allocate(program, program->exprs.count, sizeof *table);
    if (!table) {
        return;
    }
    visit_exprs(network, table, true);
    for (int32_t i = program->exprs.count - 1; i >= 0; i--) {
        if (table[i] && nodes[i].op > AS_EXPR_AXIS) {
            table[nodes[i].a] = table[nodes[i].b] = 1;
        }
    }
    as_exprs *exprs = &network->exprs;
    for (int32_t i = 0; i < program->exprs.count; i++) {
        if (table[i]) {
            table[i] = nodes[i].op == AS_EXPR_CONSTANT ? as_expr_constant(exprs, nodes[i].value)
                       : nodes[i].op == AS_EXPR_AXIS
                           ? as_expr_axis(exprs, (int)nodes[i].value)
                           : as_expr_binary(exprs, nodes[i].op, table[nodes[i].a], table[nodes[i].b]);
        }
    }
    visit_exprs(network, table, false);
}

as_status as_emit(as_program *program, as_fusion *const *fusions, as_network *network, as_error *error) {
    const emitter state = {program, fusions, network, error};
    for (int32_t i = 0; i < program->axis_count; i++) {
        as_expr axis;
        AS_TRY(as_network_add_axis(network, program->axes[i], &axis, error));
    }
    for (int32_t i = 0; i < program->buffer_count; i++) {
        AS_TRY(program->buffers[i].kind == AS_BUFFER_INPUT ? add_buffer(&state, &program->buffers[i])
                                                           : AS_OK);
    }
    for (int32_t i = 0; i < program->output_count; i++) {
        AS_TRY(add_buffer(&state, &program->buffers[program->outputs[i]]));
    }
    as_reuse_residuals(program, fusions);
    AS_TRY(add_layers(&state));
    for (int32_t i = 0; i < program->rule_count; i++) {
        AS_TRY(as_network_add_rule(network, &program->rules[i], error));
    }
    move_exprs(program, network);
    return AS_OK;
}
