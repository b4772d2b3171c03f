/* Operators that work element by element. */
#include <float.h>
#include <math.h>

#include "core/base/dtype.h"
#include "core/import/translators.h"

static double parameter(const as_translation *t, as_elementwise_attribute attribute) {
    return attribute.name ? as_real_attribute(t, attribute.name, attribute.default_value) : 0;
}

void as_translate_elementwise(const as_translation *t) {
    as_elementwise op = (as_elementwise)t->variant;
    const as_elementwise_row *row = as_elementwise_info(op);
    t->outputs[0] = row->arity == 2 ? as_ir_binary(t->ir, op, t->inputs[0], t->inputs[1])
                                    : as_ir_unary_with(t->ir, op, t->inputs[0], parameter(t, row->x),
                                                       parameter(t, row->y));
}

void as_translate_variadic(const as_translation *t) {
    t->outputs[0] = t->inputs[0];
    for (int32_t i = 1; i < t->node->input_count && !as_failed(t->ir); i++) {
        t->outputs[0] = as_ir_binary(t->ir, (as_elementwise)t->variant, t->outputs[0], t->inputs[i]);
    }
}

void as_translate_mean(const as_translation *t) {
    as_translate_variadic(t);
    t->outputs[0] = as_ir_with_scalar(t->ir, AS_EW_DIV, t->outputs[0], t->node->input_count);
}

/* The result has the base's type. An integer to a whole power is exact, which a float's pow would not be. */
void as_translate_pow(const as_translation *t) {
    as_ir *ir = t->ir;
    as_value *base = t->inputs[0];
    as_value *exponent = t->inputs[1];
    if (as_dtype_is_float(base->dtype) || !as_dtype_is_float(exponent->dtype)) {
        t->outputs[0] = as_ir_cast(ir, as_ir_binary(ir, AS_EW_POW, base, exponent), base->dtype);
        return;
    }
    as_value *is_whole = as_ir_binary(ir, AS_EW_EQUAL, exponent, as_ir_unary(ir, AS_EW_FLOOR, exponent));
    double always = 0;
    as_value *power = as_ir_binary(ir, AS_EW_POW, base, as_ir_cast(ir, exponent, AS_I64));
    if (!as_value_is_scalar(is_whole, &always) || always == 0) {
        as_value *root = as_ir_binary(ir, AS_EW_POW, as_ir_cast(ir, base, AS_F64), exponent);
        power = as_ir_select(ir, is_whole, power, as_ir_cast(ir, root, AS_I64));
    }
    t->outputs[0] = as_ir_cast(ir, power, base->dtype);
}

void as_translate_mod(const as_translation *t) {
    t->outputs[0] = as_ir_binary(t->ir, as_integer_attribute(t, "fmod", 0) ? AS_EW_FMOD : AS_EW_MOD,
                                 t->inputs[0], t->inputs[1]);
}

/* Before opset 11, a bound that is left out is the largest f32. */
void as_translate_clip(const as_translation *t) {
    as_ir *ir = t->ir;
    as_value *x = t->inputs[0];
    as_value *limits[2];
    double widest = t->opset < 11 ? FLT_MAX : INFINITY;
    double bounds[] = {-widest, widest};
    bool fixed = as_dtype_is_float(x->dtype);
    for (int32_t i = 0; i < 2; i++) {
        limits[i] = as_input(t, i + 1) ? as_input(t, i + 1)
                                       : as_to_scalar(ir, as_value_attribute(t, i ? "max" : "min"));
        fixed = fixed && (!limits[i] || as_value_is_scalar(limits[i], &bounds[i]));
    }
    x = fixed ? as_ir_unary_with(ir, AS_EW_CLIP, x, bounds[0], bounds[1]) : x;
    for (int32_t i = 0; i < 2 && !fixed; i++) {
        x = limits[i] ? as_ir_binary(ir, i ? AS_EW_MIN : AS_EW_MAX, x, limits[i]) : x;
    }
    t->outputs[0] = x;
}

void as_translate_gelu(const as_translation *t) {
    static const char *const approximations[] = {"none", "tanh", NULL};
    as_elementwise op = as_choice_attribute(t, "approximate", approximations) ? AS_EW_GELU_TANH : AS_EW_GELU;
    t->outputs[0] = as_ir_unary(t->ir, op, t->inputs[0]);
}

void as_translate_selu(const as_translation *t) {
    as_value *unscaled =
        as_ir_unary_with(t->ir, AS_EW_ELU, t->inputs[0], as_real_attribute(t, "alpha", 1.6732632F), 0);
    t->outputs[0] = as_ir_with_scalar(t->ir, AS_EW_MUL, unscaled, as_real_attribute(t, "gamma", 1.050701F));
}

void as_translate_swish(const as_translation *t) {
    as_value *x = t->inputs[0];
    as_value *scaled = as_ir_with_scalar(t->ir, AS_EW_MUL, x, as_real_attribute(t, "alpha", 1));
    t->outputs[0] = as_ir_binary(t->ir, AS_EW_MUL, x, as_ir_unary(t->ir, AS_EW_SIGMOID, scaled));
}

void as_translate_mish(const as_translation *t) {
    as_value *x = t->inputs[0];
    as_value *gate = as_ir_unary(t->ir, AS_EW_TANH, as_ir_unary(t->ir, AS_EW_SOFTPLUS, x));
    t->outputs[0] = as_ir_binary(t->ir, AS_EW_MUL, x, gate);
}

void as_translate_cast(const as_translation *t) {
    if (as_integer_attribute(t, "to", 0) == 0) {
        as_invalid(t->ir, "it needs a type to cast to");
    }
    t->outputs[0] = as_ir_cast(t->ir, t->inputs[0], as_type_attribute(t, "to", AS_F32));
}

void as_translate_cast_like(const as_translation *t) {
    t->outputs[0] = as_ir_cast(t->ir, t->inputs[0], t->inputs[1]->dtype);
}

void as_translate_not(const as_translation *t) {
    t->outputs[0] = as_ir_not(t->ir, t->inputs[0]);
}

void as_translate_xor(const as_translation *t) {
    t->outputs[0] = as_ir_not(t->ir, as_ir_binary(t->ir, AS_EW_EQUAL, t->inputs[0], t->inputs[1]));
}

void as_translate_greater(const as_translation *t) {
    t->outputs[0] = as_ir_binary(t->ir, AS_EW_LESS, t->inputs[1], t->inputs[0]);
}

/* The variant is the input that should be the lesser. "Not above" would be true of NaN. */
void as_translate_at_most(const as_translation *t) {
    as_ir *ir = t->ir;
    as_value *a = t->inputs[t->variant];
    as_value *b = t->inputs[1 - t->variant];
    if (!as_dtype_is_float(as_joint_dtype(a->dtype, b->dtype))) {
        t->outputs[0] = as_ir_not(ir, as_ir_binary(ir, AS_EW_LESS, b, a));
        return;
    }
    as_value *less = as_ir_binary(ir, AS_EW_LESS, a, b);
    t->outputs[0] = as_ir_binary(ir, AS_EW_MAX, less, as_ir_binary(ir, AS_EW_EQUAL, a, b));
}

/* Nothing equals NaN, which stands for a sign that is not to be detected. */
void as_translate_is_infinite(const as_translation *t) {
    as_ir *ir = t->ir;
    as_value *x = as_ir_cast(ir, t->inputs[0], as_joint_dtype(t->inputs[0]->dtype, AS_F32));
    as_value *negative = as_ir_with_scalar(ir, AS_EW_EQUAL, x,
                                           as_integer_attribute(t, "detect_negative", 1) ? -INFINITY : NAN);
    as_value *positive =
        as_ir_with_scalar(ir, AS_EW_EQUAL, x, as_integer_attribute(t, "detect_positive", 1) ? INFINITY : NAN);
    t->outputs[0] = as_ir_binary(ir, AS_EW_MAX, negative, positive);
}

void as_translate_where(const as_translation *t) {
    t->outputs[0] = as_ir_select(t->ir, t->inputs[0], t->inputs[1], t->inputs[2]);
}
