/* From a model to a network: the import and the passes, once for each variant. */
#ifndef AS_PASSES_COMPILE_H
#define AS_PASSES_COMPILE_H

#include "core/import/external.h"
#include "core/import/model.h"
#include "core/import/refusals.h"
#include "core/passes/pipeline.h"

typedef struct as_compile_options {
    as_precision precision;
    const char *stream_axis; /* if not NULL, the streaming form of the first variant is made */
    as_pass_options passes;  /* only the first variant is printed */
    /* If not NULL, it is empty, and gets all that is unsupported. After AS_OK, that is in variants left out.
     */
    as_refusals *refusals;
} as_compile_options;

/* The network does not point into the model. On failure *out is NULL. */
as_status as_compile_model(const as_model *model, const as_compile_options *options, as_network **out,
                           as_error *error);

/* as_onnx_read, then as_compile_model. The network does not point into `data`. */
as_status as_compile_onnx(const void *data, size_t bytes, const char *name, const as_external_files *files,
                          const as_compile_options *options, as_network **out, as_error *error);

#endif
