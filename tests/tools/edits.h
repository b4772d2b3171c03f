/* Every way to spoil one value of a JSON text. */
#ifndef AS_TESTS_EDITS_H
#define AS_TESTS_EDITS_H

#include "core/base/text.h"

/* What would end a constant in a kernel's source, and go on with code. */
#define EDIT_INJECTION "1;\n#error injected\nconstexpr int X = 1"

/* `pointer` is the JSON Pointer of the value. check_context names the edit. */
typedef void edit_visitor(void *context, const char *pointer, const as_text *edited);

/*
 * Visits the text once for each edit of each value whose pointer starts with `under`. A number becomes its
 * neighbours and the edges of ranges; a string becomes code, each kernel family's name if it is one, and
 * nothing; a key becomes code; and each member and item is left out.
 */
void visit_edits(const as_text *text, const char *under, edit_visitor *visit, void *context);

#endif
