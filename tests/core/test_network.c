/* Size expressions, element types and convolution geometry. */
#include <math.h>
#include <string.h>

#include "core/base/dtype.h"
#include "core/base/integer.h"
#include "core/ops/conv.h"
#include "tests/support/check.h"

enum {
    STEPS = 14
};

static int64_t plainly(as_expr_op op, int64_t a, int64_t b) {
    int64_t quotient = b == 0 ? 0 : (int64_t)floor((double)a / (double)b);
    const int64_t results[AS_EXPR_OP_COUNT] = {[AS_EXPR_ADD] = a + b,
                                               [AS_EXPR_SUB] = a - b,
                                               [AS_EXPR_MUL] = a * b,
                                               [AS_EXPR_DIV] = quotient,
                                               [AS_EXPR_MOD] = b == 0 ? 0 : a - quotient * b,
                                               [AS_EXPR_MIN] = as_min(a, b),
                                               [AS_EXPR_MAX] = as_max(a, b),
                                               [AS_EXPR_EQUAL] = a == b,
                                               [AS_EXPR_LESS] = a < b};
    return results[op];
}

TEST(simplified_expressions_keep_their_values_and_bounds) {
    for (uint64_t seed = 0; seed < 5000; seed++) {
        check_context("seed %d", (int)seed);
        uint64_t random = seed;
        as_arena arena = {0};
        as_exprs exprs = {.arena = &arena};
        const as_interval box[2] = {{0, 9}, {3, 30}};
        int64_t axes[2] = {check_random(&random, 0, 9), check_random(&random, 3, 30)};
        as_expr built[STEPS] = {as_expr_axis(&exprs, 0), as_expr_axis(&exprs, 1)};
        int64_t want[STEPS] = {axes[0], axes[1]};
        for (int i = 2; i < STEPS; i++) {
            as_expr_op op =
                (as_expr_op)check_random(&random, AS_EXPR_ADD, seed % 2 ? AS_EXPR_DIV : AS_EXPR_LESS);
            int64_t a = check_random(&random, i - 2, i - 1);
            int64_t b = check_random(&random, 0, i - 1);
            int64_t constant = check_random(&random, -4, 6);
            bool with_constant = op == AS_EXPR_MUL || check_random(&random, 0, 2) > 0;
            built[i] = with_constant ? as_expr_with(&exprs, op, built[a], constant)
                                     : as_expr_binary(&exprs, op, built[a], built[b]);
            want[i] = plainly(op, want[a], with_constant ? constant : want[b]);
        }
        int64_t *values = AS_NEW(&arena, int64_t, (size_t)exprs.count);
        as_interval *bounds = AS_NEW(&arena, as_interval, (size_t)exprs.count);
        CHECK(values && bounds && as_exprs_evaluate(&exprs, axes, values));
        as_exprs_bound(&exprs, box, bounds);
        for (int i = 0; i < STEPS; i++) {
            CHECK_INT(values[built[i]], want[i]);
            CHECK(bounds[built[i]].low <= want[i] && want[i] <= bounds[built[i]].high);
        }
        as_arena_release(&arena);
    }
}

TEST(equal_sizes_of_different_layers_are_one_expression) {
    as_arena arena = {0};
    as_exprs exprs = {.arena = &arena};
    as_expr height = as_expr_axis(&exprs, 0);
    CHECK_INT(as_conv_output_size(&exprs, height, 3, 1, 1, 2), height);
    CHECK_INT(as_conv_output_size(&exprs, height, 7, 2, 1, 6),
              as_conv_output_size(&exprs, height, 1, 2, 1, 0));
    as_arena_release(&arena);
}

TEST(every_half_survives_a_round_trip_and_ties_go_to_even) {
    for (uint32_t bits = 0; bits <= UINT16_MAX; bits++) {
        float half = as_f16_to_float((uint16_t)bits);
        float brain = as_bf16_to_float((uint16_t)bits);
        CHECK(isnan(half) ? isnan(as_f16_to_float(as_float_to_f16(half))) : as_float_to_f16(half) == bits);
        CHECK(isnan(brain) ? isnan(as_bf16_to_float(as_float_to_bf16(brain)))
                           : as_float_to_bf16(brain) == bits);
        if (bits < 0x7BFF) {
            float middle = (half + as_f16_to_float((uint16_t)(bits + 1))) / 2;
            CHECK_INT(as_float_to_f16(middle), bits + bits % 2);
            CHECK_INT(as_float_to_f16(nextafterf(middle, 0)), bits);
        }
    }
    CHECK_NEAR(as_f16_to_float(0x3555), 0.333251953125, 0);
    CHECK_NEAR(as_f16_to_float(1), 0x1p-24, 0);
    CHECK_INT(as_float_to_f16(65519.0f), 0x7BFF);
    CHECK_INT(as_float_to_f16(65520.0f), 0x7C00);
}

TEST(many_floats_become_the_halves_that_each_would) {
    enum {
        COUNT = 1003
    };
    for (uint64_t first = 0; first <= UINT32_MAX; first += COUNT * 0x1000) {
        float values[COUNT];
        uint16_t halves[COUNT];
        for (uint32_t i = 0; i < COUNT; i++) { /* halves and their ties, or just above them */
            memcpy(&values[i], &(uint32_t){(uint32_t)first + i * 0x1000 + i % 3 / 2}, sizeof(float));
        }
        as_floats_to_f16(values, COUNT, halves);
        for (int i = 0; i < COUNT; i++) {
            CHECK(isnan(values[i]) ? isnan(as_f16_to_float(halves[i]))
                                   : halves[i] == as_float_to_f16(values[i]));
        }
    }
}

TEST(a_convolution_has_the_shapes_of_its_definition) {
    as_conv conv = AS_CONV_INIT;
    conv.pass = AS_BACKWARD_DATA;
    conv.layout = AS_NHWC;
    conv.batch = 2;
    conv.channels = 6;
    conv.filters = 4;
    conv.groups = 2;
    conv.filter[0] = 3;
    conv.stride[0] = 2;
    conv.dilation[0] = 4;
    conv.pad_before[0] = 5;
    conv.pad_after[1] = -1;
    as_network *network;
    int64_t values[64];
    CHECK_OK(as_conv_network(&conv, &network, &test_error));
    CHECK_OK(as_network_evaluate(network, (int64_t[]){11, 7}, values, &test_error));
    const int64_t want[3][4] = {{2, 4, 6, 4}, {4, 3, 3, 1}, {2, 11, 7, 6}};
    for (int i = 0; i < 12; i++) {
        CHECK_INT(values[network->tensors[i / 4].dims[i % 4]], want[i / 4][i % 4]);
    }
    CHECK_STATUS(as_network_evaluate(network, (int64_t[]){3, 7}, values, &test_error), AS_INVALID_SIZE);
    CHECK_CONTAINS(test_error.message, "as high as the dilated filter (8 is below 9)");
    as_network_free(network);

    conv.groups = 3;
    CHECK_STATUS(as_conv_network(&conv, &network, &test_error), AS_INVALID_MODEL);
    CHECK_CONTAINS(test_error.message, "3 groups must divide both 6 channels and 4 filters");
    conv.stride[1] = 0;
    CHECK_STATUS(as_conv_network(&conv, &network, &test_error), AS_INVALID_ARGUMENT);
    CHECK_TEXT(test_error.path, "stride[1]");
}
