#ifndef AS_MODEL_LOAD_H
#define AS_MODEL_LOAD_H

#include "anyshape/model.h"
#include "core/import/model.h"

/* as_compile_model, after the caller's options, which may be NULL. The model is not changed. */
as_status as_network_from_model(const as_model *model, const as_model_options *options, as_network **out,
                                as_error *error);

#endif
