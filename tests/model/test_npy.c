#include <stdlib.h>
#include <string.h>

#include "core/base/dtype.h"
#include "native/model/npy.h"
#include "native/system/file.h"
#include "tests/support/device.h"

static const char *write_file(int version, const char *header, const void *data, size_t bytes) {
    as_text file = {0};
    const char start[] = {(char)version, 0, (char)strlen(header), 0, 0, 0};
    as_text_append(&file, "\x93NUMPY", 6);
    as_text_append(&file, start, version == 1 ? 4 : 6);
    as_text_print(&file, "%s", header);
    as_text_append(&file, data, bytes);
    const char *path = test_scratch_path("array.npy");
    CHECK_OK(as_file_replace(path, file.data, file.bytes, false, &test_error));
    as_text_release(&file);
    return path;
}

static void check_one_to_six(const char *path) {
    as_npy array;
    CHECK_OK(as_npy_read(path, AS_BF16, &array, &test_error));
    CHECK(array.rank == 2 && array.dims[0] == 2 && array.dims[1] == 3 && array.bytes == 12);
    for (int i = 0; i < 6; i++) {
        CHECK_NEAR(as_element_load(array.data, AS_BF16, i), i + 1, 0);
    }
    free(array.data);
}

TEST(any_float_type_and_either_order_of_bytes_and_axes) {
    check_one_to_six(write_file(1, "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }  \n",
                                (float[]){1, 2, 3, 4, 5, 6}, 24));
    check_one_to_six(write_file(2, "{\"shape\":(2L,3L),\"fortran_order\":True,\"descr\":\"=f8\"}",
                                (double[]){1, 4, 2, 5, 3, 6}, 48));
    check_one_to_six(write_file(3, "{'descr': '>f2', 'fortran_order': False, 'shape': (2, 3,)}",
                                "\x3C\0\x40\0\x42\0\x44\0\x45\0\x46\0", 12));
}

TEST(what_is_written_reads_back) {
    const char *path = test_scratch_path("written.npy");
    for (as_dtype stored = AS_F32; stored <= AS_F64; stored++) {
        as_npy array = {AS_F64, 2, {2, 3}, (double[]){1, 2, 3, 4, 5, 6}, 0};
        CHECK_STATUS(as_npy_write(path, &array, stored, &test_error),
                     stored == AS_BF16 ? AS_INVALID_ARGUMENT : AS_OK);
        check_one_to_six(path);
    }
    for (int32_t rank = 0; rank <= 1; rank++) { /* one number, and none */
        as_npy array = {AS_F32, rank, {0}, &(float){7}, 0};
        CHECK_OK(as_npy_write(path, &array, AS_F32, &test_error));
        CHECK_OK(as_npy_read(path, AS_F32, &array, &test_error));
        CHECK(array.rank == rank && array.bytes == (rank ? 0 : 4));
        free(array.data);
    }
}

TEST(faulty_files_say_why) {
    static const char *const cases[][2] = {
        {"{'descr': '<i4', 'fortran_order': False, 'shape': (1,)}", "holds \"<i4\", not floats"},
        {"{'descr': '<f4', 'fortran_order': False, 'shape': (2,)}", "has 4 bytes of data"},
        {"{'descr': '<f4', 'fortran_order': False, 'shape': (1048576, 1048576)}",
         "has 4 bytes of data, but its shape and type need 4398046511104"},
        {"{'descr': '<f4', 'fortran_order': False, 'shape': (1, 1, 1, 1, 1, 1, 1)}", "has 7 dimensions"},
        {"{'descr': '<f4', 'fortran_order': False, 'shape': (-1,)}", "is damaged"},
        {"{'descr': '<f4', 'shape': (1,)}", "is damaged"},
        {"{'descr': [('a', '<f4')], 'fortran_order': False, 'shape': (1,)}", "not that of a plain array"},
        {"{'descr': '<f4', 'fortran_order': False, 'shape': (1,)}", "is 70000, which is too large for f16"},
    };
    for (size_t i = 0; i < AS_COUNT(cases); i++) {
        as_npy array;
        CHECK_STATUS(as_npy_read(write_file(1, cases[i][0], &(float){70000}, 4), AS_F16, &array, &test_error),
                     AS_INVALID_ARRAY);
        CHECK_CONTAINS(test_error.message, cases[i][1]);
        CHECK(!array.data);
    }
}

TEST(every_file_that_was_cut_short_is_refused) {
    const char *path = test_scratch_path("whole.npy");
    as_npy array = {AS_F32, 1, {2}, (float[]){1, 2}, 0};
    as_text file = {0};
    CHECK_OK(as_npy_write(path, &array, AS_F32, &test_error));
    CHECK_OK(as_file_read(path, 1024, &file, &test_error));
    for (size_t bytes = 0; bytes < file.bytes; bytes++) {
        CHECK_OK(as_file_replace(path, file.data, bytes, false, &test_error));
        CHECK_STATUS(as_npy_read(path, AS_F32, &array, &test_error), AS_INVALID_ARRAY);
    }
    as_text_release(&file);
}

static const char *one_element(const char *type, const char *data, size_t bytes) {
    char header[128];
    snprintf(header, sizeof header, "{'descr': '%s', 'fortran_order': False, 'shape': (1,)}", type);
    return write_file(1, header, data, bytes);
}

TEST(integers_are_converted_where_they_fit) {
    static const struct {
        const char *type, *data;
        as_dtype dtype;
        int64_t want;
        const char *fault;
    } cases[] = {
        {"|b1", "\2", AS_I32, 1},
        {"|i1", "\x80", AS_I64, -128},
        {"|u1", "\x80", AS_I64, 128},
        {">i2", "\xFF\xFE", AS_I8, -2},
        {"<u4", "\xFF\xFF\xFF\xFF", AS_U32, UINT32_MAX},
        {"<i8", "\1\0\0\0\0\0\0\0", AS_BOOL, 1},
        {">i8", "\x80\0\0\0\0\0\0\1", AS_I64, INT64_MIN + 1},
        {"<i2", "\2\0", AS_BOOL, .fault = "is 2, but bool holds only 0 to 1"},
        {"|i1", "\xFF", AS_U8, .fault = "is -1, but u8 holds only 0 to 255"},
        {">i8", "\x80\0\0\0\0\0\0\0", AS_I32, .fault = "is -9223372036854775808, but i32"},
        {">u8", "\x80\0\0\0\0\0\0\0", AS_I64, .fault = "is 9223372036854775808, but i64"},
        {"<f4", "\0\0\0\0", AS_I64, .fault = "holds \"<f4\", but i64 is needed"},
        {"<c8", "\0\0\0\0\0\0\0\0", AS_BOOL, .fault = ".astype(\"bool\")"},
    };
    for (size_t i = 0; i < AS_COUNT(cases); i++) {
        check_context("case %zu", i);
        const char *path = one_element(cases[i].type, cases[i].data, (size_t)(cases[i].type[2] - '0'));
        as_npy array;
        CHECK_STATUS(as_npy_read(path, cases[i].dtype, &array, &test_error),
                     cases[i].fault ? AS_INVALID_ARRAY : AS_OK);
        if (cases[i].fault) {
            CHECK_CONTAINS(test_error.message, cases[i].fault);
            continue;
        }
        CHECK_INT(as_integer_load(array.data, array.dtype, 0), cases[i].want);
        free(array.data);
    }
}

TEST(integers_are_written_in_their_own_type) {
    static const struct {
        as_dtype dtype;
        const char *type;
    } cases[] = {{AS_BOOL, "'|b1'"}, {AS_I8, "'|i1'"},  {AS_U8, "'|u1'"},
                 {AS_I32, "'<i4'"},  {AS_U32, "'<u4'"}, {AS_I64, "'<i8'"}};
    const char *path = test_scratch_path("integers.npy");
    for (size_t i = 0; i < AS_COUNT(cases); i++) {
        as_dtype dtype = cases[i].dtype;
        int64_t data[2];
        as_integer_store(data, dtype, 0, as_dtype_lowest(dtype));
        as_integer_store(data, dtype, 1, as_dtype_highest(dtype));
        as_npy array = {dtype, 1, {2}, data, 0};
        CHECK_STATUS(as_npy_write(path, &array, AS_F32, &test_error), AS_INVALID_ARGUMENT);
        CHECK_OK(as_npy_write(path, &array, dtype, &test_error));
        as_text file = {0};
        CHECK_OK(as_file_read(path, 1024, &file, &test_error));
        CHECK_CONTAINS(file.data + 10, cases[i].type);
        as_text_release(&file);
        CHECK_OK(as_npy_read(path, AS_I64, &array, &test_error));
        CHECK_INT(((int64_t *)array.data)[0], as_dtype_lowest(dtype));
        CHECK_INT(((int64_t *)array.data)[1], as_dtype_highest(dtype));
        free(array.data);
    }
}
