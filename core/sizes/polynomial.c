#include "core/sizes/polynomial.h"

#include <string.h>

#include "core/base/integer.h"

static void copy(as_polynomial *out, const as_polynomial *p) {
    out->count = p->count;
    memmove(out->terms, p->terms, (size_t)p->count * sizeof *p->terms);
}

void as_polynomial_set_constant(as_polynomial *out, int64_t value) {
    out->count = value != 0;
    out->terms[0] = (as_term){.coefficient = value};
}

bool as_polynomial_is_constant(const as_polynomial *p) {
    return p->count == 0 || p->terms[0].atoms[0] == 0;
}

int64_t as_polynomial_constant_term(const as_polynomial *p) {
    return p->count > 0 && p->terms[p->count - 1].atoms[0] == 0 ? p->terms[p->count - 1].coefficient : 0;
}

int as_term_compare(const as_term *a, const as_term *b) {
    for (int i = 0; i < AS_MAX_DEGREE; i++) {
        if (a->atoms[i] != b->atoms[i]) {
            return a->atoms[i] > b->atoms[i] ? 1 : -1;
        }
    }
    return 0;
}

/* The term comes after all that are there. */
static bool append(as_polynomial *p, const as_term *atoms, int64_t coefficient) {
    if (coefficient == 0) {
        return true;
    }
    if (p->count == AS_MAX_TERMS || coefficient == INT64_MIN) {
        return false;
    }
    p->terms[p->count] = *atoms;
    p->terms[p->count++].coefficient = coefficient;
    return true;
}

bool as_polynomial_combine(int64_t x, const as_polynomial *a, int64_t y, const as_polynomial *b,
                           as_polynomial *out) {
    as_polynomial sum;
    sum.count = 0;
    for (int32_t i = 0, j = 0; i < a->count || j < b->count;) {
        int order = i == a->count ? -1 : j == b->count ? 1 : as_term_compare(&a->terms[i], &b->terms[j]);
        const as_term *atoms = order >= 0 ? &a->terms[i] : &b->terms[j];
        int64_t left = order >= 0 ? a->terms[i++].coefficient : 0;
        int64_t right = order <= 0 ? b->terms[j++].coefficient : 0;
        if (!as_checked_mul(left, x, &left) || !as_checked_mul(right, y, &right) ||
            !as_checked_add(left, right, &left) || !append(&sum, atoms, left)) {
            return false;
        }
    }
    copy(out, &sum);
    return true;
}

bool as_polynomial_scale(const as_polynomial *p, int64_t factor, as_polynomial *out) {
    return as_polynomial_combine(factor, p, 0, p, out);
}

bool as_polynomial_add_constant(const as_polynomial *p, int64_t value, as_polynomial *out) {
    as_polynomial one;
    as_polynomial_set_constant(&one, 1);
    return as_polynomial_combine(1, p, value, &one, out);
}

static int degree(const as_term *term) {
    int count = 0;
    while (count < AS_MAX_DEGREE && term->atoms[count] != 0) {
        count++;
    }
    return count;
}

/* Multiplying by one term keeps the terms' order. */
static bool multiply_by_atoms(const as_polynomial *p, const as_term *by, as_polynomial *out) {
    int by_degree = degree(by);
    out->count = p->count;
    for (int32_t t = 0; t < p->count; t++) {
        const as_term *term = &p->terms[t];
        int own_degree = degree(term);
        if (own_degree + by_degree > AS_MAX_DEGREE) {
            return false;
        }
        as_term product = {.coefficient = term->coefficient};
        for (int i = 0, j = 0; i + j < own_degree + by_degree;) {
            int at = i + j;
            bool own_first = j == by_degree || (i < own_degree && term->atoms[i] >= by->atoms[j]);
            product.atoms[at] = own_first ? term->atoms[i++] : by->atoms[j++];
        }
        out->terms[t] = product;
    }
    return true;
}

bool as_polynomial_multiply(const as_polynomial *a, const as_polynomial *b, as_polynomial *out) {
    as_polynomial sum;
    as_polynomial part;
    sum.count = 0;
    for (int32_t t = 0; t < b->count; t++) {
        if (!multiply_by_atoms(a, &b->terms[t], &part) ||
            !as_polynomial_combine(1, &sum, b->terms[t].coefficient, &part, &sum)) {
            return false;
        }
    }
    copy(out, &sum);
    return true;
}

bool as_term_divide_atoms(const as_term *a, const as_term *b, as_term *out) {
    as_term quotient = {.coefficient = a->coefficient};
    int kept = 0;
    int matched = 0;
    int b_degree = degree(b);
    for (int i = 0; i < AS_MAX_DEGREE && a->atoms[i] != 0; i++) {
        if (matched < b_degree && a->atoms[i] == b->atoms[matched]) {
            matched++;
        } else {
            quotient.atoms[kept++] = a->atoms[i];
        }
    }
    *out = quotient;
    return matched == b_degree;
}

/* Long division. Each round takes away the first term of what is left, so the quotient's terms fall. */
bool as_polynomial_divide(const as_polynomial *a, const as_polynomial *b, as_polynomial *out) {
    as_polynomial left;
    as_polynomial quotient;
    as_polynomial part;
    copy(&left, a);
    quotient.count = 0;
    while (left.count > 0 && b->count > 0) {
        as_term term;
        if (!as_term_divide_atoms(&left.terms[0], &b->terms[0], &term) ||
            term.coefficient % b->terms[0].coefficient != 0) {
            return false;
        }
        int64_t times = term.coefficient / b->terms[0].coefficient;
        if (!append(&quotient, &term, times) || !multiply_by_atoms(b, &term, &part) ||
            !as_polynomial_combine(1, &left, -times, &part, &left)) {
            return false;
        }
    }
    bool defined = b->count > 0;
    copy(out, &quotient);
    return defined;
}

void as_polynomial_split(const as_polynomial *p, int32_t atom, as_polynomial *factor, as_polynomial *rest) {
    const as_term alone = {.coefficient = 1, .atoms = {atom}};
    factor->count = rest->count = 0;
    for (int32_t t = 0; t < p->count; t++) {
        as_term quotient;
        if (as_term_divide_atoms(&p->terms[t], &alone, &quotient)) {
            factor->terms[factor->count++] = quotient;
        } else {
            rest->terms[rest->count++] = p->terms[t];
        }
    }
}
