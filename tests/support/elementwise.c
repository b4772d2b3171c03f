#include "tests/support/elementwise.h"

#include <float.h>
#include <math.h>

#include "tests/support/check.h"

#define PARAMETER_X 0.25F
#define PARAMETER_Y 0.75F

static const float special[] = {
    0,      -0.0F,   INFINITY,   -INFINITY,  NAN,         FLT_MAX,      -FLT_MAX,    FLT_MIN,
    1e-42F, -1e-42F, 88.7F,      88.8F,      -87.5F,      -104,         1,           -1,
    2,      -3,      3,          6,          0.5F,        -0.5F,        0.49999997F, 1.5F,
    2.5F,   -2.5F,   8388607.5F, -8388609.F, PARAMETER_X, -PARAMETER_X, PARAMETER_Y};

void fill_with_hard_values(float *values, size_t count, uint64_t seed) {
    for (size_t i = 0; i < count; i++) {
        float size = ldexpf((float)check_random(&seed, -1000000, 1000000), (int)check_random(&seed, -32, -6));
        values[i] = i % 7 == 0 ? special[check_random(&seed, 0, AS_COUNT(special) - 1)] : size;
    }
}

void fill_with_hard_operands(float *a, float *b, size_t count) {
    size_t pairs = AS_COUNT(special) * AS_COUNT(special);
    CHECK(count > 2 * pairs);
    fill_with_hard_values(a, count, 1);
    fill_with_hard_values(b, count, 2);
    for (size_t i = 0; i < pairs; i++) {
        a[i] = special[i / AS_COUNT(special)];
        b[i] = special[i % AS_COUNT(special)];
    }
}

as_epilogue epilogue_of(as_elementwise op) {
    as_epilogue epilogue = {.side_count = 1};
    int32_t side = as_epilogue_append(&epilogue, (as_operation){.op = AS_EW_SIDE});
    if (op == AS_EW_VALUE) {
        epilogue.out = 0;
    } else if (op != AS_EW_SIDE) {
        int32_t b = as_elementwise_arity(op) == 2 ? side : 0;
        as_epilogue_append(&epilogue, (as_operation){op, 0, b, PARAMETER_X, PARAMETER_Y});
    }
    return epilogue;
}

void check_epilogue_results(const as_epilogue *epilogue, const float *a, const float *b, const float *results,
                            size_t count, double tolerance) {
    const as_elementwise_row *row = as_elementwise_info(epilogue->operations[epilogue->out].op);
    for (size_t i = 0; i < count; i++) {
        double want[2];
        as_epilogue_apply(epilogue, a[i], (double[]){b[i]}, want);
        check_context("%s of %.9g and %.9g", row->name, a[i], b[i]);
        if (isnan(want[0])) {
            CHECK(isnan(results[i]));
        } else if (results[i] != (float)want[0]) {
            CHECK(isfinite(want[0]));
            CHECK_NEAR(results[i], want[0],
                       tolerance * fabs(want[0]) + (row->cancels ? 0.4 * tolerance : FLT_MIN));
        }
    }
}
