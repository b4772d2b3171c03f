#include "core/sizes/functions.h"

#include <stdlib.h>

#include "core/base/integer.h"
#include "core/sizes/sizes.h"

enum {
    MAX_DEPTH = 96
};

/* Entries are made of earlier ones, so those before the axis cannot depend on it. */
static bool is_worth_entering(as_sizes *sizes, as_size size, as_size axis, int depth) {
    if (size <= axis || size - AS_FIRST_ENTRY >= sizes->entry_count) {
        return false;
    }
    if (depth == MAX_DEPTH) {
        as_error_keep_first(sizes->fault, AS_UNSUPPORTED, "its sizes nest more than %d deep", MAX_DEPTH);
    }
    return as_sizes_step(sizes) && as_entry_of(sizes, size)->op != AS_EXPR_AXIS;
}

/* Its operands or its terms' atoms, one after another, and then 0. Operands that are fixed come as 1. */
static as_size next_part(const as_size_entry *entry, int32_t *at) {
    if (entry->is_atom) {
        as_size operand = *at == 0 ? entry->a : entry->b;
        return (*at)++ > 1 ? 0 : as_is_fixed(operand) ? 1 : operand;
    }
    while (*at < entry->term_count * AS_MAX_DEGREE) {
        int32_t atom = entry->terms[*at / AS_MAX_DEGREE].atoms[*at % AS_MAX_DEGREE];
        ++*at;
        if (atom != 0) {
            return AS_FIRST_ENTRY + atom;
        }
    }
    return 0;
}

static bool depends(as_sizes *sizes, as_size size, as_size axis, int depth) {
    bool found = size == axis;
    if (is_worth_entering(sizes, size, axis, depth)) {
        int32_t at = 0;
        for (as_size part = 1; part && !found; found = depends(sizes, part, axis, depth + 1)) {
            part = next_part(as_entry_of(sizes, size), &at);
        }
    }
    return found;
}

bool as_depends_on(as_sizes *sizes, as_size size, as_size axis) {
    return depends(sizes, size, axis, 0);
}

static as_size substitute(as_sizes *sizes, as_size size, as_size axis, as_size value, int depth) {
    if (!is_worth_entering(sizes, size, axis, depth)) {
        return size == axis ? value : size;
    }
    const as_size_entry entry = *as_entry_of(sizes, size); /* the table may move as it grows */
    if (entry.is_atom) {
        as_size a = substitute(sizes, entry.a, axis, value, depth + 1);
        as_size b = substitute(sizes, entry.b, axis, value, depth + 1);
        int64_t result;
        return as_is_fixed(a) && as_is_fixed(b) && as_expr_compute(entry.op, a, b, &result)
                   ? as_constant(sizes, result)
                   : as_size_of_atom(sizes, entry.op, a, b);
    }
    as_size sum = 0;
    for (int32_t t = 0; t < entry.term_count; t++) {
        const as_term *term = &entry.terms[t];
        as_size product = as_constant(sizes, term->coefficient);
        for (int i = 0; i < AS_MAX_DEGREE && term->atoms[i] != 0; i++) {
            product = as_mul(sizes, product,
                             substitute(sizes, AS_FIRST_ENTRY + term->atoms[i], axis, value, depth + 1));
        }
        sum = as_add(sizes, sum, product);
    }
    return sum;
}

as_size as_substitute(as_sizes *sizes, as_size size, as_size axis, as_size value) {
    return substitute(sizes, size, axis, value, 0);
}

static int64_t period_of(as_sizes *sizes, as_size size, as_size axis, int64_t far, int64_t period,
                         int depth) {
    if (!is_worth_entering(sizes, size, axis, depth)) {
        return period;
    }
    const as_size_entry entry = *as_entry_of(sizes, size);
    int32_t at = 0;
    for (as_size part = next_part(&entry, &at); part; part = next_part(&entry, &at)) {
        period = period_of(sizes, part, axis, far, period, depth + 1);
    }
    if (entry.is_atom && entry.op == AS_EXPR_DIV && as_is_fixed(entry.b) && entry.b > 0 &&
        period <= AS_MAX_PERIOD) {
        as_size gain = as_sub(sizes, as_substitute(sizes, entry.a, axis, far + period),
                              as_substitute(sizes, entry.a, axis, far));
        period *= as_is_fixed(gain) ? as_min(entry.b / as_gcd(llabs(gain), entry.b), AS_MAX_PERIOD + 1) : 1;
    }
    return period;
}

int64_t as_period_of(as_sizes *sizes, as_size size, as_size axis, int64_t far, int64_t period) {
    return period_of(sizes, size, axis, far, period, 0);
}
