/*
 * The streaming form of a network takes one axis in chunks. It is a network like any other, in which that
 * axis is the chunk's length. After the model's own it has three axes: the chunk's reduced position, the
 * columns that were taken off that, and whether the stream ends with it. Its last input is the stream's
 * state, and its last output the state afterwards.
 */
#ifndef AS_NETWORK_STREAMING_H
#define AS_NETWORK_STREAMING_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define AS_STREAM_POSITION "stream_position"
#define AS_STREAM_OFFSET "stream_offset"
#define AS_STREAM_ENDS "stream_ends"

enum {
    AS_STREAM_AXES = 3,
    AS_STATE_COPIES = 2 /* a push reads one and writes the other */
};

/* Those three are no lengths. */
static inline bool as_is_stream_axis(const char *name) {
    return name && (strcmp(name, AS_STREAM_POSITION) == 0 || strcmp(name, AS_STREAM_OFFSET) == 0 ||
                    strcmp(name, AS_STREAM_ENDS) == 0);
}

/* How much of the stream's input, in its columns, a layer's results depend on. It is only for people. */
typedef struct as_stream_context {
    bool is_streamed;
    int64_t look_back, look_ahead; /* as an output's */
} as_stream_context;

/* Lengths are in columns of the input. */
typedef struct as_streamed_output {
    int32_t dimension;
    int64_t look_back; /* -1 if there is no bound, as with recurrence */
    int64_t look_ahead;
    int64_t columns, input_columns; /* their ratio, in lowest terms */
} as_streamed_output;

typedef struct as_streaming {
    int32_t axis;
    /* From `warm_up` on, positions that are `period` apart have the same sizes. */
    int64_t warm_up, period;
    as_streamed_output *outputs;
    bool reads_offset; /* as for positions that count on. No plan holds this. */
} as_streaming;

/* The least position that stands for this one, so that no size grows with the stream's length. */
static inline int64_t as_reduced_position(const as_streaming *streaming, int64_t position) {
    return position < streaming->warm_up
               ? position
               : streaming->warm_up + (position - streaming->warm_up) % streaming->period;
}

#endif
