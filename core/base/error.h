/* Filling in an as_error. */
#ifndef AS_BASE_ERROR_H
#define AS_BASE_ERROR_H

#include "anyshape/status.h"

#define AS_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define AS_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Returns from the calling function unless `call` gives AS_OK. */
#define AS_TRY(call)                                                                                         \
    do {                                                                                                     \
        as_status try_status = (call);                                                                       \
        if (try_status != AS_OK) {                                                                           \
            return try_status;                                                                               \
        }                                                                                                    \
    } while (0)

/* Text that is too long is cut at a character's boundary. `path` and the arguments may point into `error`. */
void as_error_set(as_error *error, as_status status, const char *path, const char *format, ...)
    AS_PRINTF(4, 5);

/* The same with no path, unless the error already holds a fault. It serves work that goes on after one. */
void as_error_keep_first(as_error *error, as_status status, const char *format, ...) AS_PRINTF(3, 4);

/* Fills in the error and evaluates to `status`. It is a macro so that static analysis sees the value. */
#define as_fail(error, status, path, ...) (as_error_set(error, status, path, __VA_ARGS__), (status))
#define as_fail_memory(error) as_fail(error, AS_OUT_OF_MEMORY, "", "out of host memory")

#endif
