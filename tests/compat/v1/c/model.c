/* anyshape/model.h: an ONNX file with its stored plan, and a network that is built node by node. */
#include <anyshape/model.h>

#include "client.h"

static const float x[] = {3, -1, 2, 0, -2, 1};

static void check_run(as_session *session, const float *want, int count) {
    float y[12] = {0};
    TRY(as_session_run(session, (int64_t[]){6}, (const void *[]){x}, (void *[]){y}, NULL, &error));
    for (int i = 0; i < count; i++) {
        EXPECT(y[i] == want[i]);
    }
}

static void check_file(as_device *device) {
    /* As ONNX Runtime computes it. */
    static const float want[] = {-16, -27, -14, -19, 68, 7, 28, -13, 68, -2, 62, -8};
    as_network *network = NULL;
    as_plan *plan = NULL;
    TRY(as_network_from_onnx("model.onnx", NULL, &network, &error));
    TRY(as_plan_load("model.plan.json", &plan, &error));
    as_session *session = open_session(network, device, plan, true);
    check_run(session, want, 12);
    as_session_destroy(session);

    TRY(as_tune(plan, network, device, NULL, &error));
    session = open_session(network, device, plan, false);
    check_run(session, want, 12);
    EXPECT(stats_of(session).unplanned_calls == 0);
    as_session_destroy(session);
    as_plan_destroy(plan);
    as_network_destroy(network);
}

/* y = LeakyRelu(Conv(x, w)), for a width that is fixed until the options free it. */
static as_builder *describe_ramp(void) {
    const as_dimension dims[] = {{NULL, 1}, {NULL, 1}, {NULL, 40}};
    const as_attribute conv[] = {{"strides", (int64_t[]){1}, NULL, 1, NULL},
                                 {"auto_pad", NULL, NULL, 0, "VALID"}};
    const as_attribute slope = {"alpha", NULL, (float[]){0.5f}, 1, NULL};
    const as_node nodes[] = {
        {"Conv", "ramp", (const char *[]){"x", "w"}, 2, (const char *[]){"sum"}, 1, conv, 2},
        {"LeakyRelu", NULL, (const char *[]){"sum"}, 1, (const char *[]){"y"}, 1, &slope, 1},
    };
    as_builder *builder = NULL;
    TRY(as_builder_create("ramp", &builder, &error));
    TRY(as_builder_add_input(builder, "x", dims, 3, &error));
    TRY(as_builder_add_constant(builder, "w", AS_F32, (int64_t[]){1, 1, 3}, 3, (float[]){1, 2, 3}, &error));
    TRY(as_builder_add_node(builder, &nodes[0], &error));
    TRY(as_builder_add_node(builder, &nodes[1], &error));
    TRY(as_builder_add_output(builder, "y", &error));
    return builder;
}

static void check_builder(as_device *device) {
    const as_free_axis frames = {"x", 2, "frames"};
    as_model_options options = AS_MODEL_OPTIONS_INIT;
    options.precision = AS_PRECISION_F32;
    options.free_axes = &frames;
    options.free_axis_count = 1;
    as_builder *builder = describe_ramp();
    as_network *network = NULL;
    TRY(as_network_from_builder(builder, &options, &network, &error));
    as_builder_destroy(builder);
    as_session *session = open_session(network, device, NULL, false);
    check_run(session, (float[]){7, 3, -2, -0.5f}, 4);
    as_session_destroy(session);
    as_network_destroy(network);
}

int main(void) {
    as_device *device = open_cpu();
    check_file(device);
    check_builder(device);
    as_device_close(device);
    return 0;
}
