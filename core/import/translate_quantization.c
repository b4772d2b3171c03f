/* QuantizeLinear and DequantizeLinear, computed in floats. A pair of them never leaves floats. */
#include <string.h>

#include "core/base/dtype.h"
#include "core/import/translators.h"

/* A scale or zero point as f32 that broadcasts to x: one for all, for each index of an axis, or for each
 * block. */
static as_value *spread(const as_translation *t, as_value *parameter) {
    as_ir *ir = t->ir;
    const as_value *x = t->inputs[0];
    int64_t block = as_integer_attribute(t, "block_size", 0);
    parameter = as_dtype_is_float(parameter->dtype) ? parameter : as_ir_cast(ir, parameter, AS_F32);
    if (as_fixed_count(&parameter->shape) == 1) {
        return as_to_scalar(ir, parameter);
    }
    int32_t axis = as_axis_attribute(t, "axis", 1, x->rank);
    if (block == 0) {
        return as_along_axis(ir, parameter, axis, x->rank);
    }
    if (block < 0 || block > INT32_MAX || parameter->rank != x->rank) {
        as_invalid(ir, "blocks need a size above 0, and a scale with the input's %d dimensions", x->rank);
        return parameter;
    }
    as_require_equal(ir, as_div_up(&ir->sizes, x->dims[axis], block), parameter->dims[axis],
                     "there must be a scale for each block");
    as_shape joined = parameter->shape;
    joined.dims[axis] = as_mul(&ir->sizes, joined.dims[axis], block);
    as_value *apart = as_ir_unsqueeze(ir, parameter, axis + 1);
    as_shape repeated = apart->shape;
    repeated.dims[axis + 1 < AS_MAX_RANK ? axis + 1 : axis] = block;
    return as_ir_slice(ir, as_ir_reshape(ir, as_ir_expand(ir, apart, &repeated), &joined), axis, 0,
                       x->dims[axis], 1);
}

void as_translate_quantize(const as_translation *t) {
    as_ir *ir = t->ir;
    as_value *zero = as_input(t, 2);
    as_dtype dtype = zero ? zero->dtype : as_type_attribute(t, "output_dtype", AS_U8);
    if (dtype != AS_U8 && dtype != AS_I8) {
        as_unsupported(ir, "it quantizes to %s, and not to i8 or u8", as_dtype_name(dtype));
    }
    as_value *steps =
        as_ir_unary(ir, AS_EW_ROUND, as_ir_binary(ir, AS_EW_DIV, t->inputs[0], spread(t, t->inputs[1])));
    steps = zero ? as_ir_binary(ir, AS_EW_ADD, steps, spread(t, zero)) : steps;
    double lowest = dtype == AS_U8 ? 0 : INT8_MIN;
    t->outputs[0] =
        as_ir_cast(ir, as_ir_unary_with(ir, AS_EW_CLIP, steps, lowest, lowest + UINT8_MAX), dtype);
}

void as_translate_dequantize(const as_translation *t) {
    as_ir *ir = t->ir;
    as_value *x = t->inputs[0];
    as_dtype dtype = as_type_attribute(t, "output_dtype", t->inputs[1]->dtype);
    bool was_quantized = as_made_by(x, &as_cast_op) && strcmp(x->producer->origin->op, "QuantizeLinear") == 0;
    as_value *steps = as_ir_cast(ir, was_quantized ? x->producer->inputs[0] : x, dtype);
    steps = as_input(t, 2) ? as_ir_binary(ir, AS_EW_SUB, steps, spread(t, t->inputs[2])) : steps;
    t->outputs[0] = as_ir_binary(ir, AS_EW_MUL, steps, spread(t, t->inputs[1]));
}
