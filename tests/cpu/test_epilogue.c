/* Conversions, copies and the epilogue's operations, against their scalar definitions. */
#include <math.h>
#include <string.h>

#include "native/cpu/finish.h"
#include "tests/cpu/width.h"
#include "tests/support/elementwise.h"

enum {
    COUNT = 4003
};

static as_cpu_matrix row_of(const float *values) {
    return (as_cpu_matrix){values, AS_F32, 0, 0, 1};
}

TEST(every_operation_matches_its_definition) {
    skip_unless_width_is_there();
    static float a[COUNT], b[COUNT], values[COUNT], second[COUNT];
    fill_with_hard_operands(a, b, COUNT);
    for (as_elementwise op = 0; op < AS_EW_COUNT; op++) {
        if (!as_elementwise_takes_floats(op)) {
            continue;
        }
        as_epilogue epilogue = epilogue_of(op);
        for (int has_second = 0; has_second < 2; has_second++) {
            as_cpu_operands operands = {
                row_of(a), {row_of(b)}, {row_of(values), row_of(second)}, 1 + has_second, 0};
            as_cpu_epilogue(&epilogue, &operands, (as_cpu_extent){1, COUNT});
            check_epilogue_results(&epilogue, a, b, values, COUNT, CPU_TOLERANCE);
        }
        for (int i = 0; i < COUNT; i++) {
            CHECK(second[i] == a[i] || isnan(a[i]));
        }
    }
}

static bool same(float a, float b) {
    return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

TEST(conversions_round_as_the_scalar_ones_do) {
    skip_unless_width_is_there();
    static float values[COUNT], loaded[COUNT], stored[3 * COUNT];
    static const as_dtype dtypes[] = {AS_F32, AS_F16, AS_BF16};
    fill_with_hard_values(values, COUNT, 3);
    for (int i = 0; i < 3 * 3 * 3; i++) {
        as_dtype dtype = dtypes[i % 3];
        int64_t step = 1 + i / 3 % 3;
        int64_t count = (int64_t[]){3, 17, COUNT - 1}[i / 9];
        as_cpu_store(stored, dtype, 1, step, values, count);
        as_cpu_load(loaded, stored, dtype, 1, step, count);
        for (int64_t j = 0; j < count; j++) {
            float rounded;
            as_element_store(&rounded, dtype, 0, values[j]);
            check_context("%.9g as %s", values[j], as_dtype_name(dtype));
            CHECK(same(loaded[j], (float)as_element_load(&rounded, dtype, 0)));
            CHECK(same(loaded[j], (float)as_element_load(stored, dtype, 1 + j * step)));
        }
    }
}

/* The source has the exact size, so that a sanitizer sees any read past it. */
static void check_gather(as_dtype dtype, as_steps rows, as_steps columns, int64_t pitch) {
    int64_t length = (rows.count - 1) * rows.step + (columns.count - 1) * columns.step + 1;
    void *from = malloc((size_t)(length * as_cpu_element_bytes(dtype)));
    float *to = calloc((size_t)(rows.count * pitch), sizeof *to);
    CHECK(from && to);
    for (int64_t i = 0; i < length; i++) {
        as_element_store(from, dtype, i, (double)(i % 251 + 1));
    }
    as_simd_best()->gather(to, pitch, from, dtype, rows, columns);
    for (int64_t i = 0; i < rows.count * pitch; i++) {
        int64_t source = i / pitch * rows.step + i % pitch * columns.step;
        CHECK_INT(to[i], i % pitch < columns.count ? source % 251 + 1 : 0);
    }
    free(from);
    free(to);
}

TEST(copies_of_every_shape_stay_within_bounds) {
    skip_unless_width_is_there();
    static const int64_t counts[] = {1, 2, 3, 4, 7, 8, 9, 16, 17, 35};
    uint64_t seed = 4;
    for (int i = 0; i < 5000; i++) {
        as_steps spans[2];
        for (int side = 0; side < 2; side++) {
            spans[side].count = counts[check_random(&seed, 0, AS_COUNT(counts) - 1)];
            spans[side].step = (int64_t[]){0, 1, 1, 2, 35, 41}[check_random(&seed, 0, 5)];
        }
        check_context("case %d", i);
        check_gather((as_dtype[]){AS_F32, AS_F16, AS_BF16}[i % 3], spans[0], spans[1],
                     spans[1].count + i % 2);
    }
}
