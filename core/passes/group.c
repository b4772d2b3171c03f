#include "core/passes/group.h"

#include <math.h>

#include "core/base/dtype.h"
#include "core/ir/host.h"

as_ir_step *as_only_reader(as_ir *ir, const as_ir_step *step) {
    const as_ir_buffer *out = step->results[0].buffer;
    if (!step->kind->is_map || out->storage != AS_STORAGE_TEMPORARY || out->use_count != 1) {
        return NULL;
    }
    as_ir_step *reader = out->uses->step;
    as_size elements = as_element_count(&ir->sizes, &reader->results[0].shape);
    return reader->kind->is_map && reader->stage == step->stage &&
                   as_proves_equal(&ir->sizes, elements, out->elements)
               ? reader
               : NULL;
}

static bool in_integers(const as_ir_step *step) {
    return step->kind->layer->computes_in_integers;
}

/* If `known` is `target` with its dimensions in another order, puts those of `view` in the target's. */
static bool reorder_like(as_ir *ir, as_view *view, const as_view *known, const as_view *target) {
    as_view result = *target;
    unsigned matched = 0;
    for (int32_t d = 0; d < target->rank; d++) {
        int32_t e = 0;
        while (e < known->rank &&
               (matched >> e & 1 || !as_proves_equal(&ir->sizes, known->dims[e], target->dims[d]) ||
                !as_proves_equal(&ir->sizes, known->strides[e], target->strides[d]))) {
            e++;
        }
        if (e == known->rank && target->dims[d] != 1) {
            return false;
        }
        result.strides[d] = e < known->rank ? view->strides[e] : 0;
        matched |= 1U << e;
    }
    for (int32_t e = 0; e < known->rank; e++) {
        if (!(matched >> e & 1) && known->dims[e] != 1) {
            return false;
        }
    }
    result.buffer = view->buffer;
    result.offset = view->offset;
    *view = result;
    return true;
}

/* For a root that is no map. Kernels that take a side as a slice keep each vector within a pixel. */
static bool find_side_kind(as_ir *ir, const as_ir_step *root, const as_view *side, const as_view *out,
                           as_side_kind *kind) {
    if (!as_dtype_is_float(side->buffer->dtype)) {
        return false;
    }
    *kind = as_is_aligned(ir, side, out)                      ? AS_SIDE_FULL
            : as_is_by_channel(ir, side, out, root->channels) ? AS_SIDE_CHANNEL
                                                              : AS_SIDE_PIXEL;
    int64_t length = root->kind->slice_length ? root->kind->slice_length(root, AS_OPERAND_SIDE) : 0;
    return *kind != AS_SIDE_PIXEL ||
           (length > 0 && length <= AS_MAX_PITCH && as_is_by_pixel(ir, side, out, length));
}

/* Restates an operand of a map in the terms of the root. False if the root cannot read it. */
static bool restate(const as_fused_group *group, const as_ir_step *map, as_view *side, as_side_kind *kind) {
    as_ir *ir = group->ir;
    const as_ir_step *root = group->root;
    const as_view *out = &map->results[0];
    *kind = AS_SIDE_FULL;
    if (map == root || (root->kind->is_map && reorder_like(ir, side, out, &root->results[0]))) {
        return true;
    }
    bool can_read =
        root->kind->is_map ? as_is_aligned(ir, side, out) : find_side_kind(ir, root, side, out, kind);
    if (!can_read) {
        return false;
    }
    as_ir_buffer *buffer = side->buffer;
    *side = root->results[0];
    side->buffer = buffer;
    return true;
}

static int32_t add_side(as_fused_group *group, const as_view *side, as_side_kind kind) {
    as_fusion *fusion = &group->fusion;
    if (group->root->kind->is_map && as_same_view(group->ir, &fusion->a, side)) {
        return 0;
    }
    for (int32_t i = 0; i < fusion->epilogue.side_count; i++) {
        if (fusion->epilogue.sides[i] == kind && as_same_view(group->ir, &fusion->sides[i], side)) {
            return group->side_operations[i];
        }
    }
    int32_t index = fusion->epilogue.side_count;
    if (index == AS_MAX_SIDES || side->buffer->storage == AS_STORAGE_COUNTER) {
        return AS_NONE;
    }
    fusion->epilogue.sides[fusion->epilogue.side_count++] = kind;
    fusion->sides[index] = *side;
    if (kind == AS_SIDE_PIXEL) {
        fusion->epilogue.pixel_length = (int32_t)group->root->channels;
    }
    group->side_operations[index] =
        as_epilogue_append(&fusion->epilogue, (as_operation){.op = AS_EW_SIDE, .a = index});
    return group->side_operations[index];
}

static bool can_join(const as_fused_group *group, const as_ir_step *step) {
    as_ir *ir = group->ir;
    return step->kind->is_map && !step->root && step->stage == group->root->stage &&
           in_integers(step) == in_integers(group->root) && as_writes_whole(ir, step) &&
           as_proves_equal(&ir->sizes, group->root->results[0].buffer->elements,
                           step->results[0].buffer->elements);
}

static as_fused_member *find_member(as_fused_group *group, const as_ir_buffer *buffer) {
    for (int32_t i = 0; i < group->member_count; i++) {
        if (group->members[i].step->results[0].buffer == buffer) {
            return &group->members[i];
        }
    }
    return NULL;
}

static bool append_map(as_fused_group *group, as_ir_step *map);

/* Takes in the map that makes an operand, if no layer has and nothing else reads it. */
static bool add_feeder(as_fused_group *group, const as_ir_buffer *buffer) {
    as_ir_step *feeder = buffer->writer;
    return as_only_reader(group->ir, feeder) && group->feeder_count++ < AS_MAX_OPERATIONS &&
           can_join(group, feeder) && append_map(group, feeder);
}

/* Whether the operand can be a constant of the epilogue, which holds those as f32. */
static bool is_immediate(const as_ir_step *map, const as_view *operand, float *value) {
    double scalar = 0;
    bool is_scalar = as_is_scalar(operand, &scalar);
    *value = (float)scalar;
    return is_scalar && (!in_integers(map) || (fabs(scalar) <= 0x1p24 && scalar == trunc(scalar)));
}

/* The operation of the epilogue that holds an operand of the map, or AS_NONE. */
static int32_t add_operand(as_fused_group *group, const as_ir_step *map, as_view operand) {
    as_operation constant = {.op = AS_EW_CONSTANT};
    if (is_immediate(map, &operand, &constant.x)) {
        return as_epilogue_append(&group->fusion.epilogue, constant);
    }
    if (group->unfused_writers[operand.buffer->id] > 0) {
        if (!find_member(group, operand.buffer) && !add_feeder(group, operand.buffer)) {
            return AS_NONE;
        }
        as_fused_member *source = find_member(group, operand.buffer);
        source->outside_uses--;
        return as_is_aligned(group->ir, &operand, &map->results[0]) ? source->operation : AS_NONE;
    }
    as_side_kind kind;
    return restate(group, map, &operand, &kind) ? add_side(group, &operand, kind) : AS_NONE;
}

static void add_member(as_fused_group *group, as_ir_step *step, int32_t operation) {
    const as_ir_buffer *out = step->results[0].buffer;
    group->members[group->member_count++] =
        (as_fused_member){step, operation, out->use_count + (out->storage == AS_STORAGE_OUTPUT)};
}

static bool append_map(as_fused_group *group, as_ir_step *map) {
    as_epilogue *epilogue = &group->fusion.epilogue;
    int32_t operands[2] = {0, 0};
    for (int32_t i = 0; i < map->operand_count; i++) {
        operands[i] = add_operand(group, map, map->operands[i]);
        if (operands[i] != AS_NONE && map->undo[i] != 0) {
            operands[i] = as_epilogue_append(
                epilogue, (as_operation){.op = AS_EW_LEAKY_RELU, .a = operands[i], .x = map->undo[i]});
        }
        if (operands[i] == AS_NONE) {
            return false;
        }
    }
    as_operation operation = map->operation;
    operation.a = operands[0];
    operation.b = operands[1];
    int32_t result = operation.op == AS_EW_VALUE ? operation.a : as_epilogue_append(epilogue, operation);
    if (result == AS_NONE || group->member_count == AS_MAX_OPERATIONS) {
        return false;
    }
    add_member(group, map, result);
    return true;
}

bool as_group_add(as_fused_group *group, as_ir_step *map) {
    return !find_member(group, map->results[0].buffer) && can_join(group, map) && append_map(group, map);
}

static int32_t add_bias(as_fused_group *group) {
    const as_ir_step *root = group->root;
    as_view bias = as_new_host_buffer(group->ir, AS_STORAGE_CONSTANT, AS_F32,
                                      &(as_shape){1, {root->channels}}, as_plain_order());
    for (int64_t i = 0; i < root->channels && !as_failed(group->ir); i++) {
        as_host_set_real(bias.buffer, i, root->bias[i]);
    }
    int32_t side = add_side(group, &bias, AS_SIDE_CHANNEL);
    return as_epilogue_append(&group->fusion.epilogue, (as_operation){.op = AS_EW_ADD, .b = side});
}

void as_group_start(as_fused_group *group, as_ir *ir, const int32_t *unfused_writers, as_ir_step *root) {
    *group = (as_fused_group){ir, unfused_writers, root,
                              .fusion = {.a = root->operands[0], .out = root->results[0]}};
    if (!root->kind->is_map) {
        add_member(group, root, root->bias ? add_bias(group) : 0);
        return;
    }
    /* A map's kernels are tuned for their first operand, so that should be a full tensor. */
    const as_view *operands = root->operands;
    if (root->operand_count == 2 && (as_on_host(&operands[0]) || as_is_broadcast(&operands[0])) &&
        !as_on_host(&operands[1])) {
        group->fusion.a = operands[1];
    }
    append_map(group, root);
}

static bool can_store(const as_fused_group *group, as_dtype dtype) {
    const as_step_kind *kind = group->root->kind;
    return kind->is_map ||
           (kind->stores_only_activations ? dtype == group->ir->activation_dtype : as_dtype_is_float(dtype));
}

bool as_group_fits(const as_fused_group *group) {
    int32_t count = 0;
    for (int32_t i = 0; i < group->member_count; i++) {
        const as_fused_member *member = &group->members[i];
        if (member->outside_uses > 0 &&
            (++count > 2 || !can_store(group, member->step->results[0].buffer->dtype))) {
            return false;
        }
    }
    return true;
}

void as_group_choose_results(as_fused_group *group) {
    as_fusion *fusion = &group->fusion;
    bool first = true;
    for (int32_t i = 0; i < group->member_count; i++) {
        const as_fused_member *member = &group->members[i];
        if (member->outside_uses > 0) {
            *(first ? &fusion->out.buffer : &fusion->out2) = member->step->results[0].buffer;
            *(first ? &fusion->epilogue.out : &fusion->epilogue.out2) = member->operation;
            first = false;
        }
    }
}

void as_group_absorb_copy(as_fused_group *group) {
    as_fusion *fusion = &group->fusion;
    const as_ir_buffer *out = fusion->out.buffer;
    if (!group->root->kind->is_map || fusion->out2 || out->storage != AS_STORAGE_TEMPORARY ||
        out->use_count != 1 || group->member_count == AS_MAX_OPERATIONS) {
        return;
    }
    as_ir_step *copy = out->uses->step;
    as_view target = copy->results[0];
    if (copy->kind == group->root->kind && copy->stage == group->root->stage &&
        copy->operation.op == AS_EW_VALUE && copy->operands[0].offset == 0 &&
        reorder_like(group->ir, &target, &copy->operands[0], &fusion->out)) {
        fusion->out = target;
        add_member(group, copy, fusion->epilogue.out);
    }
}
