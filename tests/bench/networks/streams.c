/*
 * Times pushes beside uniform calls of the same columns, and beside chunks that overlap by the model's
 * context. Each has a plan for just its sizes. The model has one input and one output, and two axes,
 * of which the first is the batch.
 *
 *   bench_streams MODEL.onnx DEVICE PRECISION CHUNK STREAMS...
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "anyshape/model.h"
#include "anyshape/streaming.h"
#include "core/base/dtype.h"
#include "native/system/clock.h"

enum {
    ROUNDS = 5,
    UTTERANCE_CHUNKS = 16
};
static const double round_us = 50e3;

static as_error error;
static as_device *device;

static void check(as_status status) {
    if (status != AS_OK) {
        fprintf(stderr, "%s\n", error.message);
        exit(1);
    }
}

/* Either one call at these axes, or a push to each stream. */
typedef struct work {
    as_session *session;
    int64_t axes[2];
    as_push *pushes;
    int32_t count;
    void *input, *output;
} work;

static void run(const work *own) {
    check(own->pushes ? as_session_push(own->session, own->pushes, own->count, NULL, &error)
                      : as_session_run(own->session, own->axes, (const void *const *)&own->input,
                                       &own->output, NULL, &error));
}

/* The best of some rounds of calls back to back, the host's work included. */
static double time_us(const work *own) {
    double best_us = INFINITY;
    for (int round = 0, calls = 1; round <= ROUNDS; round++) {
        double start_us = as_clock_us();
        for (int i = 0; i < calls; i++) {
            run(own);
        }
        check(as_device_finish(device, NULL, &error));
        best_us = fmin(best_us, (as_clock_us() - start_us) / calls);
        calls = (int)ceil(round_us / best_us);
    }
    return best_us;
}

static void allocate(const as_network *whole, work *own) {
    as_port input;
    as_port output;
    check(as_network_ports(whole, own->axes, &input, &output, &error));
    check(as_device_allocate(device, input.bytes, NULL, &own->input, &error));
    check(as_device_allocate(device, output.bytes, NULL, &own->output, &error));
    void *values = malloc(input.bytes);
    for (size_t i = 0; values && i < input.bytes / as_dtype_bytes(input.dtype); i++) {
        as_element_store(values, input.dtype, (int64_t)i, sin((double)i));
    }
    check(as_device_upload(device, own->input, values, input.bytes, NULL, &error));
    free(values);
}

static void release(const work *own) {
    as_device_free(device, own->input, NULL);
    as_device_free(device, own->output, NULL);
}

/* For ragged batches, if `items` is above 1. */
static as_session *open_tuned(as_network *network, int64_t batch, int64_t length, int64_t items) {
    const as_range ranges[] = {{as_network_axis_name(network, 0), batch, batch},
                               {as_network_axis_name(network, 1), length, length},
                               {AS_ITEM_COUNT, items, items},
                               {AS_TOTAL_SIZE, items * length, items * length}};
    as_plan *plan;
    as_session *session;
    check(as_plan_create(network, ranges, items > 1 ? 4 : 2, NULL, 0, &plan, &error));
    check(as_tune(plan, network, device, NULL, &error));
    check(as_session_create(network, device, plan, NULL, &session, &error));
    as_plan_destroy(plan);
    return session;
}

static double uniform_us(as_network *whole, int64_t batch, int64_t length) {
    work own = {open_tuned(whole, batch, length, 1), .axes = {batch, length}};
    allocate(whole, &own);
    double us = time_us(&own);
    release(&own);
    as_session_destroy(own.session);
    return us;
}

/* Pushes of more than the context come first, and bring each stream to its steady state. */
static double pushes_us(const as_network *whole, as_network *streaming, int32_t count, int64_t chunk,
                        int64_t context) {
    as_session *session = open_tuned(streaming, 1, chunk, count);
    static as_push pushes[AS_MAX_ITEMS];
    static work arrays[AS_MAX_ITEMS];
    const work own = {session, .pushes = pushes, .count = count};
    for (int32_t i = 0; i < count; i++) {
        arrays[i] = (work){.axes = {1, chunk + context}};
        allocate(whole, &arrays[i]);
        pushes[i] = (as_push){NULL, chunk, false, (const void *const *)&arrays[i].input, &arrays[i].output};
        check(as_streamer_open(session, arrays[i].axes, &pushes[i].streamer, &error));
    }
    for (int64_t pushed = 0; pushed <= context; pushed += chunk) {
        run(&own);
    }
    double us = time_us(&own);
    for (int32_t i = 0; i < count; i++) {
        as_streamer_close(pushes[i].streamer);
        release(&arrays[i]);
    }
    as_session_destroy(session);
    return us;
}

int main(int argc, char **argv) {
    as_model_options options = AS_MODEL_OPTIONS_INIT;
    if (argc < 6 || !as_precision_parse(argv[3], &options.precision)) {
        fprintf(stderr, "usage: bench_streams MODEL.onnx DEVICE PRECISION CHUNK STREAMS...\n");
        return 2;
    }
    as_network *whole;
    as_network *streaming;
    as_streaming_info info = AS_STREAMING_INFO_INIT;
    check(as_device_open(argv[2], NULL, &device, &error));
    check(as_network_from_onnx(argv[1], &options, &whole, &error));
    if (as_network_axis_count(whole) != 2 || as_network_input_count(whole) != 1 ||
        as_network_output_count(whole) != 1) {
        fprintf(stderr, "the model must have one input, one output and two axes\n");
        return 2;
    }
    options.stream_axis = as_network_axis_name(whole, 1);
    check(as_network_from_onnx(argv[1], &options, &streaming, &error));
    check(as_streaming_describe(streaming, 0, &info, &error));
    int64_t chunk = strtol(argv[4], NULL, 10);
    int64_t context = info.look_ahead + (info.look_back > 0 ? info.look_back : 0);
    printf("streams,push_us,uniform_us,push_over_uniform,overlapped_us,share_of_utterance_us\n");
    for (int i = 5; i < argc; i++) {
        int32_t count = (int32_t)fmin(fmax(strtod(argv[i], NULL), 1), AS_MAX_ITEMS);
        double push = pushes_us(whole, streaming, count, chunk, context);
        double uniform = uniform_us(whole, count, chunk);
        printf("%d,%.0f,%.0f,%.2f,%.0f,", count, push, uniform, push / uniform,
               uniform_us(whole, count, chunk + context));
        if (count == 1) {
            printf("%.0f", uniform_us(whole, 1, UTTERANCE_CHUNKS * chunk) / UTTERANCE_CHUNKS);
        }
        printf("\n");
        fflush(stdout);
    }
    as_network_destroy(streaming);
    as_network_destroy(whole);
    as_device_close(device);
    return 0;
}
