/* Matrix products. */
#include "core/import/translators.h"

void as_translate_matmul(const as_translation *t) {
    t->outputs[0] = as_ir_matmul(t->ir, t->inputs[0], t->inputs[1]);
}

static as_value *scaled(as_ir *ir, as_value *x, float factor) {
    return factor == 1 ? x : as_ir_with_scalar(ir, AS_EW_MUL, x, factor);
}

void as_translate_gemm(const as_translation *t) {
    as_ir *ir = t->ir;
    as_value *factors[2];
    for (int i = 0; i < 2; i++) {
        factors[i] = t->inputs[i];
        if (factors[i]->rank != 2) {
            as_invalid(ir, "input %d has %d dimensions; it needs 2", i, factors[i]->rank);
            return;
        }
        if (as_integer_attribute(t, i ? "transB" : "transA", 0)) {
            factors[i] = as_ir_transpose(ir, factors[i], (as_order){{1, 0}});
        }
    }
    as_value *out = scaled(ir, as_ir_matmul(ir, factors[0], factors[1]), as_real_attribute(t, "alpha", 1));
    float beta = as_real_attribute(t, "beta", 1);
    t->outputs[0] =
        as_input(t, 2) && beta != 0 ? as_ir_binary(ir, AS_EW_ADD, out, scaled(ir, t->inputs[2], beta)) : out;
}
