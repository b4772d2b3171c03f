/* The rules in words, held against evaluation. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/report/axis_sizes.h"
#include "core/report/formula.h"
#include "core/report/rule_words.h"
#include "tests/support/check.h"

enum {
    MAX_EXPRS = 512
};

static as_network *network;
static as_expr x;

static void start(void) {
    as_network_free(network);
    CHECK_OK(as_network_new("rules", AS_PRECISION_F32, &network, &test_error));
    CHECK_OK(as_network_add_axis(network, "x", &x, &test_error));
}

static as_expr with(as_expr_op op, as_expr a, int64_t b) {
    return as_expr_with(&network->exprs, op, a, b);
}

static as_expr number(int64_t value) {
    return as_expr_constant(&network->exprs, value);
}

static void require(as_expr left, bool equal, as_expr right) {
    CHECK_OK(as_network_add_rule(network, &(as_rule){"node", "why", equal, left, right}, &test_error));
}

/* The sentences, each followed by "; ". */
static const char *words(void) {
    static char all[4096];
    as_text text = {0};
    as_arena arena = {0};
    const as_json *rules;
    CHECK_OK(as_put_rules(&(as_json_writer){.text = &text}, NULL, network, &test_error));
    CHECK_OK(as_json_parse(&arena, text.data, text.bytes, &rules, &test_error));
    *all = '\0';
    for (int32_t i = 0; i < rules->count; i++) {
        size_t used = strlen(all);
        snprintf(all + used, sizeof all - used, "%s; ", as_json_get(&rules->items[i], "text")->string);
    }
    as_arena_release(&arena);
    as_text_release(&text);
    return all;
}

static bool rules_hold(int64_t size) {
    int64_t values[MAX_EXPRS];
    CHECK(network->exprs.count <= MAX_EXPRS && as_exprs_evaluate(&network->exprs, &size, values));
    bool hold = true;
    for (int32_t i = 0; i < network->rule_count; i++) {
        int64_t left = values[network->rules[i].left];
        int64_t right = values[network->rules[i].right];
        hold = hold && (network->rules[i].equal ? left == right : left <= right);
    }
    return hold;
}

static bool is_in(const as_axis_sizes *sizes, int64_t size) {
    return (size < AS_SMALL_SIZES && sizes->also[size]) ||
           (size >= sizes->least && size <= sizes->most && sizes->remainders[size % sizes->period]);
}

static as_expr random_expr(uint64_t *seed, int depth) {
    if (depth == 0) {
        return x;
    }
    as_expr_op op = (as_expr_op)check_random(seed, AS_EXPR_ADD, AS_EXPR_LESS);
    as_expr a = random_expr(seed, depth - 1);
    if (op == AS_EXPR_MUL && check_random(seed, 0, 1)) {
        as_expr condition = with(AS_EXPR_LESS, random_expr(seed, depth - 1), check_random(seed, 0, 300));
        return as_expr_binary(&network->exprs, op, a, condition);
    }
    if (op == AS_EXPR_MUL || op == AS_EXPR_DIV || op == AS_EXPR_MOD) {
        return with(op, a, check_random(seed, 2, 6) * (check_random(seed, 0, 5) ? 1 : -1));
    }
    if (check_random(seed, 0, 1)) {
        return with(op, a, check_random(seed, -20, check_random(seed, 0, 3) ? 60 : 5000000));
    }
    return as_expr_binary(&network->exprs, op, a, random_expr(seed, (int)check_random(seed, 0, depth - 1)));
}

static void compare_around(const as_axis_sizes *sizes, int64_t middle, int round) {
    for (int64_t size = middle < 150 ? 0 : middle - 150; size < middle + 150; size++) {
        if (is_in(sizes, size) != rules_hold(size)) {
            FAIL("round %d is wrong at %" PRId64 ": %s", round, size, words());
        }
    }
}

TEST(derived_sets_agree_with_evaluation) {
    uint64_t seed = 16;
    int periodic = 0;
    int bounded = 0;
    for (int round = 0; round < 1500; round++) {
        start();
        for (int64_t count = check_random(&seed, 1, 2); count > 0; count--) {
            as_expr left = random_expr(&seed, 3);
            bool equal = check_random(&seed, 0, 2) == 0;
            require(left, equal, random_expr(&seed, 3));
        }
        as_arena arena = {0};
        as_allowed_sizes allowed;
        CHECK_OK(as_derive_allowed_sizes(&arena, network, &allowed, &test_error));
        const as_axis_sizes *sizes = &allowed.axes[0];
        bool is_whole =
            sizes->is_derived && allowed.is_covered[0] && allowed.is_covered[network->rule_count - 1];
        const int64_t middles[] = {0, sizes->least, sizes->most, check_random(&seed, 0, 6000000),
                                   AS_MAX_TENSOR_BYTES - 150};
        for (size_t i = 0; is_whole && i < AS_COUNT(middles); i++) {
            compare_around(sizes, middles[i] == INT64_MAX ? 300 : middles[i], round);
        }
        periodic += is_whole && sizes->period > 1;
        bounded += is_whole && sizes->least < sizes->most && sizes->most < INT64_MAX;
        as_arena_release(&arena);
    }
    CHECK(periodic > 50 && bounded > 50);
}

TEST(remainders_are_worded) {
    static const struct {
        int64_t shift, period, most;
        const char *words;
    } cases[] = {
        {0, 32, 0, "x must be a multiple of 32; "},
        {7, 32, 7, "x must be a multiple of 32, or up to 7 less; "},
        {1, 8, 3, "x must be a multiple of 8, or 1 less, or up to 2 more; "},
        {15, 16, 0, "x must be 1 more than a multiple of 16; "},
        {5, 8, 2, "x must be 3 to 5 more than a multiple of 8; "},
    };
    for (size_t i = 0; i < AS_COUNT(cases); i++) {
        start();
        require(with(AS_EXPR_MOD, with(AS_EXPR_ADD, x, cases[i].shift), cases[i].period), false,
                number(cases[i].most));
        CHECK_TEXT(words(), cases[i].words);
    }
}

TEST(rules_are_joined_and_far_bounds_are_exact) {
    start();
    require(with(AS_EXPR_MOD, x, 4), true, number(0));
    require(with(AS_EXPR_MOD, x, 6), true, number(0));
    require(number(5), false, x);
    require(with(AS_EXPR_MIN, x, 4800005), true, x);
    CHECK_TEXT(words(), "x must be a multiple of 12; x must be at least 12; x must be at most 4800000; ");
    require(number(4799999), false, x);
    CHECK_TEXT(words(), "x must be 4800000; ");
    require(x, false, number(9));
    CHECK_TEXT(words(), "no size of x works; ");
}

TEST(small_sizes_may_stand_apart) {
    start();
    require(with(AS_EXPR_MUL, with(AS_EXPR_MIN, x, 1), 7), false, x);
    CHECK_TEXT(words(), "x must be at least 7, unless it is 0; ");
    start();
    as_expr is_large = as_expr_binary(&network->exprs, AS_EXPR_LESS, number(2), x);
    require(as_expr_binary(&network->exprs, AS_EXPR_MUL, with(AS_EXPR_MOD, x, 8), is_large), true, number(0));
    CHECK_TEXT(words(),
               "x must be a multiple of 8, unless it is 0 to 2; x must be at least 8, unless it is 0 to 2; ");
    require(x, false, number(20));
    CHECK_TEXT(words(), "x must be 0 to 2 or 8 or 16; ");
}

TEST(what_cannot_be_derived_is_a_formula) {
    start();
    as_expr y;
    CHECK_OK(as_network_add_axis(network, "y", &y, &test_error));
    require(with(AS_EXPR_EQUAL, x, 1000000), true, number(0));
    require(as_expr_binary(&network->exprs, AS_EXPR_MUL, y, y), false, number(50));
    require(with(AS_EXPR_MUL, with(AS_EXPR_DIV, with(AS_EXPR_ADD, x, 1), 2), 2), false,
            as_expr_binary(&network->exprs, AS_EXPR_SUB, y, with(AS_EXPR_SUB, x, 3)));
    CHECK_TEXT(words(), "x must not be 1000000; y * y must be at most 50; "
                        "y - (x - 3) must be at least 2 * ((x + 1) / 2); ");
    require(as_expr_binary(&network->exprs, AS_EXPR_MUL, with(AS_EXPR_EQUAL, x, 1), y), true, y);
    CHECK(strstr(words(), "; x and y must suit the node; "));
}

TEST(a_formula_of_exponential_length_is_cut) {
    start();
    as_expr doubled = x;
    for (int i = 0; i < 100000; i++) {
        doubled = as_expr_binary(&network->exprs, AS_EXPR_ADD, doubled, doubled);
    }
    as_text text = {0};
    as_print_formula(network, doubled, &text);
    CHECK(text.bytes < 1000 && strstr(text.data, "..."));
    as_text_release(&text);
}
