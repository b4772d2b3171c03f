/* A mean, and the variance about it, become one node that reads their input once. */
#include "core/ops/moments.h"
#include "core/ops/ops.h"
#include "core/ops/reduce.h"
#include "core/passes/passes.h"

/* By value. */
typedef struct pairing {
    bool has_variance;  /* of a mean */
    as_value *variance; /* of a mean, once both are made */
    int32_t mean;       /* of a variance: that one's id plus 1 */
} pairing;

/* The mean about which the node takes a variance: its center, or what a Sub has taken off its input. */
static const as_value *find_mean(const as_ir_node *node) {
    const as_reduction *own = as_made_by(node->outputs[0], &as_reduce_op);
    if (!own || own->mode != AS_REDUCE_VARIANCE || own->group > AS_MAX_MOMENTS_GROUP) {
        return NULL;
    }
    if (node->input_count == 1 && as_operation_of(node->inputs[0]) != AS_EW_SUB) {
        return NULL;
    }
    as_value *const *pair = node->input_count == 2 ? node->inputs : node->inputs[0]->producer->inputs;
    const as_reduction *first = as_made_by(pair[1], &as_reduce_op);
    bool is_its_mean = first && first->mode == AS_REDUCE_MEAN && first->axis_bits == own->axis_bits &&
                       first->group == own->group && pair[1]->producer->inputs[0] == pair[0];
    return is_its_mean && !pair[0]->known ? pair[1] : NULL;
}

static as_value *pair_up(as_ir *ir, const as_ir_node *node, void *context) {
    pairing *pairings = context;
    pairing *own = &pairings[node->outputs[0]->id];
    if (!own->has_variance) {
        return own->mean ? pairings[own->mean - 1].variance : NULL;
    }
    as_reduction variance = *(const as_reduction *)node->attributes;
    variance.mode = AS_REDUCE_VARIANCE;
    as_moments both = as_ir_moments(ir, node->inputs[0], variance);
    own->variance = both.variance;
    return both.mean;
}

void as_pass_moments(as_ir *ir) {
    pairing *pairings = as_ir_allocate(ir, ir->value_count, sizeof *pairings);
    if (!pairings) {
        return;
    }
    for (int32_t i = 0; i < ir->node_count; i++) {
        const as_value *mean = find_mean(ir->nodes[i]);
        if (mean) {
            pairings[mean->id].has_variance = true;
            pairings[ir->nodes[i]->outputs[0]->id].mean = mean->id + 1;
        }
    }
    as_ir_rewrite(ir, pair_up, pairings);
    as_pass_prune(ir);
}
