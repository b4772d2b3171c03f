#include "core/network/chain.h"

#include <math.h>

const char *as_link_op_name(as_link_op op) {
    static const char *const names[AS_LINK_OP_COUNT] = {
        "value", "side",      "constant", "add",        "sub",  "mul",   "div",          "pow",
        "min",   "max",       "prelu",    "neg",        "sqrt", "exp",   "sin",          "erf",
        "tanh",  "sigmoid",   "relu",     "leaky_relu", "elu",  "clip",  "hard_sigmoid", "hard_swish",
        "gelu",  "gelu_tanh", "log",      "softplus",   "less", "equal", "mask"};
    return names[op];
}

int as_link_op_arity(as_link_op op) {
    return op < AS_LINK_ADD ? 0 : op <= AS_LINK_PRELU || op >= AS_LINK_LESS ? 2 : 1;
}

int32_t as_chain_append(as_chain *chain, as_link link) {
    if (chain->link_count == 0) {
        chain->links[chain->link_count++] = (as_link){.op = AS_LINK_VALUE};
    }
    if (chain->link_count == AS_MAX_LINKS) {
        return -1;
    }
    chain->links[chain->link_count] = link;
    chain->out = chain->link_count++;
    return chain->out;
}

static double clip(double value, double low, double high) {
    double raised = value < low ? low : value;
    return raised > high ? high : raised;
}

static double apply_binary(as_link_op op, double a, double b) {
    switch (op) {
    case AS_LINK_ADD:
        return a + b;
    case AS_LINK_SUB:
        return a - b;
    case AS_LINK_MUL:
        return a * b;
    case AS_LINK_DIV:
        return a / b;
    case AS_LINK_POW:
        return pow(a, b);
    case AS_LINK_MIN:
        return a < b || isnan(a) ? a : b;
    case AS_LINK_MAX:
        return a > b || isnan(a) ? a : b;
    case AS_LINK_LESS:
        return a < b;
    case AS_LINK_EQUAL:
        return a == b;
    case AS_LINK_MASK:
        return a != 0 ? b : 0;
    default:
        return a < 0 ? a * b : a;
    }
}

static double apply_unary(const as_link *link, double a) {
    switch (link->op) {
    case AS_LINK_NEG:
        return -a;
    case AS_LINK_SQRT:
        return sqrt(a);
    case AS_LINK_EXP:
        return exp(a);
    case AS_LINK_LOG:
        return log(a);
    case AS_LINK_SOFTPLUS:
        return (a < 0 ? 0 : a) + log1p(exp(-fabs(a)));
    case AS_LINK_SIN:
        return sin(a);
    case AS_LINK_ERF:
        return erf(a);
    case AS_LINK_TANH:
        return tanh(a);
    case AS_LINK_SIGMOID:
        return 1 / (1 + exp(-a));
    case AS_LINK_RELU:
        return a < 0 ? 0 : a;
    case AS_LINK_LEAKY_RELU:
        return a < 0 ? a * link->x : a;
    case AS_LINK_ELU:
        return a < 0 ? link->x * expm1(a) : a;
    case AS_LINK_CLIP:
        return clip(a, link->x, link->y);
    case AS_LINK_HARD_SIGMOID:
        return clip(link->x * a + link->y, 0, 1);
    case AS_LINK_HARD_SWISH:
        return a * clip(a / 6 + 0.5, 0, 1);
    case AS_LINK_GELU:
        return 0.5 * a * (1 + erf(a * 0.7071067811865476));
    default:
        return 0.5 * a * (1 + tanh(0.7978845608028654 * (a + 0.044715 * a * a * a)));
    }
}

void as_chain_apply(const as_chain *chain, double value, const double *sides, double results[2]) {
    double values[AS_MAX_LINKS] = {value};
    for (int32_t i = 1; i < chain->link_count; i++) {
        const as_link *link = &chain->links[i];
        switch (as_link_op_arity(link->op)) {
        case 0:
            values[i] = link->op == AS_LINK_SIDE ? sides[link->a] : link->x;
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
