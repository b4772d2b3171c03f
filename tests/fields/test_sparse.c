#include "anyshape/fields.h"
#include "tests/arrays/helpers.h"

/* About one entry in `spacing`, with the first row and the last column empty. */
static void check_product(as_dtype dtype, int64_t rows, int64_t columns, int64_t spacing) {
    uint64_t state = 1;
    int64_t *offsets = scratch((size_t)columns + 1, sizeof *offsets);
    int64_t *indices = scratch((size_t)(columns * (rows / (spacing / 2) + 1)), sizeof *indices);
    int64_t count = 0;
    for (int64_t column = 0; column < columns; column++) {
        for (int64_t row = check_random(&state, 1, spacing); row < rows && column + 1 < columns;
             row += check_random(&state, spacing / 2, 3 * spacing / 2)) {
            indices[count++] = row;
        }
        offsets[column + 1] = count;
    }
    as_array *entries = NULL;
    CHECK_OK(as_array_move(random_array(dtype, SHAPE(count)), host_device(), AS_KEEP_PRECISION, NULL,
                           &entries, &test_error));
    as_array *x = random_array(dtype, SHAPE(columns));
    const double complex *values = values_of(keep_array(entries));
    const double complex *factors = values_of(x);
    double complex *want = scratch((size_t)rows, sizeof *want);
    for (int64_t column = 0; column < columns; column++) {
        for (int64_t entry = offsets[column]; entry < offsets[column + 1]; entry++) {
            want[indices[entry]] += values[entry] * factors[column];
        }
    }

    as_compressed_columns source = {dtype, rows, columns, offsets, indices, as_array_data(entries)};
    as_bundle *on_host = NULL;
    as_bundle *matrix = NULL;
    CHECK_OK(as_sparse_create(host_device(), &source, NULL, &on_host, &test_error));
    CHECK_OK(
        as_bundle_move(keep_bundle(on_host), test_device(), AS_KEEP_PRECISION, NULL, &matrix, &test_error));
    as_array *out = blank_array(dtype, SHAPE(rows));
    CHECK_OK(as_sparse_apply(out, keep_bundle(matrix), x, NULL, &test_error));
    CHECK_VALUES(out, want, tolerance_of(dtype));
    release_all();
}

TEST(products_in_every_type) {
    static const as_dtype types[] = {AS_F32, AS_F64, AS_C64, AS_C128};
    for (size_t t = 0; t < AS_COUNT(types); t++) {
        check_context("%s", as_dtype_name(types[t]));
        check_product(types[t], 37, 91, 4);
        check_product(types[t], 300, 5, 2);
        check_product(types[t], 4, 1, 2);
    }
}

TEST(a_matrix_is_never_made_dense) {
    check_product(AS_F64, 200000, 200000, 100000);
    CHECK(memory_stats().peak_used_bytes < 32 << 20);
}

TEST(misfits_are_refused) {
    as_compressed_columns source = {AS_F32, 2, 2, (int64_t[]){0, 1, 2}, (int64_t[]){1, 0}, (float[]){3, 4}};
    as_bundle *matrix = NULL;
    CHECK_OK(as_sparse_create(test_device(), &source, NULL, &matrix, &test_error));
    as_array *x = array_of(AS_F32, SHAPE(1, 2), VALUES(1, 10));
    as_array *out = blank_array(AS_F32, SHAPE(2));
    CHECK_OK(as_sparse_apply(out, keep_bundle(matrix), x, NULL, &test_error));
    CHECK_STATUS(as_sparse_apply(out, matrix, out, NULL, &test_error), AS_INVALID_ARGUMENT);
    CHECK_STATUS(as_sparse_apply(out, matrix, blank_array(AS_F64, SHAPE(2)), NULL, &test_error),
                 AS_WRONG_TYPE);
    CHECK_STATUS(as_sparse_apply(out, matrix, blank_array(AS_F32, SHAPE(3)), NULL, &test_error),
                 AS_INVALID_ARGUMENT);
    CHECK_STATUS(as_sparse_apply(out, diagonal_of(x), x, NULL, &test_error), AS_INVALID_ARGUMENT);
    CHECK_VALUES(out, VALUES(40, 3), 0);
    release_all();
}
