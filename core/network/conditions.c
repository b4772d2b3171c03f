#include "core/network/conditions.h"

#include <inttypes.h>

#include "core/base/error.h"
#include "core/network/stages.h"

/* One from data may be an index from the end, or a negative amount of padding. */
static as_status check_axis(const as_network *network, int32_t axis, int64_t size, as_error *error) {
    const char *name = network->axes[axis];
    if (axis >= as_given_axis_count(network)) {
        return size >= -AS_MAX_TENSOR_BYTES && size <= AS_MAX_TENSOR_BYTES
                   ? AS_OK
                   : as_fail(error, AS_INVALID_SIZE, name, "a size from data may be at most 2^42 either way");
    }
    if (size < 0) {
        return as_fail(error, AS_INVALID_SIZE, name, "%s is %" PRId64 "; it must be at least 0", name, size);
    }
    return AS_OK;
}

static as_status check_rule(const as_rule *rule, const int64_t *values, as_error *error) {
    int64_t left = values[rule->left];
    int64_t right = values[rule->right];
    if (rule->equal ? left != right : left > right) {
        return as_fail(error, AS_INVALID_SIZE, rule->layer, "%s: %s (%" PRId64 " is %s %" PRId64 ")",
                       rule->layer, rule->text, right, rule->equal ? "not" : "below", left);
    }
    return AS_OK;
}

static as_status check_tensor(const as_tensor *tensor, const int64_t *values, as_error *error) {
    for (int32_t d = 0; d < tensor->rank; d++) {
        int64_t length = values[tensor->dims[d]];
        if (length < 0 || length > AS_MAX_TENSOR_BYTES) {
            return as_fail(error, AS_INVALID_SIZE, tensor->name, "dimension %d of \"%s\" would be %" PRId64,
                           d, tensor->name, length);
        }
    }
    int64_t elements = values[tensor->elements];
    if (elements > AS_MAX_TENSOR_BYTES ||
        elements * (int64_t)as_dtype_bytes(tensor->dtype) > AS_MAX_TENSOR_BYTES) {
        return as_fail(error, AS_INVALID_SIZE, tensor->name,
                       "\"%s\" would have %" PRId64 " elements; a tensor may have at most 2^42 bytes",
                       tensor->name, elements);
    }
    return AS_OK;
}

/* Nearly every call is far inside the limits, which is quicker to see than that each tensor is. */
static bool are_all_small(const as_network *network, const int64_t *values) {
    uint64_t bits = 0;
    for (int32_t i = 0; i < network->checked_size_count; i++) {
        bits |= (uint64_t)values[network->checked_sizes[i]];
    }
    return bits < AS_MAX_TENSOR_BYTES / sizeof(int64_t);
}

static as_status refuse_overflow(as_error *error) {
    return as_fail(error, AS_INVALID_SIZE, "", "at these sizes a tensor's size passes 64 bits");
}

int32_t as_conditions_met(const as_network *network, const int64_t *axes, int64_t *values, as_error *error) {
    int32_t met = 0;
    for (int32_t i = 0; i < network->axis_count; i++, met++) {
        if (check_axis(network, i, axes[i], error) != AS_OK) {
            return met;
        }
    }
    if (!as_exprs_evaluate(&network->exprs, axes, values)) {
        refuse_overflow(error);
        return met;
    }
    met++;
    for (int32_t i = 0; i < network->rule_count; i++, met++) {
        if (check_rule(&network->rules[i], values, error) != AS_OK) {
            return met;
        }
    }
    if (are_all_small(network, values)) {
        return AS_ALL_CONDITIONS_MET;
    }
    for (int32_t i = 0; i < network->checked_shape_count; i++, met++) {
        if (check_tensor(&network->tensors[network->distinct_shapes[i]], values, error) != AS_OK) {
            return met;
        }
    }
    return AS_ALL_CONDITIONS_MET;
}

static bool evaluate_known(const as_network *network, int32_t stage, const int64_t *axes, int64_t *values) {
    for (int32_t i = 0; i < network->exprs.count; i++) {
        const as_expr_node *node = &network->exprs.nodes[i];
        if (network->expr_stages[i] > stage) {
            values[i] = 0;
        } else if (node->op <= AS_EXPR_AXIS) {
            values[i] = node->op == AS_EXPR_AXIS ? axes[node->value] : node->value;
        } else if (!as_expr_compute(node->op, values[node->a], values[node->b], &values[i])) {
            return false;
        }
    }
    return true;
}

as_status as_check_stage(const as_network *network, int32_t stage, const int64_t *axes, int64_t *values,
                         as_error *error) {
    for (int32_t i = 0; i < network->stages[stage].axis_count; i++) {
        AS_TRY(check_axis(network, i, axes[i], error));
    }
    if (!evaluate_known(network, stage, axes, values)) {
        return refuse_overflow(error);
    }
    for (int32_t i = 0; i < network->rule_count; i++) {
        const as_rule *rule = &network->rules[i];
        if (network->expr_stages[rule->left] <= stage && network->expr_stages[rule->right] <= stage) {
            AS_TRY(check_rule(rule, values, error));
        }
    }
    for (int32_t i = 0; i < network->checked_shape_count; i++) { /* a length that is not known yet is 0 */
        AS_TRY(check_tensor(&network->tensors[network->distinct_shapes[i]], values, error));
    }
    return AS_OK;
}
