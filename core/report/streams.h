#ifndef AS_REPORT_STREAMS_H
#define AS_REPORT_STREAMS_H

#include "core/json/writer.h"
#include "core/passes/compile.h"

/* Into an open object: how the model streams along each of its network's axes, or why it does not. */
as_status as_put_streams(as_json_writer *out, const as_model *model, as_compile_options options,
                         const as_network *network, as_error *error);

/* Into an open object: the memory of one stream, and a layer's part of it. Nothing where there is none. */
void as_put_state_bytes(as_json_writer *out, const as_network *network, const int64_t *values);
void as_put_layer_state_bytes(as_json_writer *out, const as_layer *layer, const int64_t *values);

#endif
