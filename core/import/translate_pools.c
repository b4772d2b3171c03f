/* Pools, and Col2Im, which adds windows back into an image. */
#include <inttypes.h>

#include "core/base/dtype.h"
#include "core/import/translators.h"
#include "core/import/windows.h"
#include "core/ops/common.h"
#include "core/ops/pool.h"
#include "core/ops/reduce.h"

static bool rounds_up(const as_translation *t) {
    return as_integer_attribute(t, "ceil_mode", 0) && !as_pads_are_same(t);
}

static as_value *pool_up_to(const as_translation *t, as_value *x, int32_t last_axis, int mode) {
    as_window window = as_read_window(as_axes_up_to(t, last_axis), NULL);
    return as_failed(t->ir) ? x : as_ir_pool(t->ir, x, &window, mode, rounds_up(t));
}

/* Each plane, and then along the depth. A mean's count is the product of the two counts. */
static as_value *pool_volume(const as_translation *t, as_value *x, int mode) {
    as_ir *ir = t->ir;
    as_shape shape = x->shape;
    as_size channels = as_mul(&ir->sizes, shape.dims[0], shape.dims[1]);
    x = as_ir_reshape(ir, x, &(as_shape){4, {channels, shape.dims[2], shape.dims[3], shape.dims[4]}});
    x = pool_up_to(t, x, 2, mode);
    shape.dims[3] = x->dims[2];
    shape.dims[4] = x->dims[3];
    x = as_ir_reshape(ir, x,
                      &(as_shape){3, {channels, shape.dims[2], as_product_of(&ir->sizes, &shape, 3, 5)}});
    const as_order swapped = as_order_move(as_plain_order(), 2, 1);
    x = as_ir_transpose(ir, pool_up_to(t, as_ir_transpose(ir, x, swapped), 0, mode), swapped);
    shape.dims[2] = x->dims[1];
    return as_ir_reshape(ir, x, &shape);
}

/* A tap in the padding is moved to the nearest tap of its window that is inside. */
static as_value *taps_inside(const as_translation *t, int32_t axis, as_size count) {
    as_ir *ir = t->ir;
    const as_window window = as_read_window(as_axes_up_to(t, axis), NULL);
    as_size end = as_sub(&ir->sizes, t->inputs[0]->dims[2 + axis], 1);
    as_value *last = as_sizes_value(ir, &end, 1);
    as_value *taps = as_window_taps(ir, &window, count);
    as_value *lowest = as_ir_with_scalar(ir, AS_EW_MOD, taps, (double)window.dilation[1]);
    as_value *rest =
        as_ir_with_scalar(ir, AS_EW_MOD, as_ir_binary(ir, AS_EW_SUB, last, taps), (double)window.dilation[1]);
    return as_ir_binary(ir, AS_EW_MIN, as_ir_binary(ir, AS_EW_MAX, taps, lowest),
                        as_ir_binary(ir, AS_EW_SUB, last, rest));
}

/* [pixel][tap]: the place of each tap in its channel, with the first axis fastest if `by_columns`. */
static as_value *window_places(const as_translation *t, const as_shape *pooled, bool by_columns) {
    as_ir *ir = t->ir;
    const as_shape *image = &t->inputs[0]->shape;
    as_value *places = taps_inside(t, 0, pooled->dims[2]);
    for (int32_t d = 3; d < image->rank; d++) {
        places =
            as_join_taps(ir, places, by_columns ? 1 : image->dims[d], taps_inside(t, d - 2, pooled->dims[d]),
                         by_columns ? as_product_of(&ir->sizes, image, 2, d) : 1);
    }
    return places;
}

/* The place of each window's first maximum in the whole tensor. */
static as_value *find_maxima(const as_translation *t, const as_shape *pooled) {
    as_ir *ir = t->ir;
    as_value *x = t->inputs[0];
    as_size channels = as_product_of(&ir->sizes, &x->shape, 0, 2);
    as_size area = as_product_of(&ir->sizes, &x->shape, 2, x->rank);
    as_value *lines = as_ir_reshape(ir, x, &(as_shape){2, {channels, area}});
    as_value *named = window_places(t, pooled, as_integer_attribute(t, "storage_order", 0) != 0);
    as_value *windows = as_ir_gather(ir, lines, window_places(t, pooled, false), AS_BY_SLICES, 1);
    if (as_failed(ir)) {
        return windows;
    }
    as_value *taps = as_drop_axes(ir, as_ir_arg_extreme(ir, windows, 2, true, false), 1U << 2);
    taps = as_ir_binary(ir, AS_EW_ADD, taps, as_ir_iota(ir, AS_I64, 0, named->dims[1], named->dims[0]));
    named = as_ir_reshape(ir, named, &(as_shape){1, {as_element_count(&ir->sizes, &named->shape)}});
    as_value *starts = as_ir_unsqueeze(ir, as_ir_iota(ir, AS_I64, 0, area, channels), 1);
    return as_ir_reshape(
        ir, as_ir_binary(ir, AS_EW_ADD, as_ir_gather(ir, named, taps, AS_BY_SLICES, 0), starts), pooled);
}

/* An f32 holds any integer of 8 bits exactly. */
void as_translate_pool(const as_translation *t) {
    as_ir *ir = t->ir;
    as_value *x = t->inputs[0];
    if (!as_check_rank(ir, x, 3, 5)) {
        return;
    }
    int mode = t->variant == AS_POOL_MEAN && as_integer_attribute(t, "count_include_pad", 0)
                   ? AS_POOL_MEAN_WITH_PADDING
                   : t->variant;
    as_value *y = as_dtype_bytes(x->dtype) == 1 && mode == AS_POOL_MAX ? as_ir_cast(ir, x, AS_F32) : x;
    y = x->rank == 5 ? pool_volume(t, y, mode) : pool_up_to(t, y, x->rank - 3, mode);
    t->outputs[0] = as_ir_cast(ir, y, x->dtype);
    if (mode == AS_POOL_MAX && as_wants_output(t, 1) && !as_failed(ir)) {
        t->outputs[1] = find_maxima(t, &y->shape);
    }
}

static double read_norm_order(const as_translation *t) {
    int64_t p = as_integer_attribute(t, "p", 2);
    if (p < 1) {
        as_invalid(t->ir, "p is %" PRId64 "; it must be at least 1", p);
    }
    return (double)p;
}

/* The cast up keeps the powers out of 16 bits, which they would overflow. */
static as_value *powers_of_input(const as_translation *t) {
    as_check_float(t->ir, t->inputs[0]);
    as_value *magnitudes = as_ir_unary(t->ir, AS_EW_ABS, as_ir_cast(t->ir, t->inputs[0], AS_F64));
    return as_ir_with_scalar(t->ir, AS_EW_POW, magnitudes, read_norm_order(t));
}

static as_value *root_of_sums(const as_translation *t, as_value *sums) {
    as_value *root = as_ir_with_scalar(t->ir, AS_EW_POW, sums, 1 / read_norm_order(t));
    return as_ir_cast(t->ir, root, t->inputs[0]->dtype);
}

/* A sum is a mean times the window's area, once the padding holds the whole of the last window. */
void as_translate_lp_pool(const as_translation *t) {
    as_ir *ir = t->ir;
    if (!as_check_rank(ir, t->inputs[0], 3, 4)) {
        return;
    }
    as_window window = as_read_window(as_axes_up_to(t, t->inputs[0]->rank - 3), NULL);
    as_value *powers = powers_of_input(t);
    if (rounds_up(t)) {
        as_shape shape = as_ir_pool(ir, powers, &window, AS_POOL_MEAN, true)->shape;
        for (int axis = 0; axis < 2; axis++) {
            as_sizes *sizes = &ir->sizes;
            as_size last =
                as_mul(sizes, as_sub(sizes, as_window_input(&shape, axis), 1), window.stride[axis]);
            as_size covered = as_add(sizes, window.before[axis], as_window_input(&powers->shape, axis));
            as_size end = as_add(sizes, last, as_window_reach(&window, axis));
            window.after[axis] = as_greater(sizes, as_sub(sizes, end, covered), 0);
        }
    }
    as_value *means = as_ir_pool(ir, powers, &window, AS_POOL_MEAN_WITH_PADDING, false);
    double area = (double)window.length[0] * (double)window.length[1];
    t->outputs[0] = root_of_sums(t, as_ir_with_scalar(ir, AS_EW_MUL, means, area));
}

void as_translate_global_lp_pool(const as_translation *t) {
    as_check_rank(t->ir, t->inputs[0], 2, AS_MAX_RANK);
    as_reduction sum = {AS_REDUCE_SUM, as_axis_range(2, t->inputs[0]->rank), 1};
    t->outputs[0] = root_of_sums(t, as_ir_reduce(t->ir, powers_of_input(t), NULL, sum));
}

/* The lengths that an input lists, after two dimensions of 1. */
static as_shape spatial_shape(const as_translation *t, int32_t input) {
    as_shape shape = as_shape_from_list(t, as_input_list(t, input));
    if (!as_fits_rank(t->ir, shape.rank + 2)) {
        return shape;
    }
    return as_shape_with_axis(as_shape_with_axis(shape, 0, 1), 0, 1);
}

/* Scatters into the padded image. The items and channels go last, so that they move as one slice. */
void as_translate_col2im(const as_translation *t) {
    as_ir *ir = t->ir;
    as_sizes *sizes = &ir->sizes;
    as_value *x = t->inputs[0];
    const as_shape image = spatial_shape(t, 1);
    const as_shape block = spatial_shape(t, 2);
    if (image.rank != block.rank || image.rank < 3) {
        as_invalid(ir, "its image_shape and block_shape must be equally long, and not empty");
    }
    as_shape padded = image;
    as_size before[AS_MAX_RANK] = {0};
    as_value *places = NULL;
    for (int32_t d = 2; d < image.rank && !as_failed(ir); d++) {
        as_window window = as_read_window((as_window_axes){t, &image, d - 2}, &block);
        as_size count = as_window_count(ir, &window, 1, image.dims[d]);
        before[d] = window.before[1];
        padded.dims[d] = as_add(sizes, image.dims[d], window.before[1] + window.after[1]);
        window.before[1] = 0;
        as_value *taps = as_window_taps(ir, &window, count);
        places = places ? as_join_taps(ir, places, padded.dims[d], taps, 1) : taps;
    }
    if (!places || !as_check_rank(ir, x, 3, 3) || as_failed(ir)) {
        return;
    }
    as_require_equal(ir, places->dims[0], x->dims[2], "there must be a column for each place of the block");
    padded.dims[0] = x->dims[0];
    padded.dims[1] = as_div_down(sizes, x->dims[1], places->dims[1]);
    as_size channels = as_product_of(sizes, &padded, 0, 2);
    x = as_ir_reshape(ir, x, &(as_shape){3, {channels, places->dims[1], places->dims[0]}});
    as_value *zeros = as_ir_expand(ir, as_ir_scalar(ir, x->dtype, 0),
                                   &(as_shape){2, {as_product_of(sizes, &padded, 2, padded.rank), channels}});
    as_value *y = as_ir_scatter(ir, zeros, as_ir_unsqueeze(ir, places, 2),
                                as_ir_transpose(ir, x, (as_order){{2, 1, 0, 3, 4, 5}}),
                                (as_indexing){AS_BY_TUPLES, 0, AS_SCATTER_ADD});
    y = as_ir_reshape(ir, as_ir_transpose(ir, y, as_order_move(as_plain_order(), 1, 0)), &padded);
    for (int32_t d = 2; d < image.rank && !as_failed(ir); d++) {
        y = as_ir_slice(ir, y, d, before[d], image.dims[d], 1);
    }
    t->outputs[0] = y;
}
