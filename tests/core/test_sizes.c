/* Canonical sizes: each form, bound and proof against plain evaluation, and what real models need proved. */
#include <math.h>
#include <stdlib.h>

#include "core/base/integer.h"
#include "core/sizes/emit.h"
#include "core/sizes/print.h"
#include "core/sizes/rules.h"
#include "core/sizes/sizes.h"
#include "tests/support/check.h"

enum {
    AXES = 3,
    STEPS = 16,
    POINTS = 96,
    SEEDS = 3000
};

typedef struct table {
    as_arena arena;
    as_error fault;
    as_sizes sizes;
    as_size axes[AXES];
} table;

static as_sizes *open_table(table *t) {
    static const char *const names[AXES] = {"h", "w", "n"};
    *t = (table){.sizes = {.arena = &t->arena, .fault = &t->fault}};
    for (int i = 0; i < AXES; i++) {
        t->axes[i] = as_axis(&t->sizes, i, names[i], (as_interval){0, AS_MAX_AXIS_LENGTH});
    }
    return &t->sizes;
}

typedef enum operation {
    ADD,
    SUB,
    MUL,
    DIV_DOWN,
    DIV_UP,
    DIV_TOWARD_ZERO,
    MOD,
    LESSER,
    GREATER,
    IS_EQUAL,
    IS_LESS,
    SCALE_IN_F32,
    OPERATION_COUNT
} operation;

/* floor(a * (b / 8)) in f32, as a model's scale factor gives it. */
static as_size scale_in_f32(as_sizes *sizes, as_size a, as_size b) {
    as_size left = as_real_op(sizes, AS_EXPR_SINGLE, as_real_op(sizes, AS_EXPR_REAL, a, 0), 0);
    as_size right = as_real_op(sizes, AS_EXPR_REAL_DIV, as_real_op(sizes, AS_EXPR_REAL, b, 0),
                               as_constant(sizes, as_real_encode(8)));
    as_size product = as_real_op(sizes, AS_EXPR_SINGLE, as_real_op(sizes, AS_EXPR_REAL_MUL, left, right), 0);
    return as_real_op(sizes, AS_EXPR_FLOOR, product, 0);
}

static as_size (*const builders[OPERATION_COUNT])(as_sizes *, as_size, as_size) = {
    as_add, as_sub,    as_mul,     as_div_down, as_div_up,  as_div_toward_zero,
    as_mod, as_lesser, as_greater, as_is_equal, as_is_less, scale_in_f32};

/* The operands are below 2^62, so nothing overflows. */
__extension__ typedef __int128 wide;

static wide plainly(operation op, wide a, wide b) {
    wide truncated = b == 0 ? 0 : a / b;
    bool inexact = b != 0 && a % b != 0;
    wide down = truncated - (inexact && (a < 0) != (b < 0));
    double scaled = floorf((float)((double)(float)(double)a * ((double)b / 8)));
    const wide results[OPERATION_COUNT] = {a + b,          a - b,     a * b,        down,
                                           down + inexact, truncated, a - b * down, a < b ? a : b,
                                           a > b ? a : b,  a == b,    a < b,        (wide)scaled};
    return results[op];
}

/* Random sizes, with their values at each point that the rules so far allow. */
typedef struct experiment {
    table table;
    uint64_t random;
    as_size built[STEPS];
    int64_t values[POINTS][STEPS];
    bool valid[POINTS];
} experiment;

/* Small, near a multiple of a power of two, or of any magnitude up to the longest axis. */
static int64_t random_length(uint64_t *random) {
    int64_t power = (int64_t)1 << check_random(random, 0, 42);
    switch (check_random(random, 0, 3)) {
    case 0:
        return check_random(random, 0, 5);
    case 1:
        return check_random(random, 0, 70);
    case 2:
        return as_clamp(power + check_random(random, -2, 2), 0, AS_MAX_AXIS_LENGTH);
    default:
        return check_random(random, 0, power);
    }
}

static void add_step(experiment *e, int step, operation last) {
    operation op = (operation)check_random(&e->random, 0, last);
    int64_t a = check_random(&e->random, as_max(step - 4, 0), step - 1);
    int64_t b = check_random(&e->random, 0, step - 1);
    int64_t constant = check_random(&e->random, 0, 9) ? check_random(&e->random, -3, 8) : 4800000;
    bool with_constant = check_random(&e->random, 0, 4) > (op <= SUB ? 2 : 0);
    e->built[step] = builders[op](&e->table.sizes, e->built[a], with_constant ? constant : e->built[b]);
    for (int p = 0; p < POINTS; p++) {
        wide value = plainly(op, e->values[p][a], with_constant ? constant : e->values[p][b]);
        e->valid[p] = e->valid[p] && value > -AS_FIRST_ENTRY && value < AS_FIRST_ENTRY;
        e->values[p][step] = e->valid[p] ? (int64_t)value : 0;
    }
}

static void add_rule(experiment *e, int step) {
    int64_t other = check_random(&e->random, 0, step);
    bool equal = check_random(&e->random, 0, 2) == 0;
    bool with_constant = check_random(&e->random, 0, 1);
    int64_t constant = check_random(&e->random, 0, 3);
    bool any_valid = false;
    for (int p = 0; p < POINTS; p++) {
        int64_t left = with_constant ? constant : e->values[p][other];
        e->valid[p] = e->valid[p] && (equal ? left == e->values[p][step] : left <= e->values[p][step]);
        any_valid = any_valid || e->valid[p];
    }
    as_size left = with_constant ? constant : e->built[other];
    as_sizes_require(&e->table.sizes, (as_size_rule){"test", "it must hold", equal, left, e->built[step]});
    CHECK(!any_valid || e->table.fault.status == AS_OK);
}

/* Gives how many claims it checked that are not about two sizes of the same form. */
static int64_t check_proofs(experiment *e, int i, int j) {
    as_sizes *sizes = &e->table.sizes;
    bool equal = as_proves_equal(sizes, e->built[i], e->built[j]);
    bool at_most = as_proves_at_most(sizes, e->built[i], e->built[j]);
    bool less = as_proves_less(sizes, e->built[i], e->built[j]);
    int64_t checked = 0;
    for (int p = 0; p < POINTS; p++) {
        int64_t a = e->values[p][i];
        int64_t b = e->values[p][j];
        CHECK(!e->valid[p] || ((!equal || a == b) && (!at_most || a <= b) && (!less || a < b)));
        checked += e->valid[p] && at_most && e->built[i] != e->built[j];
    }
    return checked;
}

static void check_claims_about(experiment *e, int i) {
    as_sizes *sizes = &e->table.sizes;
    as_interval bounds = as_bounds(sizes, e->built[i]);
    as_size settled = as_settled(sizes, e->built[i]);
    int64_t factor = as_proved_factor(sizes, e->built[i], 16);
    for (int p = 0; p < POINTS; p++) {
        int64_t value = e->values[p][i];
        CHECK(!e->valid[p] || (bounds.low <= value && value <= bounds.high && value % factor == 0 &&
                               (!as_is_fixed(settled) || value == settled)));
    }
}

/* The emitted expressions give the same values, within their own bounds, unless a step of them overflows. */
static int64_t check_emitted(experiment *e) {
    as_exprs exprs = {.arena = &e->table.arena};
    as_size_emitter emitter = {.sizes = &e->table.sizes, .exprs = &exprs};
    as_expr emitted[STEPS];
    for (int i = 0; i < STEPS; i++) {
        emitted[i] = as_size_emit(&emitter, e->built[i]);
        CHECK(emitted[i] != AS_NONE);
    }
    int64_t *values = AS_NEW(&e->table.arena, int64_t, (size_t)exprs.count);
    as_interval *bounds = AS_NEW(&e->table.arena, as_interval, (size_t)exprs.count);
    CHECK(values && bounds);
    as_exprs_bound(&exprs, (as_interval[]){{0, 70}, {0, 70}, {0, 70}}, bounds);
    int64_t checked = 0;
    for (int p = 0; p < POINTS; p++) {
        const int64_t *want = e->values[p];
        bool is_small = want[0] <= 70 && want[1] <= 70 && want[2] <= 70;
        if (!e->valid[p] || !as_exprs_evaluate(&exprs, want, values)) {
            continue;
        }
        for (int i = 0; i < STEPS; i++) {
            CHECK_INT(values[emitted[i]], want[i]);
            CHECK(!is_small || (bounds[emitted[i]].low <= want[i] && want[i] <= bounds[emitted[i]].high));
        }
        checked++;
    }
    return checked;
}

TEST(forms_bounds_and_proofs_agree_with_evaluation) {
    static experiment e;
    const char *asked = getenv("ANYSHAPE_SEEDS");
    int64_t seeds = asked ? strtoll(asked, NULL, 10) : SEEDS;
    int64_t claims = 0;
    int64_t points = 0;
    for (int64_t seed = 0; seed < seeds; seed++) {
        check_context("seed %d", (int)seed);
        open_table(&e.table);
        e.random = (uint64_t)seed;
        for (int p = 0; p < POINTS; p++) {
            e.valid[p] = true;
            for (int i = 0; i < AXES; i++) {
                e.built[i] = e.table.axes[i];
                e.values[p][i] = random_length(&e.random);
            }
        }
        for (int step = AXES; step < STEPS; step++) {
            add_step(&e, step, seed % 3 == 0 ? MOD : seed % 3 == 1 ? GREATER : SCALE_IN_F32);
            if (check_random(&e.random, 0, 7) == 0) {
                add_rule(&e, step);
            }
        }
        for (int i = 0; i < STEPS && e.table.fault.status == AS_OK; i++) {
            check_claims_about(&e, i);
            for (int j = 0; j < STEPS; j++) {
                claims += check_proofs(&e, i, j);
            }
        }
        points += e.table.fault.status == AS_OK ? check_emitted(&e) : 0;
        as_arena_release(&e.table.arena);
    }
    CHECK(claims > 500 * seeds && points > 10 * seeds);
}

static as_size halved(as_sizes *sizes, as_size length, int64_t window, int64_t padding) {
    return as_add(sizes, as_div_down(sizes, as_add(sizes, length, padding - window), 2), 1);
}

static void check_printed(const as_sizes *sizes, as_size size, const char *want) {
    as_text text = {0};
    as_size_print(sizes, size, &text);
    CHECK_TEXT(text.data, want);
    as_text_release(&text);
}

TEST(strided_lengths_have_one_form) {
    table t;
    as_sizes *sizes = open_table(&t);
    as_size h = t.axes[0];
    as_size thrice = halved(sizes, halved(sizes, halved(sizes, h, 7, 6), 3, 2), 1, 0);
    CHECK_INT(thrice, as_div_up(sizes, h, 8));
    check_printed(sizes, thrice, "(h + 7) / 8");
    CHECK_INT(halved(sizes, as_mul(sizes, h, 2), 4, 2), h);
    /* Padding to a multiple, as exporters spell it. */
    as_size padding = as_mod(sizes, as_sub(sizes, 512, as_mod(sizes, h, 512)), 512);
    CHECK_INT(as_add(sizes, h, padding), as_mul(sizes, as_div_up(sizes, h, 512), 512));
    CHECK(as_proves_equal(sizes, as_sub(sizes, h, as_div_down(sizes, h, 2)), as_div_up(sizes, h, 2)));
    as_arena_release(&t.arena);
}

TEST(sizes_that_differ_only_far_out_are_not_equal) {
    table t;
    as_sizes *sizes = open_table(&t);
    as_size h = t.axes[0];
    CHECK(!as_proves_equal(sizes, as_lesser(sizes, h, 4800000), h));
    CHECK(!as_proves_equal(sizes, as_lesser(sizes, h, AS_MAX_AXIS_LENGTH - 1), h));
    CHECK_INT(as_lesser(sizes, h, as_constant(sizes, INT64_MAX)), h);
    CHECK_INT(sizes->rule_count, 0);
    as_arena_release(&t.arena);
}

TEST(rules_serve_later_proofs) {
    table t;
    as_sizes *sizes = open_table(&t);
    as_size h = t.axes[0];
    as_size w = t.axes[1];
    as_size even_h = as_mul(sizes, as_div_down(sizes, h, 2), 2);
    as_size even_w = as_mul(sizes, as_div_down(sizes, w, 2), 2);
    CHECK(!as_proves_equal(sizes, as_mul(sizes, even_h, even_w), as_mul(sizes, h, w)));
    as_sizes_require(sizes, (as_size_rule){"a", "even", true, even_h, h});
    as_sizes_require(sizes, (as_size_rule){"b", "even", true, even_w, w});
    CHECK(as_proves_equal(sizes, as_mul(sizes, even_h, even_w), as_mul(sizes, h, w)));
    as_sizes_require(sizes, (as_size_rule){"c", "not empty", false, 1, as_div_down(sizes, h, 32)});
    CHECK_INT(as_lesser(sizes, h, 32), 32);
    as_sizes_require(sizes, (as_size_rule){"d", "implied", false, 3, h});
    CHECK_INT(sizes->rule_count, 3);
    as_sizes_require(sizes, (as_size_rule){"e", "it must be short", false, h, 31});
    CHECK_TEXT(t.fault.message, "it must be short (31 is below h)");
    as_arena_release(&t.arena);
}

TEST(a_rule_of_a_later_stage_says_nothing_of_earlier_sizes) {
    table t;
    as_sizes *sizes = open_table(&t);
    as_size given = t.axes[0];
    as_size found = t.axes[2];
    as_entry_of(sizes, found)->stage = 1;
    as_sizes_require(sizes, (as_size_rule){"a", "alike", true, found, given});
    as_sizes_require(sizes, (as_size_rule){"b", "four", true, found, 4});
    as_size half = as_div_down(sizes, t.axes[1], 2);
    as_sizes_require(sizes, (as_size_rule){"c", "enough", false, as_add(sizes, found, 1), half});
    CHECK(as_proves_at_most(sizes, found, 4));
    CHECK(!as_proves_equal(sizes, given, 4) && !as_proves_at_most(sizes, 1, half));
    as_arena_release(&t.arena);
}
