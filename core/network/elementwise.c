#include "core/network/elementwise.h"

#include <math.h>
#include <string.h>

static const as_elementwise_row rows[AS_EW_COUNT] = {
#define AS_ELEMENTWISE(enumerator, plan_name, operand_count, definition, ...)                                \
    [enumerator] = {.name = #plan_name, .arity = (operand_count), __VA_ARGS__},
#include "core/network/elementwise.def"
#undef AS_ELEMENTWISE
};

const as_elementwise_row *as_elementwise_info(as_elementwise op) {
    return &rows[op];
}

const char *as_elementwise_name(as_elementwise op) {
    return rows[op].name;
}

int as_elementwise_arity(as_elementwise op) {
    return rows[op].arity;
}

as_elementwise as_elementwise_from_onnx(const char *onnx_op) {
    for (as_elementwise op = 0; op < AS_EW_COUNT; op++) {
        if (rows[op].onnx_op && strcmp(rows[op].onnx_op, onnx_op) == 0) {
            return op;
        }
    }
    return AS_EW_COUNT;
}

/* Unlike fmin and fmax, it passes NaN on. */
static double clip(double value, double low, double high) {
    double raised = value < low ? low : value;
    return raised > high ? high : raised;
}

double as_elementwise_apply(as_elementwise op, double a, double b, double x, double y) {
    switch (op) {
#define AS_ELEMENTWISE(enumerator, plan_name, operand_count, definition, ...)                                \
    case enumerator:                                                                                         \
        return (definition);
#include "core/network/elementwise.def"
#undef AS_ELEMENTWISE
    default:
        return NAN;
    }
}
