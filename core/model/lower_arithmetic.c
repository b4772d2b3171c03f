/* Operators that work element by element. */
#include <math.h>

#include "core/model/call.h"

static as_view unary(as_program *program, as_elementwise op, as_view a) {
    return as_unary(program, (as_operation){.op = op}, a);
}

static as_view with_scalar(as_program *program, as_elementwise op, as_view a, double b) {
    return as_binary(program, op, a, as_scalar(program, b));
}

void as_lower_binary(const as_call *call) {
    as_elementwise op = (as_elementwise)call->variant;
    if (as_lower_on_sizes(call, op)) {
        return;
    }
    as_view result = as_input(call, 0);
    if (op == AS_EW_DIV && (call->inputs[0].counts || call->inputs[1].counts)) {
        as_refuse(call->program, AS_UNSUPPORTED, "it divides integers whose number depends on the sizes");
    }
    for (int32_t i = 1; as_has_input(call, i); i++) {
        result = as_binary(call->program, op, result, as_input(call, i));
    }
    as_give(call, 0, result);
}

void as_lower_unary(const as_call *call) {
    static const char *const approximations[] = {"none", "tanh", NULL};
    as_operation link = {.op = (as_elementwise)call->variant};
    if (as_lower_on_sizes(call, link.op)) {
        return;
    }
    if (link.op == AS_EW_LEAKY_RELU || link.op == AS_EW_ELU) {
        link.x = as_real_attribute(call, "alpha", link.op == AS_EW_ELU ? 1 : 0.01f);
    } else if (link.op == AS_EW_HARD_SIGMOID) {
        link.x = as_real_attribute(call, "alpha", 0.2f);
        link.y = as_real_attribute(call, "beta", 0.5f);
    } else if (link.op == AS_EW_GELU && as_choice(call, "approximate", approximations) == 1) {
        link.op = AS_EW_GELU_TANH;
    }
    as_give(call, 0, as_unary(call->program, link, as_input(call, 0)));
}

/* Lowers `op` of two values as if they were a node's inputs, so that sizes stay sizes. */
static as_view combine(const as_call *call, as_elementwise op, as_view a, as_view b) {
    as_value values[3] = {{.defined = true, .view = a}, {.defined = true, .view = b}, {.view = a}};
    as_graph_node node = {.input_count = 2, .output_count = 1};
    as_lower_binary(&(as_call){call->program, &node, op, values, values + 2});
    return values[2].view;
}

void as_lower_clip(const as_call *call) {
    as_program *program = call->program;
    as_view x = as_input(call, 0);
    float bounds[2] = {-INFINITY, INFINITY};
    bool fixed = !as_on_host(program, &x);
    for (int32_t i = 0; i < 2; i++) {
        fixed = fixed &&
                (!as_has_input(call, i + 1) || as_is_scalar(program, &call->inputs[i + 1].view, &bounds[i]));
    }
    if (fixed) {
        x = as_unary(program, (as_operation){.op = AS_EW_CLIP, .x = bounds[0], .y = bounds[1]}, x);
    }
    for (int32_t i = 1; !fixed && i <= 2; i++) {
        x = as_has_input(call, i) ? combine(call, i == 1 ? AS_EW_MAX : AS_EW_MIN, x, as_input(call, i)) : x;
    }
    as_give(call, 0, x);
}

void as_lower_abs(const as_call *call) {
    as_view x = as_input(call, 0);
    as_call negation = *call;
    negation.variant = AS_EW_NEG;
    as_lower_unary(&negation);
    as_give(call, 0, combine(call, AS_EW_MAX, x, call->outputs[0].view));
}

/* As 1 - 2 sin(x / 2)^2, because adding a quarter turn to a large x would lose its low bits. */
void as_lower_cos(const as_call *call) {
    as_program *program = call->program;
    as_view sine = unary(program, AS_EW_SIN, with_scalar(program, AS_EW_MUL, as_input(call, 0), 0.5));
    as_view square = as_binary(program, AS_EW_MUL, sine, sine);
    as_give(call, 0, with_scalar(program, AS_EW_ADD, with_scalar(program, AS_EW_MUL, square, -2), 1));
}

void as_lower_reciprocal(const as_call *call) {
    as_give(call, 0, combine(call, AS_EW_DIV, as_scalar(call->program, 1), as_input(call, 0)));
}

void as_lower_selu(const as_call *call) {
    as_operation elu = {.op = AS_EW_ELU, .x = as_real_attribute(call, "alpha", 1.6732632f)};
    as_view unscaled = as_unary(call->program, elu, as_input(call, 0));
    as_give(call, 0,
            with_scalar(call->program, AS_EW_MUL, unscaled, as_real_attribute(call, "gamma", 1.050701f)));
}

void as_lower_swish(const as_call *call) {
    as_program *program = call->program;
    as_view x = as_input(call, 0);
    as_view scaled = with_scalar(program, AS_EW_MUL, x, as_real_attribute(call, "alpha", 1));
    as_give(call, 0, as_binary(program, AS_EW_MUL, x, unary(program, AS_EW_SIGMOID, scaled)));
}

void as_lower_mish(const as_call *call) {
    as_program *program = call->program;
    as_view x = as_input(call, 0);
    as_view gate = unary(program, AS_EW_TANH, unary(program, AS_EW_SOFTPLUS, x));
    as_give(call, 0, as_binary(program, AS_EW_MUL, x, gate));
}

void as_lower_batch_norm(const as_call *call) {
    as_program *program = call->program;
    as_view x = as_input(call, 0);
    if (as_integer_attribute(call, "training_mode", 0) != 0) {
        as_refuse(program, AS_UNSUPPORTED, "it is in training mode");
    }
    as_check_rank(call, &x, 2, AS_MAX_RANK);
    as_view variance =
        with_scalar(program, AS_EW_ADD, as_input(call, 4), as_real_attribute(call, "epsilon", 1e-5f));
    as_view scale = as_binary(program, AS_EW_DIV, as_input(call, 1), unary(program, AS_EW_SQRT, variance));
    as_view shift = as_binary(program, AS_EW_SUB, as_input(call, 2),
                              as_binary(program, AS_EW_MUL, as_input(call, 3), scale));
    as_view scaled = as_binary(program, AS_EW_MUL, x, as_along_channels(call, scale, x.rank));
    as_give(call, 0, as_binary(program, AS_EW_ADD, scaled, as_along_channels(call, shift, x.rank)));
}
