/*
 * Size expressions while lowering.
 *
 * Exporters spell one size in many ways, and a layout is only kept if its sizes are seen to be equal. So
 * expressions are compared by their values at sample sizes. Samples prove nothing, so each equality that is
 * relied on becomes a rule: a size at which it fails is refused, never computed wrongly.
 */
#include <inttypes.h>

#include "core/base/hash.h"
#include "core/base/integer.h"
#include "core/model/program.h"

enum {
    MIN_VALID_PROBES = 8,
    RECENT_RULES = 512
};

as_expr as_size(as_program *program, int64_t value) {
    return as_expr_constant(&program->exprs, value);
}

as_expr as_size_op(as_program *program, as_expr_op op, as_expr a, as_expr b) {
    if (program->exprs.count >= AS_MAX_PROGRAM_EXPRS) {
        as_refuse(program, AS_LIMIT_EXCEEDED, "a model may have at most %d size expressions",
                  AS_MAX_PROGRAM_EXPRS);
        return program->one;
    }
    return as_expr_binary(&program->exprs, op, a, b);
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

/* Sample 0 is typical. Then come one axis huge or 1, round sizes and their neighbours, and every octave. */
static int64_t sample(int probe, int axis) {
    uint64_t own = as_hash_word((uint64_t)probe, (uint64_t)axis);
    if (probe == 0) {
        return 1021 + 262 * axis;
    }
    if (probe <= 12) {
        int64_t extreme = probe <= 6 ? (1 << 22) + (int64_t)(own % 4096) : 1;
        return axis % 6 == probe % 6 ? extreme : 257 + (int64_t)(own % 256);
    }
    if (probe <= 21) {
        int64_t round = axis % 3 == probe % 3 ? 4096 * 3 * 5 * 7 : 3840;
        return round + (probe - 13) / 3 - 1;
    }
    int octave = probe <= 45 ? (probe - 22) / 2 : (int)(own >> 32 & 0xFFFF) % 12;
    return ((int64_t)1 << octave) + (int64_t)(own % ((uint64_t)1 << octave));
}

static bool evaluate(as_expr_op op, int64_t a, int64_t b, int64_t *out) {
    as_expr_node nodes[] = {{.value = a}, {.value = b}, {.op = op, .a = 0, .b = 1}};
    int64_t values[3] = {0};
    bool exact = as_exprs_evaluate(&(as_exprs){.nodes = nodes, .count = 3}, NULL, values);
    *out = values[2];
    return exact;
}

static void probe_next(as_program *program) {
    const as_expr_node *node = &program->exprs.nodes[program->probed_count];
    int64_t *values = as_program_allocate(program, AS_PROBE_COUNT, sizeof *values);
    int64_t **slot = values ? AS_APPEND(&program->arena, program->probes, program->probed_count) : NULL;
    if (!slot) {
        as_out_of_memory(program);
        return;
    }
    *slot = values;
    for (int i = 0; i < AS_PROBE_COUNT; i++) {
        if (node->op <= AS_EXPR_AXIS) {
            values[i] = node->op == AS_EXPR_AXIS ? sample(i, (int)node->value) : node->value;
        } else if (!evaluate(node->op, program->probes[node->a][i], program->probes[node->b][i],
                             &values[i])) {
            program->valid_probes &= ~((uint64_t)1 << i);
        }
    }
}

/* NULL after a fault. */
static const int64_t *probes_of(as_program *program, as_expr expr) {
    while (!as_failed(program) && program->probed_count <= expr) {
        probe_next(program);
    }
    return as_failed(program) ? NULL : program->probes[expr];
}

int64_t as_typical(as_program *program, as_expr expr) {
    const int64_t *values = probes_of(program, expr);
    return values ? values[0] : 1;
}

static bool agree(as_program *program, as_expr a, as_expr b, uint64_t samples) {
    const int64_t *left = probes_of(program, a);
    const int64_t *right = probes_of(program, b);
    samples &= program->valid_probes;
    if (!left || !right || __builtin_popcountll(samples) < MIN_VALID_PROBES) {
        return false;
    }
    for (int i = 0; i < AS_PROBE_COUNT; i++) {
        if (samples >> i & 1 && left[i] != right[i]) {
            return false;
        }
    }
    return true;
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
    for (int32_t i = (int32_t)as_max(program->rule_count - RECENT_RULES, 0); i < program->rule_count; i++) {
        const as_rule *other = &program->rules[i];
        if (other->equal == rule.equal && other->left == rule.left && other->right == rule.right) {
            return;
        }
    }
    as_rule *added = AS_APPEND(&program->arena, program->rules, program->rule_count);
    if (!added) {
        as_out_of_memory(program);
        return;
    }
    rule.layer = program->node ? program->node->name : "the model";
    *added = rule;
}

void as_require_equal(as_program *program, as_expr wanted, as_expr found, const char *text) {
    add_rule(program, (as_rule){.text = text, .equal = true, .left = wanted, .right = found});
}

/* A bit for each sample at which a <= b. */
static uint64_t samples_in_order(as_program *program, as_expr a, as_expr b) {
    const int64_t *left = probes_of(program, a);
    const int64_t *right = probes_of(program, b);
    uint64_t samples = 0;
    for (int i = 0; left && right && i < AS_PROBE_COUNT; i++) {
        samples |= (uint64_t)(left[i] <= right[i]) << i;
    }
    return samples;
}

void as_require_at_least(as_program *program, as_expr found, as_expr least, const char *text) {
    add_rule(program, (as_rule){.text = text, .left = least, .right = found});
    if (!as_failed(program)) {
        program->valid_probes &= samples_in_order(program, least, found);
    }
}

static void rely_on(as_program *program, as_expr a, as_expr b) {
    as_require_equal(program, a, b, "two sizes that the layout takes to be equal must be so");
}

bool as_same(as_program *program, as_expr a, as_expr b) {
    if (a != b && !agree(program, a, b, ~(uint64_t)0)) {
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
    if (agree(program, expr, constant, samples)) {
        return constant;
    }
    for (int32_t i = 0; i < program->length_count && program->lengths[i] != expr; i++) {
        if (agree(program, expr, program->lengths[i], samples)) {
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
    return find_simplest(program, quotient, samples_in_order(program, program->one, b));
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
