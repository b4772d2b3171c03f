/* anyshape.h: a backward-data convolution from a stored plan, and from one that is tuned here. */
#include "client.h"

enum {
    CHANNELS = 3,
    FILTERS = 8,
    SIDE = 3,
    MAX_LENGTH = 16,
    MAX_PIXELS = MAX_LENGTH * MAX_LENGTH
};

static as_network *create_network(void) {
    as_conv conv = AS_CONV_INIT;
    conv.pass = AS_BACKWARD_DATA;
    conv.precision = AS_PRECISION_F32;
    conv.layout = conv.filter_layout = AS_NCHW;
    conv.batch = conv.height = conv.width = AS_ANY;
    conv.channels = CHANNELS;
    conv.filters = FILTERS;
    conv.groups = 1;
    for (int i = 0; i < 2; i++) {
        conv.filter[i] = SIDE;
        conv.stride[i] = conv.dilation[i] = 1;
        conv.pad_before[i] = conv.pad_after[i] = 0;
    }
    as_network *network = NULL;
    TRY(as_network_from_conv(&conv, &network, &error));
    return network;
}

static void check_ports(const as_network *network) {
    EXPECT(as_network_axis_count(network) == 3 && strcmp(as_network_axis_name(network, 2), "width") == 0);
    EXPECT(as_network_input_count(network) == 2 && as_network_output_count(network) == 1);
    as_port inputs[2];
    as_port output;
    TRY(as_network_ports(network, (int64_t[]){1, 9, 12}, inputs, &output, &error));
    EXPECT(strcmp(inputs[0].name, "dy") == 0 && inputs[0].rank == 4 && inputs[0].dims[3] == 10);
    EXPECT(strcmp(output.name, "dx") == 0 && output.bytes == as_dtype_bytes(AS_F32) * CHANNELS * 9 * 12);
    int64_t axes[3];
    TRY(as_network_find_axes(network, inputs, axes, &error));
    EXPECT(axes[0] == 1 && axes[1] == 9 && axes[2] == 12);
}

/* How many windows cover a place along an axis. */
static int64_t windows_over(int64_t place, int64_t length) {
    int64_t to_edge = place < length - 1 - place ? place : length - 1 - place;
    return to_edge < SIDE ? to_edge + 1 : SIDE;
}

/* With ones for both inputs, a result counts its terms. */
static void check_run(as_device *device, as_session *session, int64_t height, int64_t width) {
    static float host[FILTERS * MAX_PIXELS];
    for (int i = 0; i < FILTERS * MAX_PIXELS; i++) {
        host[i] = 1;
    }
    void *ones = NULL;
    void *dx = NULL;
    TRY(as_device_allocate(device, sizeof host, NULL, &ones, &error));
    TRY(as_device_allocate(device, sizeof host, NULL, &dx, &error));
    TRY(as_device_upload(device, ones, host, sizeof host, NULL, &error));
    TRY(as_session_run(session, (int64_t[]){1, height, width}, (const void *[]){ones, ones}, &dx, NULL,
                       &error));
    TRY(as_device_finish(device, NULL, &error));
    TRY(as_device_download(device, host, dx, sizeof(float) * CHANNELS * height * width, NULL, &error));
    for (int64_t i = 0; i < CHANNELS * height * width; i++) {
        int64_t windows = windows_over(i / width % height, height) * windows_over(i % width, width);
        EXPECT(host[i] == (float)(FILTERS * windows));
    }
    as_device_free(device, ones, NULL);
    as_device_free(device, dx, NULL);
}

static void check_session(as_network *network, as_device *device, const as_plan *plan, bool is_foreign) {
    as_session *session = open_session(network, device, plan, is_foreign);
    check_run(device, session, 9, 12);
    check_run(device, session, MAX_LENGTH, MAX_LENGTH);
    as_session_stats stats = stats_of(session);
    EXPECT(stats.calls == 2 && (is_foreign || stats.unplanned_calls + stats.allocations == 0));
    uint64_t bytes = 0;
    TRY(as_session_arena_bytes(session, (int64_t[]){1, 9, 12}, &bytes, &error));
    EXPECT(bytes == stats.arena_bytes);
    EXPECT(as_session_arena_bytes(session, (int64_t[]){1, 2, 12}, &bytes, &error) == AS_INVALID_SIZE);
    EXPECT(strcmp(as_status_name(error.status), "invalid_size") == 0);
    TRY(as_session_save_trace(session, "session.csv", &error));
    as_session_destroy(session);
}

static bool note_progress(void *context, const as_tune_progress *progress) {
    *(as_tune_progress *)context = *progress;
    return true;
}

/* Gives the plan as its checkpoint holds it. */
static as_plan *tune(as_plan *plan, const as_network *network, as_device *device) {
    as_tune_progress progress = {0};
    as_tune_options options = AS_TUNE_OPTIONS_INIT;
    options.max_variants = 2;
    options.checkpoint_path = "session.plan.json";
    options.progress = note_progress;
    options.context = &progress;
    TRY(as_tune(plan, network, device, &options, &error));
    EXPECT(progress.done == progress.total);
    as_plan_destroy(plan);
    TRY(as_plan_load(options.checkpoint_path, &plan, &error));
    return plan;
}

int main(void) {
    as_device *device = open_cpu();
    EXPECT(!as_device_is_gpu(device) && as_device_name(device)[0] && as_version()[0]);
    as_network *network = create_network();
    check_ports(network);

    as_plan *plan = NULL;
    TRY(as_plan_load("conv.plan.json", &plan, &error));
    check_session(network, device, plan, true);
    plan = tune(plan, network, device);
    check_session(network, device, plan, false);
    as_plan_destroy(plan);

    const as_range ranges[] = {{"batch", 1, 1}, {"height", 8, MAX_LENGTH}, {"width", 8, MAX_LENGTH}};
    const as_buckets buckets = {"height*width", (int64_t[]){100, MAX_PIXELS}, 2};
    TRY(as_plan_create(network, ranges, 3, &buckets, 1, &plan, &error));
    TRY(as_plan_save(plan, "session.plan.json", &error));
    plan = tune(plan, network, device);
    check_session(network, device, plan, false);
    as_plan_destroy(plan);

    as_network_destroy(network);
    as_device_close(device);
    return 0;
}
