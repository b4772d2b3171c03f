/* Operators that make a tensor from constants and sizes. */
#include <string.h>

#include "core/base/dtype.h"
#include "core/import/translators.h"

void as_translate_constant(const as_translation *t) {
    const as_model_attribute *value = t->node->attributes;
    if (t->node->attribute_count != 1 || value->text || value->graph || value->texts ||
        strstr(value->name, "string")) {
        as_unsupported(t->ir, "its value must be a tensor of numbers");
        return;
    }
    as_literal literal = value->numbers;
    if (strcmp(value->name, "value_int") == 0 || strcmp(value->name, "value_float") == 0) {
        literal.rank = literal.count != 1;
    }
    t->outputs[0] = as_ir_literal(t->ir, &literal, t->node->name);
}

void as_translate_constant_of_shape(const as_translation *t) {
    as_shape shape = as_shape_from_list(t, as_input_list(t, 0));
    as_value *value = as_to_scalar(t->ir, as_value_attribute(t, "value"));
    t->outputs[0] = as_ir_expand(t->ir, value ? value : as_ir_scalar(t->ir, AS_F32, 0), &shape);
}

static int32_t shape_bound(int64_t bound, int32_t rank) {
    return bound < -rank ? 0 : bound > rank ? rank : (int32_t)(bound < 0 ? bound + rank : bound);
}

void as_translate_shape(const as_translation *t) {
    const as_value *x = t->inputs[0];
    int32_t start = shape_bound(as_integer_attribute(t, "start", 0), x->rank);
    int32_t end = shape_bound(as_integer_attribute(t, "end", x->rank), x->rank);
    t->outputs[0] = as_sizes_value(t->ir, x->dims + start, end > start ? end - start : 0);
}

void as_translate_size(const as_translation *t) {
    as_size count = as_element_count(&t->ir->sizes, &t->inputs[0]->shape);
    t->outputs[0] = as_to_scalar(t->ir, as_sizes_value(t->ir, &count, 1));
}

static as_size known_scalar(const as_translation *t, as_value *value, const char *what) {
    as_list list = as_known_list(t, value, what);
    return list.count == 1 ? list.items[0] : 1;
}

/* A range of floats is counted in integers and then scaled, so errors do not add up. */
void as_translate_range(const as_translation *t) {
    as_ir *ir = t->ir;
    as_value *start = as_to_scalar(ir, t->inputs[0]);
    as_value *limit = as_to_scalar(ir, t->inputs[1]);
    as_value *delta = as_to_scalar(ir, t->inputs[2]);
    as_dtype dtype = as_joint_dtype(start->dtype, as_joint_dtype(limit->dtype, delta->dtype));
    /* The host need not know a float step from data. One of 0 then gives a length past the limits, or none.
     */
    as_size step = delta->known || !as_dtype_is_float(dtype) ? known_scalar(t, delta, "its step") : 1;
    as_require_equal(ir, 0, as_is_equal(&ir->sizes, step, 0), "the step must not be 0");
    if (!as_dtype_is_float(dtype)) {
        as_size first = known_scalar(t, start, "its start");
        as_size span = as_sub(&ir->sizes, known_scalar(t, limit, "its limit"), first);
        t->outputs[0] =
            as_ir_iota(ir, dtype, first, step, as_greater(&ir->sizes, as_div_up(&ir->sizes, span, step), 0));
        return;
    }
    as_value *span = as_ir_cast(ir, as_ir_binary(ir, AS_EW_SUB, limit, start), AS_F64);
    as_value *steps =
        as_ir_unary(ir, AS_EW_CEIL, as_ir_binary(ir, AS_EW_DIV, span, as_ir_cast(ir, delta, AS_F64)));
    as_size count = as_greater(&ir->sizes, known_scalar(t, as_ir_cast(ir, steps, AS_I64), "its length"), 0);
    as_value *indices = as_ir_cast(ir, as_ir_iota(ir, AS_I64, 0, 1, count), dtype);
    t->outputs[0] = as_ir_binary(ir, AS_EW_ADD, as_ir_binary(ir, AS_EW_MUL, indices, delta), start);
}
