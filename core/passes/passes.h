/* Each pass takes a valid IR and leaves one, or a fault. passes.def lists them. */
#ifndef AS_PASSES_PASSES_H
#define AS_PASSES_PASSES_H

#include "core/ir/ir.h"

#define AS_PASS(name) void as_pass_##name(as_ir *ir);
#include "core/passes/passes.def"
#undef AS_PASS

#endif
