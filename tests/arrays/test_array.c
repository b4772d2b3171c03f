#include <stdlib.h>
#include <unistd.h>

#include "native/model/npy.h"
#include "tests/arrays/helpers.h"

static void check_format(const as_array *array, const char *want) {
    char *text = NULL;
    CHECK_OK(as_array_format(array, NULL, &text, &test_error));
    CHECK_TEXT(text, want);
    free(text);
}

TEST(an_array_knows_what_and_where_it_is) {
    bool on_gpu = as_device_is_gpu(test_device());
    as_array *array = blank_array(AS_C64, SHAPE(2, 6, 4));
    CHECK(as_array_device(array) == test_device() && as_array_is_on_gpu(array) == on_gpu);
    CHECK(as_array_dtype(array) == AS_C64 && as_array_rank(array) == 3 && as_array_dims(array)[1] == 6);
    CHECK_INT(as_array_count(array), 48);
    char text[64];
    size_t length = as_array_describe(array, text, sizeof text);
    CHECK_TEXT(text, on_gpu ? "c64[2, 6, 4] on cuda:0" : "c64[2, 6, 4] on cpu");
    CHECK_INT(as_array_describe(array, text, 4), length);
    CHECK_TEXT(text, "c64");
    release_all();
}

TEST(values_print_in_every_type) {
    static const as_dtype reals[] = {AS_F16, AS_BF16, AS_F32, AS_F64};
    for (size_t i = 0; i < AS_COUNT(reals); i++) {
        check_format(array_of(reals[i], SHAPE(2, 2), VALUES(1, -2.5, 0.125, 64)),
                     "[[1, -2.5],\n [0.125, 64]]");
    }
    check_format(array_of(AS_C128, SHAPE(2), VALUES(1 + 2 * I, 0.1 - I)), "[1+2i, 0.1-1i]");
    check_format(array_of(AS_F32, 0, NULL, VALUES(0.1)), "0.1");
    check_format(blank_array(AS_F32, SHAPE(1000000000000, 0)), "[]");
    check_format(blank_array(AS_I64, SHAPE(1)), "[-1]");
    check_format(blank_array(AS_U32, SHAPE(1)), "[4294967295]");
    release_all();
}

TEST(a_large_array_prints_its_edges) {
    double complex *values = scratch(2000, sizeof *values);
    for (int i = 0; i < 2000; i++) {
        values[i] = i;
    }
    check_format(array_of(AS_F32, SHAPE(2, 1000), values),
                 "[[0, 1, 2, ..., 997, 998, 999],\n [1000, 1001, 1002, ..., 1997, 1998, 1999]]");
    release_all();
}

TEST(a_view_leaves_its_memory_to_the_owner) {
    as_array *owner = array_of(AS_F32, SHAPE(4), VALUES(1, 2, 3, 4));
    as_array *view = NULL;
    char *data = as_array_data(owner);
    CHECK_STATUS(as_array_wrap(test_device(), AS_F32, SHAPE(2), data + 2, &view, &test_error),
                 AS_INVALID_ARGUMENT);
    CHECK_OK(as_array_wrap(test_device(), AS_F32, SHAPE(2), data, &view, &test_error));
    CHECK_VALUES(view, VALUES(1, 2), 0);
    as_array_release(view, NULL);
    CHECK_INT(memory_stats().used_bytes, 256);
    release_all();
}

TEST(a_saved_array_reads_back) {
    char path[] = "array-XXXXXX";
    close(mkstemp(path));
    CHECK_OK(as_array_save(array_of(AS_BF16, SHAPE(1, 2), VALUES(0x1p100, -3)), path, NULL, &test_error));
    CHECK_STATUS(as_array_save(blank_array(AS_C64, SHAPE(1)), path, NULL, &test_error), AS_UNSUPPORTED);
    as_npy npy;
    CHECK_OK(as_npy_read(path, AS_F64, &npy, &test_error));
    unlink(path);
    const double *values = npy.data;
    CHECK(npy.rank == 2 && npy.dims[1] == 2 && values[0] == 0x1p100 && values[1] == -3);
    free(npy.data);
    release_all();
}

TEST(bad_shapes_and_sizes_are_refused) {
    as_device *device = test_device();
    as_array *array = NULL;
    CHECK_STATUS(as_array_create(device, AS_F32, SHAPE(2, -1), NULL, &array, &test_error),
                 AS_INVALID_ARGUMENT);
    CHECK_CONTAINS(test_error.message, "dimension 1 is negative");
    CHECK_STATUS(as_array_create(device, AS_F32, SHAPE(1, 1, 1, 1, 1, 1, 1), NULL, &array, &test_error),
                 AS_INVALID_ARGUMENT);
    CHECK_STATUS(as_array_create(device, AS_F32, SHAPE(1LL << 31, 1LL << 31), NULL, &array, &test_error),
                 AS_LIMIT_EXCEEDED);
    CHECK_STATUS(as_array_create(device, (as_dtype)99, SHAPE(1), NULL, &array, &test_error),
                 AS_INVALID_ARGUMENT);
    CHECK_STATUS(as_array_create(NULL, AS_F32, SHAPE(1), NULL, &array, NULL), AS_INVALID_ARGUMENT);
    CHECK(!array);
    float two[2];
    CHECK_STATUS(as_array_download(blank_array(AS_F32, SHAPE(3)), two, sizeof two, NULL, &test_error),
                 AS_INVALID_ARGUMENT);
    CHECK_CONTAINS(test_error.message, "has 12 bytes, not 8");
    release_all();
}
