/* Streams through the C API, alone and in batches, against one call on the CPU. */
#include <stdlib.h>
#include <string.h>

#include "anyshape/streaming.h"
#include "core/base/dtype.h"
#include "core/base/integer.h"
#include "core/dispatch/precedence.h"
#include "core/ops/splice.h"
#include "core/plan/plan.h"
#include "tests/model/sketch.h"

enum {
    CHANNELS = 8,
    STREAMS = 3,
    MAX_FRAMES = 23,
    ROOM = 8 * MAX_FRAMES * CHANNELS /* elements of any input or output */
};

/* Time is outermost at both ends, so chunks lie end to end. */
#define MODEL(layers)                                                                                        \
    "input x 1,w,8; t = Transpose x perm=0,2,1; " layers "; y = Transpose z perm=0,2,1; output y"

typedef enum tuning {
    UNTUNED,
    FOR_ONE,
    FOR_MANY
} tuning;

typedef struct feed {
    as_streamer *streamer;
    int64_t frames, pushed, received; /* the last in elements */
    void *input, *output;
    double got[ROOM];
} feed;

static float data[ROOM];

static as_push next_push(feed *own, int64_t length, as_dtype dtype, as_port *port) {
    char chunk[sizeof data];
    length = as_min(length, own->frames - own->pushed);
    for (int64_t i = 0; i < length * CHANNELS; i++) {
        as_element_store(chunk, dtype, i, data[own->pushed * CHANNELS + i]);
    }
    size_t bytes = (size_t)length * CHANNELS * as_dtype_bytes(dtype);
    CHECK_OK(as_device_upload(test_device(), own->input, chunk, bytes, NULL, &test_error));
    bool ends = own->pushed == own->frames;
    own->pushed += length;
    CHECK_OK(as_streamer_outputs(own->streamer, length, ends, port, &test_error));
    return (as_push){own->streamer, length, ends, (const void *const *)&own->input, &own->output};
}

static void receive(feed *own, const as_port *port) {
    char part[sizeof data];
    CHECK_OK(as_device_download(test_device(), part, own->output, port->bytes, NULL, &test_error));
    for (size_t i = 0; i < port->bytes / as_dtype_bytes(port->dtype); i++) {
        own->got[own->received++] = as_element_load(part, port->dtype, (int64_t)i);
    }
}

/* Stream i starts in round i. Gives false once all have ended. */
static bool run_round(as_session *session, feed *feeds, int round, as_dtype dtype) {
    static const int64_t lengths[] = {1, 6, 0, 5, 7};
    as_push pushes[STREAMS];
    as_port ports[STREAMS];
    feed *active[STREAMS];
    int32_t count = 0;
    for (int i = 0; i < STREAMS && i <= round; i++) {
        if (as_streamer_phase(feeds[i].streamer) >= 0) {
            active[count] = &feeds[i];
            pushes[count] =
                next_push(&feeds[i], lengths[(size_t)(round + i) % AS_COUNT(lengths)], dtype, &ports[count]);
            count++;
        }
    }
    CHECK_OK(as_session_push(session, pushes, count, NULL, &test_error));
    for (int32_t i = 0; i < count; i++) {
        receive(active[i], &ports[i]);
    }
    return count > 0;
}

static as_plan *tuned_plan(const as_network *network, tuning kind) {
    static const int64_t most = 7;
    as_plan *plan;
    as_tune_options options = AS_TUNE_OPTIONS_INIT;
    options.max_variants = 2;
    const as_range ranges[] = {{"w", 1, most}, {AS_ITEM_COUNT, STREAMS, STREAMS}};
    CHECK_OK(as_plan_create(network, ranges, kind == FOR_MANY ? 2 : 1, &(as_buckets){"w", &most, 1},
                            kind == FOR_ONE, &plan, &test_error));
    CHECK_OK(as_tune(plan, network, test_device(), &options, &test_error));
    /* Branches must also be right side by side, however the timing came out. */
    for (int32_t group = 0; kind == FOR_MANY && group < plan->group_count; group++) {
        as_group_timing *timing = &plan->devices->group_timings[group];
        CHECK_INT(timing->serial_us > 0, plan->samples[group].count > 0);
        timing->parallel_us = timing->serial_us / 2;
    }
    return plan;
}

static void check_streams(const char *text, as_precision precision, tuning kind) {
    static const int64_t frames[STREAMS] = {MAX_FRAMES, 2, 11};
    for (int i = 0; i < ROOM; i++) {
        data[i] = (float)(i * 37 % 64 - 32) / 32;
    }
    as_model_options options = AS_MODEL_OPTIONS_INIT;
    options.precision = precision;
    options.stream_axis = "w";
    as_network *network;
    as_session *session;
    CHECK_OK(sketch(text, &options, &network));
    as_plan *plan = kind == UNTUNED ? NULL : tuned_plan(network, kind);
    CHECK_OK(as_session_create(network, test_device(), plan, NULL, &session, &test_error));
    feed *feeds = calloc(STREAMS, sizeof *feeds);
    CHECK(feeds);
    for (int i = 0; i < STREAMS; i++) {
        feeds[i].frames = frames[i];
        CHECK_OK(as_streamer_open(session, &frames[i], &feeds[i].streamer, &test_error));
        CHECK_OK(as_device_allocate(test_device(), sizeof data, NULL, &feeds[i].input, &test_error));
        CHECK_OK(as_device_allocate(test_device(), sizeof data, NULL, &feeds[i].output, &test_error));
    }
    for (int round = 0; run_round(session, feeds, round, as_precision_dtype(precision));) {
        round++;
    }

    as_device *cpu;
    as_network *whole = sketch_at(text, AS_PRECISION_F32);
    CHECK_OK(as_device_open("cpu", NULL, &cpu, &test_error));
    for (int i = 0; i < STREAMS; i++) {
        result want = run_network(whole, cpu, &frames[i], data);
        CHECK_INT(feeds[i].received, want.port.dims[1] * want.port.dims[2]);
        CHECK_NEAR(relative_error(&(result){want.port, feeds[i].got}, want.values), 0,
                   precision == AS_PRECISION_F32 ? 1e-5 : 5e-3);
        free(want.values);
        as_streamer_close(feeds[i].streamer);
        as_device_free(test_device(), feeds[i].input, NULL);
        as_device_free(test_device(), feeds[i].output, NULL);
    }
    free(feeds);
    as_session_stats stats = AS_SESSION_STATS_INIT;
    as_session_get_stats(session, &stats);
    CHECK_INT(stats.tuned_pairs > 0 && stats.untuned_pairs == 0, kind != UNTUNED);
    as_session_destroy(session);
    as_plan_destroy(plan);
    as_network_destroy(network);
    as_network_destroy(whole);
    as_device_close(cpu);
}

TEST(a_vocoder_block_streams) {
    check_streams(MODEL("u = ConvTranspose t ~8,8,4 strides=2 pads=1,1; r = LeakyRelu u; "
                        "c = Conv r ~8,8,3 dilations=3 pads=3,3; z = Add c u"),
                  AS_PRECISION_F16, UNTUNED);
}

#define TWO_RESIDUAL_BRANCHES                                                                                \
    MODEL("s = Conv t ~8,8,1; r = LeakyRelu s alpha=0.25; a = Conv r ~8,8,3 dilations=3 pads=3,3; "          \
          "b = Add a s; c = Conv r ~8,8,7 pads=3,3; d = Add c s; z = Mul b d")

TEST(a_residual_block_has_one_splice_and_waits_for_no_other_branch) {
    check_streams(TWO_RESIDUAL_BRANCHES, AS_PRECISION_F16, UNTUNED);
    as_model_options options = AS_MODEL_OPTIONS_INIT;
    options.stream_axis = "w";
    as_network *network;
    as_precedence order;
    CHECK_OK(sketch(TWO_RESIDUAL_BRANCHES, &options, &network));
    CHECK_OK(as_precedence_find(&network->arena, network, &order, &test_error));
    int32_t splices[2];
    size_t count = 0;
    for (int32_t i = 0; i < network->layer_count; i++) {
        if (network->layers[i].op == &as_splice_layer) {
            CHECK(count < AS_COUNT(splices));
            splices[count++] = i;
        }
    }
    CHECK(count == AS_COUNT(splices) && !as_precedes(&order, splices[0], splices[1]));
    as_network_destroy(network);
}

TEST(pads_pools_and_resizes_stream) {
    check_streams(
        MODEL("p = Pad t 0,0,3,0,0,2 mode=reflect; a = AveragePool p kernel_shape=3 pads=1,1 strides=2; "
              "z = Resize a _ 1.0,1.0,2.0 mode=linear"),
        AS_PRECISION_F32, UNTUNED);
}

TEST(recurrence_streams) {
    check_streams("input x 1,w,8; t = Transpose x perm=1,0,2; s = LSTM t ~1,32,8 ~1,32,8; y = Reshape s "
                  "1,-1,8; output y",
                  AS_PRECISION_F32, UNTUNED);
}

TEST(causal_attention_in_a_window_streams) {
    check_streams(
        "input x 1,w,8; n = Shape x; l = Gather n #1; key = Range #0 l #1; query = Unsqueeze key 1; "
        "p = Cast query to=1; c = Cos p; q = Mul x c; k = Transpose q perm=0,2,1; s = MatMul q k; "
        "oldest = Sub query #4; early = LessOrEqual key query; late = Greater key oldest; "
        "seen = And early late; m = Where seen s #-1.0e38; a = Softmax m; y = MatMul a x; output y",
        AS_PRECISION_F16, UNTUNED);
}

TEST(a_plan_serves_streams) {
    check_streams(MODEL("z = MaxPool t kernel_shape=3 pads=1,1"), AS_PRECISION_F16, FOR_ONE);
    check_streams(TWO_RESIDUAL_BRANCHES, AS_PRECISION_F16, FOR_MANY);
}

/* The first pushes leave the later layers with no columns at all. */
TEST(wide_layers_stream) {
    if (test_device_is_emulated() && !getenv("ANYSHAPE_ALL_VARIANTS")) {
        return; /* each compilation takes the emulator a second */
    }
    check_streams(
        MODEL("a = Conv t ~64,8,5 pads=2,2; s = Mul a #0.1; u = ConvTranspose s ~64,64,4 strides=2 pads=1,1; "
              "r = Tanh u; c = Conv r ~64,64,7 pads=3,3; d = Conv c ~64,1,3 pads=1,1 group=64; z = Conv d "
              "~1,64,3 pads=1,1"),
        AS_PRECISION_F16, UNTUNED);
}
