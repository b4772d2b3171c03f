#include "core/ops/whole_reals.h"

#include <math.h>

static const char rule[] = "a size that the model holds in a float must be exact there";

#define EXACT_IN_F32 ((int64_t)1 << 24)
#define EXACT_IN_F64 ((int64_t)1 << 53)

enum {
    MAX_STEPS = 32
};

/* The results on the way, each of which is exact if its magnitude is within its limit. */
typedef struct search {
    as_sizes *sizes;
    as_size results[MAX_STEPS];
    int64_t limits[MAX_STEPS];
    int32_t count;
} search;

static bool follow(search *state, as_size real, as_size *out);

static bool follow_operation(search *state, as_size_entry atom, as_size *out) {
    as_size b;
    switch (atom.op) {
    case AS_EXPR_REAL:
        *out = atom.a;
        return true;
    case AS_EXPR_SINGLE:
        return follow(state, atom.a, out);
    case AS_EXPR_REAL_ADD:
    case AS_EXPR_REAL_MUL:
    case AS_EXPR_REAL_DIV:
        if (!follow(state, atom.a, out) || !follow(state, atom.b, &b)) {
            return false;
        }
        *out = (atom.op == AS_EXPR_REAL_ADD ? as_add : as_mul)(state->sizes, *out, b);
        return atom.op != AS_EXPR_REAL_DIV || b == 1;
    default:
        return false;
    }
}

static bool follow(search *state, as_size real, as_size *out) {
    int64_t code;
    if (as_is_constant(state->sizes, real, &code)) {
        double value = as_real_decode(code);
        bool is_whole = value == trunc(value) && fabs(value) <= (double)EXACT_IN_F32;
        *out = is_whole ? (int64_t)value : 0;
        return is_whole;
    }
    /* The code of a real is negated as an integer is. */
    int64_t sign = as_entry_of(state->sizes, real)->is_atom ? 1 : -1;
    real = as_mul(state->sizes, real, sign);
    if (as_is_fixed(real) || !as_entry_of(state->sizes, real)->is_atom || state->count == MAX_STEPS) {
        return false;
    }
    const as_size_entry atom = *as_entry_of(state->sizes, real);
    int32_t step = state->count++;
    state->limits[step] = atom.op == AS_EXPR_SINGLE ? EXACT_IN_F32 : EXACT_IN_F64;
    if (!follow_operation(state, atom, &state->results[step])) {
        return false;
    }
    *out = as_mul(state->sizes, state->results[step], sign);
    return true;
}

static bool is_proved_exact(const search *state) {
    for (int32_t i = 0; i < state->count; i++) {
        if (!as_proves_at_most(state->sizes, state->results[i], state->limits[i]) ||
            !as_proves_at_most(state->sizes, -state->limits[i], state->results[i])) {
            return false;
        }
    }
    return true;
}

bool as_find_whole(as_ir *ir, as_size real, as_size *out) {
    search state = {.sizes = &ir->sizes};
    if (!follow(&state, real, out)) {
        return false;
    }
    if (is_proved_exact(&state)) {
        return true;
    }
    if (!ir->exactness_decided) {
        ir->exactness_decided = true;
        ir->rounds_whole_reals = as_decide_freely(ir);
    }
    for (int32_t i = 0; i < state.count && !ir->rounds_whole_reals; i++) {
        as_require_at_least(ir, state.limits[i], state.results[i], rule);
        as_require_at_least(ir, state.results[i], -state.limits[i], rule);
    }
    return !ir->rounds_whole_reals;
}

bool as_is_exactness_rule(const as_size_rule *given) {
    return given->text == rule;
}
