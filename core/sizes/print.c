#include "core/sizes/print.h"

#include <inttypes.h>

enum {
    MAX_PRINTED_ATOMS = 24
};

typedef struct printer {
    const as_sizes *sizes;
    as_text *out;
    int atoms_left;
} printer;

static void print_size(printer *state, as_size size);

static bool is_one_word(const as_sizes *sizes, as_size size) {
    return as_is_fixed(size) ||
           (as_entry_of(sizes, size)->is_atom && as_entry_of(sizes, size)->op != AS_EXPR_DIV);
}

static void print_operand(printer *state, as_size size) {
    bool bare = is_one_word(state->sizes, size);
    as_text_print(state->out, "%s", bare ? "" : "(");
    print_size(state, size);
    as_text_print(state->out, "%s", bare ? "" : ")");
}

static void print_real(printer *state, as_size size) {
    int64_t code;
    if (as_is_constant(state->sizes, size, &code)) {
        as_text_print(state->out, "%.9g", as_real_decode(code));
    } else {
        print_size(state, size);
    }
}

static void print_atom(printer *state, const as_size_entry *atom) {
    if (state->atoms_left-- <= 0) {
        as_text_print(state->out, "...");
    } else if (atom->op == AS_EXPR_AXIS) {
        as_text_print(state->out, "%s", atom->name);
    } else if (atom->op == AS_EXPR_DIV) {
        print_operand(state, atom->a);
        as_text_print(state->out, " / ");
        print_operand(state, atom->b);
    } else {
        void (*print)(printer *, as_size) = atom->op > AS_EXPR_REAL ? print_real : print_size;
        as_text_print(state->out, "%s(", as_expr_op_name(atom->op));
        print(state, atom->a);
        if (atom->op < AS_EXPR_REAL || atom->op >= AS_EXPR_REAL_ADD) {
            as_text_print(state->out, ", ");
            print(state, atom->b);
        }
        as_text_print(state->out, ")");
    }
}

static void print_term(printer *state, const as_term *term, bool first) {
    int64_t magnitude = term->coefficient < 0 ? -term->coefficient : term->coefficient;
    as_text_print(state->out, "%s", term->coefficient < 0 ? (first ? "-" : " - ") : first ? "" : " + ");
    const char *times = "";
    if (magnitude != 1 || term->atoms[0] == 0) {
        as_text_print(state->out, "%" PRId64, magnitude);
        times = " * ";
    }
    for (int i = AS_MAX_DEGREE - 1; i >= 0; i--) {
        if (term->atoms[i] != 0) {
            as_text_print(state->out, "%s", times);
            print_operand(state, AS_FIRST_ENTRY + term->atoms[i]);
            times = " * ";
        }
    }
}

static void print_size(printer *state, as_size size) {
    if (as_is_fixed(size)) {
        as_text_print(state->out, "%" PRId64, size);
        return;
    }
    const as_size_entry *entry = as_entry_of(state->sizes, size);
    if (entry->is_atom) {
        print_atom(state, entry);
    }
    for (int32_t t = 0; t < entry->term_count && state->atoms_left >= 0; t++) {
        print_term(state, &entry->terms[t], t == 0);
    }
}

void as_size_print(const as_sizes *sizes, as_size size, as_text *out) {
    print_size(&(printer){sizes, out, MAX_PRINTED_ATOMS}, size);
}
