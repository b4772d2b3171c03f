#include "core/network/epilogue.h"

#include <math.h>

const char *as_elementwise_name(as_elementwise op) {
    static const char *const names[AS_EW_COUNT] = {
        "value", "side",      "constant", "add",        "sub",  "mul",   "div",          "pow",
        "min",   "max",       "prelu",    "neg",        "sqrt", "exp",   "sin",          "erf",
        "tanh",  "sigmoid",   "relu",     "leaky_relu", "elu",  "clip",  "hard_sigmoid", "hard_swish",
        "gelu",  "gelu_tanh", "log",      "softplus",   "less", "equal", "mask"};
    return names[op];
}

int as_elementwise_arity(as_elementwise op) {
    return op < AS_EW_ADD ? 0 : op <= AS_EW_PRELU || op >= AS_EW_LESS ? 2 : 1;
}

int32_t as_epilogue_append(as_epilogue *chain, as_operation link) {
    if (chain->operation_count == 0) {
        chain->operations[chain->operation_count++] = (as_operation){.op = AS_EW_VALUE};
    }
    if (chain->operation_count == AS_MAX_OPERATIONS) {
        return -1;
    }
    chain->operations[chain->operation_count] = link;
    chain->out = chain->operation_count++;
    return chain->out;
}

static double clip(double value, double low, double high) {
    double raised = value < low ? low : value;
    return raised > high ? high : raised;
}

static double apply_binary(as_elementwise op, double a, double b) {
    switch (op) {
    case AS_EW_ADD:
        return a + b;
    case AS_EW_SUB:
        return a - b;
    case AS_EW_MUL:
        return a * b;
    case AS_EW_DIV:
        return a / b;
    case AS_EW_POW:
        return pow(a, b);
    case AS_EW_MIN:
        return a < b || isnan(a) ? a : b;
    case AS_EW_MAX:
        return a > b || isnan(a) ? a : b;
    case AS_EW_LESS:
        return a < b;
    case AS_EW_EQUAL:
        return a == b;
    case AS_EW_MASK:
        return a != 0 ? b : 0;
    default:
        return a < 0 ? a * b : a;
    }
}

static double apply_unary(const as_operation *link, double a) {
    switch (link->op) {
    case AS_EW_NEG:
        return -a;
    case AS_EW_SQRT:
        return sqrt(a);
    case AS_EW_EXP:
        return exp(a);
    case AS_EW_LOG:
        return log(a);
    case AS_EW_SOFTPLUS:
        return (a < 0 ? 0 : a) + log1p(exp(-fabs(a)));
    case AS_EW_SIN:
        return sin(a);
    case AS_EW_ERF:
        return erf(a);
    case AS_EW_TANH:
        return tanh(a);
    case AS_EW_SIGMOID:
        return 1 / (1 + exp(-a));
    case AS_EW_RELU:
        return a < 0 ? 0 : a;
    case AS_EW_LEAKY_RELU:
        return a < 0 ? a * link->x : a;
    case AS_EW_ELU:
        return a < 0 ? link->x * expm1(a) : a;
    case AS_EW_CLIP:
        return clip(a, link->x, link->y);
    case AS_EW_HARD_SIGMOID:
        return clip(link->x * a + link->y, 0, 1);
    case AS_EW_HARD_SWISH:
        return a * clip(a / 6 + 0.5, 0, 1);
    case AS_EW_GELU:
        return 0.5 * a * (1 + erf(a * 0.7071067811865476));
    default:
        return 0.5 * a * (1 + tanh(0.7978845608028654 * (a + 0.044715 * a * a * a)));
    }
}

void as_epilogue_apply(const as_epilogue *chain, double value, const double *sides, double results[2]) {
    double values[AS_MAX_OPERATIONS] = {value};
    for (int32_t i = 1; i < chain->operation_count; i++) {
        const as_operation *link = &chain->operations[i];
        switch (as_elementwise_arity(link->op)) {
        case 0:
            values[i] = link->op == AS_EW_SIDE ? sides[link->a] : link->x;
            break;
        case 1:
            values[i] = apply_unary(link, values[link->a]);
            break;
        default:
            values[i] = apply_binary(link->op, values[link->a], values[link->b]);
        }
    }
    results[0] = values[chain->out];
    results[1] = values[chain->out2];
}
