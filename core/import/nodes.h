/* The ONNX operators that anyshape knows. */
#ifndef AS_IMPORT_NODES_H
#define AS_IMPORT_NODES_H

#include "core/import/translation.h"

bool as_is_known_operator(const char *op);
/* What to do about an operator that is not known, or "". */
const char *as_advice_for_operator(const char *op);
/* Checks the node's form against its known operator, which is not If, and translates it. */
void as_translate(as_translation *t);

#endif
