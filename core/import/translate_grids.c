/* Grids of coordinates, and sampling images at them. */
#include "core/import/translators.h"
#include "core/ops/common.h"
#include "core/ops/grid_sample.h"

void as_translate_grid_sample(const as_translation *t) {
    static const char *const names[] = {"linear", "bilinear", "nearest", "cubic", "bicubic", NULL};
    static const as_filter_mode modes[] = {AS_FILTER_LINEAR, AS_FILTER_LINEAR, AS_FILTER_NEAREST,
                                           AS_FILTER_CUBIC, AS_FILTER_CUBIC};
    static const char *const paddings[] = {"zeros", "border", "reflection", NULL};
    as_grid_sampling sampling = {.mode = modes[as_choice_attribute(t, "mode", names)]};
    sampling.padding = as_choice_attribute(t, "padding_mode", paddings);
    sampling.aligns_corners = as_integer_attribute(t, "align_corners", 0) != 0;
    t->outputs[0] = as_ir_grid_sample(t->ir, t->inputs[0], t->inputs[1], sampling);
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
