#include "core/ops/pool.h"

#include "core/base/error.h"
#include "core/ops/common.h"
#include "core/ops/conv.h"
#include "core/ops/flow.h"
#include "core/ops/lowering.h"

static as_interval allowed(const as_layer *layer, int attribute) {
    (void)layer;
    return attribute == AS_ATTRIBUTE_MODE ? (as_interval){0, AS_POOL_MEAN_WITH_PADDING}
                                          : (as_interval){1, AS_MAX_WINDOW};
}

static as_status validate(const as_layer *layer, as_error *error) {
    AS_TRY(as_layer_check_attributes(layer, allowed, error));
    return as_layer_check_floats(layer, error);
}

const as_layer_kind as_pool_layer = {
    .name = "pool",
    .operands = {"a", NULL, AS_EPILOGUE_OPERANDS},
    .sizes = {AS_PLANE_NAMES, "top", "left", "bottom", "right"},
    .attributes = {"mode", "r", "s", "stride_h", "stride_w", "dilation_h", "dilation_w"},
    .extent = as_plane_extent,
    .validate = validate,
};

/* The graph's operator. */

static const as_step_kind pool_step = {&as_pool_layer, .has_epilogue = true,
                                       .slice_length = as_plane_slice_length};

typedef struct attributes {
    as_window window;
    as_size mode, rounds_up;
} attributes;

/* One more window if some input is left over, unless it would start in the far padding. */
static as_size count_rounded_up(as_ir *ir, const as_window *window, int axis, as_size input) {
    as_sizes *sizes = &ir->sizes;
    as_window wider = *window;
    wider.after[axis] = as_add(sizes, window->after[axis], window->stride[axis] - 1);
    as_size starts = as_div_up(sizes, as_add(sizes, input, window->before[axis]), window->stride[axis]);
    return as_lesser(sizes, as_window_count(ir, &wider, axis, input), starts);
}

static void infer(as_ir *ir, const as_ir_node *node) {
    const attributes *pool = node->attributes;
    const as_value *x = node->inputs[0];
    as_value *out = node->outputs[0];
    as_check_float(ir, x);
    out->dtype = x->dtype;
    out->shape = x->shape;
    for (int axis = 4 - x->rank; axis < 2; axis++) {
        out->dims[x->rank - 2 + axis] = (pool->rounds_up ? count_rounded_up : as_window_count)(
            ir, &pool->window, axis, as_window_input(&x->shape, axis));
    }
}

static void lower(as_ir *ir, const as_ir_node *node) {
    const attributes *pool = node->attributes;
    const as_window *window = &pool->window;
    as_value *out = node->outputs[0];
    as_ir_step step = {&pool_step, .attributes = {pool->mode}};
    as_plane changed = {.axes = {out->rank == 4 ? 2 : AS_NONE, out->rank - 1}};
    for (int axis = 0; axis < 2; axis++) {
        changed.lengths[axis] = as_window_input(&out->shape, axis);
        step.sizes[AS_PLANE_TOP + axis] = window->before[axis];
        step.sizes[AS_POOL_BOTTOM + axis] = window->after[axis];
        step.attributes[AS_POOL_WINDOW + axis] = window->length[axis];
        step.attributes[AS_POOL_STRIDE + axis] = window->stride[axis];
        step.attributes[AS_POOL_DILATION + axis] = window->dilation[axis];
    }
    out->view = as_add_plane_step(ir, &step, node->inputs[0]->view, changed, out);
}

/* The kernels take the padding as sizes, so each call's pool has the part of it that the call meets. */
static void stream(as_ir *ir, const as_ir_node *node) {
    attributes pool = *(const attributes *)node->attributes;
    const as_flow *x = node->inputs[0]->flow;
    int axis = x->dimension + 2 - x->chunk->rank;
    if (x->dimension < 2) {
        as_stream_by_column(ir, node);
        return;
    }
    if (!as_is_fixed(pool.window.before[axis])) {
        as_cannot_stream(ir, "its padding at the start depends on the end of %s", ir->stream.axis);
        return;
    }
    as_stencil stencil = as_window_stencil(&pool.window, axis);
    stencil.overhangs = stencil.clips = stencil.overhangs || pool.rounds_up;
    const as_excerpt excerpt = as_take_excerpt(ir, x, stencil, node->outputs[0]->dims[x->dimension]);
    pool.window.before[axis] = excerpt.clipped;
    pool.window.after[axis] = as_size_at_end(ir, pool.window.after[axis]);
    as_stream_excerpt(ir, node, &excerpt, &pool);
}

static const char *const mode_names[] = {"max", "mean", "mean_with_padding", NULL};

static const as_op pool_op = {
    .name = "pool",
    .attribute_bytes = sizeof(attributes),
    .fields = (const as_op_field[]){{AS_FIELD(attributes, mode), .choices = mode_names},
                                    AS_WINDOW_FIELDS,
                                    {AS_FIELD(attributes, rounds_up)},
                                    {0}},
    .arithmetic = AS_MOVES,
    .reduces_windows = true,
    .infer = infer,
    .dim_map = as_same_dim_map,
    .lower = lower,
    .stream = stream,
};

static as_window along_axis(as_window window, int axis) {
    int other = 1 - axis;
    window.length[other] = window.stride[other] = window.dilation[other] = 1;
    window.before[other] = window.after[other] = 0;
    return window;
}

/* A large window is taken down and then across, which reads the sum of its sides and not their product. */
as_value *as_ir_pool(as_ir *ir, as_value *x, const as_window *window, int mode, bool rounds_up) {
    const double second_pass_cost = 4;
    double rows = (double)window->length[0];
    double columns = (double)window->length[1];
    if (rows > 1 && columns > 1 && rows * columns >= second_pass_cost * (rows + columns)) {
        x = as_ir_apply(ir, &pool_op, &x, 1, &(attributes){along_axis(*window, 0), mode, rounds_up});
        return as_ir_apply(ir, &pool_op, &x, 1, &(attributes){along_axis(*window, 1), mode, rounds_up});
    }
    return as_ir_apply(ir, &pool_op, &x, 1, &(attributes){*window, mode, rounds_up});
}
