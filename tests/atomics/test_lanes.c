/* How lanes find their cells, what happens to bad ones, and the plain copies. */
#include <string.h>

#include "tests/atomics/arrays.h"

#ifdef AS_HAVE_CUDA
#include "native/cuda/cuda_device.h"
#endif

static uint8_t *patterned(size_t bytes, uint64_t seed) {
    uint8_t *data = host_zeros(bytes);
    for (size_t i = 0; i < bytes; i++) {
        data[i] = (uint8_t)check_random(&seed, 1, 255);
    }
    return data;
}

static void check_copies(size_t bytes, size_t shift, bool by_address) {
    const int64_t indices[] = {4, 0, 99, 2, 3};
    const uint8_t mask[] = {1, 1, 0, 1, 0};
    size_t all_bytes = 5 * bytes;
    uint8_t *want = patterned(shift + all_bytes, 1);
    const uint8_t *values = patterned(all_bytes, 2);
    char *cells = to_device(want, shift + all_bytes);
    as_lanes lanes = by_address ? addressed_lanes(cells + shift, bytes, indices, mask, 5)
                                : indexed_lanes(cells + shift, 5, indices, mask, 5);
    void *on_device = to_device(values, all_bytes);
    uint8_t *with_other = device_filled(0xee, all_bytes);
    uint8_t *with_zeros = device_filled(0xee, all_bytes);
    check_context("%zu bytes, shifted by %zu", bytes, shift);
    CHECK_OK(as_atomic_load(test_device(), &lanes, bytes, on_device, with_other, NULL, &test_error));
    CHECK_OK(as_atomic_load(test_device(), &lanes, bytes, NULL, with_zeros, NULL, &test_error));
    CHECK_OK(as_atomic_store(test_device(), &lanes, bytes, on_device, NULL, &test_error));
    with_other = to_host(with_other, all_bytes);
    with_zeros = to_host(with_zeros, all_bytes);
    for (size_t i = 0; i < all_bytes; i++) {
        size_t lane = i / bytes;
        uint8_t *cell = mask[lane] ? want + shift + (size_t)indices[lane] * bytes + i % bytes : NULL;
        CHECK_INT(with_other[i], cell ? *cell : values[i]);
        CHECK_INT(with_zeros[i], cell ? *cell : 0);
        if (cell) {
            *cell = values[i];
        }
    }
    CHECK(memcmp(to_host(cells, shift + all_bytes), want, shift + all_bytes) == 0);
    drop_arrays();
}

TEST(copies_of_any_width_and_alignment) {
    static const size_t widths[] = {1, 2, 3, 4, 8, 12, 16, 48, 77};
    for (size_t i = 0; i < AS_COUNT(widths); i++) {
        check_copies(widths[i], 0, false);
        check_copies(widths[i], 1, false);
        check_copies(widths[i], 6, true);
    }
}

TEST(a_large_store_keeps_one_lane_of_each_cell) {
    enum {
        COUNT = 70001,
        CELLS = 1001
    };
    int64_t *indices = host_zeros(COUNT * sizeof *indices);
    int64_t *values = host_zeros(COUNT * sizeof *values);
    for (int64_t lane = 0; lane < COUNT; lane++) {
        indices[lane] = lane % CELLS;
        values[lane] = lane;
    }
    int64_t *cells = device_filled(0xff, CELLS * sizeof *cells);
    as_lanes lanes = indexed_lanes(cells, CELLS, indices, NULL, COUNT);
    CHECK_OK(as_atomic_store(test_device(), &lanes, sizeof *cells, to_device(values, COUNT * sizeof *values),
                             NULL, &test_error));
    cells = to_host(cells, CELLS * sizeof *cells);
    for (int64_t cell = 0; cell < CELLS; cell++) {
        CHECK_INT(cells[cell] % CELLS, cell);
        CHECK(as_device_is_gpu(test_device()) || cells[cell] + CELLS >= COUNT);
    }
    drop_arrays();
}

/* Adds 1 through each lane, of which `bad` are bad. The CPU writes nothing; a GPU skips just those. */
static void check_bad_lanes(as_lanes lanes, const int32_t *cell, bool reduces, int64_t bad, as_status want) {
    as_device *device = test_device();
    int32_t *ones = host_zeros(lanes.count * sizeof *ones);
    for (uint64_t lane = 0; lane < lanes.count; lane++) {
        ones[lane] = 1;
    }
    ones = to_device(ones, lanes.count * sizeof *ones);
    lanes.status = device_filled(0, sizeof *lanes.status);
    int32_t before = *(int32_t *)to_host(cell, sizeof *cell);
    as_status status =
        reduces ? as_atomic_reduce(device, &lanes, AS_ATOMIC_ADD, AS_I32, ones, NULL, &test_error)
                : as_atomic_update(device, &lanes, AS_ATOMIC_ADD, AS_I32, 0, ones, NULL, NULL, &test_error);
    if (as_device_is_gpu(device)) {
        CHECK_OK(status);
        status = as_atomic_check(device, lanes.status, NULL, &test_error);
    }
    CHECK_STATUS(status, want);
    CHECK_OK(as_atomic_check(device, lanes.status, NULL, NULL));
    CHECK_INT(*(int32_t *)to_host(cell, sizeof *cell) - before,
              as_device_is_gpu(device) ? (int64_t)lanes.count - bad : 0);
}

TEST(the_lowest_bad_index_is_named) {
    enum {
        COUNT = 70001
    };
    int64_t *indices = host_zeros(COUNT * sizeof *indices);
    indices[33000] = 1;
    indices[33001] = -1;
    indices[COUNT - 1] = INT64_MIN;
    int32_t *cell = device_filled(0, sizeof *cell);
    for (int reduces = 0; reduces < 2; reduces++) {
        check_bad_lanes(indexed_lanes(cell, 1, indices, NULL, COUNT), cell, reduces, 3,
                        AS_INDEX_OUT_OF_RANGE);
        CHECK_TEXT(test_error.path, "lanes.indices[33000]");
        CHECK_CONTAINS(test_error.message, "lane 33000 ");
    }
    drop_arrays();
}

TEST(narrow_indices_keep_their_sign) {
    const int32_t indices[] = {0, 0, -2, 0};
    int32_t *cell = device_filled(0, sizeof *cell);
    as_lanes lanes = AS_LANES_INIT;
    lanes.count = 4;
    lanes.base = cell;
    lanes.indices = ON_DEVICE(indices);
    lanes.index_dtype = AS_I32;
    lanes.length = (uint64_t)1 << 33;
    check_bad_lanes(lanes, cell, false, 1, AS_INDEX_OUT_OF_RANGE);
    CHECK_CONTAINS(test_error.message,
                   as_device_is_gpu(test_device()) ? "lane 2 " : "lane 2 has the index -2;");
    lanes.index_dtype = AS_U32;
    lanes.length = 1;
    check_bad_lanes(lanes, cell, true, 1, AS_INDEX_OUT_OF_RANGE);
    CHECK_CONTAINS(test_error.message, as_device_is_gpu(test_device()) ? "lane 2 " : "index 4294967294;");
    drop_arrays();
}

TEST(bad_addresses_are_named) {
    int32_t *cell = device_filled(0, 2 * sizeof *cell);
    const int64_t byte_offsets[] = {0, 2, 0, -(int64_t)(uintptr_t)cell, 0};
    check_bad_lanes(addressed_lanes(cell, 1, byte_offsets, NULL, 5), cell, false, 2, AS_INVALID_ARGUMENT);
    CHECK_TEXT(test_error.path, "lanes.addresses[1]");
    CHECK_CONTAINS(test_error.message, "misaligned");
    check_bad_lanes(addressed_lanes(cell, 1, byte_offsets + 2, NULL, 3), cell, true, 1, AS_INVALID_ARGUMENT);
    CHECK_CONTAINS(test_error.message, "null address");
    drop_arrays();
}

static void check_refused(as_status got, as_status want, const char *path) {
    check_context("%s", path);
    CHECK_STATUS(got, want);
    CHECK_TEXT(test_error.path, path);
}

TEST(bad_arguments_are_refused_before_any_lane_runs) {
    as_device *device = test_device();
    char *cells = device_filled(0, 16);
    char *values = device_filled(1, 16);
    const as_lanes good = indexed_lanes(cells, 2, (int64_t[]){0}, NULL, 1);
    as_error *error = &test_error;
    check_refused(as_atomic_store(NULL, &good, 4, values, NULL, error), AS_INVALID_ARGUMENT, "device");
    check_refused(as_atomic_store(device, NULL, 4, values, NULL, error), AS_INVALID_ARGUMENT, "lanes");
    check_refused(as_atomic_store(device, &good, 0, values, NULL, error), AS_INVALID_ARGUMENT, "cell_bytes");
    check_refused(as_atomic_store(device, &good, 4, NULL, NULL, error), AS_INVALID_ARGUMENT, "values");
    check_refused(as_atomic_load(device, &good, 4, NULL, NULL, NULL, error), AS_INVALID_ARGUMENT, "out");
    check_refused(as_atomic_compare_swap(device, &good, 3, 0, values, values, NULL, NULL, error),
                  AS_INVALID_ARGUMENT, "cell_bytes");
    check_refused(as_atomic_compare_swap(device, &good, 4, 4, values, values, NULL, NULL, error),
                  AS_INVALID_ARGUMENT, "order");
    check_refused(as_atomic_reduce(device, &good, -1, AS_I32, values, NULL, error), AS_INVALID_ARGUMENT,
                  "op");
    check_refused(as_atomic_reduce(device, &good, 0, 99, values, NULL, error), AS_WRONG_TYPE, "dtype");
    check_refused(as_atomic_reduce(device, &good, 0, AS_I64, values + 4, NULL, error), AS_INVALID_ARGUMENT,
                  "values");
    check_refused(as_atomic_check(device, NULL, NULL, error), AS_INVALID_ARGUMENT, "status");

    as_lanes bad[] = {good, good, good, good, good, good};
    bad[0].struct_size = 0;
    bad[1].addresses = (void *const *)good.indices;
    bad[2].base = cells + 2;
    bad[3].indices = NULL;
    bad[4].index_dtype = AS_F32;
    bad[5].length = UINT64_MAX;
    static const char *const paths[] = {
        "lanes", "lanes", "lanes.base", "lanes.indices", "lanes.index_dtype", "lanes.length"};
    for (size_t i = 0; i < AS_COUNT(bad); i++) {
        check_refused(as_atomic_update(device, &bad[i], AS_ATOMIC_ADD, AS_I32, 0, values, NULL, NULL, error),
                      i < 4    ? AS_INVALID_ARGUMENT
                      : i == 4 ? AS_WRONG_TYPE
                               : AS_LIMIT_EXCEEDED,
                      paths[i]);
    }
    CHECK(memcmp(to_host(cells, 16), host_zeros(16), 16) == 0);
    drop_arrays();
}

#ifdef AS_HAVE_CUDA
TEST(calls_replay_in_a_captured_graph) {
    as_device *device = test_device();
    if (!as_device_is_gpu(device)) {
        return;
    }
    const int64_t indices[] = {1, 0, 1, 7};
    const int32_t values[] = {1, 20, 300, 4000};
    const int32_t *on_device = ON_DEVICE(values);
    int32_t *cells = device_filled(0, 2 * sizeof *cells);
    as_lanes lanes = indexed_lanes(cells, 2, indices, NULL, 4);
    lanes.status = device_filled(0, sizeof *lanes.status);
    const as_driver *driver;
    as_stream stream;
    CUgraph graph;
    CUgraphExec replay;
    CHECK_OK(as_device_finish(device, NULL, &test_error));
    CHECK_OK(as_driver_open(&driver, &test_error));
    as_cuda_enter_queue(as_cuda(device));
    CHECK_OK(device->ops->stream_create(device, &stream, &test_error));
    CHECK_INT(driver->cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL), CUDA_SUCCESS);
    CHECK_OK(
        as_atomic_update(device, &lanes, AS_ATOMIC_ADD, AS_I32, 0, on_device, NULL, stream, &test_error));
    CHECK_OK(as_atomic_reduce(device, &lanes, AS_ATOMIC_ADD, AS_I32, on_device, stream, &test_error));
    CHECK_INT(driver->cuStreamEndCapture(stream, &graph), CUDA_SUCCESS);
    CHECK_INT(driver->cuGraphInstantiateWithFlags(&replay, graph, 0), CUDA_SUCCESS);
    for (int i = 0; i < 3; i++) {
        CHECK_INT(driver->cuGraphLaunch(replay, stream), CUDA_SUCCESS);
    }
    CHECK_STATUS(as_atomic_check(device, lanes.status, stream, &test_error), AS_INDEX_OUT_OF_RANGE);
    CHECK_TEXT(test_error.path, "lanes.indices[3]");
    CHECK_OK(as_device_finish(device, stream, &test_error));
    cells = to_host(cells, 2 * sizeof *cells);
    CHECK_INT(cells[0], 6 * 20);
    CHECK_INT(cells[1], 6 * 301);
    driver->cuGraphExecDestroy(replay);
    driver->cuGraphDestroy(graph);
    device->ops->stream_destroy(device, stream);
    drop_arrays();
}
#endif
