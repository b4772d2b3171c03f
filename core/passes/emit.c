#include "core/passes/emit.h"

#include <stdio.h>
#include <string.h>

#include "core/base/dtype.h"
#include "core/base/integer.h"
#include "core/ir/steps.h"
#include "core/network/stages.h"
#include "core/passes/pack.h"
#include "core/sizes/emit.h"

/* What a buffer has become. */
typedef struct emitted {
    bool exists;
    int32_t tensor;
    const as_view *packed; /* of a constant: the view that the tensor holds, or NULL for all of it */
} emitted;

typedef struct emitter {
    as_ir *ir;
    as_constant_pool *pool;
    as_network *network;
    as_error *error;
    as_size_emitter sizes;
    emitted *buffers; /* by id */
} emitter;

static as_status add_tensor(emitter *state, as_tensor tensor, const as_shape *shape, int32_t *out) {
    tensor.rank = shape->rank;
    for (int32_t d = 0; d < shape->rank; d++) {
        tensor.dims[d] = as_size_emit(&state->sizes, shape->dims[d]);
    }
    return as_network_add_tensor(state->network, &tensor, out, state->error);
}

/* This differs from the buffer's own only under as_pass_options.stores_f32, which changes the precision after
 * the passes. */
static as_dtype stored_type(const as_ir *ir, const as_ir_buffer *buffer) {
    bool widens =
        as_dtype_is_float(buffer->dtype) && ir->activation_dtype == AS_F32 && !ir->keeps_float_types;
    return widens ? AS_F32 : buffer->dtype;
}

static as_status add_buffer(emitter *state, const as_ir_buffer *buffer) {
    as_tensor tensor = {.name = buffer->name, .dtype = stored_type(state->ir, buffer)};
    tensor.kind = buffer->storage == AS_STORAGE_INPUT    ? AS_TENSOR_INPUT
                  : buffer->storage == AS_STORAGE_OUTPUT ? AS_TENSOR_OUTPUT
                                                         : AS_TENSOR_INTERNAL;
    state->buffers[buffer->id].exists = true;
    return add_tensor(state, tensor, &buffer->shape, &state->buffers[buffer->id].tensor);
}

/* Only the model's own data last from one variant to the next, so only those are pooled. */
static as_status pack(emitter *state, const as_ir_buffer *buffer, const as_packing *packing,
                      const void **out) {
    *out = buffer->is_in_model ? as_constant_pool_find(state->pool, packing) : NULL;
    if (*out) {
        return AS_OK;
    }
    int64_t count = packing->walk.count;
    void *data = (uint64_t)count <= SIZE_MAX ? as_arena_allocate(&state->network->arena, (size_t)count,
                                                                 as_dtype_bytes(packing->dtype))
                                             : NULL;
    if (!data || (buffer->is_in_model && !as_constant_pool_add(state->pool, packing, data))) {
        return as_fail_memory(state->error);
    }
    if (!as_pack_constant(&buffer->literal, packing->walk, packing->scaled_by, packing->dtype, data)) {
        as_unsupported(state->ir, "\"%.100s\" has values too large for f16; use bf16 or f32", buffer->name);
    }
    *out = data;
    return state->ir->fault.status;
}

/* A packed copy of a view of a constant, times the scale of `conv` unless that is NULL. */
static as_status add_constant(emitter *state, const as_view *view, as_dtype dtype, const as_ir_step *conv,
                              int32_t *out) {
    as_ir *ir = state->ir;
    const as_ir_buffer *buffer = view->buffer;
    as_walk walk;
    if (!as_walk_start(ir, view, &walk) || !as_spend(ir, walk.count)) {
        as_invalid(ir, "it reads past the end of the constant \"%.100s\"", buffer->name);
        return ir->fault.status;
    }
    as_tensor tensor = {.name = buffer->name, .kind = AS_TENSOR_CONSTANT, .dtype = dtype};
    if (buffer->literal.data) {
        AS_TRY(pack(state, buffer, &(as_packing){buffer->literal.data, walk, dtype, conv}, &tensor.data));
    }
    return add_tensor(state, tensor, &view->shape, out);
}

/* Layers that share weights share the tensor too. `view` is NULL for the whole buffer, and otherwise lasts.
 */
static as_status find_constant(emitter *state, as_ir_buffer *buffer, const as_view *view, as_dtype dtype,
                               int32_t *out) {
    emitted *known = &state->buffers[buffer->id];
    if (!known->exists || state->network->tensors[known->tensor].dtype != dtype || !known->packed != !view ||
        (view && !as_same_view(state->ir, known->packed, view))) {
        const as_view whole = {.buffer = buffer, .shape = {1, {buffer->elements}}, .strides = {1}};
        *known = (emitted){.exists = true, .packed = view};
        AS_TRY(add_constant(state, view ? view : &whole, dtype, NULL, &known->tensor));
    }
    *out = known->tensor;
    return AS_OK;
}

/* The tensor of a whole buffer. The counter has none, and nor has an absent operand. */
static as_status find_tensor(emitter *state, as_ir_buffer *buffer, int32_t *out) {
    if (!buffer || buffer->storage == AS_STORAGE_COUNTER) {
        return AS_OK;
    }
    if (buffer->storage == AS_STORAGE_CONSTANT) {
        return find_constant(state, buffer, NULL, buffer->dtype, out);
    }
    if (buffer->nest) {
        return find_tensor(state, buffer->nest, out);
    }
    if (buffer->overwrites) {
        state->buffers[buffer->id] = state->buffers[buffer->overwrites->id];
    } else if (!state->buffers[buffer->id].exists) {
        AS_TRY(add_buffer(state, buffer));
    }
    *out = state->buffers[buffer->id].tensor;
    return AS_OK;
}

static as_status find_operand(emitter *state, const as_ir_step *step, int32_t index, int32_t *out) {
    const as_view *view = index == 0 ? &step->fusion->a : &step->operands[index];
    if (!view->buffer || step->kind->is_strided || !as_on_host(view)) {
        return find_tensor(state, view->buffer, out);
    }
    as_dtype dtype = step->kind->stores_only_activations && index <= AS_OPERAND_B
                         ? state->ir->activation_dtype
                         : view->buffer->dtype;
    return index == 1 && step->scale ? add_constant(state, view, dtype, step, out)
                                     : find_constant(state, view->buffer, view, dtype, out);
}

/* The slot of a step's operand or result of this number. The epilogue's slots are not the step's. */
static int slot_of(const as_layer *layer, int32_t number, bool is_result) {
    int slot = 0;
    for (; slot < AS_OPERAND_COUNT - 1; slot++) {
        bool of_step = slot <= AS_OPERAND_OUT || slot >= AS_OPERAND_EXTRA;
        if (of_step && as_layer_writes(layer, slot) == is_result && number-- == 0) {
            break;
        }
    }
    return slot;
}

static as_status set_operands(emitter *state, const as_ir_step *step, as_layer *layer) {
    const as_fusion *fusion = step->fusion;
    for (int32_t i = 0; i < (step->kind->is_map ? 1 : step->operand_count); i++) {
        AS_TRY(find_operand(state, step, i, &layer->operands[slot_of(layer, i, false)]));
    }
    for (int32_t i = 1; i < step->result_count; i++) {
        AS_TRY(find_tensor(state, step->results[i].buffer, &layer->operands[slot_of(layer, i, true)]));
    }
    for (int32_t i = 0; i < fusion->epilogue.side_count; i++) {
        AS_TRY(find_tensor(state, fusion->sides[i].buffer, &layer->operands[AS_OPERAND_SIDE + i]));
    }
    AS_TRY(find_tensor(state, fusion->out.buffer, &layer->operands[AS_OPERAND_OUT]));
    return find_tensor(state, fusion->out2, &layer->operands[AS_OPERAND_OUT2]);
}

/* A map or a join has its slices in its strides instead. */
static void set_slices(const as_ir_step *step, as_layer *layer) {
    for (int slot = 0; slot < AS_OPERAND_EXTRA && step->kind->slice_length; slot++) {
        const as_ir_buffer *buffer = as_fused_buffer(step, (as_operand)slot);
        layer->slices[slot] = buffer ? buffer->slice : (as_slice){0};
    }
}

static bool is_same_node(const as_origin *a, const as_origin *b) {
    return a == b || (b && a->context.is_streamed && a->name == b->name && a->op == b->op);
}

/* Such as "Conv+BatchNormalization+Relu". A copy that only changes the layout for a node is a "Layout". */
static void name_members(const as_ir_step *step, char *text, size_t capacity) {
    const as_origin *last = NULL;
    for (size_t length = 0; step && length < capacity; step = step->next_member) {
        if (!is_same_node(step->origin, last) || step->only_moves) {
            length += (size_t)snprintf(text + length, capacity - length, "%s%s", length ? "+" : "",
                                       step->only_moves ? "Layout" : step->origin->op);
        }
        last = step->only_moves ? NULL : step->origin;
    }
}

/* The widest among the steps of a layer. */
static as_stream_context context_of(const as_ir_step *step) {
    as_stream_context widest = {0};
    for (; step; step = step->next_member) {
        const as_stream_context *own = &step->origin->context;
        bool is_bounded = widest.look_back >= 0 && own->look_back >= 0;
        widest.is_streamed = widest.is_streamed || own->is_streamed;
        widest.look_back = is_bounded ? as_max(widest.look_back, own->look_back) : -1;
        widest.look_ahead = as_max(widest.look_ahead, own->look_ahead);
    }
    return widest;
}

/* The epilogue's full sides are laid out as the result, so their lengths tell. One by pixel is too narrow for
 * items to lie end to end. */
static bool has_whole_operands(as_ir *ir, const as_ir_step *step) {
    const as_fusion *fusion = step->fusion;
    bool whole = as_is_whole(ir, &step->operands[0]) && as_is_whole(ir, &fusion->out);
    for (int32_t i = 0; whole && i < fusion->epilogue.side_count; i++) {
        whole = fusion->epilogue.sides[i] == AS_SIDE_CHANNEL ||
                as_proves_equal(&ir->sizes, fusion->sides[i].buffer->elements, fusion->out.buffer->elements);
    }
    return whole;
}

static as_status add_layer(emitter *state, as_ir_step *step) {
    char fused[160];
    name_members(step, fused, sizeof fused);
    state->ir->origin = step->origin;
    if (step->kind->finish) {
        step->kind->finish(state->ir, step);
    }
    as_layer layer = as_layer_blank(step->kind->layer, state->ir->precision);
    layer.name = step->origin->name;
    layer.fused = fused;
    layer.context = context_of(step);
    layer.has_whole_operands = layer.op->join && has_whole_operands(state->ir, step);
    layer.epilogue = step->fusion->epilogue;
    memcpy(layer.attributes, step->attributes, sizeof step->attributes);
    for (int32_t i = 0; i < AS_MAX_SIZES && layer.op->sizes[i]; i++) {
        layer.sizes[i] = as_size_emit(&state->sizes, step->sizes[i]);
    }
    AS_TRY(set_operands(state, step, &layer));
    set_slices(step, &layer);
    return as_network_add_layer(state->network, &layer, state->error);
}

static as_status add_rule(emitter *state, as_size_rule given) {
    as_rule rule = {.layer = given.owner, .text = given.text, .equal = given.equal};
    rule.left = as_size_emit(&state->sizes, given.left);
    rule.right = as_size_emit(&state->sizes, given.right);
    return as_network_add_rule(state->network, &rule, state->error);
}

/* Its list of sizes is kept as an output is, but in the session's own memory. */
static as_status end_stage(emitter *state, int32_t stage) {
    int32_t list = state->buffers[state->ir->stage_ends[stage].list->id].tensor;
    state->network->tensors[list].kind = AS_TENSOR_INTERNAL;
    return as_network_end_stage(state->network, state->network->layer_count, list, state->error);
}

static as_status describe_streaming(const as_ir *ir, as_network *network, as_error *error) {
    const as_ir_stream *stream = &ir->stream;
    size_t count = (size_t)ir->output_count - 1;
    as_streaming *streaming = AS_NEW(&network->arena, as_streaming, 1);
    as_streamed_output *outputs = AS_NEW(&network->arena, as_streamed_output, count);
    if (!streaming || !outputs) {
        return as_fail_memory(error);
    }
    *streaming =
        (as_streaming){stream->number, stream->warm_up, stream->period,
                       memcpy(outputs, stream->outputs, count * sizeof *outputs), stream->reads_offset};
    network->streaming = streaming;
    return AS_OK;
}

as_status as_emit(as_ir *ir, as_constant_pool *pool, as_network *network, as_error *error) {
    emitter state = {ir,
                     pool,
                     network,
                     error,
                     {.sizes = &ir->sizes, .exprs = &network->exprs},
                     as_ir_allocate(ir, ir->buffer_count, sizeof(emitted))};
    AS_TRY(ir->fault.status);
    for (int32_t i = 0; i < ir->axis_count; i++) {
        as_expr axis;
        AS_TRY(as_network_add_axis(network, ir->axes[i], &axis, error));
        network->axis_sources[i] = ir->axis_sources[i];
    }
    network->data_axis_count = ir->data_axis_count;
    AS_TRY(ir->stream.axis ? describe_streaming(ir, network, error) : AS_OK);
    for (int32_t i = 0; i < ir->input_count; i++) {
        AS_TRY(add_buffer(&state, ir->inputs[i]->port));
    }
    for (int32_t i = 0; i < ir->output_count; i++) {
        AS_TRY(add_buffer(&state, ir->outputs[i].buffer));
    }
    for (int32_t i = 0; i < ir->step_count && !as_failed(ir); i++) {
        if (i > 0 && ir->steps[i]->stage != ir->steps[i - 1]->stage) {
            AS_TRY(end_stage(&state, ir->steps[i - 1]->stage));
        }
        AS_TRY(add_layer(&state, ir->steps[i]));
    }
    for (int32_t i = 0; i < ir->sizes.rule_count; i++) {
        AS_TRY(add_rule(&state, ir->sizes.rules[i]));
    }
    return ir->fault.status;
}
