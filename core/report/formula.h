/* A network's size expressions, for people. */
#ifndef AS_REPORT_FORMULA_H
#define AS_REPORT_FORMULA_H

#include "core/base/text.h"
#include "core/network/network.h"

/* Such as "2 * ((height + 1) / 2) - 3", where "/" rounds down. One that is very long has "..." in places. */
void as_print_formula(const as_network *network, as_expr expr, as_text *out);

#endif
