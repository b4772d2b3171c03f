#ifndef AS_IMPORT_IMPORT_H
#define AS_IMPORT_IMPORT_H

#include "core/import/model.h"
#include "core/import/refusals.h"
#include "core/ir/ir.h"

/*
 * Builds the model's graph in an empty IR, which then points into the model. What is unsupported goes into
 * `refusals` and the work goes on, so that one message can list it all; the IR is of no use then. Any other
 * fault stays in the IR.
 */
void as_import(as_ir *ir, const as_model *model, as_refusals *refusals);

#endif
