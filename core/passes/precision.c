/*
 * Chooses the type in which each value is stored. Integers keep theirs. A 16-bit precision is for activations
 * and weights, and these floats stay in f32:
 *
 *   - what the model casts up to a wider float type, and what follows from that;
 *   - element-wise results on their way into a reduction, an integer or a grid of coordinates;
 *   - results of reductions, and what is computed from them alone;
 *   - floats made only of sizes, integers and constants, until they meet an activation.
 *
 * Rows of a table that data choose are activations, as in an embedding, unless they become integers.
 * One whose readers would all round it at once, as a convolution does, is rounded by its maker.
 */
#include <math.h>

#include "core/base/dtype.h"
#include "core/base/integer.h"
#include "core/ops/ops.h"
#include "core/passes/passes.h"

enum {
    MAX_BOUNDED_GAIN = 6 /* leaves an activation of 10^4 within f16 */
};

/* Where operands of different natures meet, the later one in this list wins. */
typedef enum nature {
    FROM_SIZES, /* or from integers and constants */
    STATISTIC,
    ACTIVATION,
    SUMMAND, /* on its way into a reduction, an integer or coordinates */
    CAST_UP
} nature;

typedef struct facts {
    nature nature;
    bool bounded;       /* its magnitude cannot grow with the data, as a sigmoid's cannot */
    bool is_power;      /* a square, power or exponential, or a sum or multiple of such */
    bool after_product; /* it could be part of a convolution's epilogue, which stores only 16 bits */
    bool from_data;     /* it depends on the elements of an input */
    bool feeds_sum, feeds_other, feeds_integer, feeds_coordinates;
    bool read_wide; /* some reader gains from f32 */
} facts;

static bool is_elementwise(const as_ir_node *node) {
    return as_operation_of(node->outputs[0]) != AS_EW_COUNT || node->op == &as_cast_op;
}

static bool has_bit(unsigned input_bits, int32_t input) {
    return input < AS_OPERAND_COUNT && input_bits >> input & 1;
}

static void note_readers(const as_ir *ir, facts *all) {
    for (int32_t i = 0; i < ir->output_count; i++) {
        const as_value *output = ir->outputs[i].value;
        all[output->id].feeds_other = true;
        all[output->id].read_wide = as_port_dtype(ir, output->dtype) == AS_F32;
    }
    for (int32_t i = ir->node_count - 1; i >= 0; i--) {
        const as_ir_node *node = ir->nodes[i];
        const as_value *result = node->outputs[0];
        facts reader = all[result->id];
        if (node->op == &as_cast_op && result->dtype != AS_BOOL && as_dtype_is_integer(result->dtype)) {
            reader = (facts){.feeds_sum = true, .feeds_integer = true};
        } else if (node->op->reduces_windows) {
            reader = (facts){.feeds_sum = true, .feeds_other = true};
        } else if (!as_dtype_is_float(result->dtype) ||
                   (!is_elementwise(node) && node->op->arithmetic != AS_MOVES)) {
            bool sums = node->op->arithmetic == AS_SUMMARISES;
            reader = (facts){.feeds_sum = sums, .feeds_other = !sums};
        }
        bool passes_coordinates =
            all[result->id].feeds_coordinates && (is_elementwise(node) || node->op->arithmetic == AS_MOVES);
        for (int32_t j = 0; j < node->input_count; j++) {
            facts *input = &all[node->inputs[j] ? node->inputs[j]->id : 0];
            input->feeds_sum |= reader.feeds_sum;
            input->feeds_other |= reader.feeds_other;
            input->feeds_integer |= reader.feeds_integer;
            input->feeds_coordinates |= passes_coordinates || has_bit(node->op->coordinate_inputs, j);
        }
    }
}

static bool is_bounded(const as_value *value, const facts *all) {
    double gain;
    if (as_value_is_scalar(value, &gain)) {
        return fabs(gain) <= MAX_BOUNDED_GAIN;
    }
    return value->storage == AS_STORAGE_CONSTANT || value->dtype == AS_BOOL || all[value->id].bounded;
}

static bool bounds_its_result(const as_ir_node *node) {
    as_elementwise op = as_operation_of(node->outputs[0]);
    const as_elementwise_attributes *clip = node->attributes;
    return op == AS_EW_SIGMOID || op == AS_EW_HARD_SIGMOID || op == AS_EW_TANH || op == AS_EW_ERF ||
           op == AS_EW_SIN || op == AS_EW_COS || op == AS_EW_SIGN || op == AS_EW_SOFTSIGN ||
           (op == AS_EW_CLIP && clip->x > -256 && clip->y < 256);
}

/* Whether an element-wise result can be so far from its operands in size that 16 bits may not hold it. */
static bool widens_range(const as_ir_node *node, const facts *all) {
    as_elementwise op = as_operation_of(node->outputs[0]);
    const as_value *last = node->inputs[node->input_count - 1];
    return op == AS_EW_POW || op == AS_EW_EXP || op == AS_EW_RECIPROCAL || op == AS_EW_SINH ||
           op == AS_EW_COSH || (op == AS_EW_DIV && last->storage != AS_STORAGE_CONSTANT) ||
           (op == AS_EW_MUL && !is_bounded(node->inputs[0], all) && !is_bounded(last, all));
}

static bool is_power(const as_ir_node *node, const facts *all) {
    as_elementwise op = as_operation_of(node->outputs[0]);
    if (op == AS_EW_POW || op == AS_EW_EXP || (op == AS_EW_MUL && node->inputs[0] == node->inputs[1])) {
        return true;
    }
    bool carries = op == AS_EW_ADD || op == AS_EW_MUL || node->op->arithmetic == AS_MOVES;
    for (int32_t i = 0; carries && i < node->input_count; i++) {
        const as_value *input = node->inputs[i];
        carries = !input || input->storage == AS_STORAGE_CONSTANT || all[input->id].is_power;
    }
    return carries;
}

/* What the float operands have in common. */
static facts join_operands(const as_ir_node *node, const facts *all) {
    facts joined = {.nature = FROM_SIZES, .bounded = node->input_count > 0};
    for (int32_t i = 0; i < node->input_count; i++) {
        const as_value *input = node->inputs[i];
        if (input && as_dtype_is_float(input->dtype)) {
            joined.nature = (nature)as_max(joined.nature, all[input->id].nature);
            joined.after_product |= all[input->id].after_product;
        }
        joined.from_data |= input && all[input->id].from_data;
        joined.bounded = joined.bounded && (!input || is_bounded(input, all));
    }
    return joined;
}

static nature nature_of_elementwise(const as_ir_node *node, const facts *all, facts operands) {
    const as_value *from = node->inputs[0];
    const as_value *result = node->outputs[0];
    const facts *own = &all[result->id];
    if (node->op == &as_cast_op && as_dtype_is_float(from->dtype)) {
        bool up = as_dtype_bytes(result->dtype) > as_dtype_bytes(from->dtype);
        return up ? CAST_UP : operands.nature == CAST_UP ? ACTIVATION : operands.nature;
    }
    if (operands.nature != ACTIVATION && operands.nature != SUMMAND) {
        return operands.nature;
    }
    if (own->feeds_coordinates) {
        return SUMMAND;
    }
    bool only_summed = own->feeds_sum && !own->feeds_other;
    bool worth_a_layer = !operands.after_product || operands.nature == SUMMAND || own->feeds_integer;
    bool may_overflow = widens_range(node, all) || is_power(node, all);
    return (own->feeds_sum && may_overflow) || (only_summed && worth_a_layer) ? SUMMAND : ACTIVATION;
}

/* Positions times frequencies need f32. Sines of those times weights do not. */
static bool is_exact_product(const as_ir_node *node, facts operands) {
    return node->op->arithmetic == AS_MULTIPLIES && operands.nature == FROM_SIZES && !operands.bounded;
}

static bool is_embedding(const as_ir_node *node, const facts *all) {
    return node->op == &as_gather_op && node->inputs[0]->storage == AS_STORAGE_CONSTANT &&
           all[node->inputs[1]->id].from_data && !all[node->outputs[0]->id].feeds_integer;
}

static nature nature_of(const as_ir_node *node, const facts *all, facts operands) {
    switch (node->op->arithmetic) {
    case AS_MOVES:
        return is_embedding(node, all) ? ACTIVATION : operands.nature;
    case AS_COMPUTES:
        return is_elementwise(node)         ? nature_of_elementwise(node, all, operands)
               : operands.nature == SUMMAND ? ACTIVATION
                                            : operands.nature;
    case AS_SUMMARISES:
        return operands.nature == ACTIVATION || operands.nature == SUMMAND ? STATISTIC : operands.nature;
    default:
        return is_exact_product(node, operands) ? FROM_SIZES : ACTIVATION;
    }
}

static void find_natures(const as_ir *ir, facts *all) {
    for (int32_t i = 0; i < ir->input_count; i++) {
        all[ir->inputs[i]->id].nature = ACTIVATION;
        all[ir->inputs[i]->id].from_data = true;
    }
    for (int32_t i = 0; i < ir->node_count; i++) {
        const as_ir_node *node = ir->nodes[i];
        facts operands = join_operands(node, all);
        bool is_product = node->op->arithmetic >= AS_MULTIPLIES;
        bool keeps_bounds =
            node->op->arithmetic == AS_MOVES || (is_elementwise(node) && !widens_range(node, all));
        for (int32_t j = 0; j < node->output_count; j++) {
            facts *own = &all[node->outputs[j]->id];
            own->nature = nature_of(node, all, operands);
            own->is_power = is_power(node, all);
            own->from_data = operands.from_data;
            own->bounded = bounds_its_result(node) || (keeps_bounds && operands.bounded);
            own->after_product =
                is_product || (operands.after_product && node->op->arithmetic != AS_SUMMARISES);
        }
    }
}

static as_dtype stored_type(const as_ir *ir, const as_value *value, const facts *own) {
    if (!as_dtype_is_float(value->dtype)) {
        return value->dtype;
    }
    return own->nature != ACTIVATION && own->read_wide ? AS_F32 : ir->activation_dtype;
}

static bool reads_wide(const as_ir_node *node, const facts *result) {
    bool only_relabels = node->op == &as_cast_op && as_dtype_is_float(node->outputs[0]->dtype);
    if (node->op->arithmetic == AS_MOVES || only_relabels) {
        return result->read_wide;
    }
    return node->op->arithmetic < AS_MULTIPLIES || result->nature == FROM_SIZES;
}

void as_pass_precision(as_ir *ir) {
    facts *all = as_ir_allocate(ir, ir->value_count, sizeof *all);
    if (!all) {
        return;
    }
    note_readers(ir, all);
    find_natures(ir, all);
    for (int32_t i = ir->node_count - 1; i >= 0; i--) {
        const as_ir_node *node = ir->nodes[i];
        for (int32_t j = 0; j < node->output_count; j++) {
            node->outputs[j]->stored = stored_type(ir, node->outputs[j], &all[node->outputs[j]->id]);
        }
        bool wide = reads_wide(node, &all[node->outputs[0]->id]);
        for (int32_t j = 0; j < node->input_count; j++) {
            all[node->inputs[j] ? node->inputs[j]->id : 0].read_wide |=
                wide || has_bit(node->op->wide_inputs, j);
        }
    }
    for (int32_t i = 0; i < ir->input_count; i++) {
        as_value *input = ir->inputs[i];
        bool is_wide = as_port_dtype(ir, input->dtype) == AS_F32;
        input->stored = is_wide ? AS_F32 : stored_type(ir, input, &all[input->id]);
    }
}
