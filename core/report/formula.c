#include "core/report/formula.h"

#include <inttypes.h>

enum {
    MAX_PRINTED_OPERATIONS = 64
};

/* How tightly a formula holds together. One that is looser than its place needs gets parentheses. */
typedef enum binding {
    COMPARISON,
    SUM,
    QUOTIENT,
    PRODUCT,
    WORD
} binding;

typedef struct notation {
    const char *sign; /* NULL for an operation that is written as a function */
    binding own, left, right;
} notation;

static const notation notations[AS_EXPR_OP_COUNT] = {
    [AS_EXPR_ADD] = {"+", SUM, SUM, SUM},
    [AS_EXPR_SUB] = {"-", SUM, SUM, QUOTIENT},
    [AS_EXPR_MUL] = {"*", PRODUCT, PRODUCT, PRODUCT},
    [AS_EXPR_DIV] = {"/", QUOTIENT, WORD, WORD},
    [AS_EXPR_MOD] = {"%", QUOTIENT, WORD, WORD},
    [AS_EXPR_EQUAL] = {"==", COMPARISON, SUM, SUM},
    [AS_EXPR_LESS] = {"<", COMPARISON, SUM, SUM},
};

typedef struct printer {
    const as_network *network;
    as_text *out;
    int operations_left;
} printer;

static void print_expr(printer *state, as_expr expr, binding place, bool is_real);

static void print_function(printer *state, const as_expr_node *node, bool is_real) {
    bool takes_reals = node->op > AS_EXPR_REAL || (is_real && node->op != AS_EXPR_REAL);
    as_text_print(state->out, "%s(", as_expr_op_name(node->op));
    print_expr(state, node->a, COMPARISON, takes_reals);
    if (node->op < AS_EXPR_REAL || node->op >= AS_EXPR_REAL_ADD) {
        as_text_print(state->out, ", ");
        print_expr(state, node->b, COMPARISON, takes_reals);
    }
    as_text_print(state->out, ")");
}

/* A constant factor goes first, and a negative term is subtracted. */
static void print_infix(printer *state, const as_expr_node *node, bool is_real) {
    const notation *form = &notations[node->op];
    int64_t constant = 0;
    bool by_constant = as_expr_is_constant(&state->network->exprs, node->b, &constant);
    if (by_constant && node->op == AS_EXPR_MUL) {
        as_text_print(state->out, "%" PRId64 " * ", constant);
        print_expr(state, node->a, form->right, is_real);
        return;
    }
    print_expr(state, node->a, form->left, false);
    if (node->op == AS_EXPR_ADD && constant < 0) {
        as_text_print(state->out, " - %" PRIu64, 0 - (uint64_t)constant);
    } else {
        as_text_print(state->out, " %s ", form->sign);
        print_expr(state, node->b, form->right, false);
    }
}

static void print_expr(printer *state, as_expr expr, binding place, bool is_real) {
    const as_expr_node *node = &state->network->exprs.nodes[expr];
    if (node->op == AS_EXPR_CONSTANT && is_real) {
        as_text_print(state->out, "%.9g", as_real_decode(node->value));
    } else if (node->op == AS_EXPR_CONSTANT) {
        as_text_print(state->out, "%" PRId64, node->value);
    } else if (node->op == AS_EXPR_AXIS) {
        as_text_print(state->out, "%s", state->network->axes[node->value]);
    } else if (state->operations_left-- <= 0) {
        as_text_print(state->out, "...");
    } else if (!notations[node->op].sign) {
        print_function(state, node, is_real);
    } else {
        bool encloses = notations[node->op].own < place;
        as_text_print(state->out, "%s", encloses ? "(" : "");
        print_infix(state, node, is_real);
        as_text_print(state->out, "%s", encloses ? ")" : "");
    }
}

void as_print_formula(const as_network *network, as_expr expr, as_text *out) {
    print_expr(&(printer){network, out, MAX_PRINTED_OPERATIONS}, expr, SUM, false);
}
