#include "tests/arrays/helpers.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/arena.h"
#include "core/base/dtype.h"
#include "native/arrays/array.h"

static as_arena arena;
static as_member *kept;
static size_t kept_count;
static as_device *host;

static void keep(as_member member) {
    CHECK(as_arena_grow(&arena, &kept, kept_count, sizeof *kept));
    kept[kept_count++] = member;
}

as_array *keep_array(as_array *array) {
    keep((as_member){.array = array});
    return array;
}

as_bundle *keep_bundle(as_bundle *bundle) {
    keep((as_member){.bundle = bundle});
    return bundle;
}

void *scratch(size_t count, size_t item_bytes) {
    void *memory = as_arena_allocate(&arena, count, item_bytes);
    CHECK(memory);
    return memory;
}

void release_all(void) {
    for (size_t i = 0; i < kept_count; i++) {
        as_array_release(kept[i].array, NULL);
        as_bundle_release(kept[i].bundle, NULL);
    }
    as_arena_release(&arena);
    kept = NULL;
    kept_count = 0;
    /* So every test also checks that the library leaves no memory in use. */
    CHECK_INT(memory_stats().used_bytes, 0);
}

static void close_host(void) {
    as_device_close(host);
}

as_device *host_device(void) {
    if (!host) {
        CHECK_OK(as_device_open("cpu", NULL, &host, &test_error));
        atexit(close_host);
    }
    return host;
}

as_array *blank_array(as_dtype dtype, int32_t rank, const int64_t *dims) {
    as_device *device = test_device();
    as_array *array = NULL;
    CHECK_OK(as_array_create(device, dtype, rank, dims, NULL, &array, &test_error));
    CHECK_OK(device->ops->fill(device, array->data, 0xFF, array->bytes, NULL, &test_error));
    CHECK_OK(as_device_finish(device, NULL, &test_error));
    return keep_array(array);
}

static void set_values(as_array *array, const double complex *values) {
    void *data = scratch(array->bytes, 1);
    as_dtype part = as_dtype_part(array->dtype);
    for (int64_t i = 0; i < array->count; i++) {
        if (part == array->dtype) {
            as_element_store(data, part, i, creal(values[i]));
        } else {
            as_element_store(data, part, 2 * i, creal(values[i]));
            as_element_store(data, part, 2 * i + 1, cimag(values[i]));
        }
    }
    CHECK_OK(as_array_upload(array, data, array->bytes, NULL, &test_error));
}

as_array *array_of(as_dtype dtype, int32_t rank, const int64_t *dims, const double complex *values) {
    as_array *array = blank_array(dtype, rank, dims);
    set_values(array, values);
    return array;
}

as_array *random_array(as_dtype dtype, int32_t rank, const int64_t *dims) {
    static uint64_t state = 1;
    const int64_t range = (int64_t)1 << 50;
    as_array *array = blank_array(dtype, rank, dims);
    double complex *values = scratch((size_t)array->count, sizeof *values);
    for (int64_t i = 0; i < array->count; i++) {
        double re = (double)check_random(&state, -range, range) / (double)range;
        values[i] = re + I * ((double)check_random(&state, -range, range) / (double)range);
    }
    set_values(array, values);
    return array;
}

as_bundle *diagonal_of(as_array *values) {
    as_bundle *diagonal = NULL;
    CHECK_OK(as_diagonal_create(values, &diagonal, &test_error));
    return keep_bundle(diagonal);
}

double complex *values_of(const as_array *array) {
    void *data = scratch(array->bytes, 1);
    CHECK_OK(as_array_download(array, data, array->bytes, NULL, &test_error));
    double(*parts)[2] = scratch((size_t)array->count, sizeof *parts);
    as_dtype part = as_dtype_part(array->dtype);
    for (int64_t i = 0; i < array->count; i++) {
        parts[i][0] = as_element_load(data, part, part == array->dtype ? i : 2 * i);
        parts[i][1] = part == array->dtype ? 0 : as_element_load(data, part, 2 * i + 1);
    }
    return (double complex *)parts;
}

double tolerance_of(as_dtype dtype) {
    return as_dtype_is_wide(dtype) ? 1e-13 : 1e-5;
}

void check_values(const char *file, int line, const as_array *array, const double complex *want,
                  double tolerance) {
    const double complex *got = values_of(array);
    double squares = 0;
    for (int64_t i = 0; i < array->count; i++) {
        squares += creal(want[i] * conj(want[i]));
    }
    double limit = tolerance > 0 ? tolerance * sqrt(squares / (double)array->count) : 0;
    for (int64_t i = 0; i < array->count; i++) {
        if (got[i] != want[i] && !(cabs(got[i] - want[i]) <= limit)) {
            check_fail(file, line, "element %lld of %s is %.17g%+.17gi, not %.17g%+.17gi", (long long)i,
                       as_describe(array).text, creal(got[i]), cimag(got[i]), creal(want[i]), cimag(want[i]));
        }
    }
}

as_memory_stats memory_stats(void) {
    as_memory_stats stats = AS_MEMORY_STATS_INIT;
    as_device_get_memory_stats(test_device(), &stats);
    return stats;
}
