/* Comparisons, booleans and Where. Those of sizes are done on the host; on the device a boolean is 1 or 0. */
#include "core/model/call.h"

static as_view negation(as_program *program, as_view truth) {
    return as_binary(program, AS_EW_SUB, as_scalar(program, 1), truth);
}

static as_view at_most(as_program *program, as_view a, as_view b) {
    as_view less = as_binary(program, AS_EW_LESS, a, b);
    return as_binary(program, AS_EW_ADD, less, as_binary(program, AS_EW_EQUAL, a, b));
}

static as_view choice(as_program *program, as_view truth, as_view yes, as_view no) {
    as_view chosen = as_binary(program, AS_EW_MASK, truth, yes);
    return as_binary(program, AS_EW_ADD, chosen,
                     as_binary(program, AS_EW_MASK, negation(program, truth), no));
}

static as_view on_data(const as_call *call) {
    as_program *program = call->program;
    as_view a = as_input(call, 0);
    as_view b = as_input(call, call->variant != AS_SIZE_NOT);
    switch (call->variant) {
    case AS_SIZE_NOT:
        return negation(program, a);
    case AS_SIZE_EQUAL:
        return as_binary(program, AS_EW_EQUAL, a, b);
    case AS_SIZE_XOR:
        return negation(program, as_binary(program, AS_EW_EQUAL, a, b));
    case AS_SIZE_LESS:
        return as_binary(program, AS_EW_LESS, a, b);
    case AS_SIZE_GREATER:
        return as_binary(program, AS_EW_LESS, b, a);
    case AS_SIZE_LESS_OR_EQUAL:
        return at_most(program, a, b);
    case AS_SIZE_GREATER_OR_EQUAL:
        return at_most(program, b, a);
    case AS_SIZE_WHERE:
        return choice(program, a, b, as_input(call, 2));
    default:
        return as_binary(program, (as_elementwise)call->variant, a, b);
    }
}

void as_lower_logic(const as_call *call) {
    if (as_inputs_are_sizes(call)) {
        as_lower_sizes_only(call);
        return;
    }
    as_give(call, 0, on_data(call));
    call->outputs[0].counts = call->variant != AS_SIZE_WHERE || as_holds_integers(call, 1);
}
