#include <stdlib.h>
#include <string.h>

#include "tests/arrays/helpers.h"
#include "tests/support/spy.h"

/* 3 by 4, with an empty column:  1 . . 4 / . . 3 5 / 2 . . . */
static const int64_t column_offsets[] = {0, 2, 2, 3, 5};
static const int64_t entry_rows[] = {0, 2, 1, 0, 1};
static const double entries[] = {1, 2, 3, 4, 5};
static const as_compressed_columns matrix = {AS_F64, 3, 4, column_offsets, entry_rows, entries};

static as_bundle *record_of(const as_member *members, int32_t count) {
    as_bundle *record = NULL;
    CHECK_OK(as_record_create(members, count, &record, &test_error));
    return keep_bundle(record);
}

static as_array *on_host(as_array *array) {
    as_array *moved = NULL;
    CHECK_OK(as_array_move(array, host_device(), AS_KEEP_PRECISION, NULL, &moved, &test_error));
    return keep_array(moved);
}

static as_bundle *moved(as_bundle *source, as_device *device, as_move_precision precision) {
    as_bundle *result = NULL;
    CHECK_OK(as_bundle_move(source, device, precision, NULL, &result, &test_error));
    return keep_bundle(result);
}

static as_bundle *inner(const as_bundle *bundle, const char *name) {
    return as_bundle_find(bundle, name).bundle;
}

static as_array *values_in(const as_bundle *bundle, const char *name) {
    return as_bundle_find(inner(bundle, name), "values").array;
}

/* On the host: two fields that share a grid, a diagonal that shares the first one's values, and a matrix. */
static as_bundle *create_survey(void) {
    as_bundle *grid = NULL;
    as_bundle *fields[2] = {0};
    as_bundle *sparse = NULL;
    as_array *map = on_host(array_of(AS_F64, SHAPE(2, 2), VALUES(0.1, 2, 3, 4)));
    as_array *modes = on_host(array_of(AS_C128, SHAPE(1, 2, 2), VALUES(0.1 * I, 2, 3, 4 - I)));
    CHECK_OK(as_grid_create(host_device(), AS_F64, (as_grid_shape){2, 2, 3}, NULL, &grid, &test_error));
    CHECK_OK(as_field_create(keep_bundle(grid), map, &fields[0], &test_error));
    CHECK_OK(as_field_create(grid, modes, &fields[1], &test_error));
    CHECK_OK(as_sparse_create(host_device(), &matrix, NULL, &sparse, &test_error));
    as_member operators[] = {{"noise", NULL, diagonal_of(map)}, {"pointing", NULL, keep_bundle(sparse)}};
    as_member members[] = {{"map", NULL, keep_bundle(fields[0])},
                           {"modes", NULL, keep_bundle(fields[1])},
                           {"weights", on_host(array_of(AS_F16, SHAPE(1), VALUES(0.5))), NULL},
                           {"operators", NULL, record_of(operators, 2)}};
    return record_of(members, 4);
}

static void check_indices(const as_bundle *sparse, const char *name, const int64_t *want, size_t bytes) {
    void *got = scratch(bytes, 1);
    CHECK_OK(as_array_download(as_bundle_find(sparse, name).array, got, bytes, NULL, &test_error));
    CHECK(memcmp(got, want, bytes) == 0);
}

static void check_matrix(const as_bundle *sparse) {
    bool by_rows = as_bundle_is_on_gpu(sparse);
    static const int64_t row_offsets[] = {0, 2, 4, 5};
    static const int64_t entry_columns[] = {0, 3, 2, 3, 0};
    check_indices(sparse, "offsets", by_rows ? row_offsets : column_offsets,
                  by_rows ? sizeof row_offsets : sizeof column_offsets);
    check_indices(sparse, "indices", by_rows ? entry_columns : entry_rows, sizeof entry_rows);
    CHECK_VALUES(as_bundle_find(sparse, "values").array,
                 by_rows ? VALUES(1, 4, 3, 5, 2) : VALUES(1, 2, 3, 4, 5), 0);
}

static void check_survey(const as_bundle *survey, as_device *device, bool is_narrow) {
    double tenth = is_narrow ? (float)0.1 : 0.1;
    const as_bundle *operators = inner(survey, "operators");
    const as_bundle *grid = inner(inner(survey, "map"), "grid");
    CHECK(as_bundle_is_on_gpu(survey) == as_device_is_gpu(device));
    CHECK(as_array_device(values_in(survey, "map")) == device);
    CHECK(grid == inner(inner(survey, "modes"), "grid"));
    CHECK(values_in(survey, "map") == values_in(operators, "noise"));
    CHECK_INT(as_array_dtype(as_bundle_find(grid, "lx").array), is_narrow ? AS_F32 : AS_F64);
    CHECK_INT(as_array_dtype(values_in(survey, "modes")), is_narrow ? AS_C64 : AS_C128);
    CHECK_INT(as_array_dtype(values_in(operators, "pointing")), is_narrow ? AS_F32 : AS_F64);
    CHECK_INT(as_array_dtype(as_bundle_find(survey, "weights").array), AS_F16);
    CHECK_NEAR(as_grid_get_shape(inner(survey, "map")).pixel_arcmin, 3, 0);
    CHECK_VALUES(values_in(survey, "map"), VALUES(tenth, 2, 3, 4), 0);
    CHECK_VALUES(values_in(survey, "modes"), VALUES(tenth * I, 2, 3, 4 - I), 0);
    check_matrix(inner(operators, "pointing"));
}

TEST(a_nested_bundle_moves_there_and_back) {
    as_bundle *survey = create_survey();
    as_bundle *there = moved(survey, test_device(), AS_KEEP_PRECISION);
    check_survey(there, test_device(), false);
    check_survey(moved(there, host_device(), AS_KEEP_PRECISION), host_device(), false);
    check_survey(moved(survey, test_device(), AS_NARROW_TO_32), test_device(), true);
    check_survey(moved(there, test_device(), AS_NARROW_TO_32), test_device(), true);
    check_survey(moved(there, host_device(), AS_NARROW_TO_32), host_device(), true);
    check_survey(survey, host_device(), false);
    release_all();
}

TEST(what_is_there_is_not_copied) {
    as_bundle *there = moved(create_survey(), test_device(), AS_NARROW_TO_32);
    as_member members[] = {{"there", NULL, there}, {"here", on_host(random_array(AS_F32, SHAPE(3))), NULL}};
    as_bundle *mixed = record_of(members, 2);
    CHECK(!as_bundle_is_on_gpu(mixed));
    spy_start();
    CHECK(moved(there, test_device(), AS_NARROW_TO_32) == there);
    CHECK_INT(spy.host_copies, 0);
    CHECK(inner(moved(mixed, test_device(), AS_KEEP_PRECISION), "there") == there);
    CHECK_INT(spy.host_copies, 1);
    spy_stop();
    release_all();
}

TEST(a_failed_move_leaves_the_source_whole_and_nothing_behind) {
    as_bundle *survey = create_survey();
    uint64_t used_bytes = memory_stats().used_bytes;
    as_bundle *result = NULL;
    int allowed = 0;
    for (; !result; allowed++) {
        as_device_reclaim(test_device());
        spy_start();
        spy.refuse_allocations.after = allowed;
        spy.refuse_allocations.times = 2;
        if (as_bundle_move(survey, test_device(), AS_NARROW_TO_32, NULL, &result, &test_error) != AS_OK) {
            CHECK(test_error.status == AS_OUT_OF_MEMORY && test_error.path[0] == '/' && !result);
            CHECK_INT(memory_stats().used_bytes, used_bytes);
        }
        spy_stop();
        check_survey(survey, host_device(), false);
    }
    CHECK_INT(allowed - 1, 8); /* one for each distinct array */
    check_survey(keep_bundle(result), test_device(), true);
    release_all();
}

TEST(narrowing_refuses_to_overflow) {
    as_member gain = {"gain", NULL, diagonal_of(array_of(AS_C128, SHAPE(2), VALUES(1, 1e300 * I)))};
    as_bundle *result = NULL;
    CHECK_STATUS(
        as_bundle_move(record_of(&gain, 1), host_device(), AS_NARROW_TO_32, NULL, &result, &test_error),
        AS_LIMIT_EXCEEDED);
    CHECK_TEXT(test_error.path, "/gain/values");
    CHECK_CONTAINS(test_error.message, "element 1 of c128[2]");
    release_all();
}

TEST(a_bundle_describes_itself) {
    char *text = NULL;
    CHECK_OK(as_bundle_describe(create_survey(), &text, &test_error));
    CHECK_CONTAINS(text, "record\n"
                         "  map: field\n"
                         "    values: f64[2, 2] on cpu\n"
                         "    grid: grid, 2 by 2 pixels of 3 arcminutes\n"
                         "      lx: f64[2] on cpu\n");
    CHECK_CONTAINS(text, "    pointing: sparse matrix, 3 by 4, compressed columns\n");
    free(text);
    release_all();
}

TEST(a_grid_has_the_multipoles_of_its_axes) {
    as_bundle *grid = NULL;
    CHECK_OK(as_grid_create(test_device(), AS_F64, (as_grid_shape){6, 5, 3}, NULL, &grid, &test_error));
    CHECK_VALUES(as_bundle_find(keep_bundle(grid), "lx").array, VALUES(0, 1200, 2400, -3600, -2400, -1200),
                 1e-14);
    CHECK_VALUES(as_bundle_find(grid, "ly").array, VALUES(0, 1440, 2880), 1e-14);
    as_bundle *field = NULL;
    CHECK_STATUS(as_field_create(grid, blank_array(AS_C64, SHAPE(6, 5)), &field, &test_error),
                 AS_INVALID_ARGUMENT);
    CHECK_CONTAINS(test_error.message, "it must be [6, 3]");
    CHECK_STATUS(as_grid_create(test_device(), AS_F64, (as_grid_shape){6, 5, 0}, NULL, &grid, &test_error),
                 AS_INVALID_ARGUMENT);
    release_all();
}

TEST(bad_records_are_refused) {
    as_array *array = blank_array(AS_F32, SHAPE(1));
    as_bundle *record = NULL;
    as_member twins[] = {{"a", array, NULL}, {"a", array, NULL}};
    CHECK_STATUS(as_record_create(twins, 2, &record, &test_error), AS_INVALID_ARGUMENT);
    CHECK_STATUS(as_record_create(&(as_member){"a", NULL, NULL}, 1, &record, &test_error),
                 AS_INVALID_ARGUMENT);
    as_bundle *deep = record_of(twins, 1);
    for (int depth = 1; depth < 64; depth++) {
        deep = record_of((as_member[]){{"left", NULL, deep}, {"right", NULL, deep}}, 2);
    }
    CHECK_STATUS(as_record_create(&(as_member){"a", NULL, deep}, 1, &record, &test_error), AS_LIMIT_EXCEEDED);
    /* 2^63 paths lead to the array, so this ends only if each bundle moves once. */
    CHECK(moved(deep, host_device(), AS_KEEP_PRECISION) != deep);
    char *text = NULL;
    CHECK_STATUS(as_bundle_describe(deep, &text, &test_error), AS_LIMIT_EXCEEDED);
    CHECK_CONTAINS(test_error.message, "at most 16 MiB");
    CHECK_STATUS(as_record_create(scratch(4097, sizeof(as_member)), 4097, &record, &test_error),
                 AS_LIMIT_EXCEEDED);
    CHECK_CONTAINS(test_error.message, "at most 4096 members");
    release_all();
}

TEST(bad_sparse_matrices_are_refused) {
    const struct {
        const int64_t *offsets, *indices;
        as_status status;
        const char *message;
    } cases[] = {
        {(int64_t[]){1, 2, 2, 3, 5}, entry_rows, AS_INVALID_ARGUMENT, "must start at 0"},
        {(int64_t[]){0, 2, 1, 3, 5}, entry_rows, AS_INVALID_ARGUMENT, "column 1 runs from 2 to 1"},
        {column_offsets, (int64_t[]){0, 3, 1, 0, 1}, AS_INDEX_OUT_OF_RANGE, "entry 1 is in row 3"},
        {column_offsets, (int64_t[]){0, 2, 1, 1, 1}, AS_INVALID_ARGUMENT, "in column 3, row 1 follows row 1"},
    };
    for (size_t i = 0; i < AS_COUNT(cases); i++) {
        as_compressed_columns bad = {AS_F64, 3, 4, cases[i].offsets, cases[i].indices, entries};
        as_bundle *sparse = NULL;
        CHECK_STATUS(as_sparse_create(test_device(), &bad, NULL, &sparse, &test_error), cases[i].status);
        CHECK_CONTAINS(test_error.message, cases[i].message);
    }
}
