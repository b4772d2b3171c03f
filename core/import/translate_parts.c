/* Operators that take parts of a tensor, join them, or add a border. */
#include "core/base/integer.h"
#include "core/import/translators.h"
#include "core/ops/pad.h"

static as_size clamped(as_sizes *sizes, as_size value, as_size low, as_size high) {
    return as_lesser(sizes, as_greater(sizes, value, low), high);
}

/* Counts a negative index from the end. Exporters write the ends of the 64-bit range for "no bound". */
static as_size from_start(as_sizes *sizes, as_size index, as_size length) {
    int64_t known;
    if (as_is_constant(sizes, index, &known) &&
        (known >= AS_MAX_AXIS_LENGTH || known <= -AS_MAX_AXIS_LENGTH)) {
        return known > 0 ? length : -1;
    }
    return as_add(sizes, index, as_mul(sizes, length, as_is_less(sizes, index, 0)));
}

static as_value *slice_axis(as_ir *ir, as_value *x, int32_t axis, as_size start, as_size end, int64_t step) {
    as_sizes *sizes = &ir->sizes;
    as_size length = x->dims[axis];
    as_size last = step > 0 ? length : as_sub(sizes, length, 1);
    start = from_start(sizes, start, length);
    end = from_start(sizes, end, length);
    /* A length is never negative, by a rule of every tensor's that proofs do not know. */
    start = start == 0 && step > 0 ? 0 : clamped(sizes, start, 0, last);
    end = end == last ? end : clamped(sizes, end, step > 0 ? 0 : -1, last);
    as_size distance = step > 0 ? as_sub(sizes, end, start) : as_sub(sizes, start, end);
    as_size count = as_div_up(sizes, distance, step > 0 ? step : -step);
    count = count == length ? count : as_greater(sizes, count, 0);
    return as_ir_slice(ir, x, axis, start, as_settled(sizes, count), step);
}

void as_translate_slice(const as_translation *t) {
    as_value *x = t->inputs[0];
    as_list starts = as_either_list(t, "starts", 1);
    as_list ends = as_either_list(t, "ends", 2);
    as_list named = as_either_list(t, "axes", 3);
    as_list steps = as_input_list(t, 4);
    int32_t axes[AS_MAX_RANK];
    int32_t count = as_axes_from_list(t, named, x->rank, axes);
    if (!starts.given || !ends.given) {
        as_invalid(t->ir, "it needs starts and ends");
    }
    if (ends.count != starts.count || (named.given ? count != starts.count : count < starts.count) ||
        (steps.given && steps.count != starts.count)) {
        as_invalid(t->ir, "its starts, ends, axes and steps must be equally many");
    }
    for (int32_t i = 0; i < starts.count && !as_failed(t->ir); i++) {
        int64_t step = steps.given ? as_fixed_item(t, steps, i) : 1;
        if (step == 0) {
            as_invalid(t->ir, "a step is 0");
            return;
        }
        x = slice_axis(t->ir, x, axes[i], starts.items[i], ends.items[i],
                       as_clamp(step, -AS_MAX_AXIS_LENGTH, AS_MAX_AXIS_LENGTH));
    }
    t->outputs[0] = x;
}

void as_translate_split(const as_translation *t) {
    as_ir *ir = t->ir;
    as_sizes *sizes = &ir->sizes;
    as_value *x = t->inputs[0];
    int32_t axis = as_axis_attribute(t, "axis", 0, x->rank);
    int32_t count = t->node->output_count;
    as_list lengths = as_either_list(t, "split", 1);
    if (lengths.count > 0 ? lengths.count != count : as_integer_attribute(t, "num_outputs", count) != count) {
        as_invalid(ir, "it must have as many parts as outputs (%d)", count);
    }
    as_size total = x->dims[axis];
    as_size start = 0;
    for (int32_t i = 0; i < count && !as_failed(ir); i++) {
        as_size length = lengths.count > 0 ? lengths.items[i]
                         : i + 1 < count   ? as_div_up(sizes, total, count)
                                           : as_sub(sizes, total, start);
        as_require_at_least(ir, length, 0, "a part's length must not be negative");
        t->outputs[i] = as_ir_slice(ir, x, axis, start, as_settled(sizes, length), 1);
        start = as_add(sizes, start, length);
    }
    as_require_equal(ir, total, start, "the parts must add up to the whole");
}

void as_translate_concat(const as_translation *t) {
    if (!as_has_attribute(t, "axis")) {
        as_invalid(t->ir, "it needs an axis");
    }
    t->outputs[0] = as_ir_concat(t->ir, t->inputs, t->node->input_count,
                                 as_axis_attribute(t, "axis", 0, t->inputs[0]->rank));
}

void as_translate_pad(const as_translation *t) {
    static const char *const modes[] = {"constant", "reflect", "edge", "wrap", NULL};
    as_ir *ir = t->ir;
    as_value *x = t->inputs[0];
    int mode = as_choice_attribute(t, "mode", modes);
    as_list pads = as_either_list(t, "pads", 1);
    int32_t axes[AS_MAX_RANK];
    int32_t count = as_axes_from_list(t, as_input_list(t, 3), x->rank, axes);
    if (pads.count != 2 * count) {
        as_invalid(ir, "it has %d pads; it needs %d", pads.count, 2 * count);
        return;
    }
    as_size before[AS_MAX_RANK] = {0};
    as_size after[AS_MAX_RANK] = {0};
    for (int32_t i = 0; i < count; i++) {
        before[axes[i]] = as_settled(&ir->sizes, pads.items[i]);
        after[axes[i]] = as_settled(&ir->sizes, pads.items[count + i]);
    }
    as_value *value = as_input(t, 2) ? as_input(t, 2) : as_value_attribute(t, "value");
    bool is_empty = value && as_fixed_count(&value->shape) == 0;
    t->outputs[0] = as_ir_pad(ir, x, before, after, mode, is_empty ? NULL : as_to_scalar(ir, value));
}

/* An odd difference has its extra element at the end, whether that is added or taken off. */
void as_translate_center_crop_pad(const as_translation *t) {
    as_sizes *sizes = &t->ir->sizes;
    as_value *x = t->inputs[0];
    as_list lengths = as_input_list(t, 1);
    int32_t axes[AS_MAX_RANK];
    int32_t count = as_axes_from_list(t, as_attribute_list(t, "axes"), x->rank, axes);
    if (lengths.count != count) {
        as_invalid(t->ir, "its shape has %d items; it needs %d", lengths.count, count);
        return;
    }
    as_size before[AS_MAX_RANK] = {0};
    as_size after[AS_MAX_RANK] = {0};
    for (int32_t i = 0; i < count; i++) {
        as_size added = as_sub(sizes, lengths.items[i], x->dims[axes[i]]);
        before[axes[i]] = as_settled(sizes, as_div_toward_zero(sizes, added, 2));
        after[axes[i]] = as_sub(sizes, added, before[axes[i]]);
    }
    t->outputs[0] = as_ir_pad(t->ir, x, before, after, AS_PAD_CONSTANT, NULL);
}
