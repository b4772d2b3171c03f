/*
 * The sizes of one compilation, each in canonical form: a polynomial over atoms, where an atom is an axis or
 * an operation that no polynomial expresses, such as a rounded quotient or a minimum.
 *
 * The first fault stays in `fault`. After one, every function of core/sizes is still safe to call.
 */
#ifndef AS_SIZES_TABLE_H
#define AS_SIZES_TABLE_H

#include "core/base/error.h"
#include "core/sizes/expr.h"
#include "core/sizes/polynomial.h"

/*
 * An integer function of the axes. A number of magnitude below 2^62 stands for itself, so `size == 1` and
 * `as_add(sizes, size, 1)` mean what they say. A number from a file may be larger, and must go through
 * as_constant. All other values name entries of the table, and equal forms have equal values.
 */
typedef int64_t as_size;

#define AS_FIRST_ENTRY ((int64_t)1 << 62)
#define AS_MAX_AXIS_LENGTH ((int64_t)1 << 42)

enum {
    AS_MAX_SIZE_ENTRIES = 1 << 16,
    AS_MAX_SIZE_WORK = 1 << 25 /* steps of arithmetic and of proofs: some seconds */
};

static inline bool as_is_fixed(as_size size) {
    return size < AS_FIRST_ENTRY;
}

typedef struct as_size_entry {
    /* An atom is `op` of a and b, or the axis numbered a. A sum may have the two factors that made it. */
    bool is_atom;
    as_expr_op op;
    as_size a, b;
    const char *name;     /* of an axis */
    const as_term *terms; /* of a sum */
    int32_t term_count;
    as_interval bounds; /* hold wherever the rules do. INT64_MIN and INT64_MAX stand for no bound. */
    double typical;     /* at large, round sizes. It guides choices, and proves nothing. */
    int32_t stage;      /* of the network: the first that knows it */
    int32_t same_hash;  /* the entry before it with the same hash, or 0 */
    const struct as_fact *facts, *equations; /* those whose highest atom this is, the latest first */
} as_size_entry;

/* A size that the rules make at least 0 or, as an equation, exactly 0. */
typedef struct as_fact {
    const as_term *terms;
    int32_t term_count;
    const struct as_fact *earlier;
} as_fact;

/* What a call must satisfy: left == right, or left <= right. */
typedef struct as_size_rule {
    const char *owner, *text;
    bool equal;
    as_size left, right;
} as_size_rule;

/* Zeroed, with `arena` and `fault` set, it is empty and ready. */
typedef struct as_sizes {
    as_arena *arena;
    as_error *fault;
    as_size_entry *entries; /* from 1, each made of earlier ones */
    int32_t entry_count;
    as_map by_hash;
    int64_t work;
    as_size_rule *rules;
    int32_t rule_count;
    as_map rules_by_hash;
    bool has_equations;
    int32_t assumed_stage; /* that tests the rule from which facts are being drawn */
} as_sizes;

static inline bool as_sizes_failed(const as_sizes *sizes) {
    return sizes->fault->status != AS_OK;
}

static inline as_size_entry *as_entry_of(const as_sizes *sizes, as_size size) {
    return &sizes->entries[size - AS_FIRST_ENTRY];
}

static inline int32_t as_stage_of(const as_sizes *sizes, as_size size) {
    return as_is_fixed(size) ? 0 : as_entry_of(sizes, size)->stage;
}

/* Counts one step of work. False after a fault, which passing the limit is. */
bool as_sizes_step(as_sizes *sizes);
/* A copy in the arena, or NULL after a fault. */
const as_term *as_sizes_keep_terms(as_sizes *sizes, const as_polynomial *p);

void as_polynomial_of(const as_sizes *sizes, as_size size, as_polynomial *out);
/* These two give 1 after a fault. They simplify nothing: sizes.h does. */
as_size as_size_of_polynomial(as_sizes *sizes, const as_polynomial *p);
as_size as_size_of_atom(as_sizes *sizes, as_expr_op op, as_size a, as_size b);

/* Any number. INT64_MIN becomes -INT64_MAX, so that every constant can be negated. */
as_size as_constant(as_sizes *sizes, int64_t value);
/* Whether it is a constant of any magnitude. `value` may be NULL. */
bool as_is_constant(const as_sizes *sizes, as_size size, int64_t *value);
/* Every call gives the axis a value within the bounds. */
as_size as_axis(as_sizes *sizes, int32_t number, const char *name, as_interval bounds);

/* Another atom that calls evaluate as this axis, with no bounds or facts of the rules so far. */
as_size as_axis_anew(as_sizes *sizes, as_size axis);

/* By interval arithmetic alone. The proofs know more. */
as_interval as_bounds(const as_sizes *sizes, as_size size);
as_interval as_polynomial_bounds(const as_sizes *sizes, const as_polynomial *p);
double as_typical(const as_sizes *sizes, as_size size);

#endif
