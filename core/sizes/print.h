#ifndef AS_SIZES_PRINT_H
#define AS_SIZES_PRINT_H

#include "core/base/text.h"
#include "core/sizes/table.h"

/* Such as "64 * ((height + 1) / 2) - 3", where "/" rounds down. One that is very long ends in "...". */
void as_size_print(const as_sizes *sizes, as_size size, as_text *out);

#endif
