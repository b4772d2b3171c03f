/* Sizes that depend on data. Each becomes an axis, which the host reads at the end of a stage. */
#ifndef AS_IMPORT_DATA_SIZES_H
#define AS_IMPORT_DATA_SIZES_H

#include "core/ir/ir.h"

/* A value with the same elements that the host knows, or NULL unless they follow from a few integers. */
as_value *as_bring_to_host(as_ir *ir, as_value *value);

/* The one element of an i64 that counts something on the device, of which there are at most `most`. */
as_size as_read_count(as_ir *ir, as_value *count, as_size most);

/* Adds axes that nothing reads until there are so many from data, as a network's variants all have the same.
 */
void as_pad_data_axes(as_ir *ir, int32_t count);

#endif
