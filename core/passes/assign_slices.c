/*
 * PyTorch exports `x[:, 1:3] = y` as a ScatterND whose indices count through a box. Where that is proved, the
 * result is a join of slices, which needs no indices and keeps the layout.
 */
#include "core/ir/host.h"
#include "core/ops/ops.h"
#include "core/passes/passes.h"

enum {
    MAX_TRACED_NODES = 16,
    MAX_LISTED_INDICES = 1 << 12
};

/* Integers that are start + i at index i of one axis, or all `start` if the axis is AS_NONE. */
typedef struct ramp {
    as_size start;
    int32_t axis;
} ramp;

static bool is_known_ramp(as_ir *ir, const as_view *view, ramp *out) {
    out->axis = AS_NONE;
    for (int32_t d = 0; d < view->rank; d++) {
        bool varies = view->dims[d] != 1 && view->strides[d] != 0;
        if (view->dims[d] == 0 || (varies && (out->axis != AS_NONE || view->dims[d] > MAX_LISTED_INDICES))) {
            return false;
        }
        out->axis = varies ? d : out->axis;
    }
    bool counts = as_has_data(ir, view) && as_host_size(ir, view->buffer, view->offset, &out->start);
    for (int64_t i = 1; counts && out->axis != AS_NONE && i < view->dims[out->axis]; i++) {
        as_size item;
        counts = as_host_size(ir, view->buffer, view->offset + i * view->strides[out->axis], &item) &&
                 item == as_add(&ir->sizes, out->start, i);
    }
    return counts;
}

/* Takes the ramp of a node's input to its output. */
static bool carry_ramp(as_ir *ir, const as_ir_node *node, ramp *own) {
    as_sizes *sizes = &ir->sizes;
    const as_value *from = node->inputs[0];
    const as_value *to = node->outputs[0];
    const as_slicing *slice = as_made_by(to, &as_slice_op);
    if (own->axis == AS_NONE || (slice && slice->axis != own->axis)) {
        return true;
    }
    if (slice) {
        own->start = as_add(sizes, own->start, slice->start);
        return slice->step == 1;
    }
    int32_t map[AS_MAX_RANK] = {AS_NONE, AS_NONE, AS_NONE, AS_NONE, AS_NONE, AS_NONE};
    if (node->op->view) {
        node->op->dim_map(ir, node, 0, map);
    }
    as_size outer = as_product_of(sizes, &from->shape, 0, own->axis);
    for (int32_t d = 0; d < to->rank; d++) {
        if ((node->op->view ? map[d] == own->axis
                            : as_proves_equal(sizes, as_product_of(sizes, &to->shape, 0, d), outer)) &&
            as_proves_equal(sizes, to->dims[d], from->dims[own->axis])) {
            own->axis = d;
            return true;
        }
    }
    return false;
}

static bool is_ramp(as_ir *ir, const as_value *value, int depth, ramp *out) {
    const as_iota *iota = as_made_by(value, &as_iota_op);
    const as_ir_node *node = value->producer;
    if (value->known) {
        return is_known_ramp(ir, &value->view, out);
    }
    if (iota) {
        *out = (ramp){iota->start, 0};
        return iota->step == 1;
    }
    return node && depth < MAX_TRACED_NODES &&
           (node->op == &as_reshape_op || (node->op->view && node->op->dim_map)) &&
           is_ramp(ir, node->inputs[0], depth + 1, out) && carry_ramp(ir, node, out);
}

typedef struct box {
    as_size starts[AS_MAX_RANK];
    as_shape shape;
} box;

static bool all_ones(const as_value *value, int32_t first, int32_t end) {
    while (first < end && value->dims[first] == 1) {
        first++;
    }
    return first >= end;
}

/* Each index of a tuple must count along a later axis than the one before it, and together along all axes. */
static bool find_box(as_ir *ir, const as_value *x, const as_value *indices, box *out) {
    as_sizes *sizes = &ir->sizes;
    const as_ir_node *join = indices->producer;
    int32_t last = indices->rank - 1;
    if (!as_made_by(indices, &as_concat_op) || join->input_count != indices->dims[last]) {
        return false;
    }
    *out = (box){.shape = x->shape};
    int32_t next_axis = 0;
    for (int32_t d = 0; d < join->input_count; d++) {
        ramp own;
        if (join->inputs[d]->dims[last] != 1 || !is_ramp(ir, join->inputs[d], 0, &own)) {
            return false;
        }
        bool counts = own.axis != AS_NONE && indices->dims[own.axis] != 1 && own.axis != last;
        if (counts && (own.axis < next_axis || !all_ones(indices, next_axis, own.axis))) {
            return false;
        }
        next_axis = counts ? own.axis + 1 : next_axis;
        out->starts[d] = !counts && own.start < 0 ? as_add(sizes, own.start, x->dims[d]) : own.start;
        out->shape.dims[d] = counts ? indices->dims[own.axis] : 1;
        if (!as_proves_at_most(sizes, 0, out->starts[d]) ||
            !as_proves_at_most(sizes, as_add(sizes, out->starts[d], out->shape.dims[d]), x->dims[d])) {
            return false;
        }
    }
    return all_ones(indices, next_axis, last);
}

/* `x` has the box's lengths before `axis`. */
static as_value *assign(as_ir *ir, as_value *x, as_value *updates, const box *place, int32_t axis) {
    if (axis == x->rank || as_failed(ir)) {
        return updates;
    }
    as_size start = place->starts[axis];
    as_size end = as_add(&ir->sizes, start, place->shape.dims[axis]);
    as_size rest = as_settled(&ir->sizes, as_sub(&ir->sizes, x->dims[axis], end));
    as_value *parts[3];
    int32_t count = 0;
    if (start != 0) {
        parts[count++] = as_ir_slice(ir, x, axis, 0, start, 1);
    }
    parts[count++] =
        assign(ir, as_ir_slice(ir, x, axis, start, place->shape.dims[axis], 1), updates, place, axis + 1);
    if (rest != 0) {
        parts[count++] = as_ir_slice(ir, x, axis, end, rest, 1);
    }
    return as_ir_concat(ir, parts, count, axis);
}

static as_value *rewrite(as_ir *ir, const as_ir_node *node, void *context) {
    (void)context;
    const as_indexing *scatter = as_made_by(node->outputs[0], &as_scatter_op);
    box place;
    if (!scatter || scatter->form != AS_BY_TUPLES || scatter->mode != AS_SCATTER_REPLACE ||
        !find_box(ir, node->inputs[0], node->inputs[1], &place)) {
        return NULL;
    }
    return assign(ir, node->inputs[0], as_ir_reshape(ir, node->inputs[2], &place.shape), &place, 0);
}

void as_pass_assign_slices(as_ir *ir) {
    as_ir_rewrite(ir, rewrite, NULL);
    as_pass_prune(ir);
}
