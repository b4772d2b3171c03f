#ifndef AS_IR_PRINT_H
#define AS_IR_PRINT_H

#include "core/base/text.h"
#include "core/ir/ir.h"

/* The IR in its present form, a node or a step a line. docs/architecture.md explains the notation. */
void as_ir_print(const as_ir *ir, as_text *out);

#endif
