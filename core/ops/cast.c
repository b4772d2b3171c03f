/* Between float types a cast moves nothing: it only tells the precision pass what the model wants. */
#include "core/base/dtype.h"
#include "core/ir/host.h"
#include "core/ops/arithmetic.h"
#include "core/ops/common.h"
#include "core/ops/flow.h"
#include "core/ops/lowering.h"

typedef struct attributes {
    as_size dtype;
} attributes;

static void infer(as_ir *ir, const as_ir_node *node) {
    (void)ir;
    node->outputs[0]->dtype = (as_dtype)((const attributes *)node->attributes)->dtype;
    node->outputs[0]->shape = node->inputs[0]->shape;
}

static void cast_constant(const as_literal *from, int64_t from_at, const as_value *out, int64_t at) {
    as_operation wrap;
    if (as_dtype_is_float(out->dtype)) {
        as_host_set_real(out->view.buffer, at, as_literal_real(from, from_at));
    } else if (out->dtype == AS_BOOL) {
        as_host_set_integer(out->view.buffer, at, as_literal_real(from, from_at) != 0);
    } else {
        int64_t value = as_literal_integer(from, from_at);
        as_host_set_integer(out->view.buffer, at,
                            as_wrap_for(out->dtype, &wrap) ? as_elementwise_integer(&wrap, value, 0) : value);
    }
}

static bool fold(as_ir *ir, const as_ir_node *node) {
    const as_value *x = node->inputs[0];
    as_value *out = node->outputs[0];
    if (as_dtype_is_float(x->dtype) && as_dtype_is_float(out->dtype) && x->dtype != AS_F64) {
        out->view = x->view;
        return true;
    }
    as_walk walk;
    out->view = as_new_host_result(ir, out->dtype, &out->shape, &x->view, 1);
    bool has_data = as_walk_start(ir, &x->view, &walk) && as_has_data(ir, &out->view);
    for (int64_t i = 0; has_data && i < walk.count; i++, as_walk_next(&walk)) {
        if (x->storage == AS_STORAGE_CONSTANT) {
            cast_constant(&x->view.buffer->literal, walk.at, out, i);
        } else if (!as_cast_size(ir, x->view.buffer->sizes[walk.at], x->dtype, out->dtype,
                                 &out->view.buffer->sizes[i])) {
            return false;
        }
    }
    return true;
}

/* A narrower count wraps only where it is stored. One of 1 by 1 from near 0 fits 32 bits, as indices do. */
static bool counts_within_indices(as_ir *ir, const as_view *count) {
    as_size elements = as_element_count(&ir->sizes, &count->shape);
    bool fits = as_proves_at_most(&ir->sizes, count->offset, as_add(&ir->sizes, elements, 1)) &&
                as_proves_at_most(&ir->sizes, as_sub(&ir->sizes, -1, elements), count->offset);
    for (int32_t d = 0; d < count->rank; d++) {
        fits = fits && (count->dims[d] == 1 || (count->strides[d] >= -1 && count->strides[d] <= 1));
    }
    return fits;
}

static void lower(as_ir *ir, const as_ir_node *node) {
    const as_value *x = node->inputs[0];
    as_value *out = node->outputs[0];
    if (as_dtype_is_float(x->dtype) && as_dtype_is_float(out->dtype)) {
        out->view = x->view;
        return;
    }
    as_order order = as_joint_order(ir, &x->view, 1, as_wanted_order(out));
    as_operation operation = {.op = AS_EW_VALUE};
    as_view from = as_dtype_is_float(out->dtype) && x->dtype != AS_I64 && !counts_within_indices(ir, &x->view)
                       ? as_view_in_memory(ir, x)
                       : x->view;
    if (out->dtype == AS_BOOL) {
        as_view one = as_broadcast(ir, as_ir_scalar(ir, AS_BOOL, 1)->view, &out->shape);
        out->view =
            as_add_map(ir, (as_operation){.op = AS_EW_MASK}, (as_view[]){from, one}, 2, AS_BOOL, order);
    } else {
        as_wrap_for(out->dtype, &operation);
        out->view = as_add_map(ir, operation, &from, 1, out->stored, order);
    }
}

const as_op as_cast_op = {
    .name = "cast",
    .attribute_bytes = sizeof(attributes),
    .arithmetic = AS_COMPUTES,
    .infer = infer,
    .dim_map = as_same_dim_map,
    .fold = fold,
    .lower = lower,
    .stream = as_stream_by_column,
};

as_value *as_ir_cast(as_ir *ir, as_value *x, as_dtype dtype) {
    return x->dtype == dtype ? x : as_ir_apply(ir, &as_cast_op, &x, 1, &(attributes){dtype});
}

as_dtype as_joint_dtype(as_dtype a, as_dtype b) {
    if (a == b || b == AS_BOOL || as_dtype_is_float(a) > as_dtype_is_float(b)) {
        return a;
    }
    if (a == AS_BOOL || as_dtype_is_float(b) > as_dtype_is_float(a)) {
        return b;
    }
    return !as_dtype_is_float(a) ? AS_I64 : a == AS_F64 || b == AS_F64 ? AS_F64 : AS_F32;
}
