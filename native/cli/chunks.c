#include "native/cli/chunks.h"

#include <stdlib.h>
#include <string.h>

#include "anyshape/streaming.h"
#include "core/base/integer.h"
#include "core/network/network.h"

/* An array as lines of columns. One without the axis is a single column, which each push takes again. */
typedef struct lines {
    char *whole;
    int32_t dimension;
    size_t count, columns, column_bytes;
    size_t done; /* columns */
} lines;

typedef struct feed {
    as_device *device;
    as_streamer *streamer;
    int32_t input_count, output_count; /* of the model */
    lines *arrays;                     /* its inputs, then its outputs */
    void **pointers;
    as_port *outputs;
    char *part; /* room for any array's columns */
} feed;

static lines lines_of(const as_port *port, void *host, int32_t dimension) {
    lines array = {host, dimension, 1, 1, .column_bytes = as_dtype_bytes(port->dtype)};
    for (int32_t d = 0; d < port->rank; d++) {
        *(d < dimension    ? &array.count
          : d == dimension ? &array.columns
                           : &array.column_bytes) *= (size_t)port->dims[d];
    }
    return array;
}

/* Between the next columns of the whole and a packed part. */
static void move_columns(lines *array, char *part, size_t columns, bool to_whole) {
    size_t bytes = columns * array->column_bytes;
    for (size_t line = 0; line < array->count && bytes > 0; line++) {
        char *place = array->whole + (line * array->columns + array->done) * array->column_bytes;
        memcpy(to_whole ? place : part + line * bytes, to_whole ? part + line * bytes : place, bytes);
    }
    array->done += array->dimension == AS_NONE ? 0 : columns;
}

static as_status push_chunk(const feed *work, as_session *session, int64_t length, bool ends,
                            as_error *error) {
    for (int32_t i = 0; i < work->input_count; i++) {
        lines *array = &work->arrays[i];
        size_t columns = array->dimension == AS_NONE ? 1 : (size_t)length;
        move_columns(array, work->part, columns, false);
        AS_TRY(as_device_upload(work->device, work->pointers[i], work->part,
                                array->count * columns * array->column_bytes, NULL, error));
    }
    void **results = work->pointers + work->input_count;
    const as_push push = {work->streamer, length, ends, (const void *const *)work->pointers, results};
    AS_TRY(as_streamer_outputs(work->streamer, length, ends, work->outputs, error));
    AS_TRY(as_session_push(session, &push, 1, NULL, error));
    for (int32_t i = 0; i < work->output_count; i++) {
        lines *array = &work->arrays[work->input_count + i];
        AS_TRY(as_device_download(work->device, work->part, results[i], work->outputs[i].bytes, NULL, error));
        move_columns(array, work->part, (size_t)work->outputs[i].dims[array->dimension], true);
    }
    return AS_OK;
}

static as_status prepare(cli *context, feed *work, const cli_call *whole, as_error *error) {
    const as_network *network = context->network;
    size_t most_bytes = 1;
    for (int32_t i = 0; i < work->input_count + work->output_count; i++) {
        int32_t output = i - work->input_count;
        const as_port *port = &whole->ports[i];
        whole->host[i] = output < 0 ? whole->host[i] : malloc(port->bytes + 1);
        if (!whole->host[i] && port->bytes > 0) {
            return as_fail_memory(error);
        }
        work->arrays[i] = lines_of(port, whole->host[i],
                                   output < 0 ? as_streaming_input_dimension(network, i)
                                              : network->streaming->outputs[output].dimension);
        AS_TRY(as_device_allocate(work->device, port->bytes, NULL, &work->pointers[i], error));
        most_bytes = port->bytes > most_bytes ? port->bytes : most_bytes;
    }
    work->part = malloc(most_bytes);
    return work->part ? AS_OK : as_fail_memory(error);
}

as_status cli_run_in_chunks(cli *context, const cli_call *whole, int64_t chunk, as_error *error) {
    const as_network *network = context->network;
    feed work = {context->device, NULL, network->input_count - 1, .output_count = network->output_count - 1};
    size_t count = (size_t)work.input_count + (size_t)work.output_count;
    work.arrays = AS_NEW(&context->arena, lines, count);
    work.pointers = (void **)as_arena_allocate(&context->arena, count, sizeof(void *));
    work.outputs = AS_NEW(&context->arena, as_port, count);
    if (!work.arrays || !work.pointers || !work.outputs) {
        return as_fail_memory(error);
    }
    as_status status = prepare(context, &work, whole, error);
    if (status == AS_OK) {
        status = as_streamer_open(context->session, whole->axes, &work.streamer, error);
    }
    for (int64_t left = whole->axes[network->streaming->axis]; status == AS_OK && left > 0; left -= chunk) {
        status = push_chunk(&work, context->session, as_min(left, chunk), left <= chunk, error);
    }
    as_streamer_close(work.streamer);
    for (size_t i = 0; i < count; i++) {
        as_device_free(work.device, work.pointers[i], NULL);
    }
    free(work.part);
    return status;
}
