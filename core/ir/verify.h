#ifndef AS_IR_VERIFY_H
#define AS_IR_VERIFY_H

#include "core/ir/ir.h"

/*
 * Checks what every pass must leave true, and changes nothing that a later pass could notice. A broken IR is
 * a fault of anyshape's and not of the model's, so it gets AS_WRONG_RESULT.
 *
 *   graph   A value is made once, before it is read. Inferring a node again gives its outputs' types.
 *   steps   A buffer is written before it is read, and never if it is an input or on the host. A map's views
 *           have one shape. The lists of uses are complete.
 */
void as_ir_verify(as_ir *ir);

#endif
