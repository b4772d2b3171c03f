#include "tests/runtime/squeezed.h"

#include "anyshape/model.h"

enum {
    CHANNELS = 4,
    WIDTH = 6,
    MOST_ELEMENTS = 8 * CHANNELS * WIDTH
};

static float small_integer(int64_t index) {
    return (float)(index * 7 % 5 - 2);
}

static as_status describe(as_builder *builder) {
    const as_dimension dims[] = {{"batch", 0}, {NULL, CHANNELS}, {NULL, WIDTH}};
    const as_node conv = {"Conv", NULL, (const char *[]){"x", "w"}, 2, (const char *[]){"z"}, 1};
    const as_node squeeze = {"Squeeze", NULL, (const char *[]){"z"}, 1, (const char *[]){"y"}, 1};
    float filter[CHANNELS * CHANNELS];
    for (int i = 0; i < CHANNELS * CHANNELS; i++) {
        filter[i] = small_integer(i);
    }
    AS_TRY(as_builder_add_input(builder, "x", dims, 3, &test_error));
    AS_TRY(as_builder_add_constant(builder, "w", AS_F32, (int64_t[]){CHANNELS, CHANNELS, 1}, 3, filter,
                                   &test_error));
    AS_TRY(as_builder_add_node(builder, &conv, &test_error));
    AS_TRY(as_builder_add_node(builder, &squeeze, &test_error));
    return as_builder_add_output(builder, "y", &test_error);
}

as_status squeezed_build(as_network **out) {
    as_builder *builder;
    AS_TRY(as_builder_create("squeezed", &builder, &test_error));
    as_status status = describe(builder);
    if (status == AS_OK) {
        status = as_network_from_builder(builder, NULL, out, &test_error);
    }
    as_builder_destroy(builder);
    return status;
}

as_status squeezed_plan(const as_network *network, int64_t low, int64_t high, as_plan **out) {
    const as_buckets buckets = {"batch", &high, 1};
    return as_plan_create(network, &(as_range){"batch", low, high}, 1, &buckets, 1, out, &test_error);
}

squeezed_call squeezed_prepare(int64_t batch) {
    squeezed_call call = {batch};
    float input[MOST_ELEMENTS];
    for (int i = 0; i < MOST_ELEMENTS; i++) {
        input[i] = small_integer(i + batch);
    }
    CHECK_OK(as_device_allocate(test_device(), sizeof input, NULL, &call.input, &test_error));
    CHECK_OK(as_device_allocate(test_device(), sizeof input, NULL, &call.output, &test_error));
    CHECK_OK(as_device_upload(test_device(), call.input, input, sizeof input, NULL, &test_error));
    return call;
}

as_status squeezed_try(as_session *session, const squeezed_call *call) {
    return as_session_run(session, &call->batch, (const void *[]){call->input}, &call->output, NULL,
                          &test_error);
}

void squeezed_check(const squeezed_call *call) {
    float output[MOST_ELEMENTS];
    int64_t count = call->batch * CHANNELS * WIDTH;
    CHECK_OK(as_device_download(test_device(), output, call->output, (size_t)count * sizeof(float), NULL,
                                &test_error));
    for (int64_t i = 0; i < count; i++) {
        int64_t filter = i / WIDTH % CHANNELS;
        float sum = 0;
        for (int64_t c = 0; c < CHANNELS; c++) {
            sum +=
                small_integer(filter * CHANNELS + c) * small_integer(i + (c - filter) * WIDTH + call->batch);
        }
        CHECK(output[i] == sum);
    }
    as_device_free(test_device(), call->input, NULL);
    as_device_free(test_device(), call->output, NULL);
}

void squeezed_run(as_session *session, int64_t batch) {
    squeezed_call call = squeezed_prepare(batch);
    CHECK_OK(squeezed_try(session, &call));
    squeezed_check(&call);
}
