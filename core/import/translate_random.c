/* Operators that draw random numbers. */
#include "core/import/translators.h"
#include "core/ops/common.h"

/* A seed in the file asks for the numbers of its author's generator, which ONNX does not define. */
static as_value *draw(const as_translation *t, as_distribution distribution, as_dtype dtype,
                      const as_shape *shape) {
    if (as_has_attribute(t, "seed")) {
        as_unsupported(t->ir, "ONNX does not define the numbers of its attribute \"seed\": remove that, and "
                              "give a seed with the call");
    }
    return as_ir_random(t->ir, distribution, dtype, shape);
}

/* The variant is an as_distribution. A node with an input takes its shape and type from that. */
void as_translate_random(const as_translation *t) {
    as_ir *ir = t->ir;
    const as_value *like = as_input(t, 0);
    if (!like && !as_has_attribute(t, "shape")) {
        as_invalid(ir, "it needs the attribute \"shape\"");
    }
    as_shape shape = like ? like->shape : as_shape_from_list(t, as_attribute_list(t, "shape"));
    as_dtype dtype = as_type_attribute(t, "dtype", like ? like->dtype : AS_F32);
    bool is_normal = t->variant == AS_NORMAL;
    double shift = as_real_attribute(t, is_normal ? "mean" : "low", 0);
    double scale = is_normal ? as_real_attribute(t, "scale", 1) : as_real_attribute(t, "high", 1) - shift;
    as_value *y = draw(t, (as_distribution)t->variant, dtype, &shape);
    y = scale == 1 ? y : as_ir_with_scalar(ir, AS_EW_MUL, y, scale);
    t->outputs[0] = shift == 0 ? y : as_ir_with_scalar(ir, AS_EW_ADD, y, shift);
}

void as_translate_bernoulli(const as_translation *t) {
    as_value *chance = t->inputs[0];
    as_check_float(t->ir, chance);
    as_value *hit = as_ir_binary(t->ir, AS_EW_LESS, draw(t, AS_UNIFORM, AS_F32, &chance->shape), chance);
    t->outputs[0] = as_ir_cast(t->ir, hit, as_type_attribute(t, "dtype", chance->dtype));
}
