/* Patterns that leave less work. Each gives the value that replaces a node's, or NULL. */
#include <math.h>

#include "core/base/dtype.h"
#include "core/ir/host.h"
#include "core/ops/ops.h"
#include "core/ops/reduce.h"
#include "core/passes/passes.h"

static bool is_rounding(as_elementwise op) {
    return op == AS_EW_FLOOR || op == AS_EW_CEIL || op == AS_EW_ROUND || op == AS_EW_TRUNC;
}

/* Each element costs a layer, so a list is sent only where the device would round its floats otherwise. */
static int64_t most_sent_elements(const as_ir_node *node) {
    as_dtype operand = node->inputs[0]->dtype;
    return operand == AS_F64 ? AS_MAX_SIZE_ELEMENTS : as_dtype_is_float(operand) ? AS_MAX_RANK : 1;
}

/* Whole numbers that the host knows at each call go to the device as such, not by the steps that made them.
 */
static as_value *send_sizes(as_ir *ir, const as_ir_node *node) {
    const as_value *out = node->outputs[0];
    bool is_real = as_dtype_is_float(out->dtype);
    as_walk walk;
    if (!out->known || node->output_count > 1 || node->input_count == 0 ||
        (is_real && !is_rounding(as_operation_of(out))) || !as_walk_start(ir, &out->view, &walk) ||
        walk.count == 0 || walk.count > most_sent_elements(node)) {
        return NULL;
    }
    as_value *elements[AS_MAX_SIZE_ELEMENTS];
    for (int64_t i = 0; i < walk.count; i++, as_walk_next(&walk)) {
        as_size size;
        as_host_size(ir, out->view.buffer, walk.at, &size);
        size = is_real ? as_real_op(&ir->sizes, AS_EXPR_FLOOR, size, 0) : size;
        elements[i] = as_ir_iota(ir, is_real ? AS_I64 : out->dtype, size, 0, 1);
    }
    as_value *list = as_ir_concat(ir, elements, (int32_t)walk.count, 0);
    return as_ir_cast(ir, as_ir_reshape(ir, list, &out->shape), out->dtype);
}

/* A count that is shifted, scaled or negated is another count, which needs no layer. */
static as_value *move_count(as_ir *ir, const as_ir_node *node) {
    const as_value *out = node->outputs[0];
    as_elementwise op = as_operation_of(out);
    if ((op != AS_EW_ADD && op != AS_EW_SUB && op != AS_EW_MUL && op != AS_EW_NEG) || out->dtype != AS_I64 ||
        out->rank != 1) {
        return NULL;
    }
    int32_t counted = node->inputs[0]->known ? node->input_count - 1 : 0;
    const as_iota *iota = as_made_by(node->inputs[counted], &as_iota_op);
    const as_value *other = node->inputs[node->input_count - 1 - counted];
    as_size by = -1;
    if (!iota || iota->count != out->dims[0] ||
        (op != AS_EW_NEG && (!other->known || as_fixed_count(&other->shape) != 1 ||
                             !as_host_size(ir, other->view.buffer, other->view.offset, &by)))) {
        return NULL;
    }
    as_sizes *sizes = &ir->sizes;
    bool scales = op == AS_EW_MUL || op == AS_EW_NEG;
    as_size factor = scales ? by : op == AS_EW_SUB && counted == 1 ? -1 : 1;
    as_size shift = scales ? 0 : as_mul(sizes, by, op == AS_EW_SUB && counted == 0 ? -1 : 1);
    return as_ir_iota(ir, AS_I64, as_add(sizes, as_mul(sizes, iota->start, factor), shift),
                      as_mul(sizes, iota->step, factor), iota->count);
}

/* A reduction squares as it reads, in f32, so the squares are never stored. */
static as_value *reduce_squares(as_ir *ir, const as_ir_node *node) {
    const as_reduction *reduction = as_made_by(node->outputs[0], &as_reduce_op);
    if (!reduction || (reduction->mode != AS_REDUCE_MEAN && reduction->mode != AS_REDUCE_SUM)) {
        return NULL;
    }
    const as_value *x = node->inputs[0];
    if (as_operation_of(x) != AS_EW_MUL || x->producer->inputs[0] != x->producer->inputs[1] ||
        !as_dtype_is_float(x->dtype)) {
        return NULL;
    }
    as_reduction of_squares = *reduction;
    of_squares.mode = reduction->mode == AS_REDUCE_MEAN ? AS_REDUCE_VARIANCE : AS_REDUCE_SUM_SQUARES;
    return as_ir_reduce(ir, x->producer->inputs[0], NULL, of_squares);
}

/* Whether the node's result can jump when an input changes in its last bit. */
static bool is_discontinuous(const as_ir_node *node) {
    as_elementwise op = as_operation_of(node->outputs[0]);
    return !as_dtype_is_float(node->outputs[0]->dtype) || is_rounding(op) || op == AS_EW_SIGN ||
           op == AS_EW_MOD || op == AS_EW_FMOD || op == AS_EW_THRESHOLDED_RELU || op == AS_EW_SHRINK;
}

/* By value: whether it reaches a comparison, a rounding or a cast to an integer, with no product on the way.
 */
static bool *find_exact_values(as_ir *ir) {
    bool *must_be_exact = as_ir_allocate(ir, ir->value_count, sizeof *must_be_exact);
    for (int32_t i = ir->node_count - 1; must_be_exact && i >= 0; i--) {
        const as_ir_node *node = ir->nodes[i];
        bool passes_on = node->op->arithmetic < AS_MULTIPLIES && must_be_exact[node->outputs[0]->id];
        for (int32_t j = 0; (passes_on || is_discontinuous(node)) && j < node->input_count; j++) {
            must_be_exact[node->inputs[j] ? node->inputs[j]->id : 0] = true;
        }
    }
    return must_be_exact;
}

/* A product is much faster than a quotient, and can fold into a filter, but may differ in its last bit. */
static as_value *multiply_by_reciprocal(as_ir *ir, const as_ir_node *node, const bool *must_be_exact) {
    const as_value *out = node->outputs[0];
    double divisor;
    if (as_operation_of(out) != AS_EW_DIV || !as_dtype_is_float(out->dtype) || must_be_exact[out->id] ||
        !as_value_is_scalar(node->inputs[1], &divisor) || !isnormal((float)(1 / divisor))) {
        return NULL;
    }
    as_value *factor = as_ir_expand(ir, as_ir_scalar(ir, out->dtype, 1 / divisor), &node->inputs[1]->shape);
    return as_ir_binary(ir, AS_EW_MUL, node->inputs[0], factor);
}

static as_value *simplify(as_ir *ir, const as_ir_node *node, void *must_be_exact) {
    as_value *simpler = send_sizes(ir, node);
    simpler = simpler ? simpler : move_count(ir, node);
    simpler = simpler ? simpler : reduce_squares(ir, node);
    return simpler ? simpler : multiply_by_reciprocal(ir, node, must_be_exact);
}

void as_pass_simplify(as_ir *ir) {
    as_ir_rewrite(ir, simplify, find_exact_values(ir));
    as_pass_prune(ir);
}
