/* Evaluates the sizes of a call, and words a refusal in terms of what the caller can change. */
#include <inttypes.h>

#include "core/base/text.h"
#include "core/network/conditions.h"
#include "core/network/nearest.h"
#include "core/network/stages.h"
#include "core/network/variants.h"

/* The first input whose shape depends on the axis, or NULL. `marks` has room for each expression. */
static const as_tensor *input_of_axis(const as_network *network, int32_t axis, int64_t *marks) {
    if (network->axis_sources[axis].is_element) {
        return &network->tensors[network->inputs[network->axis_sources[axis].input]];
    }
    for (int32_t i = 0; i < network->exprs.count; i++) {
        const as_expr_node *node = &network->exprs.nodes[i];
        marks[i] = node->op == AS_EXPR_AXIS
                       ? node->value == axis
                       : node->op != AS_EXPR_CONSTANT && (marks[node->a] || marks[node->b]);
    }
    for (int32_t i = 0; i < network->input_count; i++) {
        const as_tensor *input = &network->tensors[network->inputs[i]];
        for (int32_t d = 0; d < input->rank; d++) {
            if (marks[input->dims[d]]) {
                return input;
            }
        }
    }
    return NULL;
}

static void append_nearest(as_text *text, int64_t below, int64_t above) {
    if (below && above) {
        as_text_print(text, " (nearest that work: %" PRId64 ", %" PRId64 ")", below, above);
    } else {
        as_text_print(text, " (nearest that works: %" PRId64 ")", below ? below : above);
    }
}

typedef bool nearest_finder(const as_network *network, const int64_t *axes, int64_t *values, as_nearest *out);

/* Names the axes that have to change, or all of them if the search found no sizes that work. */
static void describe_refusal(const as_network *network, const int64_t *axes, int64_t *scratch,
                             nearest_finder *find_nearest, as_text *text) {
    as_nearest nearest;
    bool found = find_nearest(network, axes, scratch, &nearest);
    const as_tensor *named = NULL;
    for (int32_t axis = 0; axis < network->axis_count; axis++) {
        if (found && nearest.axes[axis] == axes[axis]) {
            continue;
        }
        const as_tensor *input = input_of_axis(network, axis, scratch);
        as_text_print(text, "%s", text->bytes ? " and " : "");
        if (input && input != named) {
            as_text_print(text, "the input \"%s\" has ", input->name);
        }
        named = input;
        as_text_print(text, "%s=%" PRId64, network->axes[axis], axes[axis]);
        if (found) {
            append_nearest(text, nearest.below[axis], nearest.above[axis]);
        }
    }
}

/* Puts the sizes and the nearest that work before the broken condition, which `error` describes. */
static as_status refuse(const as_network *network, const int64_t *axes, int64_t *scratch,
                        nearest_finder *find_nearest, as_error *error) {
    if (error && network->axis_count > 0) {
        as_text text = {0};
        describe_refusal(network, axes, scratch, find_nearest, &text);
        if (!text.failed) {
            as_error_set(error, AS_INVALID_SIZE, error->path, "%s, which is refused: %s", text.data,
                         error->message);
        }
        as_text_release(&text);
    }
    return AS_INVALID_SIZE;
}

as_status as_network_evaluate(const as_network *network, const int64_t *axes, int64_t *values,
                              as_error *error) {
    if (as_conditions_met(network, axes, values, error) == AS_ALL_CONDITIONS_MET) {
        return AS_OK;
    }
    return refuse(network, axes, values, as_find_nearest_sizes, error);
}

as_status as_stage_evaluate(const as_network *network, int32_t stage, const int64_t *axes, int64_t *values,
                            as_error *error) {
    as_status status = as_check_stage(network, stage, axes, values, error);
    if (status == AS_OK || !error) {
        return status;
    }
    as_text text = {0};
    for (int32_t i = 0; i < network->stages[stage].axis_count; i++) {
        const char *joint = i == as_given_axis_count(network) ? (i ? " and the data give " : "the data give ")
                            : i                               ? ", "
                                                              : "the call has ";
        as_text_print(&text, "%s%s=%" PRId64, joint, network->axes[i], axes[i]);
    }
    if (text.data && !text.failed) {
        as_error_set(error, status, error->path, "%s, which is refused: %s", text.data, error->message);
    }
    as_text_release(&text);
    return status;
}

static as_status check_steering(const as_network *network, const int64_t *axes, as_error *error) {
    for (int32_t axis = 0; axis < as_given_axis_count(network); axis++) {
        const as_axis_source *source = &network->axis_sources[axis];
        if (source->is_element && axes[axis] < 0) {
            const char *name = network->tensors[network->inputs[source->input]].name;
            return as_fail(error, AS_INVALID_SIZE, name,
                           "the input \"%s\" holds %" PRId64
                           "; it steers the model, so it must not be negative",
                           name, axes[axis]);
        }
    }
    return AS_OK;
}

as_status as_variants_evaluate(const as_network *first, const int64_t *axes, int64_t *values,
                               const as_network **out, as_error *error) {
    *out = as_variants_find(first, axes, values);
    if (*out) {
        return AS_OK;
    }
    AS_TRY(check_steering(first, axes, error));
    as_conditions_met(first, axes, values, error);
    return refuse(first, axes, values, as_find_nearest_of_variants, error);
}

as_status as_variants_evaluate_given(const as_network *first, const int64_t *axes, int64_t *values,
                                     const as_network **out, as_error *error) {
    if (first->data_axis_count == 0) {
        return as_variants_evaluate(first, axes, values, out, error);
    }
    for (*out = first; *out; *out = (*out)->next_variant) {
        if (as_stage_accepts(*out, 0, axes, values)) {
            return AS_OK;
        }
    }
    AS_TRY(check_steering(first, axes, error));
    as_stage_evaluate(first, 0, axes, values, error);
    return AS_INVALID_SIZE;
}
