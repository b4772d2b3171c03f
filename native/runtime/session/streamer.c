/*
 * A stream is a position and two copies of a state. A push reads one copy and writes the other, and they
 * change places only once it is queued, so one that fails changes nothing.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "anyshape/streaming.h"
#include "native/api/streaming.h"
#include "native/memory/memory.h"
#include "native/runtime/session/batch.h"

struct as_streamer {
    as_session *session;
    int64_t position; /* the columns that it has taken */
    bool has_ended;
    bool is_in_call;
    int current; /* of the two states */
    char *memory;
    size_t state_bytes;
    /* The arguments of its push, with the state after the caller's inputs and after the outputs. */
    int64_t axes[AS_MAX_AXES];
    void *pointers[];
};

/* Memory comes in the order of the session's own stream, which its next call must then follow. */
static as_status allocate_states(as_streamer *streamer, as_error *error) {
    as_session *session = streamer->session;
    as_device *device = session->device;
    AS_TRY(as_memory_allocate(device, 2 * streamer->state_bytes, session->stream, (void **)&streamer->memory,
                              error));
    AS_TRY(device->ops->stream_wait(device, session->stream, session->last_call, error));
    return device->ops->event_record(device, session->last_call, session->stream, error);
}

as_status as_streamer_open(as_session *session, const int64_t *axes, as_streamer **out, as_error *error) {
    if (out) {
        *out = NULL;
    }
    if (!session || !out) {
        return as_fail(error, AS_INVALID_ARGUMENT, session ? "out" : "session",
                       "session and out must not be NULL");
    }
    const as_network *network = session->network;
    int64_t own_axes[AS_MAX_AXES] = {0};
    as_port state;
    AS_TRY(as_check_streaming(network, error));
    AS_TRY(as_push_axes(network, axes, own_axes, error));
    AS_TRY(as_describe_push(network, own_axes, NULL, &state, error));
    size_t port_count = (size_t)network->input_count + (size_t)network->output_count;
    as_streamer *streamer = calloc(1, sizeof *streamer + port_count * sizeof(void *));
    if (!streamer) {
        return as_fail_memory(error);
    }
    streamer->session = session;
    streamer->state_bytes = state.bytes;
    memcpy(streamer->axes, own_axes, sizeof own_axes);
    as_status status = allocate_states(streamer, error);
    if (status != AS_OK) {
        as_streamer_close(streamer);
        return status;
    }
    *out = streamer;
    return AS_OK;
}

void as_streamer_close(as_streamer *streamer) {
    if (streamer && streamer->memory) {
        const as_session *session = streamer->session;
        as_device *device = session->device;
        device->ops->stream_wait(device, session->stream, session->last_call, NULL);
        as_memory_release(device, streamer->memory, session->stream);
    }
    free(streamer);
}

void as_streamer_reset(as_streamer *streamer) {
    if (streamer) {
        streamer->position = 0;
        streamer->has_ended = false;
    }
}

int64_t as_streamer_phase(const as_streamer *streamer) {
    return !streamer || streamer->has_ended
               ? -1
               : as_reduced_position(streamer->session->network->streaming, streamer->position);
}

static as_status find_axes(const as_streamer *streamer, int64_t length, bool ends, int64_t *axes,
                           as_error *error) {
    if (!streamer || streamer->has_ended) {
        return as_fail(error, AS_INVALID_ARGUMENT, "streamer",
                       streamer ? "the stream has ended; reset it to start another"
                                : "streamer must not be NULL");
    }
    const as_network *network = streamer->session->network;
    if (length < 0 || length > AS_MAX_TENSOR_BYTES) {
        return as_fail(error, AS_INVALID_SIZE, "length",
                       "a chunk's length is %" PRId64 "; it must be from 0 to 2^42", length);
    }
    memmove(axes, streamer->axes, sizeof streamer->axes);
    axes[network->streaming->axis] = length;
    int64_t *own = &axes[network->axis_count - AS_STREAM_AXES];
    own[0] = as_streamer_phase(streamer);
    /* Pushes with equal axes share the work of finding their sizes. */
    own[1] = network->streaming->reads_offset ? streamer->position - own[0] : 0;
    own[2] = ends;
    return AS_OK;
}

as_status as_streamer_outputs(const as_streamer *streamer, int64_t length, bool ends, as_port *outputs,
                              as_error *error) {
    int64_t axes[AS_MAX_AXES];
    AS_TRY(find_axes(streamer, length, ends, axes, error));
    return as_describe_push(streamer->session->network, axes, outputs, NULL, error);
}

static as_status prepare_push(const as_session *session, const as_push *push, as_item *item,
                              as_error *error) {
    as_streamer *streamer = push->streamer;
    if (!streamer || streamer->session != session || streamer->is_in_call) {
        return as_fail(error, AS_INVALID_ARGUMENT, "streamer",
                       "each push needs another stream of this session");
    }
    if (!push->inputs || !push->outputs) {
        return as_fail(error, AS_INVALID_ARGUMENT, push->inputs ? "outputs" : "inputs",
                       "inputs and outputs must not be NULL");
    }
    AS_TRY(find_axes(streamer, push->length, push->ends, streamer->axes, error));
    size_t input_count = (size_t)session->network->input_count - 1;
    size_t output_count = (size_t)session->network->output_count - 1;
    void **outputs = streamer->pointers + input_count + 1;
    memcpy((void *)streamer->pointers, (const void *)push->inputs, input_count * sizeof(void *));
    memcpy((void *)outputs, (const void *)push->outputs, output_count * sizeof(void *));
    streamer->pointers[input_count] = streamer->memory + (streamer->current ? streamer->state_bytes : 0);
    outputs[output_count] = streamer->memory + (streamer->current ? 0 : streamer->state_bytes);
    *item = (as_item){streamer->axes, (const void *const *)streamer->pointers, outputs, NULL};
    streamer->is_in_call = true;
    return AS_OK;
}

static void advance(const as_push *push) {
    as_streamer *streamer = push->streamer;
    streamer->position += push->length;
    streamer->has_ended = push->ends;
    streamer->current = !streamer->current;
}

static as_status check_call(as_session *session, const as_push *pushes, int32_t count, as_stream stream,
                            as_error *error) {
    if (!session || count < 0 || count > AS_MAX_ITEMS || (!pushes && count > 0)) {
        return as_fail(error, AS_INVALID_ARGUMENT, session ? "pushes" : "session",
                       "a call needs a session, and from 0 to %d pushes", AS_MAX_ITEMS);
    }
    bool capturing;
    AS_TRY(session->device->ops->stream_is_capturing(session->device, stream, &capturing, error));
    return capturing ? as_fail(error, AS_UNSUPPORTED, "stream",
                               "a push moves its stream on, so it cannot be captured")
                     : AS_OK;
}

as_status as_session_push(as_session *session, const as_push *pushes, int32_t count, as_stream stream,
                          as_error *error) {
    AS_TRY(check_call(session, pushes, count, stream, error));
    as_item items[AS_MAX_ITEMS];
    as_status status = AS_OK;
    int32_t prepared = 0;
    while (prepared < count && status == AS_OK) {
        status = prepare_push(session, &pushes[prepared], &items[prepared], error);
        if (status == AS_OK) {
            prepared++;
        } else if (count > 1) {
            as_blame_item(&(as_queued_item){.number = prepared}, status, error);
        }
    }
    if (status == AS_OK) {
        status = count == 1
                     ? as_session_run(session, items->axes, items->inputs, items->outputs, stream, error)
                     : as_session_run_many(session, items, count, stream, error);
    }
    for (int32_t i = 0; i < prepared; i++) {
        pushes[i].streamer->is_in_call = false;
        if (status == AS_OK) {
            advance(&pushes[i]);
        }
    }
    return status;
}
