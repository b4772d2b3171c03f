/* Size expressions and rules while lowering. */
#include <inttypes.h>

#include "core/base/integer.h"
#include "core/model/probes.h"

enum {
    MAX_SIZE_WORK = 1 << 25, /* about a second */
    MAX_RULES = 1 << 16
};

static bool has_room(as_program *program) {
    if (++program->size_work > MAX_SIZE_WORK) {
        return as_refuse(program, AS_LIMIT_EXCEEDED,
                         "a model may take at most %d steps of arithmetic on sizes", MAX_SIZE_WORK);
    }
    return program->exprs.count < AS_MAX_PROGRAM_EXPRS ||
           as_refuse(program, AS_LIMIT_EXCEEDED, "a model may have at most %d size expressions",
                     AS_MAX_PROGRAM_EXPRS);
}

as_expr as_size(as_program *program, int64_t value) {
    return has_room(program) ? as_expr_constant(&program->exprs, value) : program->one;
}

as_expr as_size_op(as_program *program, as_expr_op op, as_expr a, as_expr b) {
    return has_room(program) ? as_expr_binary(&program->exprs, op, a, b) : program->one;
}

as_expr as_size_with(as_program *program, as_expr_op op, as_expr a, int64_t b) {
    return as_size_op(program, op, a, as_size(program, b));
}

as_expr as_sum(as_program *program, as_expr a, as_expr b) {
    return as_size_op(program, AS_EXPR_ADD, a, b);
}

as_expr as_difference(as_program *program, as_expr a, as_expr b) {
    return as_size_op(program, AS_EXPR_SUB, a, b);
}

as_expr as_product(as_program *program, as_expr a, as_expr b) {
    return as_size_op(program, AS_EXPR_MUL, a, b);
}

bool as_known(const as_program *program, as_expr expr, int64_t *value) {
    return as_expr_is_constant(&program->exprs, expr, value);
}

bool as_is(const as_program *program, as_expr expr, int64_t value) {
    int64_t known;
    return as_known(program, expr, &known) && known == value;
}

static void add_rule(as_program *program, as_rule rule) {
    int64_t left;
    int64_t right;
    if (as_failed(program) || rule.left == rule.right) {
        return;
    }
    if (as_known(program, rule.left, &left) && as_known(program, rule.right, &right)) {
        if (rule.equal || left > right) {
            as_refuse(program, AS_INVALID_MODEL, "%s (%" PRId64 " is %s %" PRId64 ")", rule.text, right,
                      rule.equal ? "not" : "below", left);
        }
        return;
    }
    uint64_t key = as_pair_key(2 * rule.left + rule.equal, rule.right);
    if (as_map_get(&program->known_rules, key) != AS_NONE) {
        return;
    }
    if (program->rule_count == MAX_RULES) {
        as_refuse(program, AS_LIMIT_EXCEEDED, "a model may have at most %d rules for its sizes", MAX_RULES);
        return;
    }
    as_rule *added = AS_APPEND(&program->arena, program->rules, program->rule_count);
    if (!added) {
        as_out_of_memory(program);
        return;
    }
    rule.layer = program->node ? program->node->name : "the model";
    *added = rule;
    as_remember(program, &program->known_rules, key, program->rule_count - 1);
}

void as_require_equal(as_program *program, as_expr wanted, as_expr found, const char *text) {
    add_rule(program, (as_rule){.text = text, .equal = true, .left = wanted, .right = found});
}

void as_require_at_least(as_program *program, as_expr found, as_expr least, const char *text) {
    add_rule(program, (as_rule){.text = text, .left = least, .right = found});
    if (!as_failed(program)) {
        program->valid_probes &= as_probes_in_order(program, least, found);
    }
}

static void rely_on(as_program *program, as_expr a, as_expr b) {
    as_require_equal(program, a, b, "two sizes that the layout takes to be equal must be so");
}

bool as_same(as_program *program, as_expr a, as_expr b) {
    if (a != b && !as_probes_agree(program, a, b, ~(uint64_t)0)) {
        return false;
    }
    rely_on(program, a, b);
    return true;
}

static as_expr find_simplest(as_program *program, as_expr expr, uint64_t samples) {
    if (as_known(program, expr, NULL)) {
        return expr;
    }
    as_expr constant = as_size(program, as_typical(program, expr));
    if (as_probes_agree(program, expr, constant, samples)) {
        return constant;
    }
    for (int32_t i = 0; i < program->length_count && program->lengths[i] != expr; i++) {
        program->size_work++;
        if (as_probes_agree(program, expr, program->lengths[i], samples)) {
            return program->lengths[i];
        }
    }
    return expr;
}

as_expr as_simplest(as_program *program, as_expr expr) {
    as_expr simplest = find_simplest(program, expr, ~(uint64_t)0);
    rely_on(program, simplest, expr);
    return simplest;
}

as_expr as_exact_quotient(as_program *program, as_expr a, as_expr b) {
    as_expr quotient = as_size_op(program, AS_EXPR_DIV, a, b);
    return find_simplest(program, quotient, as_probes_in_order(program, program->one, b));
}

void as_note_length(as_program *program, as_expr length) {
    if (as_known(program, length, NULL) || program->length_count == AS_MAX_LENGTHS) {
        return;
    }
    for (int32_t i = 0; i < program->length_count; i++) {
        if (program->lengths[i] == length) {
            return;
        }
    }
    program->lengths[program->length_count++] = length;
}

static int64_t known_factor(const as_program *program, as_expr expr, int64_t most, int depth) {
    if (expr == AS_NONE || depth == 0) {
        return 1;
    }
    const as_expr_node *node = &program->exprs.nodes[expr];
    if (node->op == AS_EXPR_CONSTANT) {
        return (int64_t)1 << __builtin_ctzll((uint64_t)(node->value | most));
    }
    if (node->op != AS_EXPR_ADD && node->op != AS_EXPR_SUB && node->op != AS_EXPR_MUL) {
        return 1;
    }
    int64_t a = known_factor(program, node->a, most, depth - 1);
    int64_t b = known_factor(program, node->b, most, depth - 1);
    return node->op == AS_EXPR_MUL ? as_min(a * b, most) : as_min(a, b);
}

int64_t as_known_factor(const as_program *program, as_expr expr, int64_t most) {
    return known_factor(program, expr, most, 10);
}
