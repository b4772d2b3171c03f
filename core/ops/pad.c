#include "core/ops/pad.h"

#include "core/base/dtype.h"
#include "core/base/error.h"
#include "core/ir/host.h"
#include "core/ops/common.h"
#include "core/ops/flow.h"
#include "core/ops/lowering.h"

static as_interval allowed(const as_layer *layer, int attribute) {
    (void)layer;
    return attribute == AS_ATTRIBUTE_MODE ? (as_interval){0, AS_PAD_WRAP}
                                          : (as_interval){INT32_MIN, INT32_MAX};
}

static as_status validate(const as_layer *layer, as_error *error) {
    AS_TRY(as_layer_check_attributes(layer, allowed, error));
    return as_layer_check_floats(layer, error);
}

const as_layer_kind as_pad_layer = {
    .name = "pad",
    .operands = {"a", NULL, AS_EPILOGUE_OPERANDS},
    .sizes = {AS_PLANE_NAMES, "top", "left"},
    .attributes = {"mode", "value"},
    .extent = as_plane_extent,
    .validate = validate,
};

/* The graph's operator. */

static const char must_not_overcrop[] = "it must not crop more than there is";

static const as_step_kind pad_step = {&as_pad_layer, .has_epilogue = true,
                                      .slice_length = as_plane_slice_length};

typedef struct attributes {
    as_size mode;
    double value;
    as_size before[AS_MAX_RANK], after[AS_MAX_RANK];
} attributes;

static unsigned padded_axes(const attributes *pad) {
    unsigned bits = 0;
    for (int32_t d = 0; d < AS_MAX_RANK; d++) {
        bits |= (unsigned)(pad->before[d] != 0 || pad->after[d] != 0) << d;
    }
    return bits;
}

static void infer(as_ir *ir, const as_ir_node *node) {
    as_sizes *sizes = &ir->sizes;
    const attributes *pad = node->attributes;
    as_value *out = node->outputs[0];
    out->dtype = node->inputs[0]->dtype;
    out->shape = node->inputs[0]->shape;
    for (int32_t d = 0; d < out->rank; d++) {
        as_size length = out->dims[d];
        out->dims[d] = as_add(sizes, length, as_add(sizes, pad->before[d], pad->after[d]));
        as_require_at_least(ir, out->dims[d], 0, must_not_overcrop);
        /* Then neither pad is longer than the input and the output together, so it fits a kernel's indices.
         */
        as_require_at_least(ir, as_add(sizes, length, pad->before[d]), 0, must_not_overcrop);
        as_require_at_least(ir, as_add(sizes, length, pad->after[d]), 0, must_not_overcrop);
        if (pad->mode != AS_PAD_CONSTANT && padded_axes(pad) >> d & 1) {
            as_require_at_least(ir, length, 1, "there must be something to repeat");
        }
    }
}

static void lower(as_ir *ir, const as_ir_node *node) {
    const attributes *pad = node->attributes;
    as_value *out = node->outputs[0];
    out->view = node->inputs[0]->view;
    for (unsigned axis_bits = padded_axes(pad); axis_bits;) {
        as_plane changed = as_next_plane(&axis_bits, out->dims);
        as_ir_step step = {&pad_step, .attributes = {pad->mode, as_attribute_from_float((float)pad->value)}};
        for (int i = 0; i < 2; i++) {
            step.sizes[AS_PLANE_TOP + i] = changed.axes[i] == AS_NONE ? 0 : pad->before[changed.axes[i]];
        }
        out->view = as_add_plane_step(ir, &step, out->view, changed, out);
    }
}

static void stream(as_ir *ir, const as_ir_node *node) {
    attributes pad = *(const attributes *)node->attributes;
    as_value *out = node->outputs[0];
    const as_flow *x = node->inputs[0]->flow;
    int32_t d = x->dimension;
    as_size before = pad.before[d];
    if (!(padded_axes(&pad) >> d & 1)) {
        as_stream_by_column(ir, node);
        return;
    }
    if (pad.mode == AS_PAD_WRAP || !as_is_fixed(before)) {
        as_cannot_stream(ir, "what it puts at the start depends on the end of %s", ir->stream.axis);
        return;
    }
    pad.before[d] = pad.after[d] = 0;
    if (padded_axes(&pad)) {
        as_stream_by_column(ir, &(as_ir_node){node->op, NULL, node->inputs, node->outputs, 1, 1, &pad});
        x = out->flow;
    }
    if (!as_failed(ir)) {
        const as_stencil stencil = {1, -before, 1, 1, true, (int)pad.mode, .value = pad.value};
        as_excerpt excerpt = as_take_excerpt(ir, x, stencil, out->dims[d]);
        excerpt.result.chunk = excerpt.columns;
        excerpt.result.unpadded = x;
        excerpt.result.padding = stencil;
        as_set_flow(ir, out, &excerpt.result);
    }
}

static const char *const mode_names[] = {"constant", "reflect", "edge", "wrap", NULL};

static const as_op pad_op = {
    .name = "pad",
    .attribute_bytes = sizeof(attributes),
    .fields = (const as_op_field[]){{AS_FIELD(attributes, mode), .choices = mode_names},
                                    {AS_FIELD(attributes, value), .is_real = true},
                                    {AS_FIELD(attributes, before)},
                                    {AS_FIELD(attributes, after)},
                                    {0}},
    .arithmetic = AS_MOVES,
    .infer = infer,
    .dim_map = as_same_dim_map,
    .lower = lower,
    .stream = stream,
};

/* Takes off what negative amounts crop, and leaves the others. What is cropped is not there to be repeated.
 */
static as_value *crop(as_ir *ir, as_value *x, attributes *pad) {
    as_sizes *sizes = &ir->sizes;
    for (int32_t d = 0; d < x->rank; d++) {
        as_size start = as_greater(sizes, as_mul(sizes, pad->before[d], -1), 0);
        as_size end = as_lesser(sizes, pad->after[d], 0);
        as_size length = as_sub(sizes, as_add(sizes, x->dims[d], end), start);
        as_require_at_least(ir, length, 0, must_not_overcrop);
        pad->before[d] = as_add(sizes, pad->before[d], start);
        pad->after[d] = as_sub(sizes, pad->after[d], end);
        x = as_ir_slice(ir, x, d, start, length, 1);
    }
    return x;
}

/* The `count` elements that go before x along an axis, or after it. */
static as_value *border(as_ir *ir, as_value *x, int32_t axis, as_size count, bool after, int64_t mode,
                        as_value *value) {
    as_sizes *sizes = &ir->sizes;
    as_size length = x->dims[axis];
    as_shape shape = x->shape;
    shape.dims[axis] = count;
    if (mode == AS_PAD_CONSTANT) {
        return as_ir_expand(ir, value, &shape);
    }
    as_size needed = mode == AS_PAD_EDGE ? 1 : as_add(sizes, count, mode == AS_PAD_REFLECT);
    as_require_at_least(ir, length, needed, "there must be enough to repeat");
    if (mode == AS_PAD_EDGE) {
        return as_ir_expand(ir, as_ir_slice(ir, x, axis, after ? as_sub(sizes, length, 1) : 0, 1, 1), &shape);
    }
    if (mode == AS_PAD_REFLECT) {
        return as_ir_slice(ir, x, axis, after ? as_sub(sizes, length, 2) : count, count, -1);
    }
    return as_ir_slice(ir, x, axis, after ? 0 : as_sub(sizes, length, count), count, 1);
}

/* The layer takes floats and a fixed value. Anything else is joined from slices, which also fold. */
static as_value *pad_by_parts(as_ir *ir, as_value *x, attributes pad, as_value *value) {
    x = crop(ir, x, &pad);
    value = value ? as_ir_cast(ir, value, x->dtype) : as_ir_scalar(ir, x->dtype, 0);
    for (int32_t d = 0; d < x->rank; d++) {
        as_value *parts[3];
        int32_t count = 0;
        if (pad.before[d] != 0) {
            parts[count++] = border(ir, x, d, pad.before[d], false, pad.mode, value);
        }
        parts[count++] = x;
        if (pad.after[d] != 0) {
            parts[count++] = border(ir, x, d, pad.after[d], true, pad.mode, value);
        }
        x = as_ir_concat(ir, parts, count, d);
    }
    return x;
}

as_value *as_ir_pad(as_ir *ir, as_value *x, const as_size *before, const as_size *after, int mode,
                    as_value *value) {
    attributes pad = {.mode = mode};
    for (int32_t d = 0; d < x->rank; d++) {
        pad.before[d] = before[d];
        pad.after[d] = after[d];
    }
    value = mode == AS_PAD_CONSTANT ? value : NULL;
    if (!as_dtype_is_float(x->dtype) || (value && !as_value_is_scalar(value, &pad.value))) {
        return pad_by_parts(ir, x, pad, value);
    }
    x = mode == AS_PAD_CONSTANT ? x : crop(ir, x, &pad);
    return padded_axes(&pad) ? as_ir_apply(ir, &pad_op, &x, 1, &pad) : x;
}
