/* All that there is to know of a model before it runs. docs/commands.md describes the answer. */
#ifndef AS_REPORT_INFO_H
#define AS_REPORT_INFO_H

#include "core/json/writer.h"
#include "core/passes/compile.h"

/*
 * Compiles the model and writes into an open object. It does so too for a model with unsupported nodes, and
 * then gives AS_UNSUPPORTED. After any other failure, what is written must not be used. `with_streams`
 * compiles it once more for each axis.
 */
as_status as_put_model_info(as_json_writer *out, const as_model *model, as_compile_options options,
                            bool with_streams, as_error *error);

/* Into an open object: a stage's layers, and the axes that the host reads after it. */
void as_put_stage(as_json_writer *out, const as_network *network, int32_t index);

/* Into an open object. A pass that refuses the model stops at once, and leaves only its `fault`. */
void as_put_refusals(as_json_writer *out, const as_refusals *refusals, const as_error *fault);

#endif
