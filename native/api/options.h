/* Callers' option structs. */
#ifndef AS_API_OPTIONS_H
#define AS_API_OPTIONS_H

#include "anyshape/status.h"

/*
 * Copies the caller's struct over `own`, which holds the defaults, unless `given` is NULL. Both start with
 * their struct_size, and a struct of another size is refused.
 */
as_status as_options_copy(void *own, const void *given, const char *name, as_error *error);

#endif
