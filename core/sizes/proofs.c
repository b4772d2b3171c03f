/*
 * To prove that a polynomial is at least 0, its highest atom is eliminated: replaced by something that bounds
 * it from the safe side, which is made of lower atoms. That goes on until interval arithmetic settles the
 * question, or the proof has used up its steps.
 */
#include "core/sizes/proofs.h"

#include <math.h>
#include <string.h>

#include "core/base/integer.h"

enum {
    MAX_PROOF_STEPS = 96,
    MAX_PROOF_DEPTH = 16,
    MAX_FACTS_TRIED = 4, /* for one atom */
    MAX_REDUCTIONS = 32
};

typedef struct proof {
    as_sizes *sizes;
    int steps_left;
} proof;

static bool is_nonnegative(proof *state, const as_polynomial *p, int depth);

static void load_fact(const as_fact *fact, as_polynomial *out) {
    out->count = fact->term_count;
    memcpy(out->terms, fact->terms, (size_t)fact->term_count * sizeof *fact->terms);
}

static int64_t magnitude(int64_t coefficient) {
    return coefficient < 0 ? -coefficient : coefficient;
}

/* Takes a multiple of a fact from p so that their first terms cancel. What is left being >= 0 is enough. */
static bool follows_from_facts(proof *state, const as_polynomial *p, int depth) {
    const as_term *first = &p->terms[0];
    const as_fact *fact = state->sizes->entries[first->atoms[0]].facts;
    for (int tried = 0; fact && tried < MAX_FACTS_TRIED; tried++, fact = fact->earlier) {
        int64_t coefficient = fact->terms->coefficient;
        if (as_term_compare(first, fact->terms) != 0 || (coefficient < 0) != (first->coefficient < 0)) {
            continue;
        }
        as_polynomial rest;
        load_fact(fact, &rest);
        if (as_polynomial_combine(magnitude(coefficient), p, -magnitude(first->coefficient), &rest, &rest) &&
            as_polynomial_add_constant(&rest, magnitude(coefficient) - 1, &rest) &&
            is_nonnegative(state, &rest, depth + 1)) {
            return true;
        }
    }
    return false;
}

/* A polynomial as factor * atom + rest. */
typedef struct split {
    as_size_entry atom;
    as_polynomial factor, rest;
    int sign; /* 1 if the factor is proved to be at least 0, -1 if at most 0, else 0 */
} split;

static int sign_of(proof *state, const as_polynomial *p, int depth) {
    as_polynomial negated;
    if (p->terms[0].coefficient > 0) {
        return is_nonnegative(state, p, depth + 1);
    }
    return -(as_polynomial_scale(p, -1, &negated) && is_nonnegative(state, &negated, depth + 1));
}

static bool holds_with(proof *state, const split *parts, as_polynomial *value, int depth) {
    return as_polynomial_multiply(&parts->factor, value, value) &&
           as_polynomial_combine(1, value, 1, &parts->rest, value) && is_nonnegative(state, value, depth + 1);
}

static bool holds_with_size(proof *state, const split *parts, as_size size, int depth) {
    as_polynomial value;
    as_polynomial_of(state->sizes, size, &value);
    return holds_with(state, parts, &value, depth);
}

static bool holds_with_bound(proof *state, const split *parts, int64_t bound, int depth) {
    as_polynomial value;
    as_polynomial_set_constant(&value, bound);
    return bound != INT64_MIN && bound != INT64_MAX && holds_with(state, parts, &value, depth);
}

/* The polynomial is linear in this occurrence of the atom, so it is lowest at one end of the atom's bounds.
 */
static bool holds_at_bounds(proof *state, const split *parts, int depth) {
    return (parts->sign < 0 || holds_with_bound(state, parts, parts->atom.bounds.low, depth)) &&
           (parts->sign > 0 || holds_with_bound(state, parts, parts->atom.bounds.high, depth));
}

/* A minimum is one of its operands. It is also at most each of them, so from one side either will do. */
static bool holds_for_extreme(proof *state, const split *parts, int depth) {
    bool either = parts->sign == (parts->atom.op == AS_EXPR_MIN ? -1 : 1);
    bool first = holds_with_size(state, parts, parts->atom.a, depth);
    return first == either ? first : holds_with_size(state, parts, parts->atom.b, depth);
}

/*
 * For q = floor(a / b) with b >= 1, b * q lies from a - b + 1 to a. The polynomial is an integer, so it is
 * enough that b times it is above -b.
 */
static bool holds_for_quotient(proof *state, const split *parts, int depth) {
    as_polynomial bound;
    as_polynomial divisor;
    as_polynomial slack; /* b - 1 */
    as_polynomial_of(state->sizes, parts->atom.a, &bound);
    as_polynomial_of(state->sizes, parts->atom.b, &divisor);
    return parts->sign != 0 && as_polynomial_add_constant(&divisor, -1, &slack) &&
           is_nonnegative(state, &slack, depth + 1) &&
           as_polynomial_combine(1, &bound, parts->sign > 0 ? -1 : 0, &slack, &bound) &&
           as_polynomial_multiply(&bound, &parts->factor, &bound) &&
           as_polynomial_multiply(&divisor, &parts->rest, &divisor) &&
           as_polynomial_combine(1, &bound, 1, &divisor, &bound) &&
           as_polynomial_combine(1, &bound, 1, &slack, &bound) && is_nonnegative(state, &bound, depth + 1);
}

static bool is_nonnegative(proof *state, const as_polynomial *p, int depth) {
    as_interval bounds = as_polynomial_bounds(state->sizes, p);
    if (bounds.low >= 0 || as_polynomial_is_constant(p)) {
        return as_polynomial_is_constant(p) ? as_polynomial_constant_term(p) >= 0 : true;
    }
    if (bounds.high < 0 || depth == MAX_PROOF_DEPTH || state->steps_left-- <= 0 ||
        !as_sizes_step(state->sizes)) {
        return false;
    }
    split parts;
    int32_t atom = p->terms[0].atoms[0];
    parts.atom = state->sizes->entries[atom];
    as_polynomial_split(p, atom, &parts.factor, &parts.rest);
    parts.sign = sign_of(state, &parts.factor, depth);
    as_expr_op op = parts.atom.op;
    return follows_from_facts(state, p, depth) ||
           (op == AS_EXPR_DIV && holds_for_quotient(state, &parts, depth)) ||
           ((op == AS_EXPR_MIN || op == AS_EXPR_MAX) && holds_for_extreme(state, &parts, depth)) ||
           holds_at_bounds(state, &parts, depth);
}

/* b - a + more */
static bool difference(const as_sizes *sizes, as_size b, as_size a, int64_t more, as_polynomial *out) {
    as_polynomial other;
    as_polynomial_of(sizes, b, out);
    as_polynomial_of(sizes, a, &other);
    return as_polynomial_combine(1, out, -1, &other, out) && as_polynomial_add_constant(out, more, out);
}

static bool proves_nonnegative(as_sizes *sizes, const as_polynomial *p) {
    return is_nonnegative(&(proof){sizes, MAX_PROOF_STEPS}, p, 0);
}

bool as_proves_at_most(as_sizes *sizes, as_size a, as_size b) {
    as_polynomial p;
    return a == b || (difference(sizes, b, a, 0, &p) && proves_nonnegative(sizes, &p));
}

bool as_proves_less(as_sizes *sizes, as_size a, as_size b) {
    as_polynomial p;
    return difference(sizes, b, a, -1, &p) && proves_nonnegative(sizes, &p);
}

/* Cancels a term of p with a multiple of an equation, and scales p, which keeps whether it is 0. */
static bool reduce_term(const as_sizes *sizes, as_polynomial *p, const as_term *term) {
    for (int i = 0; i < AS_MAX_DEGREE && term->atoms[i] != 0; i++) {
        const as_fact *equation = sizes->entries[term->atoms[i]].equations;
        for (int tried = 0; equation && tried < MAX_FACTS_TRIED; tried++, equation = equation->earlier) {
            as_polynomial multiple;
            as_polynomial times;
            times.count = 1;
            if (!as_term_divide_atoms(term, equation->terms, times.terms)) {
                continue;
            }
            int64_t common = as_gcd(magnitude(term->coefficient), magnitude(equation->terms->coefficient));
            times.terms->coefficient /= common;
            load_fact(equation, &multiple);
            if (as_polynomial_multiply(&multiple, &times, &multiple) &&
                as_polynomial_combine(equation->terms->coefficient / common, p, -1, &multiple, p)) {
                return true;
            }
        }
    }
    return false;
}

/* Each step replaces a term by lower ones. Afterwards p is 0 at exactly the valid sizes where it was. */
static void reduce_by_equations(as_sizes *sizes, as_polynomial *p) {
    for (int round = 0; sizes->has_equations && round < MAX_REDUCTIONS && as_sizes_step(sizes); round++) {
        int32_t t = 0;
        while (t < p->count && !reduce_term(sizes, p, &p->terms[t])) {
            t++;
        }
        if (t == p->count) {
            return;
        }
    }
}

bool as_proves_equal(as_sizes *sizes, as_size a, as_size b) {
    if (a == b || (as_is_fixed(a) && as_is_fixed(b))) {
        return a == b;
    }
    as_polynomial p;
    if (sizes->has_equations && difference(sizes, a, b, 0, &p)) {
        reduce_by_equations(sizes, &p);
        if (p.count == 0) {
            return true;
        }
    }
    /* Most questions are about sizes that plainly differ, and those are spared a search. */
    double x = as_typical(sizes, a);
    double y = as_typical(sizes, b);
    return fabs(x - y) <= 0x1p-40 * fabs(x) && as_proves_at_most(sizes, a, b) &&
           as_proves_at_most(sizes, b, a);
}

as_size as_settled(as_sizes *sizes, as_size size) {
    if (as_is_fixed(size)) {
        return size;
    }
    as_interval bounds = as_bounds(sizes, size);
    if (bounds.low == bounds.high && bounds.low != INT64_MIN && bounds.low != INT64_MAX) {
        return as_constant(sizes, bounds.low);
    }
    double typical = as_typical(sizes, size);
    return fabs(typical) < 0x1p52 && as_proves_equal(sizes, size, (int64_t)typical) ? (int64_t)typical : size;
}

int64_t as_proved_factor(const as_sizes *sizes, as_size size, int64_t most) {
    as_polynomial p;
    as_polynomial_of(sizes, size, &p);
    uint64_t bits = (uint64_t)most;
    for (int32_t t = 0; t < p.count; t++) {
        bits |= (uint64_t)p.terms[t].coefficient;
    }
    return (int64_t)1 << __builtin_ctzll(bits);
}

/* A stage runs before the rules on later sizes are tested, so those must say nothing of its own sizes. */
static bool may_learn_of(const as_sizes *sizes, const as_term *term) {
    return sizes->entries[term->atoms[0]].stage >= sizes->assumed_stage;
}

static void add_fact(as_sizes *sizes, const as_polynomial *p, bool is_equation) {
    if (!may_learn_of(sizes, &p->terms[0])) {
        return;
    }
    const as_term *terms = as_sizes_keep_terms(sizes, p);
    as_fact *fact = AS_NEW(sizes->arena, as_fact, 1);
    if (!terms || !fact) {
        as_error_keep_first(sizes->fault, AS_OUT_OF_MEMORY, "out of host memory");
        return;
    }
    as_size_entry *atom = &sizes->entries[p->terms[0].atoms[0]];
    const as_fact **latest = is_equation ? &atom->equations : &atom->facts;
    *fact = (as_fact){terms, p->count, *latest};
    *latest = fact;
    sizes->has_equations = sizes->has_equations || is_equation;
}

static void assume_order(as_sizes *sizes, as_size a, as_size b, int64_t gap, int depth);

static void add_equation(as_sizes *sizes, as_size a, as_size b) {
    as_polynomial p;
    if (difference(sizes, a, b, 0, &p)) {
        reduce_by_equations(sizes, &p);
        if (!as_polynomial_is_constant(&p)) {
            add_fact(sizes, &p, true);
        }
    }
}

static void assume_equal(as_sizes *sizes, as_size a, as_size b, int depth) {
    add_equation(sizes, a, b);
    assume_order(sizes, a, b, 0, depth);
    assume_order(sizes, b, a, 0, depth);
}

static void assume_unequal(as_sizes *sizes, as_size a, as_size b, int depth) {
    if (as_proves_at_most(sizes, a, b)) {
        assume_order(sizes, a, b, 1, depth);
    } else if (as_proves_at_most(sizes, b, a)) {
        assume_order(sizes, b, a, 1, depth);
    }
}

/* What it says of an extreme's operands that the extreme is at least `bound`, or else at most that. */
static void bound_operands_of_extreme(as_sizes *sizes, const as_size_entry *atom, as_size bound, bool is_low,
                                      int depth) {
    const as_size operands[] = {atom->a, atom->b};
    for (int i = 0; i < 2; i++) {
        as_size other = operands[1 - i];
        bool other_falls_short =
            is_low ? as_proves_less(sizes, other, bound) : as_proves_less(sizes, bound, other);
        if (is_low == (atom->op == AS_EXPR_MIN) || other_falls_short) {
            assume_order(sizes, is_low ? bound : operands[i], is_low ? operands[i] : bound, 0, depth);
        }
    }
}

/* Passes a new bound of an atom on to its operands, so that "the output is not empty" reaches the axis. */
static void bound_operands(as_sizes *sizes, const as_size_entry *atom, int64_t bound, bool is_low,
                           int depth) {
    int64_t scaled;
    if (atom->op == AS_EXPR_DIV && as_is_fixed(atom->b) && atom->b > 0 &&
        as_checked_mul(bound + !is_low, atom->b, &scaled) && scaled != INT64_MIN) {
        as_size limit = as_constant(sizes, scaled);
        assume_order(sizes, is_low ? limit : atom->a, is_low ? atom->a : limit, !is_low, depth);
    } else if (atom->op == AS_EXPR_MIN || atom->op == AS_EXPR_MAX) {
        bound_operands_of_extreme(sizes, atom, as_constant(sizes, bound), is_low, depth);
    } else if (atom->op == AS_EXPR_LESS) {
        assume_order(sizes, is_low ? atom->a : atom->b, is_low ? atom->b : atom->a, is_low, depth);
    } else if (atom->op == AS_EXPR_EQUAL) {
        (is_low ? assume_equal : assume_unequal)(sizes, atom->a, atom->b, depth);
    }
}

/* coefficient * atom + constant >= 0 */
static void bound_atom(as_sizes *sizes, const as_term *term, int64_t constant, int depth) {
    as_interval *bounds = &sizes->entries[term->atoms[0]].bounds;
    bool is_low = term->coefficient > 0;
    int64_t bound =
        is_low ? as_ceil_div(-constant, term->coefficient) : as_floor_div(constant, -term->coefficient);
    if (!may_learn_of(sizes, term) || (is_low ? bound <= bounds->low : bound >= bounds->high)) {
        return;
    }
    *(is_low ? &bounds->low : &bounds->high) = bound;
    const as_size_entry atom = sizes->entries[term->atoms[0]];
    if (atom.bounds.low == atom.bounds.high) {
        add_equation(sizes, AS_FIRST_ENTRY + term->atoms[0], as_constant(sizes, bound));
    }
    bound_operands(sizes, &atom, bound, is_low, depth + 1);
}

/* a + gap <= b */
static void assume_order(as_sizes *sizes, as_size a, as_size b, int64_t gap, int depth) {
    as_polynomial p;
    if (depth == MAX_PROOF_DEPTH || !as_sizes_step(sizes) || !difference(sizes, b, a, -gap, &p) ||
        as_polynomial_is_constant(&p)) {
        return;
    }
    int64_t constant = as_polynomial_constant_term(&p);
    if (p.count == 1 + (constant != 0) && as_term_is_linear(&p.terms[0])) {
        bound_atom(sizes, &p.terms[0], constant, depth);
    } else {
        add_fact(sizes, &p, false);
    }
}

void as_assume_at_most(as_sizes *sizes, as_size a, as_size b) {
    sizes->assumed_stage = (int32_t)as_max(as_stage_of(sizes, a), as_stage_of(sizes, b));
    assume_order(sizes, a, b, 0, 0);
}

void as_assume_equal(as_sizes *sizes, as_size a, as_size b) {
    sizes->assumed_stage = (int32_t)as_max(as_stage_of(sizes, a), as_stage_of(sizes, b));
    assume_equal(sizes, a, b, 0);
}
