/* The arithmetic of sizes, which is exact: a float that is made from sizes is a fraction. */
#include <math.h>

#include "core/model/call.h"

enum {
    MAX_FRACTIONS = 8, /* a longer list of floats is data, not sizes */
    MAX_EXPONENT = 8
};

static as_number whole(const as_program *program, as_expr value) {
    return (as_number){value, program->one};
}

static as_expr negated(as_program *program, as_expr value) {
    return as_size_with(program, AS_EXPR_MUL, value, -1);
}

static as_expr is_zero(as_program *program, as_expr value) {
    return as_size_with(program, AS_EXPR_EQUAL, value, 0);
}

static as_expr select_by(as_program *program, as_expr condition, as_expr yes, as_expr no) {
    int64_t known;
    if (as_known(program, condition, &known)) {
        return known ? yes : no;
    }
    return as_sum(program, as_product(program, condition, yes),
                  as_product(program, is_zero(program, condition), no));
}

static as_expr rounded_down(as_program *program, as_number a) {
    return as_size_op(program, AS_EXPR_DIV, a.top, a.bottom);
}

static as_expr rounded_up(as_program *program, as_number a) {
    return rounded_down(
        program,
        (as_number){as_sum(program, a.top, as_size_with(program, AS_EXPR_SUB, a.bottom, 1)), a.bottom});
}

static as_expr truncated(as_program *program, as_number a) {
    as_expr down = rounded_down(program, a);
    if (a.bottom == program->one) {
        return down;
    }
    as_expr exact =
        select_by(program, as_size_with(program, AS_EXPR_LESS, a.top, 0), rounded_up(program, a), down);
    return as_same(program, down, exact) ? down : exact;
}

static as_number quotient(as_program *program, as_number a, as_number b) {
    as_require_at_least(program, as_size_op(program, AS_EXPR_MAX, b.top, negated(program, b.top)),
                        program->one, "a size must not be divided by 0");
    as_expr negative = as_simplest(program, as_size_with(program, AS_EXPR_LESS, b.top, 0));
    as_expr sign = select_by(program, negative, as_size(program, -1), program->one);
    return as_fraction(program, as_product(program, as_product(program, a.top, b.bottom), sign),
                       as_product(program, as_product(program, a.bottom, b.top), sign));
}

static as_number product(as_program *program, as_number a, as_number b) {
    return as_fraction(program, as_product(program, a.top, b.top), as_product(program, a.bottom, b.bottom));
}

static as_number power(as_program *program, as_number a, as_number b) {
    int64_t exponent = 0;
    if (b.bottom != program->one || !as_known(program, b.top, &exponent) || exponent < 0 || exponent > 62) {
        as_refuse(program, AS_UNSUPPORTED, "the exponent of an integer must be a constant from 0 to 62");
        return a;
    }
    as_number result = whole(program, program->one);
    for (int64_t i = 0; i < exponent; i++) {
        result = product(program, result, a);
    }
    return result;
}

/* The operations that work on the numerators over a common denominator. */
static as_number combine_tops(const as_call *call, int op, as_number a, as_number b) {
    as_program *program = call->program;
    as_expr left = as_product(program, a.top, b.bottom);
    as_expr right = as_product(program, b.top, a.bottom);
    as_expr bottom = as_product(program, a.bottom, b.bottom);
    switch (op) {
    case AS_EW_ADD:
        return as_fraction(program, as_sum(program, left, right), bottom);
    case AS_EW_SUB:
        return as_fraction(program, as_difference(program, left, right), bottom);
    case AS_EW_MIN:
    case AS_EW_MAX:
        return as_fraction(
            program, as_size_op(program, op == AS_EW_MIN ? AS_EXPR_MIN : AS_EXPR_MAX, left, right), bottom);
    case AS_SIZE_MOD: {
        as_number ratio = quotient(program, a, b);
        as_expr times =
            as_integer_attribute(call, "fmod", 0) ? truncated(program, ratio) : rounded_down(program, ratio);
        return as_fraction(program, as_difference(program, left, as_product(program, times, right)), bottom);
    }
    case AS_SIZE_EQUAL:
        return whole(program, as_size_op(program, AS_EXPR_EQUAL, left, right));
    case AS_SIZE_XOR:
        return whole(program, is_zero(program, as_size_op(program, AS_EXPR_EQUAL, left, right)));
    case AS_SIZE_LESS:
        return whole(program, as_size_op(program, AS_EXPR_LESS, left, right));
    case AS_SIZE_GREATER:
        return whole(program, as_size_op(program, AS_EXPR_LESS, right, left));
    case AS_SIZE_LESS_OR_EQUAL:
        return whole(program, is_zero(program, as_size_op(program, AS_EXPR_LESS, right, left)));
    default:
        return whole(program, is_zero(program, as_size_op(program, AS_EXPR_LESS, left, right)));
    }
}

/* Expand's usual guard, Where(shape == -1, 1, shape), must come out as the shape itself. */
static as_number choose(as_program *program, const as_number *in) {
    as_expr condition = as_simplest(program, is_zero(program, in[0].top));
    return (as_number){select_by(program, condition, in[2].top, in[1].top),
                       in[1].bottom == in[2].bottom
                           ? in[1].bottom
                           : select_by(program, condition, in[2].bottom, in[1].bottom)};
}

static as_number compute(const as_call *call, int op, const as_number *in, bool integer) {
    as_program *program = call->program;
    switch (op) {
    case AS_EW_NEG:
        return (as_number){negated(program, in[0].top), in[0].bottom};
    case AS_SIZE_FLOOR:
        return whole(program, rounded_down(program, in[0]));
    case AS_SIZE_CEIL:
        return whole(program, rounded_up(program, in[0]));
    case AS_SIZE_NOT:
        return whole(program, is_zero(program, in[0].top));
    case AS_SIZE_WHERE:
        return choose(program, in);
    case AS_EW_MUL:
        return product(program, in[0], in[1]);
    case AS_EW_DIV: {
        as_number ratio = quotient(program, in[0], in[1]);
        return integer ? whole(program, truncated(program, ratio)) : ratio;
    }
    case AS_EW_POW:
        return power(program, in[0], in[1]);
    default:
        return combine_tops(call, op, in[0], in[1]);
    }
}

/* Fractions that no longer depend on sizes go back to being floats. */
static as_view settled(as_program *program, as_view view) {
    const as_program_buffer *buffer = as_buffer_of(program, &view);
    as_walk walk;
    if (buffer->kind != AS_BUFFER_SIZES || buffer->dtype == AS_I64 || !as_walk_start(program, &view, &walk) ||
        walk.count > AS_MAX_SIZE_ELEMENTS) {
        return view;
    }
    for (int64_t i = 0; i < walk.count; i++, as_walk_next(&walk)) {
        if (!as_known(program, buffer->numbers[walk.at].top, NULL) ||
            !as_known(program, buffer->numbers[walk.at].bottom, NULL)) {
            return view;
        }
    }
    return as_real(program, view);
}

static bool is_integer(const as_program *program, const as_view *view) {
    return as_buffer_of(program, view)->dtype == AS_I64;
}

static as_view apply(const as_call *call, int op, const as_view *inputs, int32_t count) {
    as_program *program = call->program;
    as_view shape = inputs[0];
    bool integer = true;
    for (int32_t i = 0; i < count; i++) {
        as_broadcast_shape(program, &shape, &inputs[i]);
        bool decides_type = !(op == AS_EW_POW && i == 1) && !(op == AS_SIZE_WHERE && i == 0);
        integer = integer && (is_integer(program, &inputs[i]) || !decides_type);
    }
    bool compares = op >= AS_SIZE_EQUAL && op < AS_SIZE_WHERE;
    as_view out = as_new_sizes(program, integer || compares ? AS_I64 : AS_F32, &shape);
    as_walk walks[3] = {{0}};
    for (int32_t i = 0; i < count; i++) {
        as_view view = as_broadcast(program, inputs[i], &shape);
        if (!as_walk_start(program, &view, &walks[i])) {
            as_refuse(program, AS_UNSUPPORTED, "which integers it takes must not depend on the sizes");
            return out;
        }
    }
    for (int64_t at = 0; at < walks[0].count && !as_failed(program); at++) {
        as_number in[3] = {{0}};
        for (int32_t i = 0; i < count; i++) {
            in[i] = as_number_at(program, inputs[i].buffer, walks[i].at);
            as_walk_next(&walks[i]);
        }
        as_buffer_of(program, &out)->numbers[at] = compute(call, op, in, integer);
    }
    return settled(program, out);
}

/* Whether the host should do it: on integers, or on a few floats of which one depends on the sizes. */
static bool is_size_arithmetic(const as_call *call, as_elementwise op) {
    as_program *program = call->program;
    bool any_sizes = false;
    for (int32_t i = 0; as_has_input(call, i); i++) {
        as_view view = settled(program, as_input(call, i));
        as_walk walk;
        float scalar = 1;
        as_is_scalar(program, &view, &scalar);
        bool fits = as_walk_start(program, &view, &walk) && walk.count <= MAX_FRACTIONS &&
                    (scalar == 0 || (fabsf(scalar) > 0x1p-20f && fabsf(scalar) < 0x1p40f));
        bool small_exponent = scalar >= 0 && scalar <= MAX_EXPONENT && scalar == floorf(scalar);
        if ((!fits && !is_integer(program, &view)) || (op == AS_EW_POW && i == 1 && !small_exponent)) {
            return false;
        }
        any_sizes = any_sizes ||
                    (as_buffer_of(program, &view)->kind == AS_BUFFER_SIZES && (op != AS_EW_POW || i == 0));
    }
    return any_sizes;
}

bool as_lower_on_sizes(const as_call *call, as_elementwise op) {
    if (op > AS_EW_NEG || op == AS_EW_PRELU || !is_size_arithmetic(call, op)) {
        return false;
    }
    as_view result = as_input(call, 0);
    if (op == AS_EW_NEG) {
        result = apply(call, op, &result, 1);
    }
    for (int32_t i = 1; op != AS_EW_NEG && as_has_input(call, i); i++) {
        result = apply(call, op, (as_view[]){result, as_input(call, i)}, 2);
    }
    as_give(call, 0, result);
    return true;
}

bool as_inputs_are_sizes(const as_call *call) {
    as_view shape = as_input(call, 0);
    as_walk walk;
    for (int32_t i = 0; i < call->node->input_count; i++) {
        if (!as_walk_start(call->program, &call->inputs[i].view, &walk)) {
            return false;
        }
        as_broadcast_shape(call->program, &shape, &call->inputs[i].view);
    }
    int64_t count;
    return as_known(call->program, as_span(call->program, &shape, 0, shape.rank), &count) &&
           count <= AS_MAX_SIZE_ELEMENTS;
}

void as_lower_sizes_only(const as_call *call) {
    as_view inputs[3] = {{0}};
    if (!as_inputs_are_sizes(call)) {
        as_refuse(call->program, AS_UNSUPPORTED, "it works on sizes and small constants only");
        return;
    }
    for (int32_t i = 0; i < call->node->input_count; i++) {
        inputs[i] = as_input(call, i);
    }
    as_give(call, 0, apply(call, call->variant, inputs, call->node->input_count));
}

/* A range that depends on the sizes, or one of floats, is data: the device counts it out. */
void as_lower_range(const as_call *call) {
    as_program *program = call->program;
    as_number in[3];
    for (int32_t i = 0; i < 3; i++) {
        as_list list = as_input_list(call, i, false);
        if (list.count != 1) {
            as_refuse(program, AS_INVALID_MODEL, "input %d must be one number", i);
            return;
        }
        in[i] = list.items[0];
    }
    as_expr count =
        rounded_up(program, quotient(program, combine_tops(call, AS_EW_SUB, in[1], in[0]), in[2]));
    as_view shape = {.rank = 1, .dims = {as_simplest(program, as_size_with(program, AS_EXPR_MAX, count, 0))}};
    int64_t fixed;
    if (is_integer(program, &call->inputs[0].view) && as_known(program, shape.dims[0], &fixed)) {
        as_view out = as_new_sizes(program, AS_I64, &shape);
        for (int64_t i = 0; i < fixed && !as_failed(program); i++) {
            as_expr item = as_sum(program, in[0].top, as_size_with(program, AS_EXPR_MUL, in[2].top, i));
            as_buffer_of(program, &out)->numbers[i] = whole(program, item);
        }
        as_give(call, 0, out);
        return;
    }
    as_view indices = as_new_buffer(program, AS_BUFFER_INTERNAL, AS_F32, &shape, as_plain_order());
    as_view counter = indices;
    counter.buffer = AS_COUNTER;
    as_copy(program, indices, counter);
    as_view steps = as_binary(program, AS_EW_MUL, indices, as_input(call, 2));
    as_give(call, 0, as_binary(program, AS_EW_ADD, steps, as_input(call, 0)));
}

/* Integers that are held as floats stay so. */
static void cast_counts(const as_call *call, bool to_bool) {
    as_program *program = call->program;
    as_view x = as_input(call, 0);
    as_give(call, 0, to_bool ? as_binary(program, AS_EW_MASK, x, as_scalar(program, 1)) : x);
    call->outputs[0].counts = true;
}

/* Between float types a cast does nothing: the precision decides the type of all data. */
void as_lower_cast(const as_call *call) {
    as_program *program = call->program;
    as_view x = as_input(call, 0);
    int64_t type = call->variant ? (as_holds_integers(call, 1) ? AS_ONNX_I64 : AS_ONNX_F32)
                                 : as_integer_attribute(call, "to", 0);
    bool to_real = as_is_float_type(type);
    bool to_integer = type == AS_ONNX_I32 || type == AS_ONNX_I64 || type == AS_ONNX_BOOL;
    if (to_real ? !is_integer(program, &x) : to_integer && type != AS_ONNX_BOOL && is_integer(program, &x)) {
        as_give(call, 0, x);
        return;
    }
    if (to_integer && (call->inputs[0].counts || (type == AS_ONNX_BOOL && !as_inputs_are_sizes(call)))) {
        cast_counts(call, type == AS_ONNX_BOOL);
        return;
    }
    if ((!to_real && !to_integer) || !as_on_host(program, &x)) {
        as_refuse(program, AS_UNSUPPORTED,
                  "data can only be cast to a float type or bool, and sizes also to i32 and i64");
        return;
    }
    if (to_real && !as_worth_folding(program, &x, 0)) {
        as_give(call, 0, as_real(program, x));
        return;
    }
    as_view out = as_new_sizes(program, to_real ? AS_F32 : AS_I64, &x);
    as_copy(program, out, x);
    as_walk walk;
    as_walk_start(program, &out, &walk);
    for (int64_t i = 0; to_integer && i < walk.count; i++) {
        as_number *number = &as_buffer_of(program, &out)->numbers[i];
        *number = whole(program, type == AS_ONNX_BOOL ? is_zero(program, is_zero(program, number->top))
                                                      : truncated(program, *number));
    }
    as_give(call, 0, settled(program, out));
}
