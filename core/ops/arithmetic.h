/* Element-wise operations and casts on sizes, exactly as the device or ONNX would do them on the numbers. */
#ifndef AS_OPS_ARITHMETIC_H
#define AS_OPS_ARITHMETIC_H

#include "core/ir/ir.h"

/*
 * The operands have the type `dtype`, floats being as as_real_encode gives them. A mask's first may be a
 * bool. False if the host cannot follow the operation, which is then left to the device.
 */
bool as_operate_on_sizes(as_ir *ir, as_operation operation, as_dtype dtype, as_size a, as_size b,
                         as_size *out);
bool as_cast_size(as_ir *ir, as_size size, as_dtype from, as_dtype to, as_size *out);

#endif
