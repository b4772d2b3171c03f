/* Reductions, and the normalizations that are made of them. */
#include <inttypes.h>

#include "core/model/call.h"
#include "core/ops/normalize.h"
#include "core/ops/reduce.h"

/* Some axes of a tensor, side by side in memory from position `first` up to `end`. */
typedef struct run {
    as_order order;
    int32_t first, end;
} run;

static unsigned axes_from(int32_t first, int32_t rank) {
    return (1u << rank) - (1u << first);
}

/* Keeps the order that x has if it will do, and otherwise puts the axes last. */
static run find_run(as_program *program, const as_view *x, unsigned axis_bits, bool must_be_last) {
    run found = {.order = as_joint_order(program, x, 1), .first = x->rank, .end = x->rank};
    int32_t next_other = x->rank; /* the first other axis that follows one of them */
    bool apart = false;
    for (int32_t position = 0; position < x->rank; position++) {
        int32_t axis = found.order.axes[position];
        if (as_is(program, x->dims[axis], 1)) {
            continue;
        }
        if (axis_bits >> axis & 1) {
            apart = apart || next_other < x->rank;
            found.first = found.first < position ? found.first : position;
        } else if (found.first < position && next_other == x->rank) {
            next_other = position;
        }
    }
    if (!apart && (!must_be_last || next_other == x->rank)) {
        found.end = next_other;
        return found;
    }
    found.first = x->rank;
    for (int32_t axis = 0; axis < x->rank; axis++) {
        if (axis_bits >> axis & 1) {
            found.order = as_order_move(found.order, axis, x->rank - 1);
            found.first--;
        }
    }
    return found;
}

/* The reduced axes stay, with a length of 1. */
static as_view reduce(as_program *program, as_view x, unsigned axis_bits, as_reduce_mode mode) {
    run axes = find_run(program, &x, axis_bits, false);
    as_view shape = x;
    for (int32_t d = 0; d < x.rank; d++) {
        shape.dims[d] = axis_bits >> d & 1 ? program->one : x.dims[d];
    }
    as_view in = as_permute(as_operand_in(program, x, axes.order), axes.order);
    as_dtype dtype = mode == AS_REDUCE_VARIANCE ? AS_F32 : program->dtype;
    as_program_step step = {
        .op = &as_reduce_layer,
        .operands = {in},
        .operand_count = 1,
        .out = as_new_buffer(program, AS_BUFFER_INTERNAL, dtype, &shape, axes.order),
        .sizes = {as_span(program, &in, 0, axes.first), as_span(program, &in, axes.first, axes.end),
                  as_span(program, &in, axes.end, x.rank)},
        .attributes = {mode, 1},
    };
    as_add_step(program, &step);
    return step.out;
}

void as_lower_global_pool(const as_call *call) {
    as_view x = as_input(call, 0);
    if (as_check_rank(call, &x, 2, AS_MAX_RANK)) {
        as_give(call, 0, reduce(call->program, x, axes_from(2, x.rank), (as_reduce_mode)call->variant));
    }
}

static unsigned read_reduced_axes(const as_call *call) {
    as_list list = as_either_list(call, "axes", 1);
    list.given = list.count > 0 || as_integer_attribute(call, "noop_with_empty_axes", 0);
    return as_axis_bits(call, list, as_input(call, 0).rank);
}

static void give_reduced(const as_call *call, as_view result, unsigned axis_bits) {
    bool keeps = as_integer_attribute(call, "keepdims", 1);
    for (int32_t d = result.rank - 1; d >= 0 && !keeps; d--) {
        result = axis_bits >> d & 1 ? as_remove_axis(result, d) : result;
    }
    as_give(call, 0, result);
}

void as_lower_reduce(const as_call *call) {
    as_view x = as_input(call, 0);
    unsigned axis_bits = read_reduced_axes(call);
    give_reduced(call, axis_bits ? reduce(call->program, x, axis_bits, (as_reduce_mode)call->variant) : x,
                 axis_bits);
}

void as_lower_reduce_min(const as_call *call) {
    as_program *program = call->program;
    const as_operation negate = {.op = AS_EW_NEG};
    unsigned axis_bits = read_reduced_axes(call);
    as_view largest = reduce(program, as_unary(program, negate, as_input(call, 0)), axis_bits, AS_REDUCE_MAX);
    give_reduced(call, as_unary(program, negate, largest), axis_bits);
}

/* In f32, and with no tensor of squares, which could overflow in f16. */
static as_view mean_square(as_program *program, as_view x, unsigned axis_bits) {
    return reduce(program, x, axis_bits, AS_REDUCE_VARIANCE);
}

static as_view square_root(as_program *program, as_view x) {
    return as_unary(program, (as_operation){.op = AS_EW_SQRT}, x);
}

void as_lower_reduce_l2(const as_call *call) {
    as_program *program = call->program;
    as_view x = as_input(call, 0);
    unsigned axis_bits = read_reduced_axes(call);
    as_view count = as_new_sizes(program, AS_I64, &(as_view){0});
    if (as_failed(program)) {
        return;
    }
    as_number *length = as_buffer_of(program, &count)->numbers;
    *length = (as_number){program->one, program->one};
    for (int32_t d = 0; d < x.rank; d++) {
        length->top = axis_bits >> d & 1 ? as_product(program, length->top, x.dims[d]) : length->top;
    }
    as_view sum = as_binary(program, AS_EW_MUL, mean_square(program, x, axis_bits), count);
    give_reduced(call, square_root(program, sum), axis_bits);
}

static as_view normalize(as_program *program, as_view x, unsigned axis_bits, as_normalize_mode mode,
                         float epsilon) {
    run axes = find_run(program, &x, axis_bits, true);
    as_view in = as_permute(as_operand_in(program, x, axes.order), axes.order);
    as_program_step step = {
        .op = &as_normalize_layer,
        .operands = {in},
        .operand_count = 1,
        .out = as_new_result(program, &x, axes.order),
        .sizes = {as_span(program, &in, 0, axes.first), as_span(program, &in, axes.first, x.rank)},
        .attributes = {mode, as_attribute_from_float(epsilon)},
    };
    as_add_step(program, &step);
    return step.out;
}

static unsigned read_softmax_axes(const as_call *call) {
    int32_t rank = as_input(call, 0).rank;
    bool flattens = call->program->opset < 13;
    int32_t axis = as_axis(call, as_integer_attribute(call, "axis", flattens ? 1 : -1), rank);
    return flattens ? axes_from(axis, rank) : 1u << axis;
}

void as_lower_softmax(const as_call *call) {
    as_give(call, 0,
            normalize(call->program, as_input(call, 0), read_softmax_axes(call), AS_NORMALIZE_SOFTMAX, 0));
}

/* The logarithm of a softmax would be minus infinity wherever that underflows. */
void as_lower_log_softmax(const as_call *call) {
    as_program *program = call->program;
    as_view x = as_input(call, 0);
    unsigned axis_bits = read_softmax_axes(call);
    as_view shifted = as_binary(program, AS_EW_SUB, x, reduce(program, x, axis_bits, AS_REDUCE_MAX));
    as_view sum = reduce(program, as_unary(program, (as_operation){.op = AS_EW_EXP}, shifted), axis_bits,
                         AS_REDUCE_SUM);
    as_give(call, 0,
            as_binary(program, AS_EW_SUB, shifted, as_unary(program, (as_operation){.op = AS_EW_LOG}, sum)));
}

static float read_epsilon(const as_call *call) {
    return as_real_attribute(call, "epsilon", 1e-5f);
}

static unsigned read_trailing_axes(const as_call *call) {
    int32_t rank = as_input(call, 0).rank;
    return axes_from(as_axis(call, as_integer_attribute(call, "axis", -1), rank), rank);
}

void as_lower_layer_norm(const as_call *call) {
    as_program *program = call->program;
    as_view out = normalize(program, as_input(call, 0), read_trailing_axes(call), AS_NORMALIZE_STANDARD,
                            read_epsilon(call));
    out = as_binary(program, AS_EW_MUL, out, as_input(call, 1));
    as_give(call, 0, as_has_input(call, 2) ? as_binary(program, AS_EW_ADD, out, as_input(call, 2)) : out);
}

static as_view inverse_deviation(const as_call *call, as_view variance) {
    as_program *program = call->program;
    as_view shifted = as_binary(program, AS_EW_ADD, variance, as_scalar(program, read_epsilon(call)));
    return as_binary(program, AS_EW_DIV, as_scalar(program, 1), square_root(program, shifted));
}

void as_lower_rms_norm(const as_call *call) {
    as_program *program = call->program;
    as_view x = as_input(call, 0);
    as_view factor = inverse_deviation(call, mean_square(program, x, read_trailing_axes(call)));
    as_give(call, 0,
            as_binary(program, AS_EW_MUL, as_binary(program, AS_EW_MUL, x, factor), as_input(call, 1)));
}

static bool is_all(as_program *program, const as_view *view, double value) {
    as_walk walk;
    bool all = as_buffer_of(program, view)->kind == AS_BUFFER_CONSTANT &&
               as_walk_start(program, view, &walk) && as_spend(program, walk.count);
    for (int64_t i = 0; all && i < walk.count; i++, as_walk_next(&walk)) {
        all = as_literal_real(&as_buffer_of(program, view)->literal, walk.at) == value;
    }
    return all;
}

/* Applies input `index`, which has a value for each channel or for each group of them. */
static as_view apply_parameter(const as_call *call, as_view x, int32_t index, int64_t group) {
    as_program *program = call->program;
    as_view values = as_input(call, index);
    if (values.rank == 1 && values.dims[0] != x.dims[1]) {
        if (is_all(program, &values, index == 1)) {
            return x;
        }
        values = as_insert_axis(program, values, 1);
        values.dims[1] = as_size(program, group);
        values.strides[1] = program->zero;
        as_require_equal(program, x.dims[1], as_span(program, &values, 0, 2),
                         "there must be a value for each channel or group");
        values = as_reshape(program, values, &(as_view){.rank = 1, .dims = {x.dims[1]}});
    }
    return as_binary(program, index == 1 ? AS_EW_MUL : AS_EW_ADD, x, as_along_channels(call, values, x.rank));
}

static as_view group_norm(const as_call *call, as_view x, int64_t group) {
    as_program *program = call->program;
    as_order order = as_channels_last(x.rank);
    x = as_operand_in(program, x, order);
    as_view in = as_permute(x, order);
    as_view shape = x;
    for (int32_t d = 2; d < x.rank; d++) {
        shape.dims[d] = program->one;
    }
    as_program_step step = {
        .op = &as_reduce_layer,
        .operands = {in},
        .operand_count = 1,
        .out = as_new_buffer(program, AS_BUFFER_INTERNAL, AS_F32, &shape, order),
        .sizes = {x.dims[0], as_span(program, &x, 2, x.rank), x.dims[1]},
        .attributes = {AS_REDUCE_MEAN, group},
    };
    as_add_step(program, &step);
    as_view mean = step.out;
    step.operands[step.operand_count++] = mean;
    step.out = as_new_buffer(program, AS_BUFFER_INTERNAL, AS_F32, &shape, order);
    step.attributes[AS_ATTRIBUTE_MODE] = AS_REDUCE_VARIANCE;
    as_add_step(program, &step);
    as_view factor = inverse_deviation(call, step.out);
    as_view out = as_binary(program, AS_EW_MUL, as_binary(program, AS_EW_SUB, x, mean), factor);
    return apply_parameter(call, apply_parameter(call, out, 1, group), 2, group);
}

/* PyTorch writes a group norm as an instance norm of batch by groups by the rest, between two Reshapes. */
static bool lower_reshaped_group_norm(const as_call *call) {
    as_program *program = call->program;
    as_view x = as_input(call, 0);
    as_view origin = call->inputs[0].origin;
    int64_t groups;
    int64_t channels;
    if (origin.rank < 3 || origin.dims[0] != x.dims[0] || !as_known(program, x.dims[1], &groups) ||
        !as_known(program, origin.dims[1], &channels) || groups < 1 || channels < groups ||
        channels % groups != 0) {
        return false;
    }
    as_view out = group_norm(call, origin, channels / groups);
    as_give(call, 0, as_reshape(program, out, &x));
    call->outputs[0].origin = out;
    return true;
}

void as_lower_instance_norm(const as_call *call) {
    as_view x = as_input(call, 0);
    if (as_check_rank(call, &x, 3, AS_MAX_RANK) && !lower_reshaped_group_norm(call)) {
        as_give(call, 0, group_norm(call, x, 1));
    }
}

void as_lower_group_norm(const as_call *call) {
    as_view x = as_input(call, 0);
    if (!as_check_rank(call, &x, 2, AS_MAX_RANK)) {
        return;
    }
    int64_t channels = as_fixed_length(call, &x, 1, "the number of channels");
    int64_t groups = as_integer_attribute(call, "num_groups", 0);
    if (groups < 1 || channels % groups != 0) {
        as_refuse(call->program, AS_INVALID_MODEL, "%" PRId64 " groups do not divide %" PRId64 " channels",
                  groups, channels);
        return;
    }
    as_give(call, 0, group_norm(call, x, channels / groups));
}
