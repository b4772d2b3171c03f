#include "core/network/conditions.h"

#include <inttypes.h>

#include "core/base/error.h"

static as_status check_axis(const char *name, int64_t size, as_error *error) {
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

int32_t as_conditions_met(const as_network *network, const int64_t *axes, int64_t *values, as_error *error) {
    int32_t met = 0;
    for (int32_t i = 0; i < network->axis_count; i++, met++) {
        if (check_axis(network->axes[i], axes[i], error) != AS_OK) {
            return met;
        }
    }
    if (!as_exprs_evaluate(&network->exprs, axes, values)) {
        as_error_set(error, AS_INVALID_SIZE, "", "at these sizes a tensor's size passes 64 bits");
        return met;
    }
    met++;
    for (int32_t i = 0; i < network->rule_count; i++, met++) {
        if (check_rule(&network->rules[i], values, error) != AS_OK) {
            return met;
        }
    }
    for (int32_t i = 0; i < network->distinct_shape_count; i++, met++) {
        if (check_tensor(&network->tensors[network->distinct_shapes[i]], values, error) != AS_OK) {
            return met;
        }
    }
    return AS_ALL_CONDITIONS_MET;
}
