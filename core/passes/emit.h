#ifndef AS_PASSES_EMIT_H
#define AS_PASSES_EMIT_H

#include "core/passes/constant_pool.h"

/*
 * Writes the fused steps to an empty network as its layers, with their tensors, packed constants and rules. A
 * fault of the model's stays in the IR, and any other is returned.
 */
as_status as_emit(as_ir *ir, as_constant_pool *pool, as_network *network, as_error *error);

#endif
