/* Indices that come from data: what they cost, what they give, and those that are out of range. */
#include <math.h>

#include "tests/model/sketch.h"

enum {
    LENGTH = 4
};

/* A session of a network from `x` to `y`, which both have LENGTH floats. */
typedef struct rig {
    as_network *network;
    as_session *session;
    void *x, *y;
} rig;

static rig open_rig(const char *text) {
    rig own = {.network = sketch_at(text, AS_PRECISION_F32)};
    CHECK_OK(as_session_create(own.network, test_device(), NULL, NULL, &own.session, &test_error));
    CHECK_OK(as_device_allocate(test_device(), sizeof(float[LENGTH]), NULL, &own.x, &test_error));
    CHECK_OK(as_device_allocate(test_device(), sizeof(float[LENGTH]), NULL, &own.y, &test_error));
    return own;
}

static void close_rig(const rig *own) {
    as_session_destroy(own->session);
    as_device_free(test_device(), own->x, NULL);
    as_device_free(test_device(), own->y, NULL);
    as_network_destroy(own->network);
}

static as_status call(const rig *own, const float *x) {
    CHECK_OK(as_device_upload(test_device(), own->x, x, sizeof(float[LENGTH]), NULL, &test_error));
    return as_session_run(own->session, (int64_t[]){LENGTH}, (const void *[]){own->x}, &own->y, NULL,
                          &test_error);
}

static void check_output(const rig *own, const float *want) {
    float y[LENGTH];
    CHECK_OK(as_device_download(test_device(), y, own->y, sizeof y, NULL, &test_error));
    for (int i = 0; i < LENGTH; i++) {
        CHECK_NEAR(y[i], want[i], 0);
    }
}

static void check_report(as_status status) {
    CHECK_STATUS(status, AS_INVALID_ARGUMENT);
    CHECK_TEXT(test_error.path, "y");
    CHECK_CONTAINS(test_error.message, "out of range");
}

/* An upload waits without reporting, so on a GPU the second call is sure to find the flag. */
static void check_out_of_range(const char *text, const float *bad_result, const float *good_result) {
    static const float bad[LENGTH] = {1, 4, -5, 1e18f};
    static const float good[LENGTH] = {3, -4, 0, -2};
    rig own = open_rig(text);
    if (as_device_is_gpu(test_device())) {
        CHECK_OK(call(&own, bad));
        check_report(as_device_finish(test_device(), NULL, &test_error));
        check_output(&own, bad_result);
        CHECK_OK(call(&own, bad));
        check_report(call(&own, good));
    } else {
        check_report(call(&own, bad));
    }
    CHECK_OK(call(&own, good));
    check_output(&own, good_result);
    close_rig(&own);
}

TEST(a_gather_out_of_range_is_reported_once_and_gives_zeros) {
    check_out_of_range("input x n; i = Cast x to=7; y = Gather 10.0,20.0,30.0,40.0 i; output y",
                       (float[]){20, 0, 0, 0}, (float[]){40, 10, 10, 30});
}

TEST(a_scatter_out_of_range_is_reported_once_and_skipped) {
    check_out_of_range(
        "input x n; i = Cast x to=7; y = ScatterElements 1.0,2.0,3.0,4.0 i x reduction=add; output y",
        (float[]){1, 3, 3, 4}, (float[]){-3, 2, 1, 7});
}

static void check_values(const char *text, const float *x, const float *want) {
    rig own = open_rig(text);
    CHECK_OK(call(&own, x));
    check_output(&own, want);
    close_rig(&own);
}

TEST(updates_of_one_place_apply_in_their_order) {
    check_values("input x n; y = ScatterElements 0.0,7.0,8.0,9.0 0,0,0,0 x reduction=add; output y",
                 (float[]){1, 1e9f, -1e9f, 2}, (float[]){2, 7, 8, 9});
    check_values("input x n; y = ScatterElements x 1,0,1,0 x; output y", (float[]){5, 6, 7, 8},
                 (float[]){8, 7, 7, 8});
}

TEST(nan_ranks_first_and_the_zeros_are_equal) {
    check_values("input x n; v,i = TopK x 4; y = Cast i to=1; output y", (float[]){-0.0f, INFINITY, 0, -NAN},
                 (float[]){3, 1, 0, 2});
    check_values("input x n; i = ArgMin x; y = Mul i 1.0,1.0,1.0,1.0; output y",
                 (float[]){-INFINITY, 0, NAN, NAN}, (float[]){2, 2, 2, 2});
}

TEST(a_range_of_indices_is_a_slice) {
    as_network *network = sketch_at(
        "input x n,2; s = Shape x end=1; r = Range #0 s #1; p = Gather ~9,2 r; y = Add x p; output y",
        AS_PRECISION_F32);
    CHECK_INT(network->layer_count, 1);
    CHECK_OK(as_network_ports(network, (int64_t[]){9}, NULL, NULL, &test_error));
    CHECK_STATUS(as_network_ports(network, (int64_t[]){10}, NULL, NULL, &test_error), AS_INVALID_SIZE);
    as_network_destroy(network);
}

TEST(an_embedding_is_stored_in_the_precisions_type) {
    as_network *network =
        sketch_at("input x n; i = Cast x to=7; e = Gather ~9,8 i; y = Softmax e; output y", AS_PRECISION_F16);
    const as_layer *gather = &network->layers[1];
    CHECK_TEXT(gather->op->name, "gather");
    CHECK_INT(gather->dtypes[AS_OPERAND_A], AS_F16);
    CHECK_INT(gather->dtypes[AS_OPERAND_OUT], AS_F16);
    as_network_destroy(network);
}
