/* Applies a caller's options to a model: free axes and pinned inputs. */
#ifndef AS_MODEL_CONFIGURE_H
#define AS_MODEL_CONFIGURE_H

#include "anyshape/model.h"
#include "core/passes/compile.h"

/* What as_compile_model takes. The model points into the original. */
typedef struct as_configured_model {
    as_model model;
    as_compile_options options;
} as_configured_model;

/* `options` may be NULL. Release out->model.arena whatever the status. */
as_status as_model_configure(const as_model *model, const as_model_options *options, as_configured_model *out,
                             as_error *error);

#endif
