#ifndef AS_MODEL_LOAD_H
#define AS_MODEL_LOAD_H

#include "anyshape/model.h"
#include "native/model/file.h"

/* as_compile_model, after the caller's options, which may be NULL. The model is not changed. */
as_status as_network_from_model(const as_model *model, const as_model_options *options, as_network **out,
                                as_error *error);
/* The same for a file's model. */
as_status as_network_from_file(const as_model_file *file, const as_model_options *options, as_network **out,
                               as_error *error);

/* The options with which a saved session's network was made. They point into it. */
as_model_options as_saved_options(const as_saved *saved);
/* NULL if it has none. */
as_status as_saved_plan(const as_saved *saved, as_plan **out, as_error *error);

#endif
