/* ONNX Runtime's functions, and the way between its statuses and types and ours. */
#ifndef AS_ONNXRUNTIME_ORT_H
#define AS_ONNXRUNTIME_ORT_H

#include <onnxruntime_c_api.h>

#include "anyshape/model.h"
#include "core/base/arena.h"
#include "core/base/dtype.h"
#include "core/base/error.h"

#define AS_PROVIDER_NAME "AnyshapeExecutionProvider"

#define AS_NO_INDEX (-1)

/* The minor versions of ONNX Runtime from which on these hold. */
enum {
    AS_OLDEST_ORT = 23,              /* it has the structs that the provider fills */
    AS_ORT_TELLS_UNKNOWN_RANKS = 24, /* before, a tensor of unknown rank looks like a scalar */
    AS_ORT_FUSES_IN_MANY_GRAPHS =
        25, /* before, fused nodes of two graphs get one name, and the session fails */
    AS_ORT_PASSES_IMPLICIT_INPUTS =
        28 /* before, a fused node lacks the values that only its subgraphs read */
};

typedef struct as_ort {
    const OrtApi *api;
    uint32_t version; /* the minor one */
    const OrtLogger *logger;
} as_ort;

/* Releases the status. */
as_status as_from_ort_status(const as_ort *ort, OrtStatus *status, as_error *error);
/* NULL for AS_OK. */
OrtStatus *as_to_ort_status(const as_ort *ort, as_status status, const as_error *error);

/* Calls a function of OrtApi, and returns from the calling function if it fails. That has an `error`. */
#define AS_ORT_TRY(ort, call) AS_TRY(as_from_ort_status(ort, (ort)->api->call, error))

/* The same for a pair of functions that count and list an owner's parts, into `list.items` and `list.count`.
 */
#define AS_ORT_LIST(ort, arena, count_function, list_function, owner, list)                                  \
    do {                                                                                                     \
        AS_ORT_TRY(ort, count_function(owner, &(list).count));                                               \
        (list).items = as_arena_allocate(arena, (list).count, sizeof(void *));                               \
        AS_TRY((list).items ? AS_OK : as_fail_memory(error));                                                \
        AS_ORT_TRY(ort, list_function(owner, (list).items, (list).count));                                   \
    } while (0)

typedef struct as_ort_infos {
    const OrtValueInfo **items; /* NULL for an optional input or output that is left out */
    size_t count;
} as_ort_infos;

typedef struct as_ort_nodes {
    const OrtNode **items;
    size_t count;
} as_ort_nodes;

void as_ort_log(const as_ort *ort, OrtLoggingLevel level, const char *format, ...) AS_PRINTF(3, 4);

/* Describes a tensor, all but its name. AS_UNSUPPORTED for a type or a rank that anyshape lacks. */
as_status as_read_ort_tensor(const as_ort *ort, const OrtValue *tensor, as_port *port, const void **data,
                             as_error *error);

#endif
