/* The table of element-wise operations itself. tests/kernels holds the devices to it. */
#include <math.h>
#include <string.h>

#include "core/network/elementwise.h"
#include "tests/support/check.h"

TEST(no_two_rows_share_a_name_or_an_onnx_operator) {
    for (as_elementwise op = 0; op < AS_EW_COUNT; op++) {
        const as_elementwise_row *row = as_elementwise_info(op);
        check_context("%s", row->name);
        CHECK(!row->onnx_op || as_elementwise_from_onnx(row->onnx_op) == op);
        for (as_elementwise other = 0; other < op; other++) {
            CHECK(strcmp(as_elementwise_name(other), row->name) != 0);
        }
    }
    CHECK_INT(as_elementwise_from_onnx("Conv"), AS_EW_COUNT);
}

TEST(a_definition_reads_as_many_operands_as_its_row_says) {
    static const double samples[] = {-2, 0, 0.5, 3, NAN};
    for (as_elementwise op = 0; op < AS_EW_COUNT; op++) {
        bool reads_b = false;
        for (size_t i = 0; i < AS_COUNT(samples) * AS_COUNT(samples); i++) {
            double a = samples[i / AS_COUNT(samples)];
            double first = as_elementwise_apply(op, a, 1.25, 0.25, 0.75);
            double second = as_elementwise_apply(op, a, samples[i % AS_COUNT(samples)], 0.25, 0.75);
            reads_b |= isnan(first) ? !isnan(second) : first != second;
            as_operation operation = {.op = op, .x = 8};
            reads_b |= as_elementwise_integer(&operation, (int64_t)i, 3) !=
                       as_elementwise_integer(&operation, (int64_t)i, 4);
        }
        check_context("%s", as_elementwise_name(op));
        CHECK(reads_b == (as_elementwise_arity(op) == 2));
    }
}

/* The answers are NumPy's, and those of ONNX's reference with the attributes' defaults. */
TEST(definitions_give_the_usual_answers_at_their_edges) {
    static const struct {
        as_elementwise op;
        double a, b, want;
    } cases[] = {
        {AS_EW_ROUND, 2.5, 0, 2},
        {AS_EW_ROUND, -1.5, 0, -2},
        {AS_EW_TRUNC, -1.5, 0, -1},
        {AS_EW_SIGN, NAN, 0, NAN},
        {AS_EW_SIGN, -INFINITY, 0, -1},
        {AS_EW_SOFTSIGN, INFINITY, 0, NAN},
        {AS_EW_CELU, NAN, 0, NAN},
        {AS_EW_CELU, -INFINITY, 0, -1},
        {AS_EW_THRESHOLDED_RELU, 1, 0, 0},
        {AS_EW_THRESHOLDED_RELU, NAN, 0, 0},
        {AS_EW_SHRINK, -0.5, 0, 0},
        {AS_EW_SHRINK, 0.75, 0, 0.75},
        {AS_EW_SHRINK, NAN, 0, 0},
        {AS_EW_FMOD, -7, 3, -1},
        {AS_EW_MOD, -7, 3, 2},
        {AS_EW_MOD, 7, -3, -2},
        {AS_EW_MOD, -6, 3, 0},
        {AS_EW_MOD, 1, 0, NAN},
        {AS_EW_MOD, -1, INFINITY, INFINITY},
        {AS_EW_IS_NAN, INFINITY, 0, 0},
    };
    for (size_t i = 0; i < AS_COUNT(cases); i++) {
        const as_elementwise_row *row = as_elementwise_info(cases[i].op);
        double got = as_elementwise_apply(cases[i].op, cases[i].a, cases[i].b, row->x.default_value,
                                          row->y.default_value);
        check_context("%s of %g and %g", row->name, cases[i].a, cases[i].b);
        CHECK(isnan(cases[i].want) ? isnan(got) : got == cases[i].want);
    }
}

/* The answers are NumPy's, but that division truncates, and that a negative power does too. */
TEST(integer_definitions_wrap_and_never_trap) {
    static const struct {
        as_operation operation;
        int64_t a, b, want;
    } cases[] = {
        {{.op = AS_EW_ADD}, INT64_MAX, 1, INT64_MIN},
        {{.op = AS_EW_SUB}, INT64_MIN, 1, INT64_MAX},
        {{.op = AS_EW_MUL}, 3037000500, 3037000500, -9223372036709301616},
        {{.op = AS_EW_DIV}, -7, 2, -3},
        {{.op = AS_EW_DIV}, 7, 0, 0},
        {{.op = AS_EW_DIV}, 7, -1, -7},
        {{.op = AS_EW_DIV}, INT64_MIN, -1, INT64_MIN},
        {{.op = AS_EW_FMOD}, -7, 3, -1},
        {{.op = AS_EW_FMOD}, INT64_MIN, -1, 0},
        {{.op = AS_EW_MOD}, -7, 3, 2},
        {{.op = AS_EW_MOD}, 7, -3, -2},
        {{.op = AS_EW_MOD}, -7, 0, 0},
        {{.op = AS_EW_POW}, 3, 39, 4052555153018976267},
        {{.op = AS_EW_POW}, 0, 0, 1},
        {{.op = AS_EW_POW}, 2, -1, 0},
        {{.op = AS_EW_POW}, -1, -3, -1},
        {{.op = AS_EW_POW}, -1, INT64_MIN, 1},
        {{.op = AS_EW_ABS}, INT64_MIN, 0, INT64_MIN},
        {{.op = AS_EW_LESS}, INT64_MAX - 1, INT64_MAX, 1},
        {{.op = AS_EW_BIT_NOT}, 5, 0, -6},
        {{.op = AS_EW_WRAP, .x = 8, .y = 1}, 200, 0, -56},
        {{.op = AS_EW_WRAP, .x = 32}, -1, 0, UINT32_MAX},
        {{.op = AS_EW_WRAP, .x = 64, .y = 1}, INT64_MIN, 0, INT64_MIN},
        {{.op = AS_EW_CONSTANT, .x = -2.75F}, 0, 0, -2},
        {{.op = AS_EW_CONSTANT, .x = INFINITY}, 0, 0, INT64_MAX},
        {{.op = AS_EW_CONSTANT, .x = NAN}, 0, 0, 0},
    };
    for (size_t i = 0; i < AS_COUNT(cases); i++) {
        check_context("case %zu, %s", i, as_elementwise_name(cases[i].operation.op));
        CHECK(as_elementwise_takes_integers(cases[i].operation.op));
        CHECK_INT(as_elementwise_integer(&cases[i].operation, cases[i].a, cases[i].b), cases[i].want);
    }
    CHECK(!as_elementwise_takes_integers(AS_EW_SIN) && !as_elementwise_takes_floats(AS_EW_WRAP));
}
