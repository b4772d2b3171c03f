/* Deep copies into a model's arena. After a failure the model's totals count what was copied so far. */
#ifndef AS_MODEL_COPY_H
#define AS_MODEL_COPY_H

#include "core/import/model.h"

as_status as_model_copy_text(as_model *model, const char *text, const char **out, as_error *error);
as_status as_model_copy_texts(as_model *model, const char *const *texts, int32_t count, const char ***out,
                              as_error *error);
/* Makes the literal point to a copy of its data. */
as_status as_model_own_data(as_model *model, as_literal *literal, as_error *error);
/* Copies a builder's graph, to be an attribute of a node of the model's main graph. */
as_status as_model_copy_subgraph(as_model *model, const as_model_graph *graph, const as_model_graph **out,
                                 as_error *error);

#endif
