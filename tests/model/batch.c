#include "tests/model/batch.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/dtype.h"
#include "tests/model/sketch.h"
#include "tests/support/conformance.h"

enum {
    SEED = 5
};

test_batch batch_new(as_network *network, int32_t count) {
    test_batch batch = {network, calloc((size_t)count + 1, sizeof(test_item)), count};
    CHECK(batch.items);
    return batch;
}

void batch_set(test_batch *batch, int32_t index, const int64_t *axes) {
    test_item *item = &batch->items[index];
    as_port input;
    memcpy(item->axes, axes, (size_t)as_network_axis_count(batch->network) * sizeof *axes);
    CHECK_OK(as_network_ports(batch->network, axes, &input, NULL, &test_error));
    as_buffer_destroy(test_lab(), &item->input);
    CHECK_OK(as_buffer_create(test_lab(), input.bytes, 0, false, &item->input, &test_error));
    as_fill_random fill = {item->input.data, (int64_t)(input.bytes / as_dtype_bytes(input.dtype)),
                           (uint64_t)index, input.dtype, 1};
    CHECK_OK(as_lab_fill(test_lab(), &fill, &test_error));
    item->input_pointer = item->input.data;
}

void batch_poison(test_batch *batch, int32_t index) {
    batch->items[index].is_poisoned = true;
    CHECK_OK(as_buffer_fill(test_lab(), &batch->items[index].input, 0xFF, &test_error));
}

static bool make_room(void *context, const as_results *results) {
    test_item *item = context;
    as_buffer_destroy(test_lab(), &item->output);
    CHECK_OK(as_buffer_create(test_lab(), results->ports->bytes, 0, false, &item->output, &test_error));
    CHECK_OK(as_buffer_fill(test_lab(), &item->output, 0xFF, &test_error));
    item->output_pointer = item->output.data;
    return true;
}

static as_item call_of(test_item *item) {
    item->results =
        (as_results){sizeof(as_results), &item->output_pointer, NULL, &item->port, make_room, item};
    return (as_item){item->axes, (const void *const *)&item->input_pointer, NULL, &item->results};
}

as_status batch_run(test_batch *batch, as_session *session) {
    as_item *items = calloc((size_t)batch->count + 1, sizeof *items);
    CHECK(items);
    for (int32_t i = 0; i < batch->count; i++) {
        items[i] = call_of(&batch->items[i]);
    }
    as_session_seed_next_call(session, SEED);
    as_status status = as_session_run_many(session, items, batch->count, test_lab()->stream, &test_error);
    free(items);
    return status;
}

static result download(const test_item *item) {
    size_t count = item->port.bytes / as_dtype_bytes(item->port.dtype);
    void *bytes = malloc(item->port.bytes + 1);
    result out = {item->port, calloc(count + 1, sizeof(double))};
    CHECK(bytes && out.values);
    CHECK_OK(as_device_download(test_device(), bytes, item->output.data, item->port.bytes, test_lab()->stream,
                                &test_error));
    for (size_t i = 0; i < count; i++) {
        out.values[i] = as_element_load(bytes, item->port.dtype, (int64_t)i);
    }
    free(bytes);
    return out;
}

static void check_item(const test_item *item, as_session *session, as_precision precision) {
    test_item alone = {.input_pointer = item->input_pointer};
    as_item call = call_of(&alone);
    as_session_seed_next_call(session, SEED);
    CHECK_OK(as_session_run_sized(session, item->axes, call.inputs, call.results, test_lab()->stream,
                                  &test_error));
    CHECK_INT(item->port.rank, alone.port.rank);
    CHECK(memcmp(item->port.dims, alone.port.dims, sizeof alone.port.dims) == 0);
    result got = download(item);
    result want = download(&alone);
    CHECK_NEAR(relative_error(&got, want.values), 0, 3 * as_precision_tolerance(precision));
    free(got.values);
    free(want.values);
    as_buffer_destroy(test_lab(), &alone.output);
}

void batch_check(const test_batch *batch) {
    as_session *session;
    CHECK_OK(as_session_create(batch->network, test_device(), NULL, NULL, &session, &test_error));
    for (int32_t i = 0; i < batch->count; i++) {
        const test_item *item = &batch->items[i];
        CHECK_OK(as_buffer_check_guards(test_lab(), &item->output, "the output", &test_error));
        if (!item->is_poisoned) {
            check_item(item, session, batch->network->precision);
        }
    }
    as_session_destroy(session);
}

void batch_free(test_batch *batch) {
    for (int32_t i = 0; i < batch->count; i++) {
        as_buffer_destroy(test_lab(), &batch->items[i].input);
        as_buffer_destroy(test_lab(), &batch->items[i].output);
    }
    free(batch->items);
}
