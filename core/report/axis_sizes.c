/*
 * Take the sizes r, r + P, r + 2P and so on. For a suitable period P, an expression of sums, products
 * with constants or comparisons, quotients by constants, extremes and comparisons is piecewise linear along
 * them. So each expression is evaluated with its slope, the slopes say how far it is to the next bend or the
 * next change of a rule's truth, and the walk jumps there. A quotient whose slope is not whole lengthens P,
 * and all starts again. No size is assumed to be like another without that proof.
 */
#include "core/report/axis_sizes.h"

#include <stdlib.h>

#include "core/base/error.h"
#include "core/base/integer.h"

enum {
    MAX_PERIOD = 1 << 14,
    MAX_WORK = 1 << 22,                  /* evaluated expressions and rules, for each axis */
    IS_NOT_PIECEWISE = 1 << AS_MAX_AXES, /* beside the bits of the axes that an expression depends on */
    HAS_SLOPE = 2 << AS_MAX_AXES         /* which a comparison, and what is made only of those, has not */
};
#define LARGEST_SIZE AS_MAX_TENSOR_BYTES

typedef struct line {
    int64_t value, slope; /* the slope is for each period */
} line;

typedef enum outcome {
    DERIVED,
    NEEDS_LONGER_PERIOD,
    IS_IRREGULAR, /* the set has not the form of an as_axis_sizes */
    IS_TOO_HARD
} outcome;

typedef struct deriver {
    const as_network *network;
    uint32_t *dependences;  /* by expression */
    bool *is_needed;        /* by expression */
    line *lines;            /* by expression */
    int32_t *exprs, *rules; /* those of the axis */
    int32_t expr_count, rule_count;
    as_interval *spans; /* by remainder: the first and last size that works */
    int64_t period, work;
    int64_t reach; /* for how many periods the lines and the rules' truth hold */
} deriver;

static bool has_operands(const as_expr_node *node) {
    return node->op != AS_EXPR_CONSTANT && node->op != AS_EXPR_AXIS;
}

static void find_dependences(const as_exprs *exprs, uint32_t *bits) {
    for (int32_t i = 0; i < exprs->count; i++) {
        const as_expr_node *node = &exprs->nodes[i];
        if (!has_operands(node)) {
            bits[i] = node->op == AS_EXPR_AXIS ? 1u << node->value | HAS_SLOPE : 0;
            continue;
        }
        int64_t constant = 0;
        as_expr_is_constant(exprs, node->b, &constant);
        bool divides = node->op == AS_EXPR_DIV || node->op == AS_EXPR_MOD;
        bool compares = node->op == AS_EXPR_EQUAL || node->op == AS_EXPR_LESS;
        bool is_hard = node->op >= AS_EXPR_REAL || (divides && (constant == 0 || constant == INT64_MIN)) ||
                       (node->op == AS_EXPR_MUL && bits[node->a] & bits[node->b] & HAS_SLOPE);
        bits[i] = bits[node->a] | bits[node->b] | (is_hard ? IS_NOT_PIECEWISE : 0);
        bits[i] &= compares ? ~(uint32_t)HAS_SLOPE : UINT32_MAX;
    }
}

/* Lists the rules of this axis alone, and the expressions that they need. */
static void select_rules(deriver *state, int32_t axis) {
    const as_network *network = state->network;
    state->rule_count = state->expr_count = 0;
    for (int32_t i = 0; i < network->rule_count; i++) {
        const as_rule *rule = &network->rules[i];
        uint32_t bits = state->dependences[rule->left] | state->dependences[rule->right];
        if (rule->left != rule->right && (bits & ~(uint32_t)HAS_SLOPE) == 1u << axis) {
            state->rules[state->rule_count++] = i;
            state->is_needed[rule->left] = state->is_needed[rule->right] = true;
        }
    }
    for (int32_t i = network->exprs.count - 1; i >= 0; i--) {
        const as_expr_node *node = &network->exprs.nodes[i];
        if (state->is_needed[i] && has_operands(node)) {
            state->is_needed[node->a] = state->is_needed[node->b] = true;
        }
    }
    for (int32_t i = 0; i < network->exprs.count; i++) {
        state->exprs[state->expr_count] = i;
        state->expr_count += state->is_needed[i];
        state->is_needed[i] = false;
    }
}

static uint64_t distance(int64_t a, int64_t b) {
    return a < b ? (uint64_t)b - (uint64_t)a : (uint64_t)a - (uint64_t)b;
}

/* Shortens the reach to the periods for which a stays below, at or above b. */
static void keep_order(deriver *state, line a, line b) {
    if (a.slope == b.slope || (a.value != b.value && (a.value < b.value) == (a.slope < b.slope))) {
        return;
    }
    uint64_t gap = distance(a.value, b.value);
    uint64_t periods = gap == 0 ? 1 : (gap - 1) / distance(a.slope, b.slope) + 1;
    state->reach = periods < (uint64_t)state->reach ? (int64_t)periods : state->reach;
}

static outcome divide_slope(deriver *state, int64_t slope, int64_t divisor, int64_t *out) {
    if (slope == INT64_MIN) {
        return IS_TOO_HARD;
    }
    *out = slope / divisor;
    int64_t factor = llabs(divisor) / as_gcd(llabs(slope), llabs(divisor));
    if (factor > MAX_PERIOD / state->period) {
        return IS_TOO_HARD;
    }
    state->period *= factor;
    return factor == 1 ? DERIVED : NEEDS_LONGER_PERIOD;
}

static outcome follow(deriver *state, as_expr_op op, line a, line b, line *out) {
    *out = (line){0};
    if (!as_expr_compute(op, a.value, b.value, &out->value)) {
        return IS_TOO_HARD;
    }
    int64_t unused;
    switch (op) {
    case AS_EXPR_ADD:
    case AS_EXPR_SUB:
        return as_expr_compute(op, a.slope, b.slope, &out->slope) ? DERIVED : IS_TOO_HARD;
    case AS_EXPR_MUL: /* at most one of the factors has a slope */
        return as_checked_mul(a.slope + b.slope, a.slope ? b.value : a.value, &out->slope) ? DERIVED
                                                                                           : IS_TOO_HARD;
    case AS_EXPR_DIV:
        return divide_slope(state, a.slope, b.value, &out->slope);
    case AS_EXPR_MOD:
        return divide_slope(state, a.slope, b.value, &unused);
    case AS_EXPR_MIN:
    case AS_EXPR_MAX:
        out->slope = out->value == a.value ? a.slope : b.slope;
        break;
    default:
        break;
    }
    keep_order(state, a, b);
    return DERIVED;
}

/* Whether the rules hold at this size, and so for state->reach periods from it. */
static outcome test_size(deriver *state, int64_t size, bool *holds) {
    line *lines = state->lines;
    state->reach = (LARGEST_SIZE - size) / state->period + 1;
    state->work += state->expr_count + state->rule_count;
    outcome result = state->work > MAX_WORK ? IS_TOO_HARD : DERIVED;
    for (int32_t i = 0; i < state->expr_count && result == DERIVED; i++) {
        const as_expr_node *node = &state->network->exprs.nodes[state->exprs[i]];
        line *own = &lines[state->exprs[i]];
        if (has_operands(node)) {
            result = follow(state, node->op, lines[node->a], lines[node->b], own);
        } else {
            *own = node->op == AS_EXPR_AXIS ? (line){size, state->period} : (line){node->value, 0};
        }
    }
    *holds = true;
    for (int32_t i = 0; i < state->rule_count && result == DERIVED; i++) {
        const as_rule *rule = &state->network->rules[state->rules[i]];
        line left = lines[rule->left];
        line right = lines[rule->right];
        *holds = *holds && (rule->equal ? left.value == right.value : left.value <= right.value);
        keep_order(state, left, right);
    }
    return result;
}

/* The sizes that work among start, start + period and so on, which must follow each other with no gap. */
static outcome find_span(deriver *state, int64_t start, as_interval *span) {
    *span = (as_interval){INT64_MAX, -1};
    for (int64_t size = start; size <= LARGEST_SIZE; size += state->reach * state->period) {
        bool holds;
        outcome result = test_size(state, size, &holds);
        if (result != DERIVED) {
            return result;
        }
        if (holds && span->high >= 0 && span->high + state->period != size) {
            return IS_IRREGULAR;
        }
        if (holds) {
            *span = (as_interval){as_min(span->low, size), size + (state->reach - 1) * state->period};
        }
    }
    return DERIVED;
}

/* Fills the spans of the sizes from `first` on, and their least and most. */
static outcome find_spans(deriver *state, int64_t first, as_axis_sizes *out) {
    out->least = INT64_MAX;
    out->most = -1;
    for (int64_t start = first; start < first + state->period; start++) {
        as_interval *span = &state->spans[start % state->period];
        outcome result = find_span(state, start, span);
        if (result != DERIVED) {
            return result;
        }
        out->least = as_min(out->least, span->low);
        out->most = as_max(out->most, span->high);
    }
    for (const as_interval *span = state->spans; span < state->spans + state->period; span++) {
        if (span->high >= 0 &&
            (span->low - state->period >= out->least || span->high + state->period <= out->most)) {
            return IS_IRREGULAR;
        }
    }
    return DERIVED;
}

static outcome find_period_and_spans(deriver *state, int64_t first, as_axis_sizes *out) {
    outcome result = NEEDS_LONGER_PERIOD;
    while (result == NEEDS_LONGER_PERIOD) {
        result = find_spans(state, first, out);
    }
    return result;
}

static bool works(const deriver *state, int64_t size) {
    return state->spans[size % state->period].high >= 0;
}

static bool repeats_every(const deriver *state, const as_axis_sizes *sizes, int64_t period) {
    bool repeats = state->period % period == 0;
    for (int64_t i = period; repeats && i < state->period && sizes->least + i <= sizes->most; i++) {
        repeats = works(state, sizes->least + i) == works(state, sizes->least + i - period);
    }
    return repeats;
}

/* With the shortest period that describes the set. False if memory runs out. */
static bool set_remainders(as_arena *arena, const deriver *state, as_axis_sizes *out) {
    out->period = 1;
    while (out->least <= out->most && !repeats_every(state, out, out->period)) {
        out->period++;
    }
    bool *remainders = AS_NEW(arena, bool, (size_t)out->period);
    for (int64_t i = 0; remainders && i < out->period && out->least <= out->most - i; i++) {
        remainders[(out->least + i) % out->period] = works(state, out->least + i);
    }
    out->remainders = remainders;
    out->most = out->most + state->period > LARGEST_SIZE ? INT64_MAX : out->most;
    return remainders != NULL;
}

static outcome test_small_sizes(deriver *state, as_axis_sizes *out) {
    outcome result = DERIVED;
    for (int64_t size = 0; size < AS_SMALL_SIZES && result == DERIVED; size++) {
        do {
            result = test_size(state, size, &out->also[size]);
        } while (result == NEEDS_LONGER_PERIOD);
    }
    return result;
}

/* Empty tensors and lengths of 1 satisfy rules that others break, so small sizes may stand apart. */
static outcome derive_axis(deriver *state, as_axis_sizes *out) {
    state->period = 1;
    state->work = 0;
    outcome result = find_period_and_spans(state, 0, out);
    if (result == IS_IRREGULAR) {
        result = test_small_sizes(state, out);
        result = result == DERIVED ? find_period_and_spans(state, AS_SMALL_SIZES, out) : result;
    }
    return result;
}

/* Lowers `least` over the small sizes that follow the pattern of the large ones. */
static void join_small_sizes(as_axis_sizes *sizes) {
    if (sizes->least > sizes->most || sizes->least >= AS_SMALL_SIZES + sizes->period) {
        return;
    }
    for (int64_t size = sizes->least - 1; size >= 0; size--) {
        bool works = size < AS_SMALL_SIZES && sizes->also[size];
        if (works != sizes->remainders[size % sizes->period]) {
            return;
        }
        if (works) {
            sizes->least = size;
            sizes->also[size] = false;
        }
    }
}

uint32_t as_rule_axes(const as_allowed_sizes *allowed, const as_rule *rule) {
    return (allowed->dependences[rule->left] | allowed->dependences[rule->right]) & (IS_NOT_PIECEWISE - 1);
}

as_status as_derive_allowed_sizes(as_arena *arena, const as_network *network, as_allowed_sizes *out,
                                  as_error *error) {
    size_t expr_count = (size_t)network->exprs.count;
    bool *is_covered = AS_NEW(arena, bool, (size_t)network->rule_count);
    deriver state = {
        .network = network,
        .dependences = AS_NEW(arena, uint32_t, expr_count),
        .is_needed = AS_NEW(arena, bool, expr_count),
        .lines = AS_NEW(arena, line, expr_count),
        .exprs = AS_NEW(arena, int32_t, expr_count),
        .rules = AS_NEW(arena, int32_t, (size_t)network->rule_count),
        .spans = AS_NEW(arena, as_interval, MAX_PERIOD),
    };
    if (!is_covered || !state.dependences || !state.is_needed || !state.lines || !state.exprs ||
        !state.rules || !state.spans) {
        return as_fail_memory(error);
    }
    *out = (as_allowed_sizes){.dependences = state.dependences, .is_covered = is_covered};
    find_dependences(&network->exprs, state.dependences);
    for (int32_t axis = 0; axis < network->axis_count; axis++) {
        as_axis_sizes *sizes = &out->axes[axis];
        select_rules(&state, axis);
        sizes->is_derived = derive_axis(&state, sizes) == DERIVED;
        if (sizes->is_derived && !set_remainders(arena, &state, sizes)) {
            return as_fail_memory(error);
        }
        if (sizes->is_derived) {
            join_small_sizes(sizes);
        }
        for (int32_t i = 0; i < state.rule_count; i++) {
            is_covered[state.rules[i]] = sizes->is_derived;
        }
    }
    return AS_OK;
}
