/* Lowering for the layers that change one or two dimensions at a time. */
#include "core/ops/plane.h"

#include "core/ops/lowering.h"

int64_t as_plane_slice_length(const as_ir_step *step, as_operand operand) {
    (void)operand;
    return as_is_fixed(step->channels) ? step->channels : 0;
}

as_plane as_next_plane(unsigned *axis_bits, const as_size *lengths) {
    as_plane changed = {{AS_NONE, AS_NONE}, {1, 1}};
    for (int32_t d = AS_MAX_RANK - 1, i = 1; d >= 0 && i >= 0; d--) {
        if (*axis_bits >> d & 1) {
            *axis_bits &= ~(1U << d);
            changed.axes[i] = d;
            changed.lengths[i--] = lengths[d];
        }
    }
    return changed;
}

as_view as_add_plane_step(as_ir *ir, as_ir_step *step, as_view x, as_plane changed, const as_value *result) {
    int32_t h = changed.axes[0];
    int32_t w = changed.axes[1];
    as_order order = as_joint_order(ir, &x, 1, as_wanted_order(result));
    as_shape shape = x.shape;
    shape.dims[w] = changed.lengths[1];
    if (h != AS_NONE) {
        /* The two must be neighbours in memory. One of length 1 can move there for free. */
        int32_t moved = x.dims[h] == 1 ? h : w;
        int32_t stays = as_order_find(order, h + w - moved);
        int32_t from = as_order_find(order, moved);
        order = as_order_move(order, moved, stays - (from < stays) + (moved == w));
        shape.dims[h] = changed.lengths[0];
    }
    as_view in_memory = as_permute(as_operand_in(ir, x, order), order);
    as_view out = as_new_temporary(ir, result->stored, &shape, order);
    int32_t end = as_order_find(order, w) + 1;
    step->sizes[AS_PLANE_OUTER] = as_product_of(&ir->sizes, &in_memory.shape, 0, end - 1 - (h != AS_NONE));
    step->sizes[AS_PLANE_H] = h != AS_NONE ? x.dims[h] : 1;
    step->sizes[AS_PLANE_W] = x.dims[w];
    step->sizes[AS_PLANE_INNER] = step->channels = as_product_of(&ir->sizes, &in_memory.shape, end, x.rank);
    step->sizes[AS_PLANE_P] = changed.lengths[0];
    step->sizes[AS_PLANE_Q] = changed.lengths[1];
    as_ir_step whole = *step;
    whole.operands = &in_memory;
    whole.results = &out;
    whole.operand_count = whole.result_count = 1;
    as_add_step(ir, &whole);
    return out;
}
