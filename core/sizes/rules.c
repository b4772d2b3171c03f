#include "core/sizes/rules.h"

#include "core/base/hash.h"
#include "core/sizes/print.h"
#include "core/sizes/proofs.h"

static bool is_known(const as_sizes *sizes, uint64_t hash, const as_size_rule *rule) {
    int32_t index = as_map_get(&sizes->rules_by_hash, hash);
    const as_size_rule *known = index == AS_NONE ? NULL : &sizes->rules[index];
    return known && known->equal == rule->equal && known->left == rule->left && known->right == rule->right;
}

/* False if it is there already, or after a fault. */
static bool add_rule(as_sizes *sizes, const as_size_rule *rule) {
    uint64_t hash = as_hash_word(as_hash_word(rule->equal, (uint64_t)rule->left), (uint64_t)rule->right);
    if (as_sizes_failed(sizes) || is_known(sizes, hash, rule)) {
        return false;
    }
    if (sizes->rule_count == AS_MAX_SIZE_RULES) {
        as_error_keep_first(sizes->fault, AS_LIMIT_EXCEEDED,
                            "a model may have at most %d rules for its sizes", AS_MAX_SIZE_RULES);
        return false;
    }
    as_size_rule *added = as_map_reserve(sizes->arena, &sizes->rules_by_hash, 1)
                              ? AS_APPEND(sizes->arena, sizes->rules, sizes->rule_count)
                              : NULL;
    if (!added) {
        as_error_keep_first(sizes->fault, AS_OUT_OF_MEMORY, "out of host memory");
        return false;
    }
    *added = *rule;
    if (as_map_get(&sizes->rules_by_hash, hash) == AS_NONE) {
        as_map_put(&sizes->rules_by_hash, hash, sizes->rule_count - 1);
    }
    return true;
}

static void refuse(as_sizes *sizes, const as_size_rule *rule) {
    as_text text = {0};
    as_size_print(sizes, rule->right, &text);
    as_text_print(&text, rule->equal ? " is not " : " is below ");
    as_size_print(sizes, rule->left, &text);
    if (text.failed) {
        as_error_keep_first(sizes->fault, AS_OUT_OF_MEMORY, "out of host memory");
    } else {
        as_error_keep_first(sizes->fault, AS_INVALID_MODEL, "%s (%s)", rule->text, text.data);
    }
    as_text_release(&text);
}

void as_sizes_require(as_sizes *sizes, as_size_rule rule) {
    if (as_sizes_failed(sizes) ||
        (rule.equal ? as_proves_equal : as_proves_at_most)(sizes, rule.left, rule.right)) {
        return;
    }
    if (as_proves_less(sizes, rule.right, rule.left) ||
        (rule.equal && as_proves_less(sizes, rule.left, rule.right))) {
        refuse(sizes, &rule);
    } else if (add_rule(sizes, &rule)) {
        (rule.equal ? as_assume_equal : as_assume_at_most)(sizes, rule.left, rule.right);
    }
}

void as_sizes_require_no_overflow(as_sizes *sizes, const char *owner, as_size size) {
    as_interval bounds = as_bounds(sizes, size);
    if (bounds.low == INT64_MIN || bounds.high == INT64_MAX) {
        add_rule(sizes, &(as_size_rule){owner, "a size must fit in 64 bits", true, size, size});
    }
}
