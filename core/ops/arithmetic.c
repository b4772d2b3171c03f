#include "core/ops/arithmetic.h"

#include "core/base/dtype.h"
#include "core/ops/whole_reals.h"

enum {
    MAX_EXPONENT = 62
};

/* Only i64 and i32 hold sizes. One that i32 would wrap is no size that a model means, and is refused. */
static bool fits(as_ir *ir, as_size size, as_dtype dtype) {
    if (dtype == AS_I32) {
        as_require_at_least(ir, INT32_MAX, size, "a size that the model holds in i32 must fit");
        as_require_at_least(ir, size, INT32_MIN, "a size that the model holds in i32 must fit");
    }
    return dtype == AS_I64 || dtype == AS_I32 || dtype == AS_BOOL;
}

static as_size is_nonzero(as_sizes *sizes, as_size size) {
    return as_not(sizes, as_is_equal(sizes, size, 0));
}

/* The operations that go by sign and order alone, which the code of a real keeps. */
static bool compare(as_sizes *sizes, as_elementwise op, as_size a, as_size b, as_size *out) {
    switch (op) {
    case AS_EW_NEG:
        *out = as_mul(sizes, a, -1);
        return true;
    case AS_EW_ABS:
        *out = as_greater(sizes, a, as_mul(sizes, a, -1));
        return true;
    case AS_EW_MIN:
        *out = as_lesser(sizes, a, b);
        return true;
    case AS_EW_MAX:
    case AS_EW_RELU:
        *out = as_greater(sizes, a, op == AS_EW_MAX ? b : 0);
        return true;
    case AS_EW_LESS:
        *out = as_is_less(sizes, a, b);
        return true;
    case AS_EW_EQUAL:
        *out = as_is_equal(sizes, a, b);
        return true;
    case AS_EW_MASK:
        *out = as_select(sizes, is_nonzero(sizes, a), b, 0);
        return true;
    default:
        return false;
    }
}

static bool operate_on_integers(as_sizes *sizes, as_elementwise op, as_size a, as_size b, as_size *out) {
    switch (op) {
    case AS_EW_ADD:
        *out = as_add(sizes, a, b);
        return true;
    case AS_EW_SUB:
        *out = as_sub(sizes, a, b);
        return true;
    case AS_EW_MUL:
        *out = as_mul(sizes, a, b);
        return true;
    case AS_EW_DIV:
        *out = as_div_toward_zero(sizes, a, b);
        return true;
    case AS_EW_MOD:
        *out = as_mod(sizes, a, b);
        return true;
    case AS_EW_FMOD:
        *out = as_sub(sizes, a, as_mul(sizes, b, as_div_toward_zero(sizes, a, b)));
        return true;
    case AS_EW_SIGN:
        *out = as_sub(sizes, as_is_less(sizes, 0, a), as_is_less(sizes, a, 0));
        return true;
    case AS_EW_POW:
        *out = 1;
        for (int64_t i = 0; i < b && b <= MAX_EXPONENT; i++) {
            *out = as_mul(sizes, *out, a);
        }
        return b >= 0 && b <= MAX_EXPONENT;
    default:
        return false;
    }
}

/* f64 has over twice the bits of f32, so rounding its result again gives what f32 arithmetic gives. */
static as_size rounded(as_sizes *sizes, as_size real, as_dtype dtype) {
    return dtype == AS_F64 ? real : as_real_op(sizes, AS_EXPR_SINGLE, real, 0);
}

/* `op` is AS_EW_FLOOR, AS_EW_CEIL or AS_EW_TRUNC. The result is an integer. */
static as_size whole_part(as_ir *ir, as_elementwise op, as_size real) {
    as_sizes *sizes = &ir->sizes;
    as_size whole;
    if (as_find_whole(ir, real, &whole)) {
        return whole;
    }
    as_size rounds_up = op == AS_EW_TRUNC ? as_is_less(sizes, real, 0) : op == AS_EW_CEIL;
    as_size down = rounds_up == 1 ? 0 : as_real_op(sizes, AS_EXPR_FLOOR, real, 0);
    as_size up =
        rounds_up == 0 ? 0 : as_mul(sizes, as_real_op(sizes, AS_EXPR_FLOOR, as_mul(sizes, real, -1), 0), -1);
    return as_select(sizes, rounds_up, up, down);
}

static as_size real_constant(as_sizes *sizes, double value) {
    return as_constant(sizes, as_real_encode(value));
}

/* The nearest integer, and the even one of two. */
static as_size nearest_whole(as_sizes *sizes, as_size real) {
    as_size down = as_real_op(sizes, AS_EXPR_FLOOR, real, 0);
    as_size middle = as_real_op(sizes, AS_EXPR_REAL_ADD, as_real_op(sizes, AS_EXPR_REAL, down, 0),
                                real_constant(sizes, 0.5));
    as_size rounds_up = as_select(sizes, as_is_equal(sizes, real, middle), as_mod(sizes, down, 2),
                                  as_is_less(sizes, middle, real));
    return as_add(sizes, down, rounds_up);
}

static bool operate_on_reals(as_ir *ir, as_operation operation, as_dtype dtype, as_size a, as_size b,
                             as_size *out) {
    as_sizes *sizes = &ir->sizes;
    as_elementwise op = operation.op;
    if (op == AS_EW_FLOOR || op == AS_EW_CEIL || op == AS_EW_TRUNC) {
        *out = as_real_op(sizes, AS_EXPR_REAL, whole_part(ir, op, a), 0);
    } else if (op == AS_EW_ROUND) {
        *out = as_real_op(sizes, AS_EXPR_REAL, nearest_whole(sizes, a), 0);
    } else if (op == AS_EW_CLIP && operation.x <= operation.y) {
        *out = as_lesser(sizes, as_greater(sizes, a, real_constant(sizes, operation.x)),
                         real_constant(sizes, operation.y));
    } else if (op == AS_EW_ADD || op == AS_EW_SUB) {
        *out = rounded(
            sizes, as_real_op(sizes, AS_EXPR_REAL_ADD, a, as_mul(sizes, b, op == AS_EW_ADD ? 1 : -1)), dtype);
    } else if (op == AS_EW_MUL || op == AS_EW_DIV) {
        *out = rounded(sizes, as_real_op(sizes, op == AS_EW_MUL ? AS_EXPR_REAL_MUL : AS_EXPR_REAL_DIV, a, b),
                       dtype);
    } else if (op == AS_EW_RECIPROCAL) {
        *out = rounded(sizes, as_real_op(sizes, AS_EXPR_REAL_DIV, real_constant(sizes, 1), a), dtype);
    } else if (op == AS_EW_SQRT) {
        *out = rounded(sizes, as_real_op(sizes, AS_EXPR_REAL_SQRT, a, 0), dtype);
    } else {
        return false;
    }
    return true;
}

bool as_operate_on_sizes(as_ir *ir, as_operation operation, as_dtype dtype, as_size a, as_size b,
                         as_size *out) {
    as_sizes *sizes = &ir->sizes;
    if (as_dtype_is_float(dtype)) {
        return compare(sizes, operation.op, a, b, out) || operate_on_reals(ir, operation, dtype, a, b, out);
    }
    return (compare(sizes, operation.op, a, b, out) || operate_on_integers(sizes, operation.op, a, b, out)) &&
           fits(ir, *out, dtype);
}

bool as_cast_size(as_ir *ir, as_size size, as_dtype from, as_dtype to, as_size *out) {
    as_sizes *sizes = &ir->sizes;
    if (to == AS_BOOL) {
        *out = is_nonzero(sizes, size);
    } else if (as_dtype_is_float(to)) {
        *out = as_dtype_is_float(from) ? size : as_real_op(sizes, AS_EXPR_REAL, size, 0);
        *out = from == AS_F64 || !as_dtype_is_float(from) ? rounded(sizes, *out, to) : *out;
    } else {
        *out = as_dtype_is_float(from) ? whole_part(ir, AS_EW_TRUNC, size) : size;
    }
    return as_dtype_is_float(to) || fits(ir, *out, to);
}
