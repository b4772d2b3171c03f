/* Each part is copied into its place. The fuse and nest passes then let most be made there instead. */
#include "core/base/dtype.h"
#include "core/ir/host.h"
#include "core/ops/common.h"
#include "core/ops/flow.h"
#include "core/ops/lowering.h"

static int32_t axis_of(const as_ir_node *node) {
    return (int32_t)((const as_joining *)node->attributes)->axis;
}

static void infer(as_ir *ir, const as_ir_node *node) {
    int32_t axis = axis_of(node);
    as_value *out = node->outputs[0];
    out->dtype = node->inputs[0]->dtype;
    out->shape = node->inputs[0]->shape;
    for (int32_t i = 1; i < node->input_count && !as_failed(ir); i++) {
        const as_value *part = node->inputs[i];
        if (part->rank != out->rank) {
            as_invalid(ir, "its inputs have %d and %d dimensions", out->rank, part->rank);
        }
        for (int32_t d = 0; d < out->rank; d++) {
            if (d == axis) {
                out->dims[d] = as_add(&ir->sizes, out->dims[d], part->dims[d]);
                continue;
            }
            as_require_equal(ir, out->dims[d], part->dims[d], "the parts' other lengths must match");
            out->dims[d] = as_is_fixed(part->dims[d]) ? part->dims[d] : out->dims[d];
        }
    }
}

static as_view *views_of_parts(as_ir *ir, const as_ir_node *node) {
    as_view *parts = as_ir_allocate(ir, node->input_count, sizeof *parts);
    for (int32_t i = 0; parts && i < node->input_count; i++) {
        parts[i] = node->inputs[i]->view;
    }
    return parts;
}

/* Past a quarter of the budget the copies are left to the device. */
static bool fold(as_ir *ir, const as_ir_node *node) {
    int32_t axis = axis_of(node);
    as_value *out = node->outputs[0];
    as_view *parts = as_worth_folding(&out->shape, ir->element_budget / 4) ? views_of_parts(ir, node) : NULL;
    if (!parts) {
        return false;
    }
    out->view = as_new_host_result(ir, out->dtype, &out->shape, parts, node->input_count);
    as_size start = 0;
    for (int32_t i = 0; i < node->input_count; i++) {
        if (!as_host_copy(ir, as_narrow(ir, out->view, axis, start, parts[i].dims[axis]), parts[i])) {
            return false;
        }
        start += parts[i].dims[axis];
    }
    return true;
}

/* The model's inputs would have to change their layout for a convolution anyway, so they do it on their way
 * in. */
static as_order order_for(const as_ir *ir, const as_ir_node *node, const as_view *parts) {
    const as_value *out = node->outputs[0];
    bool are_inputs = true;
    for (int32_t i = 0; i < node->input_count; i++) {
        are_inputs = are_inputs && parts[i].buffer->storage == AS_STORAGE_INPUT;
    }
    bool is_image = out->rank > 2 && out->roles[1] == AS_ROLE_CHANNEL && axis_of(node) != 1;
    return are_inputs && is_image ? as_wanted_order(out)
                                  : as_joint_order(ir, parts, node->input_count, as_wanted_order(out));
}

static void lower(as_ir *ir, const as_ir_node *node) {
    int32_t axis = axis_of(node);
    as_value *out = node->outputs[0];
    as_view *parts = views_of_parts(ir, node);
    if (!parts) {
        return;
    }
    out->view = as_new_temporary(ir, out->stored, &out->shape, order_for(ir, node, parts));
    as_size start = 0;
    for (int32_t i = 0; i < node->input_count && !as_failed(ir); i++) {
        as_view part = parts[i];
        for (int32_t d = 0; d < out->rank; d++) {
            part = d == axis ? part : as_with_length(ir, part, d, out->dims[d]);
        }
        if (part.dims[axis] != 0 || i == 0) {
            as_add_copy(ir, as_narrow(ir, out->view, axis, start, part.dims[axis]), part, false);
        }
        start = as_add(&ir->sizes, start, part.dims[axis]);
    }
}

static void stream(as_ir *ir, const as_ir_node *node) {
    if (as_is_streamed(ir, node->outputs[0]->dims[axis_of(node)])) {
        as_cannot_stream(ir, "it joins its inputs along %s", ir->stream.axis);
    }
    as_stream_by_column(ir, node);
}

const as_op as_concat_op = {
    .name = "concat",
    .attribute_bytes = sizeof(as_joining),
    .fields = (const as_op_field[]){{AS_FIELD(as_joining, axis)}, {0}},
    .arithmetic = AS_MOVES,
    .infer = infer,
    .dim_map = as_same_dim_map,
    .fold = fold,
    .lower = lower,
    .stream = stream,
};

as_value *as_ir_concat(as_ir *ir, as_value *const *parts, int32_t count, int32_t axis) {
    as_value **alike = as_ir_allocate(ir, count, sizeof(as_value *));
    if (!alike) {
        return &ir->placeholder;
    }
    as_dtype dtype = parts[0]->dtype;
    for (int32_t i = 1; i < count; i++) {
        dtype = as_joint_dtype(dtype, parts[i]->dtype);
    }
    for (int32_t i = 0; i < count; i++) {
        alike[i] = as_ir_cast(ir, parts[i], dtype);
    }
    return count == 1 ? alike[0] : as_ir_apply(ir, &as_concat_op, alike, count, &(as_joining){axis});
}
