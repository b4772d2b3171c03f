/*
 * Streams: a model takes one axis in chunks of any lengths, and the outputs, joined, equal those of one call
 * on the joined inputs. docs/streaming.md is the guide.
 *
 * Load the model with as_model_options.stream_axis, and create a session of that network. It has the model's
 * axes, inputs and outputs, and after them three axes, an input and an output that the calls here fill in.
 */
#ifndef ANYSHAPE_STREAMING_H
#define ANYSHAPE_STREAMING_H

#include "anyshape.h"

#ifdef __cplusplus
extern "C" {
#endif

/* One stream's position and state. (An as_stream is a GPU's queue.) */
typedef struct as_streamer as_streamer;

/* How an output follows the input. Lengths are in columns of the input: its steps along the axis. */
typedef struct as_streaming_info {
    uint32_t struct_size;                  /* set it before the call */
    int32_t axis, dimension;               /* the network's axis, and the output's dimension along it */
    int64_t look_back;                     /* the most by which a result reaches back. -1: no bound. */
    int64_t look_ahead;                    /* the most by which the output lags */
    int64_t output_columns, input_columns; /* the ratio, in lowest terms */
} as_streaming_info;
#define AS_STREAMING_INFO_INIT                                                                               \
    { sizeof(as_streaming_info), 0, 0, 0, 0, 0, 0 }

/* The network that its model would give with this stream_axis. Neither needs the other afterwards. */
AS_API as_status as_network_streaming_form(const as_network *network, const char *axis, as_network **out,
                                           as_error *error);
/* NULL unless the network is a streaming form. */
AS_API const char *as_network_stream_axis(const as_network *network);

AS_API as_status as_streaming_describe(const as_network *network, int32_t output, as_streaming_info *info,
                                       as_error *error);
/* The dimension of an input that comes in chunks, or -1 if it has none. */
AS_API int32_t as_streaming_input_dimension(const as_network *network, int32_t input);
/* The device memory of one stream, which holds its state twice. The streamed axis in `axes` is ignored. */
AS_API as_status as_streaming_state_bytes(const as_network *network, const int64_t *axes, uint64_t *bytes,
                                          as_error *error);
/* As as_network_find_axes, from one chunk of the model's own inputs. */
AS_API as_status as_streaming_find_axes(const as_network *network, const as_port *inputs, int64_t *axes,
                                        as_error *error);

/* `axes` fixes the other axes, such as the batch, for the stream's life. It is a call on the session. */
AS_API as_status as_streamer_open(as_session *session, const int64_t *axes, as_streamer **out,
                                  as_error *error);
/* At any point, from any thread, but before the session is destroyed. It does not wait for queued pushes. */
AS_API void as_streamer_close(as_streamer *streamer);
/* Forgets all input, so that the next push starts a new stream. */
AS_API void as_streamer_reset(as_streamer *streamer);
/* Pushes of equal lengths at equal phases have outputs of equal shapes, so a caller may remember those. */
AS_API int64_t as_streamer_phase(const as_streamer *streamer);
/* Describes the model's outputs as the next push would give them. */
AS_API as_status as_streamer_outputs(const as_streamer *streamer, int64_t length, bool ends, as_port *outputs,
                                     as_error *error);

typedef struct as_push {
    as_streamer *streamer;
    int64_t length;            /* of the chunk; may be 0 */
    bool ends;                 /* no input follows, so all output that is left comes now */
    const void *const *inputs; /* an input without the axis comes whole, the same with each push */
    void *const *outputs;
} as_push;

/*
 * Queues one push for each of up to AS_MAX_ITEMS different streams of the session, as a ragged batch. A
 * stream that ends takes no more until it is reset. Unless the status is AS_OK, every stream is as it was,
 * and if one of several pushes is at fault the error's path is "/items/N". Pushes cannot be captured.
 */
AS_API as_status as_session_push(as_session *session, const as_push *pushes, int32_t count, as_stream stream,
                                 as_error *error);

#ifdef __cplusplus
}
#endif

#endif
