/* A user's program: it tunes a 1-D convolution for a range of widths, and runs it at each. */
#include <anyshape.h>
#include <stdio.h>

enum {
    TAPS = 3,
    MAX_WIDTH = 40
};

static bool is_right_at(as_session *session, int64_t width, as_error *error) {
    const float w[TAPS] = {1, 2, 3};
    float x[MAX_WIDTH];
    float y[MAX_WIDTH];
    for (int i = 0; i < width; i++) {
        x[i] = (float)i;
    }
    bool right = as_session_run(session, &width, (const void *[]){x, w}, (void *[]){y}, NULL, error) == AS_OK;
    for (int i = 0; right && i <= width - TAPS; i++) {
        right = y[i] == (float)(6 * i + 8);
    }
    return right;
}

int main(void) {
    as_conv conv = AS_CONV_INIT;
    conv.batch = 1;
    conv.height = 1;
    conv.filter[1] = TAPS;
    const as_range widths = {"width", TAPS, MAX_WIDTH};

    as_error error = {.message = "a result is wrong"};
    as_device *device = NULL;
    as_network *network = NULL;
    as_plan *plan = NULL;
    as_session *session = NULL;
    bool right = as_device_open("cpu", NULL, &device, &error) == AS_OK &&
                 as_network_from_conv(&conv, &network, &error) == AS_OK &&
                 as_plan_create(network, &widths, 1, NULL, 0, &plan, &error) == AS_OK &&
                 as_tune(plan, network, device, NULL, &error) == AS_OK &&
                 as_session_create(network, device, plan, NULL, &session, &error) == AS_OK;
    for (int64_t width = widths.low; right && width <= widths.high; width++) {
        right = is_right_at(session, width, &error);
    }
    as_session_destroy(session);
    as_plan_destroy(plan);
    as_network_destroy(network);
    as_device_close(device);
    puts(right ? "right at every width" : error.message);
    return !right;
}
