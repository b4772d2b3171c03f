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

TEST(a_bad_index_is_reported_to_a_call_of_another_variant) {
    rig own = open_rig("input x n; s = Squeeze x; i = Cast s to=7; y = Gather 10.0,20.0 i; output y");
    as_status status = call(&own, (float[]){0, 1, 2, 1});
    if (as_device_is_gpu(test_device())) {
        CHECK_OK(status);
        CHECK_OK(as_device_upload(test_device(), own.x, &(float){0}, sizeof(float), NULL, &test_error));
        status =
            as_session_run(own.session, (int64_t[]){1}, (const void *[]){own.x}, &own.y, NULL, &test_error);
    }
    check_report(status);
    close_rig(&own);
}

/* Cast gives the least and the greatest i64 for the infinities. */
static const float wild[LENGTH] = {-INFINITY, INFINITY, 0x1p32f, -0x1p31f};

static void check_wild_indices(const char *text, float want) {
    rig own = open_rig(text);
    as_status status = call(&own, wild);
    if (as_device_is_gpu(test_device())) {
        CHECK_OK(status);
        status = as_device_finish(test_device(), NULL, &test_error);
        check_output(&own, (float[]){want, want, want, want});
    }
    CHECK_STATUS(status, AS_INVALID_ARGUMENT);
    CHECK_CONTAINS(test_error.message, "out of range");
    close_rig(&own);
}

#define WILD_COLUMN "input x n; c = Unsqueeze x 1; i = Cast c to=7; "
#define SEVENS "t = Expand #7.0 4,8; "
#define ROW_MAXIMA "y = ReduceMax r 1 keepdims=0; output y"

TEST(no_form_follows_the_wildest_indices) {
    check_wild_indices(WILD_COLUMN SEVENS "r = GatherElements t i axis=1; " ROW_MAXIMA, 0);
    check_wild_indices(WILD_COLUMN SEVENS "r = GatherND t i; " ROW_MAXIMA, 0);
    check_wild_indices(WILD_COLUMN SEVENS "p = Concat i i axis=1; y = GatherND t p; output y", 0);
    check_wild_indices(WILD_COLUMN SEVENS "u = Expand #9.0 4,8; r = ScatterND t i u; " ROW_MAXIMA, 7);
    check_wild_indices(WILD_COLUMN SEVENS "r = ScatterElements t i c axis=1 reduction=max; " ROW_MAXIMA, 7);
    check_wild_indices(
        WILD_COLUMN "q = Expand #1.0 4,1,1,2; e = RotaryEmbedding q ~5,1 ~5,1 i; r = Flatten e; " ROW_MAXIMA,
        0);
}

TEST(an_empty_table_has_no_valid_index) {
    check_wild_indices("input x n; i = Cast x to=7; t = Slice x 0 0; y = Gather t i; output y", 0);
}

static void check_values(const char *text, const float *x, const float *want) {
    rig own = open_rig(text);
    CHECK_OK(call(&own, x));
    check_output(&own, want);
    close_rig(&own);
}

#define WILD_GRID(attributes)                                                                                \
    "input x n; c = Reshape x 1,1,-1,1; g = Concat c c axis=3; t = Expand #7.0 1,1,3,5; "                    \
    "s = GridSample t g " attributes "; r = Reshape s -1; y = Round r; output y"

TEST(a_grid_never_leads_outside_its_image) {
    static const float places[LENGTH] = {-INFINITY, INFINITY, 3e38f, -0x1p31f};
    static const float zeros[LENGTH];
    static const float sevens[LENGTH] = {7, 7, 7, 7};
    check_values(WILD_GRID("mode=linear"), places, zeros);
    check_values(WILD_GRID("mode=cubic padding_mode=border"), places, sevens);
    check_values(WILD_GRID("mode=nearest padding_mode=reflection"), places, sevens);
    check_values(WILD_GRID("mode=cubic padding_mode=reflection align_corners=1"),
                 (float[]){NAN, -3e38f, 1e9f, -1e19f}, sevens);
}

/* A step is h = tanh(1 + h), which gives 0.76, 0.94 and 0.96. There are three. */
TEST(the_lengths_of_sequences_are_clamped) {
    check_values(
        "input x n; i = Cast x to=6; s = Expand #1.0 3,4,1; w = Expand #1.0 1,1,1; "
        "a,h = RNN s w w _ i direction=reverse; r = Reshape h 4; m = Mul r #100.0; y = Round m; output y",
        (float[]){-2e9f, 2, 4, 2e9f}, (float[]){0, 94, 96, 96});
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
