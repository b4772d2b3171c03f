/* Option structs from callers built against any release. */
#ifndef AS_API_OPTIONS_H
#define AS_API_OPTIONS_H

#include <stddef.h>

#include "anyshape/status.h"

/*
 * Copies the fields that the caller's struct has over `defaults`. Both start with their struct_size, and
 * `given` may be NULL. A longer struct is refused unless the fields that this version lacks are zero.
 */
as_status as_options_merge(void *defaults, const void *given, const char *name, as_error *error);

#endif
