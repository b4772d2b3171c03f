#include "core/model/probes.h"

#include "core/base/hash.h"

enum {
    SIGNATURE = AS_PROBE_COUNT, /* it follows an expression's samples */
    MIN_VALID_PROBES = 8,
    RUN_LENGTH = 2048,
    MAX_EXCERPT = 192,
    MAX_SWEPT_NODES = 1 << 18 /* about a second */
};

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

/* Equal for polynomials that are the same, in the axes and in the expressions that are no polynomials. */
static int64_t signature(const as_program *program, as_expr expr) {
    const as_expr_node *node = &program->exprs.nodes[expr];
    if (node->op < AS_EXPR_ADD || node->op > AS_EXPR_MUL) {
        return node->op == AS_EXPR_CONSTANT ? node->value : (int64_t)as_hash_word(0, (uint64_t)expr);
    }
    uint64_t a = (uint64_t)program->probes[node->a][SIGNATURE];
    uint64_t b = (uint64_t)program->probes[node->b][SIGNATURE];
    return (int64_t)(node->op == AS_EXPR_ADD ? a + b : node->op == AS_EXPR_SUB ? a - b : a * b);
}

static void probe_next(as_program *program) {
    const as_expr_node *node = &program->exprs.nodes[program->probed_count];
    int64_t *values = as_program_allocate(program, AS_PROBE_COUNT + 1, sizeof *values);
    int64_t **slot = values ? AS_APPEND(&program->arena, program->probes, program->probed_count) : NULL;
    if (!slot) {
        as_out_of_memory(program);
        return;
    }
    *slot = values;
    values[SIGNATURE] = signature(program, program->probed_count - 1);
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

/* Two expressions and what they are made of, apart from all others. */
typedef struct excerpt {
    as_expr_node nodes[MAX_EXCERPT];
    as_expr originals[MAX_EXCERPT];
    int32_t count;
} excerpt;

/* Gives the copy, or AS_NONE if there is no room. */
static as_expr copy_expr(const as_exprs *exprs, as_expr expr, excerpt *to, int depth) {
    for (int32_t i = 0; i < to->count; i++) {
        if (to->originals[i] == expr) {
            return i;
        }
    }
    as_expr_node node = exprs->nodes[expr];
    if (node.op > AS_EXPR_AXIS) {
        node.a = depth < MAX_EXCERPT ? copy_expr(exprs, node.a, to, depth + 1) : AS_NONE;
        node.b = node.a != AS_NONE ? copy_expr(exprs, node.b, to, depth + 1) : AS_NONE;
    }
    if ((node.op > AS_EXPR_AXIS && node.b == AS_NONE) || to->count == MAX_EXCERPT) {
        return AS_NONE;
    }
    to->nodes[to->count] = node;
    to->originals[to->count] = expr;
    return to->count++;
}

/* Lengths after strides may differ at one size in hundreds, which scattered samples would miss. */
static bool agree_over_run(as_program *program, as_expr a, as_expr b) {
    excerpt part = {.count = 0};
    a = copy_expr(&program->exprs, a, &part, 0);
    b = copy_expr(&program->exprs, b, &part, 0);
    program->swept_nodes += a == AS_NONE || b == AS_NONE ? MAX_EXCERPT : part.count;
    if (a == AS_NONE || b == AS_NONE) {
        return false;
    }
    for (int64_t step = 0; step < RUN_LENGTH; step++) {
        int64_t axes[AS_MAX_AXES];
        int64_t values[MAX_EXCERPT];
        for (int axis = 0; axis < program->axis_count; axis++) {
            axes[axis] = sample(0, axis) + step;
        }
        if (!as_exprs_evaluate(&(as_exprs){.nodes = part.nodes, .count = part.count}, axes, values) ||
            values[a] != values[b]) {
            return false;
        }
    }
    return true;
}

/* Each pair is swept once. When the time for sweeps is spent, new pairs count as different. */
static bool sweep(as_program *program, as_expr a, as_expr b) {
    int32_t agreed = as_map_get(&program->sweeps, as_pair_key(a, b));
    if (agreed == AS_NONE && program->swept_nodes < MAX_SWEPT_NODES) {
        agreed = agree_over_run(program, a, b);
        as_remember(program, &program->sweeps, as_pair_key(a, b), agreed);
    }
    return agreed == 1;
}

bool as_probes_agree(as_program *program, as_expr a, as_expr b, uint64_t samples) {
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
    return left[SIGNATURE] == right[SIGNATURE] || sweep(program, a, b);
}

uint64_t as_probes_in_order(as_program *program, as_expr a, as_expr b) {
    const int64_t *left = probes_of(program, a);
    const int64_t *right = probes_of(program, b);
    uint64_t samples = 0;
    for (int i = 0; left && right && i < AS_PROBE_COUNT; i++) {
        samples |= (uint64_t)(left[i] <= right[i]) << i;
    }
    return samples;
}
