/*
 * Chooses the nodes that we run. Only the compiler knows all that it refuses, so each group is compiled
 * before it is claimed. The node that a refusal names is left to ONNX Runtime, and the group is gathered
 * again.
 */
#ifndef AS_ONNXRUNTIME_CLAIMS_H
#define AS_ONNXRUNTIME_CLAIMS_H

#include "native/onnxruntime/partition.h"

typedef struct as_claim {
    as_partition *partition; /* whoever takes it sets this to NULL */
    as_ort_nodes nodes;      /* which last as long as the graph */
} as_claim;

/* Zeroed, it is empty. */
typedef struct as_claims {
    as_arena arena;
    as_claim *items;
    int32_t count;
} as_claims;

/* Release the claims whatever the status. */
as_status as_find_claims(as_provider_context *context, const OrtGraph *graph, as_claims *out,
                         as_error *error);
/* Leaves them empty. */
void as_claims_release(as_claims *claims);

#endif
