#include "core/sizes/emit.h"

static as_expr emitted(const as_size_emitter *emitter, as_size size) {
    return as_is_fixed(size) ? as_expr_constant(emitter->exprs, size)
                             : as_map_get(&emitter->emitted, (uint64_t)(size - AS_FIRST_ENTRY));
}

static as_expr emit_term(const as_size_emitter *emitter, const as_term *term, int64_t coefficient) {
    as_expr product = AS_NONE;
    for (int i = AS_MAX_DEGREE - 1; i >= 0; i--) {
        if (term->atoms[i] != 0) {
            as_expr atom = emitted(emitter, AS_FIRST_ENTRY + term->atoms[i]);
            product = product == AS_NONE ? atom : as_expr_binary(emitter->exprs, AS_EXPR_MUL, product, atom);
        }
    }
    return term->atoms[0] == 0 ? as_expr_constant(emitter->exprs, coefficient)
                               : as_expr_with(emitter->exprs, AS_EXPR_MUL, product, coefficient);
}

static as_expr emit_terms(const as_size_emitter *emitter, const as_polynomial *p, as_expr sum) {
    for (int32_t t = 0; t < p->count; t++) {
        const as_term *term = &p->terms[t];
        bool subtracts = sum != AS_NONE && term->coefficient < 0;
        as_expr part = emit_term(emitter, term, subtracts ? -term->coefficient : term->coefficient);
        sum = sum == AS_NONE
                  ? part
                  : as_expr_binary(emitter->exprs, subtracts ? AS_EXPR_SUB : AS_EXPR_ADD, sum, part);
    }
    return sum;
}

/*
 * Finds a multiple of x - c * floor(x / c) in p, takes it out, and gives it as a remainder. Interval
 * arithmetic, which sizes the arena, then sees that it is small.
 */
static as_expr take_remainder(const as_size_emitter *emitter, as_polynomial *p) {
    for (int32_t t = 0; t < p->count; t++) {
        const as_term term = p->terms[t];
        const as_size_entry *atom = &emitter->sizes->entries[term.atoms[0]];
        if (!as_term_is_linear(&term) || atom->op != AS_EXPR_DIV || !as_is_fixed(atom->b) || atom->b < 1 ||
            term.coefficient % atom->b != 0) {
            continue;
        }
        int64_t times = -term.coefficient / atom->b;
        as_polynomial x;
        as_polynomial rest = {.count = 1, .terms = {term}};
        as_polynomial_of(emitter->sizes, atom->a, &x);
        int32_t cancelled = 1 + x.count - (as_polynomial_constant_term(&x) != 0);
        int32_t before = p->count - (as_polynomial_constant_term(p) != 0);
        if (as_polynomial_combine(1, p, -1, &rest, &rest) &&
            as_polynomial_combine(1, &rest, -times, &x, &rest) &&
            rest.count - (as_polynomial_constant_term(&rest) != 0) == before - cancelled) {
            *p = rest;
            as_expr remainder = as_expr_with(emitter->exprs, AS_EXPR_MOD, emitted(emitter, atom->a), atom->b);
            return as_expr_with(emitter->exprs, AS_EXPR_MUL, remainder, times);
        }
    }
    return AS_NONE;
}

static bool is_made_of_operands(const as_size_entry *entry) {
    return entry->is_atom ? entry->op != AS_EXPR_AXIS : entry->op == AS_EXPR_MUL;
}

/* All that the entry is made of has been emitted. */
static as_expr emit_entry(const as_size_emitter *emitter, int32_t index) {
    const as_size_entry *entry = &emitter->sizes->entries[index];
    if (is_made_of_operands(entry)) {
        return as_expr_binary(emitter->exprs, entry->op, emitted(emitter, entry->a),
                              emitted(emitter, entry->b));
    }
    if (entry->is_atom) {
        return as_expr_axis(emitter->exprs, (int)entry->a);
    }
    as_polynomial p;
    as_polynomial_of(emitter->sizes, AS_FIRST_ENTRY + index, &p);
    as_expr remainder = take_remainder(emitter, &p);
    return emit_terms(emitter, &p, remainder);
}

static int32_t if_missing(const as_size_emitter *emitter, as_size size) {
    return !as_is_fixed(size) && emitted(emitter, size) == AS_NONE ? (int32_t)(size - AS_FIRST_ENTRY) : 0;
}

/* An entry that this one is made of and that is not emitted yet, or 0. */
static int32_t find_missing(const as_size_emitter *emitter, const as_size_entry *entry) {
    if (is_made_of_operands(entry)) {
        int32_t missing = if_missing(emitter, entry->a);
        return missing != 0 ? missing : if_missing(emitter, entry->b);
    }
    for (int32_t t = 0; t < entry->term_count; t++) {
        for (int i = 0; i < AS_MAX_DEGREE && entry->terms[t].atoms[i] != 0; i++) {
            if (if_missing(emitter, AS_FIRST_ENTRY + entry->terms[t].atoms[i]) != 0) {
                return entry->terms[t].atoms[i];
            }
        }
    }
    return 0;
}

/* Each entry on the stack is lower than the one below it, so the stack is never higher than the table. */
static bool reserve_stack(as_size_emitter *emitter) {
    if (emitter->pending_capacity < emitter->sizes->entry_count) {
        emitter->pending_capacity = 2 * emitter->sizes->entry_count;
        emitter->pending = AS_NEW(emitter->sizes->arena, int32_t, (size_t)emitter->pending_capacity);
    }
    return emitter->pending != NULL;
}

as_expr as_size_emit(as_size_emitter *emitter, as_size size) {
    as_sizes *sizes = emitter->sizes;
    int32_t count = 0;
    bool has_memory = !if_missing(emitter, size) || reserve_stack(emitter);
    if (has_memory && if_missing(emitter, size)) {
        emitter->pending[count++] = if_missing(emitter, size);
    }
    while (count > 0 && has_memory && !emitter->exprs->failed) {
        int32_t index = emitter->pending[count - 1];
        int32_t missing = find_missing(emitter, &sizes->entries[index]);
        if (missing != 0) {
            emitter->pending[count++] = missing;
        } else if ((has_memory = as_map_reserve(sizes->arena, &emitter->emitted, 1))) {
            as_map_put(&emitter->emitted, (uint64_t)index, emit_entry(emitter, index));
            count--;
        }
    }
    if (!has_memory) {
        as_error_keep_first(sizes->fault, AS_OUT_OF_MEMORY, "out of host memory");
    }
    return has_memory && !emitter->exprs->failed ? emitted(emitter, size) : AS_NONE;
}
