/* Evaluates the sizes of a call, and words a refusal in terms of what the caller can change. */
#include <inttypes.h>

#include "core/base/text.h"
#include "core/network/conditions.h"
#include "core/network/nearest.h"

/* The first input whose shape depends on the axis, or NULL. `marks` has room for each expression. */
static const as_tensor *input_of_axis(const as_network *network, int32_t axis, int64_t *marks) {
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

/* Names the axes that have to change, or all of them if the search found no sizes that work. */
static void describe_refusal(const as_network *network, const int64_t *axes, int64_t *scratch,
                             as_text *text) {
    as_nearest nearest;
    bool found = as_find_nearest_sizes(network, axes, scratch, &nearest);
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

as_status as_network_evaluate(const as_network *network, const int64_t *axes, int64_t *values,
                              as_error *error) {
    if (as_conditions_met(network, axes, values, error) == AS_ALL_CONDITIONS_MET) {
        return AS_OK;
    }
    if (error && network->axis_count > 0) {
        as_text text = {0};
        describe_refusal(network, axes, values, &text);
        if (!text.failed) {
            as_error_set(error, AS_INVALID_SIZE, error->path, "%s, which is refused: %s", text.data,
                         error->message);
        }
        as_text_release(&text);
    }
    return AS_INVALID_SIZE;
}
