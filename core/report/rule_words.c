#include "core/report/rule_words.h"

#include <inttypes.h>
#include <string.h>

#include "core/report/axis_sizes.h"
#include "core/report/formula.h"

/* Puts the sentence, if there is one, and leaves it empty. */
static void put_rule(as_json_writer *out, as_text *sentence, const as_rule *rule) {
    out->text->failed |= sentence->failed;
    if (sentence->bytes > 0) {
        as_json_open_object(out, NULL, AS_JSON_INLINE);
        as_json_put_string(out, "text", sentence->data);
        as_json_put_string(out, "node", rule ? rule->layer : NULL);
        as_json_put_string(out, "reason", rule ? rule->text : NULL);
        as_json_close(out);
    }
    as_text_release(sentence);
}

/* `size` is at least -period. */
static bool has_remainder(const as_axis_sizes *sizes, int64_t size) {
    return sizes->remainders[(size + sizes->period) % sizes->period];
}

/* How many remainders in a row are allowed, from `start` in the direction of `step`. Not all are. */
static int64_t run_length(const as_axis_sizes *sizes, int64_t start, int64_t step) {
    int64_t length = 0;
    while (has_remainder(sizes, start + length * step)) {
        length++;
    }
    return length;
}

static void say_around_multiples(const as_axis_sizes *sizes, as_text *text) {
    int64_t less = run_length(sizes, -1, -1);
    int64_t more = run_length(sizes, 1, 1);
    as_text_print(text, "a multiple of %" PRId64, sizes->period);
    if (less > 0) {
        as_text_print(text, ", or %s%" PRId64 " less", less > 1 ? "up to " : "", less);
    }
    if (more > 0) {
        as_text_print(text, ", or %s%" PRId64 " more", more > 1 ? "up to " : "", more);
    }
}

/* Such as "1 to 4 or 9". */
static void say_members(const bool *is_member, int64_t count, as_text *text) {
    const char *separator = "";
    for (int64_t first = 0; first < count; first++) {
        int64_t last = first;
        if (!is_member[first]) {
            continue;
        }
        while (last + 1 < count && is_member[last + 1]) {
            last++;
        }
        as_text_print(text, "%s%" PRId64, separator, first);
        if (last > first) {
            as_text_print(text, " to %" PRId64, last);
        }
        separator = " or ";
        first = last;
    }
}

static void say_past_multiples(const as_axis_sizes *sizes, as_text *text) {
    say_members(sizes->remainders, sizes->period, text);
    as_text_print(text, " more than a multiple of %" PRId64, sizes->period);
}

static void say_remainders(const as_axis_sizes *sizes, as_text *text) {
    int64_t count = 0;
    for (int64_t i = 0; i < sizes->period; i++) {
        count += sizes->remainders[i];
    }
    bool surround_multiples =
        sizes->remainders[0] && run_length(sizes, 0, 1) + run_length(sizes, -1, -1) == count;
    (surround_multiples ? say_around_multiples : say_past_multiples)(sizes, text);
}

/* Whether the remainders alone would allow a smaller size. */
static bool needs_least(const as_axis_sizes *sizes) {
    int64_t first = 0;
    while (!sizes->remainders[first]) {
        first++;
    }
    return first < sizes->least;
}

/* Whether some small size works although it has none of the remainders. */
static bool breaks_pattern(const as_axis_sizes *sizes) {
    bool breaks = false;
    for (int64_t size = 0; size < AS_SMALL_SIZES; size++) {
        breaks = breaks || (sizes->also[size] && !has_remainder(sizes, size));
    }
    return breaks;
}

static void say_small_sizes(const as_axis_sizes *sizes, const char *lead, as_text *text) {
    if (memchr(sizes->also, true, sizeof sizes->also)) {
        as_text_print(text, "%s", lead);
        say_members(sizes->also, AS_SMALL_SIZES, text);
    }
}

/* For a set with at most one size besides the small ones. */
static void say_few(const char *axis, const as_axis_sizes *sizes, as_text *text) {
    if (sizes->least == sizes->most) {
        as_text_print(text, "%s must be %" PRId64, axis, sizes->least);
        say_small_sizes(sizes, " or ", text);
    } else if (memchr(sizes->also, true, sizeof sizes->also)) {
        as_text_print(text, "%s must be", axis);
        say_small_sizes(sizes, " ", text);
    } else {
        as_text_print(text, "no size of %s works", axis);
    }
}

static void put_axis(as_json_writer *out, const char *axis, const as_axis_sizes *sizes) {
    as_text text = {0};
    if (sizes->least >= sizes->most) {
        say_few(axis, sizes, &text);
        put_rule(out, &text, NULL);
        return;
    }
    if (sizes->period > 1) {
        as_text_print(&text, "%s must be ", axis);
        say_remainders(sizes, &text);
        if (breaks_pattern(sizes)) {
            say_small_sizes(sizes, ", unless it is ", &text);
        }
        put_rule(out, &text, NULL);
    }
    if (needs_least(sizes)) {
        as_text_print(&text, "%s must be at least %" PRId64, axis, sizes->least);
        say_small_sizes(sizes, ", unless it is ", &text);
        put_rule(out, &text, NULL);
    }
    if (sizes->most < INT64_MAX) {
        as_text_print(&text, "%s must be at most %" PRId64, axis, sizes->most);
        put_rule(out, &text, NULL);
    }
}

/* The two sizes that the rule keeps apart, or NULL if it does something else. */
static const as_expr_node *find_inequality(const as_exprs *exprs, const as_rule *rule) {
    int64_t constant = 1;
    bool starts_left = as_expr_is_constant(exprs, rule->right, &constant);
    if (!starts_left) {
        as_expr_is_constant(exprs, rule->left, &constant);
    }
    const as_expr_node *other = &exprs->nodes[starts_left ? rule->left : rule->right];
    return rule->equal && constant == 0 && other->op == AS_EXPR_EQUAL ? other : NULL;
}

/* A constant side goes last. */
static void say_formula(const as_network *network, const as_rule *rule, as_text *text) {
    const as_expr_node *unequal = find_inequality(&network->exprs, rule);
    as_expr left = unequal ? unequal->a : rule->left;
    as_expr right = unequal ? unequal->b : rule->right;
    bool starts_left = as_expr_is_constant(&network->exprs, right, NULL);
    const char *inequality = starts_left ? "at most " : "at least ";
    as_print_formula(network, starts_left ? left : right, text);
    as_text_print(text, " must %sbe %s", unequal ? "not " : "", rule->equal ? "" : inequality);
    as_print_formula(network, starts_left ? right : left, text);
}

/* Such as "n and m must suit the node", in place of a formula that nobody would read. */
static void say_axes(const as_network *network, uint32_t axes, as_text *text) {
    for (int32_t axis = 0; axis < network->axis_count; axis++) {
        if (axes >> axis & 1) {
            const char *separator = axes >> axis == 1 ? " and " : ", ";
            as_text_print(text, "%s%s", text->bytes > 0 ? separator : "", network->axes[axis]);
        }
    }
    as_text_print(text, " must suit the node");
}

typedef struct rule_on_axes {
    const as_rule *rule;
    uint32_t axes;
} rule_on_axes;

static bool reads_alike(rule_on_axes a, rule_on_axes b) {
    return a.axes == b.axes && strcmp(a.rule->layer, b.rule->layer) == 0 &&
           strcmp(a.rule->text, b.rule->text) == 0;
}

/* `last` is the latest rule that was put without its formula. */
static void put_formula(as_json_writer *out, const as_network *network, rule_on_axes own,
                        rule_on_axes *last) {
    as_text text = {0};
    say_formula(network, own.rule, &text);
    if (!text.failed && own.axes && strstr(text.data, " == ")) {
        as_text_release(&text);
        if (!reads_alike(own, *last)) {
            say_axes(network, own.axes, &text);
        }
        *last = own;
    }
    put_rule(out, &text, own.rule);
}

as_status as_put_rules(as_json_writer *out, const char *key, const as_network *network, as_error *error) {
    as_arena scratch = {0};
    as_allowed_sizes allowed;
    as_status status = as_derive_allowed_sizes(&scratch, network, &allowed, error);
    as_json_open_array(out, key, AS_JSON_LINES);
    for (int32_t axis = 0; status == AS_OK && axis < network->axis_count; axis++) {
        if (allowed.axes[axis].is_derived) {
            put_axis(out, network->axes[axis], &allowed.axes[axis]);
        }
    }
    rule_on_axes last = {0};
    for (int32_t i = 0; status == AS_OK && i < network->rule_count; i++) {
        /* A rule with the same two sides only has a call compute them, to see that they fit in 64 bits. */
        if (!allowed.is_covered[i] && network->rules[i].left != network->rules[i].right) {
            const as_rule *rule = &network->rules[i];
            put_formula(out, network, (rule_on_axes){rule, as_rule_axes(&allowed, rule)}, &last);
        }
    }
    as_json_close(out);
    as_arena_release(&scratch);
    return status;
}
