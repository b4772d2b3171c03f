/* Grids of coordinates, and sampling images at them. */
#include "core/import/translators.h"
#include "core/ops/common.h"
#include "core/ops/grid_sample.h"
#include "core/ops/reduce.h"

static as_value *real_size(as_ir *ir, as_size size) {
    return as_ir_cast(ir, as_sizes_value(ir, &size, 1), AS_F64);
}

/* A coordinate in pixels, brought to at most one pixel outside in a way that samples the same. */
static as_value *to_pixels(as_ir *ir, as_value *coordinate, as_size length, as_grid_sampling sampling) {
    as_size span = as_sub(&ir->sizes, length, sampling.aligns_corners);
    as_value *place = as_ir_with_scalar(ir, AS_EW_ADD, coordinate, 1);
    place = as_ir_binary(ir, AS_EW_MASK, as_ir_not(ir, as_ir_unary(ir, AS_EW_IS_NAN, place)), place);
    if (sampling.padding == AS_GRID_REFLECTION) {
        place = as_ir_with_scalar(ir, AS_EW_FMOD, as_ir_unary(ir, AS_EW_ABS, place), 4);
        place = as_ir_binary(ir, AS_EW_MIN, place,
                             as_ir_binary(ir, AS_EW_SUB, as_ir_scalar(ir, AS_F64, 4), place));
    }
    place = as_ir_binary(ir, AS_EW_MUL, as_ir_with_scalar(ir, AS_EW_MUL, place, 0.5), real_size(ir, span));
    place = sampling.aligns_corners ? place : as_ir_with_scalar(ir, AS_EW_SUB, place, 0.5);
    bool clamps = sampling.padding != AS_GRID_ZEROS;
    place = as_ir_with_scalar(ir, AS_EW_MAX, place, clamps ? 0 : -1);
    return as_ir_binary(ir, AS_EW_MIN, place, real_size(ir, as_sub(&ir->sizes, length, clamps)));
}

/* Of each sample, as [item][sample][a tap of each axis]. The indices are all inside. */
typedef struct volume_taps {
    as_value *indices, *weights;
} volume_taps;

static volume_taps taps_along(as_ir *ir, as_value *place, as_size length, int32_t axis, bool is_nearest) {
    as_value *first = as_ir_unary(ir, is_nearest ? AS_EW_ROUND : AS_EW_FLOOR, place);
    as_value *taps = as_along_axis(ir, as_ir_iota(ir, AS_I64, 0, 1, is_nearest ? 1 : 2), axis, 5);
    as_value *wanted = as_ir_binary(ir, AS_EW_ADD, as_ir_cast(ir, first, AS_I64), taps);
    as_size last = as_sub(&ir->sizes, length, 1);
    as_value *indices = as_ir_binary(ir, AS_EW_MIN, as_ir_with_scalar(ir, AS_EW_MAX, wanted, 0),
                                     as_sizes_value(ir, &last, 1));
    as_value *weights = as_ir_scalar(ir, AS_F64, 1);
    if (!is_nearest) {
        as_value *distance = as_ir_binary(ir, AS_EW_SUB, as_ir_binary(ir, AS_EW_SUB, place, first),
                                          as_ir_cast(ir, taps, AS_F64));
        weights = as_ir_binary(ir, AS_EW_SUB, weights, as_ir_unary(ir, AS_EW_ABS, distance));
    }
    return (volume_taps){
        indices, as_ir_binary(ir, AS_EW_MASK, as_ir_binary(ir, AS_EW_EQUAL, indices, wanted), weights)};
}

/* The cast up keeps the coordinates out of 16 bits. */
static volume_taps find_taps(as_ir *ir, const as_value *x, as_value *grid, as_grid_sampling sampling) {
    as_shape samples = {5, {grid->dims[0], as_product_of(&ir->sizes, &grid->shape, 1, 4), 1, 1, 3}};
    grid = as_ir_cast(ir, as_ir_reshape(ir, grid, &samples), AS_F64);
    volume_taps all = {0};
    for (int32_t d = 2; d < 5; d++) {
        as_require_at_least(ir, x->dims[d], 1, "the input must not be empty");
        as_value *place = to_pixels(ir, as_ir_slice(ir, grid, 4, 4 - d, 1, 1), x->dims[d], sampling);
        volume_taps own = taps_along(ir, place, x->dims[d], d, sampling.mode == AS_FILTER_NEAREST);
        if (all.indices) {
            as_value *outer = as_ir_binary(ir, AS_EW_MUL, all.indices, as_sizes_value(ir, &x->dims[d], 1));
            own.indices = as_ir_binary(ir, AS_EW_ADD, outer, own.indices);
            own.weights = as_ir_binary(ir, AS_EW_MUL, all.weights, own.weights);
        }
        all = own;
    }
    return all;
}

/* Gathers the channels of each sample's corners, and sums them by their weights. */
static as_value *sample_volume(as_ir *ir, as_value *x, as_value *grid, as_grid_sampling sampling) {
    if (sampling.mode == AS_FILTER_CUBIC) {
        as_unsupported(ir, "a volume has no cubic mode");
    }
    if (!as_check_rank(ir, grid, 5, 5) || !as_check_float(ir, x) || !as_check_float(ir, grid)) {
        return NULL;
    }
    as_require_equal(ir, x->dims[0], grid->dims[0], "there must be a grid for each volume");
    as_require_equal(ir, 3, grid->dims[4], "the grid must have three coordinates for each sample");
    volume_taps taps = find_taps(ir, x, grid, sampling);
    const as_shape corners = {
        4, {x->dims[0], taps.indices->dims[1], sampling.mode == AS_FILTER_NEAREST ? 1 : 8, 1}};
    const as_shape voxels = {3, {x->dims[0], as_product_of(&ir->sizes, &x->shape, 2, 5), x->dims[1]}};
    as_value *table = as_ir_reshape(ir, as_ir_transpose(ir, x, as_channels_last(5)), &voxels);
    as_value *values = as_ir_gather(ir, table, as_ir_reshape(ir, taps.indices, &corners), AS_BY_TUPLES, 1);
    as_value *weights = as_ir_cast(ir, as_ir_reshape(ir, taps.weights, &corners), x->dtype);
    values = as_ir_binary(ir, AS_EW_MASK, weights, as_ir_binary(ir, AS_EW_MUL, values, weights));
    as_value *sums = as_ir_reduce(ir, values, NULL, (as_reduction){AS_REDUCE_SUM, 1U << 2, 1});
    as_shape out = grid->shape;
    out.dims[4] = x->dims[1];
    return as_ir_transpose(ir, as_ir_reshape(ir, sums, &out), as_order_move(as_plain_order(), 4, 1));
}

void as_translate_grid_sample(const as_translation *t) {
    static const char *const names[] = {"linear", "bilinear", "nearest", "cubic", "bicubic", NULL};
    static const as_filter_mode modes[] = {AS_FILTER_LINEAR, AS_FILTER_LINEAR, AS_FILTER_NEAREST,
                                           AS_FILTER_CUBIC, AS_FILTER_CUBIC};
    static const char *const paddings[] = {"zeros", "border", "reflection", NULL};
    as_grid_sampling sampling = {.mode = modes[as_choice_attribute(t, "mode", names)]};
    sampling.padding = as_choice_attribute(t, "padding_mode", paddings);
    sampling.aligns_corners = as_integer_attribute(t, "align_corners", 0) != 0;
    t->outputs[0] = (t->inputs[0]->rank == 5 ? sample_volume : as_ir_grid_sample)(t->ir, t->inputs[0],
                                                                                  t->inputs[1], sampling);
}

/* The centers of so many pixels, from -1 to 1. A single one with aligned corners is at -1. */
static as_value *pixel_centers(const as_translation *t, as_size count) {
    as_ir *ir = t->ir;
    as_sizes *sizes = &ir->sizes;
    bool aligned = as_integer_attribute(t, "align_corners", 0) != 0;
    as_size span = aligned ? as_greater(sizes, as_sub(sizes, count, 1), 1) : count;
    as_value *doubled = as_ir_iota(ir, AS_I64, as_sub(sizes, !aligned, span), 2, count);
    return as_ir_binary(ir, AS_EW_DIV, as_ir_cast(ir, doubled, AS_F32),
                        as_ir_cast(ir, as_sizes_value(ir, &span, 1), AS_F32));
}

/* A sum of element-wise products, which unlike a matrix product can stay in f32. */
void as_translate_affine_grid(const as_translation *t) {
    as_ir *ir = t->ir;
    as_value *theta = t->inputs[0];
    as_shape image = as_shape_from_list(t, as_input_list(t, 1));
    if (image.rank != 4 && image.rank != 5) {
        as_invalid(ir, "its size has %d items; it needs 4 or 5", image.rank);
    }
    if (!as_check_rank(ir, theta, 3, 3) || !as_check_float(ir, theta) || as_failed(ir)) {
        return;
    }
    int32_t spatial = image.rank - 2;
    as_require_equal(ir, image.dims[0], theta->dims[0], "there must be a matrix for each image");
    as_require_equal(ir, spatial, theta->dims[1], "a matrix must have a row for each coordinate");
    as_require_equal(ir, spatial + 1, theta->dims[2], "a matrix must have one more column than rows");
    as_shape column = {image.rank, {theta->dims[0], 1, 1, 1, 1}};
    column.dims[image.rank - 1] = spatial;
    as_value *grid = as_ir_reshape(ir, as_ir_slice(ir, theta, 2, spatial, 1, 1), &column);
    for (int32_t i = 0; i < spatial; i++) {
        as_value *factor = as_ir_reshape(ir, as_ir_slice(ir, theta, 2, i, 1, 1), &column);
        as_value *centers = pixel_centers(t, image.dims[image.rank - 1 - i]);
        as_value *term =
            as_ir_binary(ir, AS_EW_MUL, factor, as_along_axis(ir, centers, spatial - i, image.rank));
        grid = as_ir_binary(ir, AS_EW_ADD, grid, term);
    }
    t->outputs[0] = as_ir_cast(ir, grid, theta->dtype);
}
