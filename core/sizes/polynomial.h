/*
 * Polynomials with integer coefficients over numbered atoms, in canonical form: equal ones have equal terms.
 *
 * Each operation gives false if its result does not fit, in terms, degree or 64 bits, and `out` is then
 * undefined. `out` may be one of the operands.
 */
#ifndef AS_SIZES_POLYNOMIAL_H
#define AS_SIZES_POLYNOMIAL_H

#include <stdbool.h>
#include <stdint.h>

enum {
    AS_MAX_DEGREE = 6,
    AS_MAX_TERMS = 24
};

/* The coefficient times the atoms, which are numbered from 1 and listed from the highest, then zeros. */
typedef struct as_term {
    int64_t coefficient; /* never 0 or INT64_MIN, so it can be negated */
    int32_t atoms[AS_MAX_DEGREE];
} as_term;

/* Terms fall in lexicographic order: the first holds the highest atom, and a constant comes last. */
typedef struct as_polynomial {
    int32_t count;
    as_term terms[AS_MAX_TERMS];
} as_polynomial;

/* The value must not be INT64_MIN. */
void as_polynomial_set_constant(as_polynomial *out, int64_t value);
bool as_polynomial_is_constant(const as_polynomial *p);
int64_t as_polynomial_constant_term(const as_polynomial *p);
/* Below, at or above 0 as a's atoms come after, with or before b's. */
int as_term_compare(const as_term *a, const as_term *b);
/* Whether the term is a multiple of one atom. */
static inline bool as_term_is_linear(const as_term *term) {
    return term->atoms[0] != 0 && term->atoms[1] == 0;
}

/* out = x * a + y * b */
bool as_polynomial_combine(int64_t x, const as_polynomial *a, int64_t y, const as_polynomial *b,
                           as_polynomial *out);
bool as_polynomial_scale(const as_polynomial *p, int64_t factor, as_polynomial *out);
bool as_polynomial_add_constant(const as_polynomial *p, int64_t value, as_polynomial *out);
bool as_polynomial_multiply(const as_polynomial *a, const as_polynomial *b, as_polynomial *out);
/* False also unless b divides a with no remainder. */
bool as_polynomial_divide(const as_polynomial *a, const as_polynomial *b, as_polynomial *out);
/* The atoms of a without those of b, with a's coefficient. False if a lacks one of b's. */
bool as_term_divide_atoms(const as_term *a, const as_term *b, as_term *out);

/* Finds `factor` and `rest` with p = factor * atom + rest, where `rest` lacks the atom. */
void as_polynomial_split(const as_polynomial *p, int32_t atom, as_polynomial *factor, as_polynomial *rest);

#endif
