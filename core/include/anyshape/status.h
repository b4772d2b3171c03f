/* How every anyshape call reports failure. The library never prints and never exits. */
#ifndef ANYSHAPE_STATUS_H
#define ANYSHAPE_STATUS_H

#include <stdint.h>

#if defined(__GNUC__) && !defined(__EMSCRIPTEN__)
#define AS_API __attribute__((visibility("default")))
#else
#define AS_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* The numbers are stable; new codes go last. */
typedef enum as_status {
    AS_OK = 0,
    AS_INVALID_ARGUMENT,
    AS_OUT_OF_MEMORY,
    AS_LIMIT_EXCEEDED, /* one of the limits in docs/limits.md */
    AS_UNSUPPORTED,    /* valid, but not something that anyshape does */
    AS_IO_ERROR,
    AS_UNAVAILABLE,  /* a device or a run-time library is missing */
    AS_DEVICE_ERROR, /* the device refused a call */
    AS_COMPILE_ERROR,
    AS_CANCELLED,
    AS_WRONG_RESULT, /* a result differs from its reference */
    AS_INVALID_SIZE, /* the network cannot run at this size */
    AS_INVALID_JSON,
    AS_INVALID_MODEL,
    AS_INVALID_TRACE,
    AS_INVALID_ARRAY,
    AS_WRONG_TYPE,
    AS_UNSUPPORTED_PLAN,
    AS_PLAN_MISMATCH, /* the plan is for another network or other hardware */
    AS_CONFLICT,      /* plans that cannot be merged */
    AS_SINGULAR,

    /* Update plans. */
    AS_MISSING_PLAN,
    AS_LENGTH_MISMATCH,
    AS_INVALID_ENTRY,
    AS_OP_MISMATCH,
    AS_NO_UPDATES,
    AS_UNKNOWN_KEYS,
    AS_INVALID_SOURCE,
    AS_INVALID_INDEX,
    AS_INVALID_CONSTANT,
    AS_INVALID_ITEMS,
    AS_UNKNOWN_KIND,
    AS_INDEX_OUT_OF_RANGE,
    AS_UNSAFE_UPDATE, /* well formed, but it would hand a kernel the wrong size or pointer */

    AS_DEVICE_LOST /* the device or the session can do no more work; the message says what to start anew */
} as_status;

/* The caller owns it, so reporting cannot fail. Every function that takes one also accepts NULL. */
typedef struct as_error {
    as_status status;
    uint32_t line;      /* from 1 in a text input, else 0 */
    uint32_t column;    /* from 1, in characters, else 0 */
    char path[256];     /* where: a JSON Pointer, or the name of a file, node or argument */
    char message[1024]; /* what was found and what is allowed */
} as_error;

/* The code as programs see it in JSON output, such as "unsupported_plan". */
AS_API const char *as_status_name(as_status status);

#ifdef __cplusplus
}
#endif

#endif
