/*
 * For any geometry, <conv(x, w), dy> = <x, dgrad(dy, w)> = <w, wgrad(x, dy)>. This holds the three passes
 * against each other, through sessions and with no reference. On small integers in f32 the three sums are
 * exact.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "core/ops/conv.h"
#include "native/runtime/trial/preload.h"
#include "tests/support/conformance.h"
#include "tests/support/sizes.h"

enum {
    X,
    W,
    Y,
    MOST_CASES = 64
};

typedef struct geometry {
    as_conv conv;
    int64_t axes[3];
    as_network *networks[3]; /* by pass */
} geometry;

static geometry draw(uint64_t seed) {
    static const int64_t widths[] = {1, 1, 2, 3, 4, 8, 13, 24, 40};
    geometry drawn = {.conv = AS_CONV_INIT};
    as_conv *conv = &drawn.conv;
    conv->groups = check_random(&seed, 0, 2) ? 1 : check_random(&seed, 2, 9);
    conv->channels = conv->groups * widths[check_random(&seed, 0, conv->groups > 1 ? 5 : 8)];
    conv->filters = conv->groups * widths[check_random(&seed, 0, conv->groups > 1 ? 5 : 8)];
    conv->precision = check_random(&seed, 0, 1) ? AS_PRECISION_F32 : AS_PRECISION_TF32;
    conv->layout = (as_layout)check_random(&seed, 0, 1);
    conv->filter_layout = (as_layout)check_random(&seed, 0, 1);
    drawn.axes[0] = check_random(&seed, 1, 3);
    for (int i = 0; i < 2; i++) {
        conv->filter[i] = check_random(&seed, 1, 5);
        conv->stride[i] = check_random(&seed, 1, 3);
        conv->dilation[i] = check_random(&seed, 1, 3);
        conv->pad_before[i] = check_random(&seed, -1, 4);
        conv->pad_after[i] = check_random(&seed, -1, 4);
        drawn.axes[1 + i] = conv->dilation[i] * (conv->filter[i] - 1) + check_random(&seed, 3, 20);
    }
    for (as_pass pass = AS_FORWARD; pass <= AS_BACKWARD_FILTER; pass++) {
        conv->pass = pass;
        CHECK_OK(as_network_from_conv(conv, &drawn.networks[pass], &test_error));
    }
    return drawn;
}

/* Runs the pass that makes tensor `made` from the other two, and gives the result's product with that tensor.
 */
static double product(const geometry *drawn, int made, float *const *host, void *const *memory,
                      const size_t *bytes) {
    static const struct {
        as_pass pass;
        int a, b;
    } passes[] = {[X] = {AS_BACKWARD_DATA, Y, W}, [W] = {AS_BACKWARD_FILTER, X, Y}, [Y] = {AS_FORWARD, X, W}};
    as_device *device = test_device();
    as_session *session;
    void *out;
    float *result = malloc(bytes[made]);
    CHECK(result);
    CHECK_OK(as_device_allocate(device, bytes[made], NULL, &out, &test_error));
    CHECK_OK(
        as_session_create(drawn->networks[passes[made].pass], device, NULL, NULL, &session, &test_error));
    CHECK_OK(as_session_run(session, drawn->axes,
                            (const void *[]){memory[passes[made].a], memory[passes[made].b]}, &out, NULL,
                            &test_error));
    CHECK_OK(as_device_download(device, result, out, bytes[made], NULL, &test_error));
    double sum = 0;
    for (size_t i = 0; i < bytes[made] / sizeof(float); i++) {
        sum += (double)result[i] * host[made][i];
    }
    as_session_destroy(session);
    as_device_free(device, out, NULL);
    free(result);
    return sum;
}

static bool check_geometry(const geometry *drawn, uint64_t seed) {
    as_port ports[3];
    float *host[3];
    void *memory[3];
    size_t bytes[3];
    CHECK_OK(as_network_ports(drawn->networks[AS_FORWARD], drawn->axes, ports, ports + 2, &test_error));
    for (int t = X; t <= Y; t++) {
        bytes[t] = ports[t].bytes;
        host[t] = malloc(bytes[t]);
        CHECK(host[t]);
        for (size_t i = 0; i < bytes[t] / sizeof(float); i++) {
            host[t][i] = (float)check_random(&seed, -3, 3);
        }
        CHECK_OK(as_device_allocate(test_device(), bytes[t], NULL, &memory[t], &test_error));
        CHECK_OK(as_device_upload(test_device(), memory[t], host[t], bytes[t], NULL, &test_error));
    }
    double forward = product(drawn, Y, host, memory, bytes);
    CHECK_NEAR(product(drawn, X, host, memory, bytes), forward, 0);
    CHECK_NEAR(product(drawn, W, host, memory, bytes), forward, 0);
    for (int t = X; t <= Y; t++) {
        as_device_free(test_device(), memory[t], NULL);
        free(host[t]);
    }
    return forward != 0;
}

TEST(the_three_passes_are_adjoint) {
    static geometry cases[MOST_CASES];
    const as_target *target = &test_device()->target;
    int count = test_device_is_emulated() ? 4 : MOST_CASES;
    as_preload preload = {0};
    for (int i = 0; i < count; i++) {
        cases[i] = draw((uint64_t)i);
        for (int pass = 0; pass < 3; pass++) {
            CHECK(cases[i].networks[pass]);
            const as_layer *layer = &cases[i].networks[pass]->layers[0];
            layer_call call = test_layer_call(cases[i].networks[pass], 0, cases[i].axes);
            as_choice choice = as_choose_by_model(&(as_problem){layer, target, call.sizes},
                                                  (as_needs){AS_VECTOR_BYTES, AS_INDEX_32_TENSOR}, NULL);
            as_preload_add(&preload, layer, &choice.variant);
        }
    }
    as_preload_run(&preload, test_device());
    int nonzero = 0;
    for (int i = 0; i < count; i++) {
        check_context("the geometry of seed %d", i);
        nonzero += check_geometry(&cases[i], (uint64_t)i);
        for (int pass = 0; pass < 3; pass++) {
            as_network_destroy(cases[i].networks[pass]);
        }
    }
    CHECK(nonzero > count / 2);
}
