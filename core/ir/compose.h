/* Reading through a map: where its operands are, for a view of its result. */
#ifndef AS_IR_COMPOSE_H
#define AS_IR_COMPOSE_H

#include "core/ir/view.h"

/*
 * A map has read `operand` to write `result`, which has the same shape and is whole. `view` is any view of
 * that result's buffer, and becomes the one of the operand's matching elements. False if strides cannot say
 * that.
 */
bool as_try_compose(as_ir *ir, as_view *view, const as_view *result, const as_view *operand);

#endif
