#include "core/network/elementwise.h"

#include <math.h>
#include <string.h>

#include "core/base/dtype.h"

static const as_elementwise_row rows[AS_EW_COUNT] = {
#define FLOAT(definition) true
#define INTEGER(definition) true
#define NONE false
#define AS_ELEMENTWISE(enumerator, plan_name, operand_count, on_floats, on_integers, ...)                    \
    [enumerator] = {.name = #plan_name,                                                                      \
                    .arity = (operand_count),                                                                \
                    .takes_floats = (on_floats),                                                             \
                    .takes_integers = (on_integers),                                                         \
                    __VA_ARGS__},
#include "core/network/elementwise.def"
#undef AS_ELEMENTWISE
#undef FLOAT
#undef INTEGER
#undef NONE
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

bool as_elementwise_takes_floats(as_elementwise op) {
    return rows[op].takes_floats;
}

bool as_elementwise_takes_integers(as_elementwise op) {
    return rows[op].takes_integers;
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
#define FLOAT(definition) definition
#define NONE NAN
#define AS_ELEMENTWISE(enumerator, plan_name, operand_count, on_floats, ...)                                 \
    case enumerator:                                                                                         \
        return (on_floats);
#include "core/network/elementwise.def" /* NOLINT(bugprone-branch-clone): rows may have equal definitions */
#undef AS_ELEMENTWISE
#undef FLOAT
#undef NONE
    default:
        return NAN;
    }
}

/* Integer arithmetic is defined for all operands: it wraps around in 64 bits, and dividing by 0 gives 0. */
static int64_t sum(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static int64_t difference(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a - (uint64_t)b);
}

static int64_t product(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a * (uint64_t)b);
}

/* Truncates toward zero. */
static int64_t quotient(int64_t a, int64_t b) {
    return b == 0 || b == -1 ? product(a, b) : a / b;
}

/* The remainder of that division, which has the sign of a. */
static int64_t rest(int64_t a, int64_t b) {
    return b == 0 || b == -1 ? 0 : a % b;
}

/* A negative exponent gives the truncated reciprocal, which is 0 unless the base is 1 or -1. */
static int64_t power(int64_t base, int64_t exponent) {
    if (exponent < 0 && base != 1 && base != -1) {
        return 0;
    }
    int64_t result = 1;
    for (uint64_t bits = (uint64_t)exponent; bits != 0; bits >>= 1) {
        result = bits & 1 ? product(result, base) : result;
        base = product(base, base);
    }
    return result;
}

static int64_t wrap(int64_t value, int64_t bits, bool is_signed) {
    if (bits < 1 || bits > 63) {
        return value;
    }
    uint64_t top = (uint64_t)1 << (bits - 1);
    int64_t low = (int64_t)((uint64_t)value & (2 * top - 1));
    return is_signed ? (low ^ (int64_t)top) - (int64_t)top : low;
}

static inline int64_t apply_to_integers(as_elementwise op, int64_t a, int64_t b, int64_t x, int64_t y) {
    switch (op) {
#define INTEGER(definition) definition
#define NONE 0
#define AS_ELEMENTWISE(enumerator, plan_name, operand_count, on_floats, on_integers, ...)                    \
    case enumerator:                                                                                         \
        return (on_integers);
#include "core/network/elementwise.def" /* NOLINT(bugprone-branch-clone): rows may have equal definitions */
#undef AS_ELEMENTWISE
#undef INTEGER
#undef NONE
    default:
        return 0;
    }
}

void as_elementwise_integers(const as_operation *operation, int64_t *to, const int64_t *a, const int64_t *b,
                             int64_t count) {
    as_elementwise op = operation->op;
    int64_t x = as_integer_from_double(operation->x);
    int64_t y = as_integer_from_double(operation->y);
    for (int64_t i = 0; i < count; i++) {
        to[i] = apply_to_integers(op, a[i], b[i], x, y);
    }
}

int64_t as_elementwise_integer(const as_operation *operation, int64_t a, int64_t b) {
    int64_t result;
    as_elementwise_integers(operation, &result, &a, &b, 1);
    return result;
}
