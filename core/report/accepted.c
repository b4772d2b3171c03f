/* Sizes that a network accepts: the nearest to a call's, and a model's first ranges. */
#include <string.h>

#include "core/base/integer.h"
#include "core/network/nearest.h"
#include "core/network/stages.h"
#include "core/plan/data_ranges.h"
#include "core/plan/internal.h"
#include "core/report/query.h"
#include "core/trace/cells.h"

enum {
    USUAL_LEAST = 64,
    SPAN = 16 /* from a range's least size to its greatest, where the rules allow */
};

/* Leaves `axes` as they are if it finds none. */
static as_status move_to_accepted(as_query *query, const as_network *network, int64_t *axes, bool *found) {
    int64_t *values = AS_NEW(&query->scratch, int64_t, (size_t)network->exprs.count);
    as_nearest nearest;
    if (!values) {
        return as_fail_memory(query->error);
    }
    *found = as_find_nearest_sizes(network, axes, values, &nearest);
    if (*found) {
        memcpy(axes, nearest.axes, sizeof nearest.axes);
    }
    return AS_OK;
}

as_status as_query_nearest(as_query *query) {
    int64_t axes[AS_MAX_AXES] = {0};
    bool found;
    AS_TRY(as_request_call(query, "sizes", NULL, axes));
    AS_TRY(move_to_accepted(query, query->plan->network, axes, &found));
    as_json_open_object(query->out, NULL, AS_JSON_INLINE);
    if (found) {
        as_put_sizes(query->out, "sizes", query->plan->network, axes);
    } else {
        as_json_put_null(query->out, "sizes");
    }
    as_json_close(query->out);
    return AS_OK;
}

static bool is_named_as_batch(const char *axis) {
    as_span name = as_span_of(axis);
    as_span start = {name.at, name.at + as_min(name.end - name.at, (int64_t)strlen("batch"))};
    return as_span_is_name(name, "n") || as_span_is_name(start, "batch");
}

/* By its name. Where no axis has such a name, the first dimension of an input of three or more. */
static bool is_batch(const as_network *network, int32_t axis) {
    for (int32_t i = 0; i < network->axis_count; i++) {
        if (is_named_as_batch(network->axes[i])) {
            return is_named_as_batch(network->axes[axis]);
        }
    }
    for (int32_t i = 0; i < network->input_count; i++) {
        const as_tensor *input = &network->tensors[network->inputs[i]];
        const as_expr_node *first = input->rank >= 3 ? &network->exprs.nodes[input->dims[0]] : NULL;
        if (first && first->op == AS_EXPR_AXIS && first->value == axis) {
            return true;
        }
    }
    return false;
}

/* The one size that a rule allows an axis, which a search could step over. Otherwise a usual size. */
static int64_t first_guess(const as_network *network, int32_t axis) {
    for (int32_t i = 0; i < network->rule_count; i++) {
        const as_rule *rule = &network->rules[i];
        const as_expr sides[] = {rule->left, rule->right};
        for (int side = 0; rule->equal && side < 2; side++) {
            const as_expr_node *node = &network->exprs.nodes[sides[side]];
            int64_t size;
            if (node->op == AS_EXPR_AXIS && node->value == axis &&
                as_expr_is_constant(&network->exprs, sides[!side], &size)) {
                return as_clamp(size, 1, AS_MAX_TENSOR_BYTES);
            }
        }
    }
    return is_batch(network, axis) ? 1 : USUAL_LEAST;
}

/* An end of the ranges: the accepted sizes nearest to `wanted`, or else `known`. */
static as_status find_end(as_query *query, const as_network *network, const int64_t *known, int64_t *wanted) {
    bool found;
    AS_TRY(move_to_accepted(query, network, wanted, &found));
    if (!found) {
        memcpy(wanted, known, AS_MAX_AXES * sizeof *known);
    }
    return AS_OK;
}

static as_status find_ranges(as_query *query, const as_network *network, int64_t *lows, int64_t *highs) {
    int64_t known[AS_MAX_AXES] = {0};
    bool found;
    for (int32_t i = 0; i < network->axis_count; i++) {
        known[i] = first_guess(network, i);
    }
    AS_TRY(move_to_accepted(query, network, known, &found));
    for (int32_t i = 0; i < network->axis_count; i++) {
        highs[i] = is_batch(network, i) ? known[i] : SPAN * as_max(known[i], USUAL_LEAST);
    }
    if (!found) {
        /* The usual ranges may still hold a size that the search missed, and a plan says why if they do not.
         */
        memcpy(lows, known, sizeof known);
        return AS_OK;
    }
    AS_TRY(find_end(query, network, known, highs));
    for (int32_t i = 0; i < network->axis_count; i++) {
        lows[i] = as_clamp(highs[i] / SPAN, 1, known[i]);
    }
    return find_end(query, network, known, lows);
}

as_status as_query_model_ranges(as_query *query) {
    const as_network *network = query->documents[0]->network;
    as_json_writer *out = query->out;
    int64_t lows[AS_MAX_AXES] = {0};
    int64_t highs[AS_MAX_AXES] = {0};
    AS_TRY(find_ranges(query, network, lows, highs));
    as_interval ranges[AS_MAX_AXES];
    for (int32_t i = 0; i < network->axis_count; i++) {
        ranges[i] = (as_interval){as_min(lows[i], highs[i]), as_max(lows[i], highs[i])};
    }
    AS_TRY(as_default_data_ranges(network, (1u << as_given_axis_count(network)) - 1, ranges, query->error));
    as_json_open_object(out, NULL, AS_JSON_LINES);
    for (int32_t i = 0; i < network->axis_count; i++) {
        as_json_open_object(out, network->axes[i], AS_JSON_INLINE);
        as_json_put_integer(out, "min", ranges[i].low);
        as_json_put_integer(out, "max", ranges[i].high);
        as_json_close(out);
    }
    as_json_close(out);
    return AS_OK;
}
