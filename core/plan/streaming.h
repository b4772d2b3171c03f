/* What a plan for streams has beyond any other. */
#ifndef AS_PLAN_STREAMING_H
#define AS_PLAN_STREAMING_H

#include "core/json/writer.h"
#include "core/network/network.h"

/*
 * A plan for streams covers every position, and the empty chunk with which one may end. `named` has a bit for
 * each axis that has its range. Any other network's are left as they are.
 */
void as_complete_stream_ranges(const as_network *network, uint32_t *named, as_interval *ranges);
/* Sets the axes of a push to the last position of those ranges. */
void as_put_stream_under_way(const as_network *network, int64_t *axes, bool ends);

/* These write into an open object, and nothing for a network or a layer that is not streamed. */
void as_put_stream(as_json_writer *out, const as_network *network);
void as_put_stream_context(as_json_writer *out, const as_stream_context *context);
/* The list "outputs" of a streaming form. */
void as_put_streamed_outputs(as_json_writer *out, const as_network *form);

/* These read what the first two wrote, if the object has it. The network must be finished. */
as_status as_read_stream(const as_json *json, as_network *network, as_error *error);
as_status as_read_stream_context(const as_json *json, as_stream_context *out, as_error *error);

#endif
