/* The functions of nodes.def. Each adds the IR's nodes for one of the model's, and sets its outputs. */
#ifndef AS_IMPORT_TRANSLATORS_H
#define AS_IMPORT_TRANSLATORS_H

#include "core/import/translation.h"

#define AS_NODE(op, function, ...) void as_translate_##function(const as_translation *t);
#include "core/import/nodes.def"
#undef AS_NODE

/* The variant is the row of core/network/elementwise.def. */
void as_translate_elementwise(const as_translation *t);
/* For an operator of core/ops that has an ONNX form. */
void as_translate_form(const as_translation *t);

#endif
