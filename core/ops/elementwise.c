/* The operations of core/network/elementwise.def, on operands that are broadcast. Each becomes a map. */
#include <math.h>

#include "core/base/dtype.h"
#include "core/ir/host.h"
#include "core/ops/arithmetic.h"
#include "core/ops/common.h"
#include "core/ops/flow.h"
#include "core/ops/lowering.h"

static as_operation operation_of(const as_ir_node *node) {
    const as_elementwise_attributes *own = node->attributes;
    return (as_operation){.op = (as_elementwise)own->operation, .x = (float)own->x, .y = (float)own->y};
}

/* The type in which it computes. A mask's first operand is only tested. */
static as_dtype operand_dtype(const as_ir_node *node) {
    return node->inputs[node->input_count - 1]->dtype;
}

static void infer(as_ir *ir, const as_ir_node *node) {
    as_elementwise op = operation_of(node).op;
    as_dtype dtype = operand_dtype(node);
    as_value *out = node->outputs[0];
    if (!as_dtype_is_float(dtype) && !as_elementwise_takes_integers(op)) {
        as_check_float(ir, node->inputs[0]);
    } else if (as_dtype_is_float(dtype) && !as_elementwise_takes_floats(op)) {
        as_invalid(ir, "it works on integers only");
    }
    out->dtype = as_elementwise_info(op)->is_predicate ? AS_BOOL : dtype;
    out->shape = node->inputs[0]->shape;
    as_broadcast_shape(ir, &out->shape, &node->inputs[node->input_count - 1]->shape);
}

static void operate_on_constants(const as_ir_node *node, const as_literal *a, int64_t a_at,
                                 const as_literal *b, int64_t b_at, int64_t at) {
    const as_elementwise_attributes *own = node->attributes;
    const as_value *out = node->outputs[0];
    as_operation operation = operation_of(node);
    if (!as_dtype_is_float(operand_dtype(node))) {
        int64_t value =
            as_elementwise_integer(&operation, as_literal_integer(a, a_at), as_literal_integer(b, b_at));
        value = as_wrap_for(out->dtype, &operation) ? as_elementwise_integer(&operation, value, 0) : value;
        as_host_set_integer(out->view.buffer, at, out->dtype == AS_BOOL ? value != 0 : value);
        return;
    }
    double value = as_elementwise_apply(operation.op, as_literal_real(a, a_at), as_literal_real(b, b_at),
                                        own->x, own->y);
    if (out->dtype == AS_BOOL) {
        as_host_set_integer(out->view.buffer, at, value != 0);
    } else {
        as_host_set_real(out->view.buffer, at, value);
    }
}

static bool fold(as_ir *ir, const as_ir_node *node) {
    as_value *out = node->outputs[0];
    const as_view views[] = {as_broadcast(ir, node->inputs[0]->view, &out->shape),
                             as_broadcast(ir, node->inputs[node->input_count - 1]->view, &out->shape)};
    out->view = as_new_host_result(ir, out->dtype, &out->shape, views, 2);
    as_walk a;
    as_walk b;
    bool has_data =
        as_walk_start(ir, &views[0], &a) && as_walk_start(ir, &views[1], &b) && as_has_data(ir, &out->view);
    as_size *sizes = out->view.buffer->sizes;
    for (int64_t i = 0; has_data && i < a.count; i++, as_walk_next(&a), as_walk_next(&b)) {
        as_size left;
        as_size right;
        if (!sizes) {
            operate_on_constants(node, &views[0].buffer->literal, a.at, &views[1].buffer->literal, b.at, i);
        } else if (!as_host_size(ir, views[0].buffer, a.at, &left) ||
                   !as_host_size(ir, views[1].buffer, b.at, &right) ||
                   !as_operate_on_sizes(ir, operation_of(node), operand_dtype(node), left, right,
                                        &sizes[i])) {
            return false;
        }
    }
    return true;
}

as_view as_constant_in(as_ir *ir, as_view view, as_order order) {
    as_view compact = view;
    double scalar;
    for (int32_t d = 0; d < view.rank; d++) {
        compact.dims[d] = view.strides[d] == 0 ? 1 : view.dims[d];
    }
    if (!as_is_fixed_constant(ir, &compact) || as_is_scalar(&compact, &scalar) ||
        (as_is_packed(ir, &compact, order) && as_is_whole(ir, &compact))) {
        return view;
    }
    as_view copy = as_new_host_buffer(ir, AS_STORAGE_CONSTANT, view.buffer->dtype, &compact.shape, order);
    if (!as_failed(ir) && !as_has_data(ir, &compact)) {
        copy.buffer->literal.data = NULL;
    }
    as_host_copy(ir, copy, compact);
    return as_broadcast(ir, copy, &view.shape);
}

static bool may_leave_its_type(as_elementwise op) {
    return op != AS_EW_MIN && op != AS_EW_MAX && op != AS_EW_MASK;
}

static void lower(as_ir *ir, const as_ir_node *node) {
    as_value *out = node->outputs[0];
    as_view operands[2];
    for (int32_t i = 0; i < node->input_count; i++) {
        operands[i] =
            as_broadcast(ir, as_packed_if_copied(ir, as_view_in_memory(ir, node->inputs[i])), &out->shape);
    }
    as_order order = as_joint_order(ir, operands, node->input_count, as_wanted_order(out));
    for (int32_t i = 0; i < node->input_count; i++) {
        operands[i] = as_constant_in(ir, operands[i], order); /* so that it can be a side of any layer */
    }
    as_operation operation = operation_of(node);
    out->view = as_add_map(ir, operation, operands, node->input_count, out->stored, order);
    /* A store would wrap it, but a fused reader gets all 64 bits. */
    if (may_leave_its_type(operation.op) && as_wrap_for(out->dtype, &operation)) {
        out->view = as_add_map(ir, operation, &out->view, 1, out->stored, order);
    }
}

static const char *const operation_names[] = {
#define AS_ELEMENTWISE(enumerator, name, ...) #name,
#include "core/network/elementwise.def"
#undef AS_ELEMENTWISE
    NULL};

const as_op as_elementwise_op = {
    .name = "elementwise",
    .attribute_bytes = sizeof(as_elementwise_attributes),
    .fields =
        (const as_op_field[]){{AS_FIELD(as_elementwise_attributes, operation), .choices = operation_names},
                              {AS_FIELD(as_elementwise_attributes, x), .is_real = true},
                              {AS_FIELD(as_elementwise_attributes, y), .is_real = true},
                              {0}},
    .arithmetic = AS_COMPUTES,
    .infer = infer,
    .dim_map = as_broadcast_dim_map,
    .fold = fold,
    .lower = lower,
    .stream = as_stream_by_column,
};

as_elementwise as_operation_of(const as_value *value) {
    return as_made_by(value, &as_elementwise_op) ? operation_of(value->producer).op : AS_EW_COUNT;
}

as_value *as_ir_unary_with(as_ir *ir, as_elementwise operation, as_value *a, double x, double y) {
    return as_ir_apply(ir, &as_elementwise_op, &a, 1, &(as_elementwise_attributes){operation, x, y});
}

as_value *as_ir_unary(as_ir *ir, as_elementwise operation, as_value *a) {
    return as_ir_unary_with(ir, operation, a, 0, 0);
}

/* Small powers by multiplying, which is many times faster, and exact on sizes. NULL for other exponents. */
static as_value *small_power(as_ir *ir, as_value *base, const as_value *power) {
    double exponent;
    if (!as_dtype_is_float(base->dtype) || base->storage == AS_STORAGE_CONSTANT || power->rank > base->rank ||
        as_fixed_count(&power->shape) != 1 || !as_value_is_scalar(power, &exponent) ||
        !as_has_data(ir, &power->view)) {
        return NULL;
    }
    if (exponent == 2 || exponent == 3) {
        as_value *square = as_ir_binary(ir, AS_EW_MUL, base, base);
        return exponent == 3 ? as_ir_binary(ir, AS_EW_MUL, square, base) : square;
    }
    return exponent == 0.5  ? as_ir_unary(ir, AS_EW_SQRT, base)
           : exponent == -1 ? as_ir_unary(ir, AS_EW_RECIPROCAL, base)
                            : NULL;
}

/* A float constant takes its partner's type, so that a model's f32 epsilon does not widen its f16 data. */
static as_dtype common_dtype(const as_value *a, const as_value *b) {
    bool a_constant = a->storage == AS_STORAGE_CONSTANT;
    if (as_dtype_is_float(a->dtype) && as_dtype_is_float(b->dtype) &&
        a_constant != (b->storage == AS_STORAGE_CONSTANT)) {
        return a_constant ? b->dtype : a->dtype;
    }
    return as_joint_dtype(a->dtype, b->dtype);
}

as_value *as_ir_binary(as_ir *ir, as_elementwise operation, as_value *a, as_value *b) {
    as_dtype dtype = common_dtype(a, b);
    a = as_ir_cast(ir, a, operation == AS_EW_MASK ? AS_BOOL : dtype);
    b = operation == AS_EW_MASK ? b : as_ir_cast(ir, b, dtype);
    as_value *power = operation == AS_EW_POW ? small_power(ir, a, b) : NULL;
    if (power) {
        return power;
    }
    as_ir_broadcast_together(ir, &a, &b, 0);
    return as_ir_apply(ir, &as_elementwise_op, (as_value *[]){a, b}, 2,
                       &(as_elementwise_attributes){.operation = operation});
}

as_value *as_ir_with_scalar(as_ir *ir, as_elementwise operation, as_value *a, double b) {
    return as_ir_binary(
        ir, operation, a,
        as_ir_scalar(ir, b == trunc(b) || as_dtype_is_float(a->dtype) ? a->dtype : AS_F32, b));
}

as_value *as_ir_not(as_ir *ir, as_value *truth) {
    return as_ir_with_scalar(ir, AS_EW_EQUAL, truth, 0);
}

/* What is not chosen may be NaN, which a product would pass on and a mask does not. */
as_value *as_ir_select(as_ir *ir, as_value *truth, as_value *yes, as_value *no) {
    as_value *chosen = as_ir_binary(ir, AS_EW_MASK, truth, yes);
    as_value *other = as_ir_binary(ir, AS_EW_MASK, as_ir_not(ir, truth), no);
    return as_ir_binary(ir, yes->dtype == AS_BOOL && no->dtype == AS_BOOL ? AS_EW_MAX : AS_EW_ADD, chosen,
                        other);
}
