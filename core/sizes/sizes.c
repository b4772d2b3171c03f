#include "core/sizes/sizes.h"

#include "core/base/integer.h"

#define MAX_EXACT_REAL ((int64_t)1 << 53)

/* Does the operation on two constants. False if one is not, or if the result does not fit. */
static bool fold(as_sizes *sizes, as_expr_op op, as_size a, as_size b, as_size *out) {
    int64_t x;
    int64_t y;
    int64_t result;
    if (!as_is_constant(sizes, a, &x) || !as_is_constant(sizes, b, &y) ||
        !as_expr_compute(op, x, y, &result) || result == INT64_MIN) {
        return false;
    }
    *out = as_constant(sizes, result);
    return true;
}

/* An atom whose operands may be swapped. */
static as_size symmetric_atom(as_sizes *sizes, as_expr_op op, as_size a, as_size b) {
    return as_size_of_atom(sizes, op, as_max(a, b), as_min(a, b));
}

/* A sum or a product that no polynomial has room for becomes an atom. */
static as_size add_times(as_sizes *sizes, as_size a, int64_t sign, as_size b) {
    as_polynomial left;
    as_polynomial right;
    as_polynomial_of(sizes, a, &left);
    as_polynomial_of(sizes, b, &right);
    if (!as_sizes_step(sizes)) {
        return 1;
    }
    if (as_polynomial_combine(1, &left, sign, &right, &left)) {
        return as_size_of_polynomial(sizes, &left);
    }
    as_polynomial_scale(&right, sign, &right);
    return symmetric_atom(sizes, AS_EXPR_ADD, a, as_size_of_polynomial(sizes, &right));
}

as_size as_add(as_sizes *sizes, as_size a, as_size b) {
    if (as_is_fixed(a) && as_is_fixed(b)) {
        return as_constant(sizes, a + b);
    }
    return b == 0 ? a : a == 0 ? b : add_times(sizes, a, 1, b);
}

as_size as_sub(as_sizes *sizes, as_size a, as_size b) {
    return as_is_fixed(b) ? as_add(sizes, a, -b) : add_times(sizes, a, -1, b);
}

as_size as_mul(as_sizes *sizes, as_size a, as_size b) {
    as_size product;
    if (a == 1 || b == 1) {
        return a == 1 ? b : a;
    }
    if (fold(sizes, AS_EXPR_MUL, a, b, &product)) {
        return product;
    }
    as_polynomial left;
    as_polynomial right;
    as_polynomial_of(sizes, a, &left);
    as_polynomial_of(sizes, b, &right);
    bool expands = left.count > 1 || right.count > 1;
    if (!as_sizes_step(sizes) || !as_polynomial_multiply(&left, &right, &left)) {
        return symmetric_atom(sizes, AS_EXPR_MUL, a, b);
    }
    int32_t count_before = sizes->entry_count;
    product = as_size_of_polynomial(sizes, &left);
    /* A call evaluates the factors in fewer steps than the terms, and they have tighter bounds. */
    if (expands && sizes->entry_count > count_before) {
        as_size_entry *entry = as_entry_of(sizes, product);
        entry->op = AS_EXPR_MUL;
        entry->a = a;
        entry->b = b;
    }
    return product;
}

bool as_try_divide(as_sizes *sizes, as_size a, as_size b, as_size *quotient) {
    as_polynomial left;
    as_polynomial right;
    as_polynomial_of(sizes, a, &left);
    as_polynomial_of(sizes, b, &right);
    if (!as_sizes_step(sizes) || !as_polynomial_divide(&left, &right, &left)) {
        return false;
    }
    *quotient = as_size_of_polynomial(sizes, &left);
    return true;
}

/* floor(numerator / divisor) + whole */
typedef struct quotient {
    as_polynomial numerator, whole;
    int64_t divisor;
} quotient;

/* Moves out the terms that the divisor divides, and brings the constant into 0 to divisor - 1. */
static bool take_out_multiples(quotient *q) {
    as_polynomial out;
    int32_t kept = 0;
    out.count = 0;
    for (int32_t t = 0; t < q->numerator.count; t++) {
        as_term term = q->numerator.terms[t];
        int64_t times = as_floor_div(term.coefficient, q->divisor);
        int64_t remainder = term.coefficient % q->divisor;
        bool moves = term.atoms[0] == 0 || remainder == 0;
        if (moves && times != 0) {
            out.terms[out.count] = term;
            out.terms[out.count++].coefficient = times;
        }
        if (moves) {
            term.coefficient = remainder < 0 ? remainder + q->divisor : remainder;
        }
        if (term.coefficient != 0) {
            q->numerator.terms[kept++] = term;
        }
    }
    q->numerator.count = kept;
    return as_polynomial_combine(1, &q->whole, 1, &out, &q->whole);
}

/* floor((g * x + r) / (g * d)) is floor((x + floor(r / g)) / d). */
static void cancel_common_factor(quotient *q) {
    int64_t common = q->divisor;
    for (int32_t t = 0; t < q->numerator.count && q->numerator.terms[t].atoms[0] != 0; t++) {
        int64_t coefficient = q->numerator.terms[t].coefficient;
        common = as_gcd(common, coefficient < 0 ? -coefficient : coefficient);
    }
    int32_t kept = 0;
    for (int32_t t = 0; t < q->numerator.count; t++) {
        as_term term = q->numerator.terms[t];
        term.coefficient = as_floor_div(term.coefficient, common);
        if (term.coefficient != 0) {
            q->numerator.terms[kept++] = term;
        }
    }
    q->numerator.count = kept;
    q->divisor /= common;
}

/* floor((floor(x / c) + r) / d) is floor((x + c * r) / (c * d)), so a run of strides makes one quotient. */
static bool join_inner_quotient(const as_sizes *sizes, quotient *q) {
    const as_term *first = &q->numerator.terms[0];
    const as_size_entry *inner = &sizes->entries[first->atoms[0]];
    int64_t divisor;
    if (first->coefficient != 1 || !as_term_is_linear(first) || inner->op != AS_EXPR_DIV ||
        !as_is_fixed(inner->b) || inner->b < 1 || !as_checked_mul(q->divisor, inner->b, &divisor) ||
        divisor > AS_MAX_AXIS_LENGTH) {
        return false;
    }
    as_polynomial factor;
    as_polynomial rest;
    as_polynomial x;
    as_polynomial_split(&q->numerator, first->atoms[0], &factor, &rest);
    as_polynomial_of(sizes, inner->a, &x);
    if (factor.count != 1 || !as_polynomial_combine(1, &x, inner->b, &rest, &q->numerator)) {
        return false;
    }
    q->divisor = divisor;
    return true;
}

static as_size divide_by_constant(as_sizes *sizes, as_size a, int64_t divisor) {
    quotient q;
    q.divisor = divisor;
    q.whole.count = 0;
    as_polynomial_of(sizes, a, &q.numerator);
    do {
        if (!as_sizes_step(sizes) || !take_out_multiples(&q)) {
            return as_size_of_atom(sizes, AS_EXPR_DIV, a, divisor);
        }
        if (as_polynomial_is_constant(&q.numerator)) {
            return as_size_of_polynomial(sizes, &q.whole);
        }
        cancel_common_factor(&q);
    } while (join_inner_quotient(sizes, &q));

    as_size whole = as_size_of_polynomial(sizes, &q.whole);
    /* floor(-x / d) is -floor((x + d - 1) / d), so only numerators that start positive are needed. */
    if (q.numerator.terms[0].coefficient < 0) {
        as_size negated = as_mul(sizes, as_size_of_polynomial(sizes, &q.numerator), -1);
        return as_sub(sizes, whole,
                      divide_by_constant(sizes, as_add(sizes, negated, q.divisor - 1), q.divisor));
    }
    as_size atom = as_size_of_atom(sizes, AS_EXPR_DIV, as_size_of_polynomial(sizes, &q.numerator), q.divisor);
    return as_add(sizes, whole, as_settled(sizes, atom));
}

as_size as_div_down(as_sizes *sizes, as_size a, as_size b) {
    as_size result;
    if (a == 0 || b == 0 || b == 1) {
        return b == 1 ? a : 0;
    }
    if (fold(sizes, AS_EXPR_DIV, a, b, &result)) {
        return result;
    }
    if (as_is_fixed(b)) {
        return b > 0 ? divide_by_constant(sizes, a, b) : as_div_down(sizes, as_mul(sizes, a, -1), -b);
    }
    if (as_proves_less(sizes, 0, b) && as_try_divide(sizes, a, b, &result)) {
        return result;
    }
    return as_size_of_atom(sizes, AS_EXPR_DIV, a, b);
}

as_size as_div_up(as_sizes *sizes, as_size a, as_size b) {
    return as_mul(sizes, as_div_down(sizes, as_mul(sizes, a, -1), b), -1);
}

as_size as_div_toward_zero(as_sizes *sizes, as_size a, as_size b) {
    as_size a_negative = as_is_less(sizes, a, 0);
    as_size b_negative = as_is_less(sizes, b, 0);
    as_size signs_differ = as_select(sizes, b_negative, as_not(sizes, a_negative), a_negative);
    as_size down = as_div_down(sizes, a, b);
    return signs_differ == 0 ? down : as_select(sizes, signs_differ, as_div_up(sizes, a, b), down);
}

as_size as_mod(as_sizes *sizes, as_size a, as_size b) {
    return as_sub(sizes, a, as_mul(sizes, b, as_div_down(sizes, a, b)));
}

static as_size extreme(as_sizes *sizes, as_expr_op op, as_size a, as_size b) {
    as_size result;
    if (fold(sizes, op, a, b, &result)) {
        return result;
    }
    if (as_proves_at_most(sizes, a, b)) {
        return op == AS_EXPR_MIN ? a : b;
    }
    if (as_proves_at_most(sizes, b, a)) {
        return op == AS_EXPR_MIN ? b : a;
    }
    return symmetric_atom(sizes, op, a, b);
}

as_size as_lesser(as_sizes *sizes, as_size a, as_size b) {
    return extreme(sizes, AS_EXPR_MIN, a, b);
}

as_size as_greater(as_sizes *sizes, as_size a, as_size b) {
    return extreme(sizes, AS_EXPR_MAX, a, b);
}

as_size as_is_equal(as_sizes *sizes, as_size a, as_size b) {
    as_size result;
    if (fold(sizes, AS_EXPR_EQUAL, a, b, &result)) {
        return result;
    }
    if (as_proves_equal(sizes, a, b)) {
        return 1;
    }
    if (as_proves_less(sizes, a, b) || as_proves_less(sizes, b, a)) {
        return 0;
    }
    /* Exporters compare conditions with 0 to negate them. */
    as_interval bounds = as_bounds(sizes, a);
    if (bounds.low == 0 && bounds.high == 1 && (b == 0 || b == 1)) {
        return b == 1 ? a : as_not(sizes, a);
    }
    return symmetric_atom(sizes, AS_EXPR_EQUAL, a, b);
}

as_size as_is_less(as_sizes *sizes, as_size a, as_size b) {
    as_size result;
    if (fold(sizes, AS_EXPR_LESS, a, b, &result)) {
        return result;
    }
    if (as_proves_at_most(sizes, b, a)) {
        return 0;
    }
    return as_proves_less(sizes, a, b) ? 1 : as_size_of_atom(sizes, AS_EXPR_LESS, a, b);
}

as_size as_not(as_sizes *sizes, as_size condition) {
    return as_sub(sizes, 1, condition);
}

as_size as_select(as_sizes *sizes, as_size condition, as_size yes, as_size no) {
    if (as_is_fixed(condition) || yes == no) {
        return condition != 0 ? yes : no;
    }
    return as_add(sizes, no, as_mul(sizes, condition, as_sub(sizes, yes, no)));
}

as_size as_real_op(as_sizes *sizes, as_expr_op op, as_size a, as_size b) {
    as_size result;
    /* An integer of up to 53 bits is exact as a real. */
    const as_size_entry *real = as_is_fixed(a) ? NULL : as_entry_of(sizes, a);
    if (op == AS_EXPR_FLOOR && real && real->op == AS_EXPR_REAL) {
        as_interval bounds = as_bounds(sizes, real->a);
        if (bounds.low >= -MAX_EXACT_REAL && bounds.high <= MAX_EXACT_REAL) {
            return real->a;
        }
    }
    return fold(sizes, op, a, b, &result) ? result : as_size_of_atom(sizes, op, a, b);
}
