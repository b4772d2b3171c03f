/* The small network of fixture.h, and its answer by plain loops. */
#include <inttypes.h>
#include <stdlib.h>

#include "anyshape/model.h"
#include "tests/runtime/fixture.h"

enum {
    CHANNELS = 4,
    TAPS = 9,
    FILTER_ELEMENTS = CHANNELS * CHANNELS * TAPS
};

static float weight(int layer, int index) {
    return (float)((index * 7 + layer * 3) % 5 - 2);
}

static as_status add_node(as_builder *builder, const char *op, const char *a, const char *b,
                          const char *out) {
    const int64_t pads[] = {1, 1, 1, 1};
    as_node node = {
        .op = op,
        .inputs = (const char *[]){a, b},
        .input_count = 2,
        .outputs = &out,
        .output_count = 1,
        .attributes = &(as_attribute){.name = "pads", .integers = pads, .count = 4},
        .attribute_count = op[0] == 'C',
    };
    return as_builder_add_node(builder, &node, &test_error);
}

static as_status describe(as_builder *builder) {
    static const char *const names[] = {"w0", "w1", "w2", "w3"};
    const as_dimension dims[] = {{NULL, 1}, {NULL, CHANNELS}, {"height", 0}, {"width", 0}};
    AS_TRY(as_builder_add_input(builder, "x", dims, 4, &test_error));
    for (int layer = 0; layer < 4; layer++) {
        float filter[FILTER_ELEMENTS];
        for (int i = 0; i < FILTER_ELEMENTS; i++) {
            filter[i] = weight(layer, i);
        }
        AS_TRY(as_builder_add_constant(builder, names[layer], AS_F32, (int64_t[]){CHANNELS, CHANNELS, 3, 3},
                                       4, filter, &test_error));
    }
    AS_TRY(add_node(builder, "Conv", "x", "w0", "left"));
    AS_TRY(add_node(builder, "Conv", "left", "w1", "left_end"));
    AS_TRY(add_node(builder, "Conv", "x", "w2", "right"));
    AS_TRY(add_node(builder, "Conv", "right", "w3", "right_end"));
    AS_TRY(add_node(builder, "Add", "left_end", "right_end", "y"));
    return as_builder_add_output(builder, "y", &test_error);
}

as_status branched_build(as_network **out) {
    as_builder *builder;
    AS_TRY(as_builder_create("branched", &builder, &test_error));
    as_status status = describe(builder);
    if (status == AS_OK) {
        status = as_network_from_builder(builder, NULL, out, &test_error);
    }
    as_builder_destroy(builder);
    return status;
}

as_network *branched_network(void) {
    as_network *network = NULL;
    CHECK_OK(branched_build(&network));
    return network;
}

static size_t elements_of(const branched_call *call) {
    return (size_t)(CHANNELS * call->axes[0] * call->axes[1]);
}

branched_call branched_prepare(int64_t height, int64_t width, uint64_t seed, as_stream stream) {
    branched_call call = {.axes = {height, width}};
    size_t bytes = elements_of(&call) * sizeof(float);
    call.input = malloc(bytes);
    CHECK(call.input);
    for (size_t i = 0; i < elements_of(&call); i++) {
        call.input[i] = (float)check_random(&seed, -2, 2);
    }
    for (int i = 0; i < 2; i++) {
        CHECK_OK(as_device_allocate(test_device(), bytes, stream, &call.pointers[i], &test_error));
        CHECK_OK(as_device_upload(test_device(), call.pointers[i], call.input, bytes, stream, &test_error));
    }
    return call;
}

as_status branched_try(as_session *session, const branched_call *call, as_stream stream) {
    return as_session_run(session, call->axes, (const void *const *)call->pointers, call->pointers + 1,
                          stream, &test_error);
}

as_status branched_try_many(as_session *session, const branched_call *calls, int32_t count) {
    as_item items[8];
    for (int32_t i = 0; i < count; i++) {
        items[i] = (as_item){calls[i].axes, (const void *const *)calls[i].pointers, calls[i].pointers + 1};
    }
    return as_session_run_many(session, items, count, NULL, &test_error);
}

as_status branched_plan_batches(const as_network *network, int64_t most_items, as_plan **out) {
    const as_range ranges[] = {{"height", 1, 6}, {"width", 1, 9}, {AS_ITEM_COUNT, 1, most_items}};
    const as_buckets buckets[] = {{AS_TOTAL_SIZE, &(int64_t){most_items * 6 * 9}, 1},
                                  {AS_ITEM_COUNT, &most_items, 1}};
    return as_plan_create(network, ranges, AS_COUNT(ranges), buckets, AS_COUNT(buckets), out, &test_error);
}

void branched_run(as_session *session, const branched_call *call, as_stream stream) {
    CHECK_OK(branched_try(session, call, stream));
}

static void add_convolution(const branched_call *call, int layer, const float *from, float *to) {
    int64_t height = call->axes[0];
    int64_t width = call->axes[1];
    for (int i = 0; i < FILTER_ELEMENTS; i++) {
        for (int64_t pixel = 0; pixel < height * width; pixel++) {
            int64_t row = pixel / width + i % TAPS / 3 - 1;
            int64_t column = pixel % width + i % 3 - 1;
            if (row >= 0 && row < height && column >= 0 && column < width) {
                to[i / (CHANNELS * TAPS) * height * width + pixel] +=
                    weight(layer, i) * from[(i / TAPS % CHANNELS * height + row) * width + column];
            }
        }
    }
}

void branched_check(branched_call *call, as_stream stream) {
    size_t count = elements_of(call);
    float *want = calloc(4 * count, sizeof(float));
    CHECK(want);
    for (int branch = 0; branch < 2; branch++) {
        add_convolution(call, 2 * branch, call->input, want + (size_t)(1 + branch) * count);
        add_convolution(call, 2 * branch + 1, want + (size_t)(1 + branch) * count, want);
    }
    float *got = want + 3 * count;
    CHECK_OK(as_device_download(test_device(), got, call->pointers[1], count * sizeof(float), stream,
                                &test_error));
    for (size_t i = 0; i < count; i++) {
        if (got[i] != want[i]) {
            FAIL("at %" PRId64 "x%" PRId64 ", element %zu is %g, expected %g", call->axes[0], call->axes[1],
                 i, got[i], want[i]);
        }
    }
    free(want);
    branched_free(call, stream);
}

void branched_free(branched_call *call, as_stream stream) {
    as_device_free(test_device(), call->pointers[0], stream);
    as_device_free(test_device(), call->pointers[1], stream);
    free(call->input);
}
