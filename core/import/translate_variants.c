/* Operators by which a model states its own rules and variants, as one that was traced from PyTorch does. */
#include "core/import/inputs.h"
#include "core/import/translators.h"

static as_size known_integer(const as_translation *t, int32_t index) {
    as_steer_by_inputs(t->ir, t->inputs[index]);
    as_list list = as_input_list(t, index);
    if (list.count != 1) {
        as_invalid(t->ir, "input %d must be one integer", index);
        return 0;
    }
    return list.items[0];
}

/* The first input must equal the second, or be at least that. The output is the first input. */
void as_translate_require(const as_translation *t) {
    static const char *const relations[] = {"equal", "at_least", NULL};
    const as_model_attribute *message = as_model_find_attribute(t->node, "message");
    const char *text = message && message->text ? message->text : "the model does not take these sizes";
    as_size found = known_integer(t, 0);
    as_size wanted = known_integer(t, 1);
    if (as_choice_attribute(t, "relation", relations) == 0) {
        as_require_equal(t->ir, wanted, found, text);
    } else {
        as_require_at_least(t->ir, found, wanted, text);
    }
    t->outputs[0] = t->inputs[0];
}

/*
 * Compiles the model once for each number below `count`, and gives that number. The model then has no further
 * variants for free lengths that broadcast, which would crowd out its own.
 */
void as_translate_variant(const as_translation *t) {
    as_ir *ir = t->ir;
    int64_t count = as_integer_attribute(t, "count", 1);
    if (count < 1 || count > AS_MAX_NETWORK_VARIANTS) {
        as_invalid(ir, "its count must be from 1 to %d", AS_MAX_NETWORK_VARIANTS);
        return;
    }
    int32_t number = 0;
    for (int32_t other = 1; other < count && number == 0; other++) {
        number = as_decide_freely(ir) ? other : 0;
    }
    ir->broadcast_decided = true;
    t->outputs[0] = as_ir_scalar(ir, AS_I64, number);
}
