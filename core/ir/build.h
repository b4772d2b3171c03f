/* Building and rewriting the graph. A node on constants is computed as it is added, and never joins the
 * graph. */
#ifndef AS_IR_BUILD_H
#define AS_IR_BUILD_H

#include "core/ir/ir.h"

/* The axis of this name, which is added if it is new. The name must last as long as the IR. */
as_size as_ir_axis(as_ir *ir, const char *name);
as_value *as_ir_input(as_ir *ir, const char *name, as_dtype dtype, const as_shape *shape);
/* The current origin names the output. */
void as_ir_add_output(as_ir *ir, as_value *value);

/* The view is of a constant, and can be walked. */
as_value *as_ir_constant(as_ir *ir, as_dtype dtype, as_view view);
/* The value points into the literal's data. */
as_value *as_ir_literal(as_ir *ir, const as_literal *literal, const char *name);
/* A constant of no dimensions. For an integer type the value is whole, and at most 2^53. */
as_value *as_ir_scalar(as_ir *ir, as_dtype dtype, double value);
/* Whether it is a constant whose elements are all one and the same. */
bool as_value_is_scalar(const as_value *value, double *out);

/* Adds a node like this one, and fills its `outputs`, which get placeholders after a fault. */
void as_ir_add(as_ir *ir, const as_ir_node *node);
/* The same for a node with one output. */
as_value *as_ir_apply(as_ir *ir, const as_op *op, as_value *const *inputs, int32_t input_count,
                      const void *attributes);

/* The attributes of the value's producer, if that has this operator, and otherwise NULL. */
const void *as_made_by(const as_value *value, const as_op *op);

/*
 * Offers each node to `rewrite`, in order. That gives NULL to keep the node. Or it adds nodes, and gives the
 * value that takes the place of the first output; for others, it sets their `replacement`.
 */
void as_ir_rewrite(as_ir *ir, as_value *(*rewrite)(as_ir *ir, const as_ir_node *node, void *context),
                   void *context);

#endif
