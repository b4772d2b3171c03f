#include "core/sizes/expr.h"

#include <math.h>
#include <string.h>

#include "core/base/integer.h"

const char *as_expr_op_name(as_expr_op op) {
    static const char *const names[AS_EXPR_OP_COUNT] = {
        "constant", "axis", "add",  "sub",   "mul",    "div",       "mod",      "min",      "max",
        "equal",    "less", "real", "floor", "single", "real_sqrt", "real_add", "real_mul", "real_div"};
    return names[op];
}

int64_t as_real_encode(double value) {
    double magnitude = fabs(value);
    int64_t bits;
    memcpy(&bits, &magnitude, sizeof bits);
    return value < 0 ? -bits : bits;
}

double as_real_decode(int64_t code) {
    uint64_t bits = code < 0 ? -(uint64_t)code : (uint64_t)code;
    double magnitude;
    memcpy(&magnitude, &bits, sizeof magnitude);
    return code < 0 ? -magnitude : magnitude;
}

static double real_result(as_expr_op op, double a, double b) {
    switch (op) {
    case AS_EXPR_SINGLE:
        return (float)a;
    case AS_EXPR_REAL_SQRT:
        return sqrt(a);
    case AS_EXPR_REAL_ADD:
        return a + b;
    case AS_EXPR_REAL_MUL:
        return a * b;
    default:
        return a / b;
    }
}

static bool compute_real(as_expr_op op, int64_t a, int64_t b, int64_t *out) {
    if (op == AS_EXPR_FLOOR) {
        double whole = floor(as_real_decode(a));
        bool fits = fabs(whole) < 0x1p63;
        *out = fits ? (int64_t)whole : 0;
        return fits;
    }
    double result = op == AS_EXPR_REAL ? (double)a : real_result(op, as_real_decode(a), as_real_decode(b));
    *out = isnan(result) ? 0 : as_real_encode(result);
    return !isnan(result);
}

static bool divide(int64_t a, int64_t b, int64_t *quotient, int64_t *remainder) {
    if (b == 0 || (a == INT64_MIN && b == -1)) {
        *quotient = *remainder = 0;
        return b == 0;
    }
    bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
    *quotient = a / b - rounded_up;
    *remainder = a % b + (rounded_up ? b : 0);
    return true;
}

static inline bool compute(as_expr_op op, int64_t a, int64_t b, int64_t *out) {
    int64_t unused;
    switch (op) {
    case AS_EXPR_ADD:
        return as_checked_add(a, b, out);
    case AS_EXPR_SUB:
        return as_checked_sub(a, b, out);
    case AS_EXPR_MUL:
        return as_checked_mul(a, b, out);
    case AS_EXPR_DIV:
        return divide(a, b, out, &unused);
    case AS_EXPR_MOD:
        return divide(a, b, &unused, out);
    case AS_EXPR_MIN:
        *out = as_min(a, b);
        return true;
    case AS_EXPR_MAX:
        *out = as_max(a, b);
        return true;
    case AS_EXPR_EQUAL:
        *out = a == b;
        return true;
    case AS_EXPR_LESS:
        *out = a < b;
        return true;
    default:
        return compute_real(op, a, b, out);
    }
}

bool as_expr_compute(as_expr_op op, int64_t a, int64_t b, int64_t *out) {
    return compute(op, a, b, out);
}

/* No two nodes of one map have the same key. */
static uint64_t key_of(const as_expr_node *node) {
    _Static_assert(AS_MAX_EXPRS <= 1 << 28, "an index has 28 bits of the key");
    if (node->op == AS_EXPR_CONSTANT) {
        return (uint64_t)node->value;
    }
    uint64_t operands =
        node->op == AS_EXPR_AXIS ? (uint32_t)node->value : (uint64_t)node->a << 28 | (uint64_t)node->b;
    return (uint64_t)node->op << 56 | operands;
}

static as_expr intern(as_exprs *exprs, as_expr_node node) {
    if (exprs->failed || exprs->count >= AS_MAX_EXPRS) {
        exprs->failed = true;
        return AS_NONE;
    }
    as_map *known = node.op == AS_EXPR_CONSTANT ? &exprs->constants : &exprs->others;
    as_expr found = as_map_get(known, key_of(&node));
    if (found != AS_NONE) {
        return found;
    }
    as_expr_node *added =
        as_map_reserve(exprs->arena, known, 1) ? AS_APPEND(exprs->arena, exprs->nodes, exprs->count) : NULL;
    if (!added) {
        exprs->failed = true;
        return AS_NONE;
    }
    *added = node;
    as_map_put(known, key_of(&node), exprs->count - 1);
    return exprs->count - 1;
}

as_expr as_expr_constant(as_exprs *exprs, int64_t value) {
    return intern(exprs, (as_expr_node){AS_EXPR_CONSTANT, AS_NONE, AS_NONE, value});
}

as_expr as_expr_axis(as_exprs *exprs, int axis) {
    return intern(exprs, (as_expr_node){AS_EXPR_AXIS, AS_NONE, AS_NONE, axis});
}

bool as_expr_is_constant(const as_exprs *exprs, as_expr expr, int64_t *value) {
    if (expr == AS_NONE || exprs->nodes[expr].op != AS_EXPR_CONSTANT) {
        return false;
    }
    if (value) {
        *value = exprs->nodes[expr].value;
    }
    return true;
}

static bool is_small(int64_t constant) {
    return constant >= INT32_MIN && constant <= INT32_MAX;
}

/*
 * Rewrites `a op constant`, so that the sizes of padded and strided layers come out equal where they are.
 * Only small constants are joined. That never overflows, so they never pile up, and the recursion stays
 * shallow.
 */
static as_expr with_constant(as_exprs *exprs, as_expr_op op, as_expr a, int64_t constant) {
    if (op == AS_EXPR_SUB && constant != INT64_MIN) {
        return as_expr_with(exprs, AS_EXPR_ADD, a, -constant);
    }
    if ((op == AS_EXPR_ADD && constant == 0) || ((op == AS_EXPR_MUL || op == AS_EXPR_DIV) && constant == 1)) {
        return a;
    }
    if ((op == AS_EXPR_MUL && constant == 0) || (op == AS_EXPR_MOD && constant == 1)) {
        return as_expr_constant(exprs, 0);
    }
    as_expr_node inner = exprs->nodes[a];
    int64_t first;
    if (as_expr_is_constant(exprs, inner.b, &first) && is_small(first) && is_small(constant)) {
        if (inner.op == op && (op == AS_EXPR_ADD || op == AS_EXPR_MUL)) {
            return as_expr_with(exprs, op, inner.a, op == AS_EXPR_ADD ? first + constant : first * constant);
        }
        if (inner.op == AS_EXPR_ADD && op == AS_EXPR_MUL) {
            return as_expr_with(exprs, AS_EXPR_ADD, as_expr_with(exprs, op, inner.a, constant),
                                first * constant);
        }
        if (inner.op == AS_EXPR_MUL && op == AS_EXPR_DIV && constant > 0 && first % constant == 0) {
            return as_expr_with(exprs, AS_EXPR_MUL, inner.a, first / constant);
        }
        if (inner.op == AS_EXPR_ADD && op == AS_EXPR_DIV && constant > 0 &&
            (first < 0 || first >= constant)) {
            int64_t whole = as_floor_div(first, constant);
            as_expr rest = as_expr_with(exprs, AS_EXPR_ADD, inner.a, first - whole * constant);
            return as_expr_with(exprs, AS_EXPR_ADD, as_expr_with(exprs, op, rest, constant), whole);
        }
    }
    return intern(exprs, (as_expr_node){op, a, as_expr_constant(exprs, constant), 0});
}

as_expr as_expr_binary(as_exprs *exprs, as_expr_op op, as_expr a, as_expr b) {
    if (a == AS_NONE || b == AS_NONE) {
        return AS_NONE;
    }
    int64_t a_value = 0;
    int64_t b_value = 0;
    int64_t folded;
    bool a_constant = as_expr_is_constant(exprs, a, &a_value);
    bool b_constant = as_expr_is_constant(exprs, b, &b_value);
    if (a_constant && b_constant && compute(op, a_value, b_value, &folded)) {
        return as_expr_constant(exprs, folded);
    }
    if (b_constant) {
        return with_constant(exprs, op, a, b_value);
    }
    bool commutes = op != AS_EXPR_SUB && op != AS_EXPR_DIV && op != AS_EXPR_MOD && op < AS_EXPR_LESS;
    if (commutes && (a_constant || a > b)) {
        return as_expr_binary(exprs, op, b, a);
    }
    if (a == b && (op == AS_EXPR_MIN || op == AS_EXPR_MAX)) {
        return a;
    }
    if (a == b && (op == AS_EXPR_SUB || op == AS_EXPR_EQUAL || op == AS_EXPR_LESS)) {
        return as_expr_constant(exprs, op == AS_EXPR_EQUAL);
    }
    return intern(exprs, (as_expr_node){op, a, b, 0});
}

as_expr as_expr_with(as_exprs *exprs, as_expr_op op, as_expr a, int64_t constant_b) {
    return as_expr_binary(exprs, op, a, as_expr_constant(exprs, constant_b));
}

bool as_exprs_evaluate(const as_exprs *exprs, const int64_t *axes, int64_t *values) {
    for (int32_t i = 0; i < exprs->count; i++) {
        const as_expr_node *node = &exprs->nodes[i];
        if (node->op <= AS_EXPR_AXIS) {
            values[i] = node->op == AS_EXPR_AXIS ? axes[node->value] : node->value;
        } else if (node->op == AS_EXPR_MUL) { /* most are, and a jump by the operation is hard to predict */
            if (!as_checked_mul(values[node->a], values[node->b], &values[i])) {
                return false;
            }
        } else if (!compute(node->op, values[node->a], values[node->b], &values[i])) {
            return false;
        }
    }
    return true;
}

static int64_t saturate(as_expr_op op, int64_t a, int64_t b) {
    int64_t result;
    if (compute(op, a, b, &result)) {
        return result;
    }
    bool negative = op == AS_EXPR_ADD ? a < 0 : op == AS_EXPR_SUB ? b > 0 : (a < 0) != (b < 0);
    return negative ? INT64_MIN : INT64_MAX;
}

/* Rounding keeps order, so these too have their extremes at the corners, unless a corner is NaN. */
static as_interval bound_real(as_expr_op op, as_interval a, as_interval b) {
    const as_interval anything = {INT64_MIN, INT64_MAX};
    if (op == AS_EXPR_REAL_DIV && b.low <= 0 && b.high >= 0) {
        return anything;
    }
    as_interval result = {INT64_MAX, INT64_MIN};
    for (int corner = 0; corner < 4; corner++) {
        int64_t left = corner & 1 ? a.high : a.low;
        int64_t right = corner & 2 ? b.high : b.low;
        int64_t value;
        if (left == INT64_MIN || right == INT64_MIN || !compute_real(op, left, right, &value)) {
            return anything;
        }
        result = (as_interval){as_min(result.low, value), as_max(result.high, value)};
    }
    return result;
}

as_interval as_expr_bound(as_expr_op op, as_interval a, as_interval b) {
    if (op >= AS_EXPR_REAL) {
        return bound_real(op, a, b);
    }
    bool exact = a.low == a.high && b.low == b.high;
    if (op == AS_EXPR_EQUAL && !exact) {
        return (as_interval){0, a.low <= b.high && b.low <= a.high};
    }
    if (op == AS_EXPR_MOD && !exact) {
        return (as_interval){b.low < 0 ? b.low + 1 : 0, b.high > 0 ? b.high - 1 : 0};
    }
    if (op == AS_EXPR_DIV && b.low <= 0 && b.high >= 0) {
        int64_t reach = as_max(a.high, saturate(AS_EXPR_SUB, 0, a.low));
        return (as_interval){a.low >= 0 && b.low == 0 ? 0 : -reach, reach};
    }
    /* The rest are monotone in each argument, so their extremes are at the corners. */
    as_interval result = {INT64_MAX, INT64_MIN};
    for (int corner = 0; corner < 4; corner++) {
        int64_t value = saturate(op, corner & 1 ? a.high : a.low, corner & 2 ? b.high : b.low);
        result = (as_interval){as_min(result.low, value), as_max(result.high, value)};
    }
    return result;
}

void as_exprs_bound(const as_exprs *exprs, const as_interval *axes, as_interval *bounds) {
    for (int32_t i = 0; i < exprs->count; i++) {
        const as_expr_node *node = &exprs->nodes[i];
        if (node->op == AS_EXPR_CONSTANT) {
            bounds[i] = (as_interval){node->value, node->value};
        } else if (node->op == AS_EXPR_AXIS) {
            bounds[i] = axes[node->value];
        } else {
            bounds[i] = as_expr_bound(node->op, bounds[node->a], bounds[node->b]);
        }
    }
}
