/*
 * Fourier transforms and their windows. A transform has a fixed length, and is a product with its basis,
 * which is computed in f64. The last dimension of a signal holds its real part, and perhaps its imaginary
 * part.
 */
#include <inttypes.h>
#include <math.h>

#include "core/import/translators.h"
#include "core/ir/host.h"
#include "core/ops/common.h"
#include "core/ops/conv.h"
#include "core/ops/pad.h"

enum {
    MAX_TRANSFORM_LENGTH = 1 << 12,
    BASIS_COPIES = 3 /* as it is made, under its window, and packed for the device */
};

static const double full_turn = 6.283185307179586;

typedef struct transform {
    int64_t length;
    int64_t inputs, input_parts; /* inputs up to the length that are left out are 0 */
    int64_t outputs, output_parts;
    bool is_inverse;
} transform;

/* A real result stands for a whole spectrum, in which most of the given bins are there twice. */
static double input_weight(const transform *own, int64_t input) {
    bool is_mirrored = own->output_parts == 1 && input > 0 && 2 * input != own->length;
    return own->is_inverse ? (is_mirrored ? 2 : 1) / (double)own->length : 1;
}

/* Whole quarter turns are exact, so the imaginary parts that must be 0 are. */
static double cosine_of(int64_t numerator, int64_t denominator) {
    int64_t phase = numerator % denominator;
    bool is_zero = 4 * phase == denominator || 4 * phase == 3 * denominator;
    return is_zero ? 0 : cos(full_turn * (double)phase / (double)denominator);
}

/* `cosines` has four entries for each step of the transform, so that a quarter turn is a whole offset. */
static void fill_basis(const transform *own, const double *cosines, as_ir_buffer *basis) {
    int64_t n = own->length;
    int64_t at = 0;
    for (int64_t row = 0; row < own->inputs * own->input_parts; row++) {
        int64_t input = row / own->input_parts;
        for (int64_t column = 0; column < own->outputs * own->output_parts; column++) {
            int64_t steps = input * (column / own->output_parts) % n;
            int64_t quarters = 4 + row % own->input_parts - column % own->output_parts;
            int64_t phase = 4 * (own->is_inverse ? steps : n - steps) + quarters * n;
            as_host_set_real(basis, at++, input_weight(own, input) * cosines[phase % (4 * n)]);
        }
    }
}

/* A matrix with a row for each part of each input, and a column for each part of each output. */
static as_value *make_basis(as_ir *ir, const transform *own) {
    as_shape shape = {2, {own->inputs * own->input_parts, own->outputs * own->output_parts}};
    if (BASIS_COPIES * as_fixed_count(&shape) > ir->element_budget) {
        as_unsupported(
            ir, "the basis of a transform of length %" PRId64 " is too large beside the model's weights",
            own->length);
    }
    double *cosines = as_ir_allocate(ir, 4 * own->length, sizeof *cosines);
    as_view basis = as_new_host_buffer(ir, AS_STORAGE_CONSTANT, AS_F32, &shape, as_plain_order());
    if (!cosines || as_failed(ir)) {
        return &ir->placeholder;
    }
    for (int64_t i = 0; i < 4 * own->length; i++) {
        cosines[i] = cosine_of(i, 4 * own->length);
    }
    fill_basis(own, cosines, basis.buffer);
    return as_ir_constant(ir, AS_F32, basis);
}

/* Input `index`, which holds one integer, or `absent`. */
static as_size read_size(const as_translation *t, int32_t index, as_size absent) {
    as_list list = as_input_list(t, index);
    if (list.given && list.count != 1) {
        as_invalid(t->ir, "input %d must hold one integer", index);
    }
    return as_settled(&t->ir->sizes, list.count == 1 ? list.items[0] : absent);
}

/* After a fault it is 1. */
static int64_t check_fixed(as_ir *ir, as_size size, int64_t most, const char *what) {
    if (!as_is_fixed(size)) {
        as_unsupported(ir, "%s must not depend on the sizes", what);
    } else if (size < 1) {
        as_invalid(ir, "%s is %" PRId64 "; it must be at least 1", what, size);
    } else if (size > most) {
        as_unsupported(ir, "%s is %" PRId64 ", and the most is %" PRId64, what, size, most);
    }
    return as_failed(ir) ? 1 : size;
}

static int64_t count_parts(as_ir *ir, const as_value *x) {
    as_check_float(ir, x);
    return check_fixed(ir, as_settled(&ir->sizes, x->dims[x->rank - 1]), 2, "the signal's last dimension");
}

static int32_t read_transform_axis(const as_translation *t, int32_t rank) {
    as_size named =
        t->opset < 20 ? as_constant(&t->ir->sizes, as_integer_attribute(t, "axis", 1)) : read_size(t, 2, -2);
    int32_t axis = as_check_axis(t, as_fixed_item(t, (as_list){true, 1, &named}, 0), rank);
    if (axis == rank - 1) {
        as_invalid(t->ir, "its axis is the last, which holds the real and imaginary parts");
    }
    return axis;
}

/* The transform along the last dimension but one, which is first cut or padded to the inputs. */
static as_value *apply_transform(as_ir *ir, as_value *x, const transform *own) {
    int32_t axis = x->rank - 2;
    as_size before[AS_MAX_RANK] = {0};
    as_size after[AS_MAX_RANK] = {0};
    after[axis] = as_settled(&ir->sizes, as_sub(&ir->sizes, own->inputs, x->dims[axis]));
    as_shape rows = x->shape;
    rows.rank--;
    rows.dims[axis] = own->inputs * own->input_parts;
    as_shape result = x->shape;
    result.dims[axis] = own->outputs;
    result.dims[axis + 1] = own->output_parts;
    x = as_ir_reshape(ir, as_ir_pad(ir, x, before, after, AS_PAD_CONSTANT, NULL), &rows);
    return as_ir_reshape(ir, as_ir_matmul(ir, x, make_basis(ir, own)), &result);
}

void as_translate_dft(const as_translation *t) {
    as_ir *ir = t->ir;
    as_value *x = t->inputs[0];
    if (!as_check_rank(ir, x, 2, AS_MAX_RANK)) {
        return;
    }
    int32_t axis = read_transform_axis(t, x->rank);
    bool is_onesided = as_integer_attribute(t, "onesided", 0) != 0;
    transform own = {.input_parts = count_parts(ir, x),
                     .is_inverse = as_integer_attribute(t, "inverse", 0) != 0};
    bool gives_reals = is_onesided && own.is_inverse;
    as_size given = x->dims[axis];
    as_size implied = gives_reals ? as_mul(&ir->sizes, as_sub(&ir->sizes, given, 1), 2) : given;
    own.length = check_fixed(ir, read_size(t, 1, implied), MAX_TRANSFORM_LENGTH, "the transform's length");
    own.inputs = gives_reals ? own.length / 2 + 1 : own.length;
    own.outputs = is_onesided && !gives_reals ? own.length / 2 + 1 : own.length;
    own.output_parts = gives_reals ? 1 : 2;
    if (as_failed(ir)) {
        return;
    }
    int32_t moved = x->rank - 2;
    x = apply_transform(ir, as_ir_transpose(ir, x, as_order_move(as_plain_order(), axis, moved)), &own);
    t->outputs[0] = as_failed(ir) ? x : as_ir_transpose(ir, x, as_order_move(as_plain_order(), moved, axis));
}

/* The basis as a convolution's filter, times the window unless that is NULL. */
static as_value *make_filter(as_ir *ir, const transform *own, as_value *window) {
    as_shape shape = {3, {own->length, own->input_parts, 2 * own->outputs}};
    as_value *basis = as_ir_reshape(ir, make_basis(ir, own), &shape);
    if (as_failed(ir)) {
        return basis;
    }
    as_value *filter = as_ir_transpose(ir, basis, (as_order){{2, 1, 0, 3, 4, 5}});
    if (!window) {
        return filter;
    }
    as_require_equal(ir, own->length, window->dims[0], "the window must be as long as a frame");
    return as_ir_binary(ir, AS_EW_MUL, filter, as_ir_cast(ir, window, AS_F32));
}

/* PyTorch exports a real signal without its last dimension. */
void as_translate_stft(const as_translation *t) {
    as_ir *ir = t->ir;
    as_value *x = t->inputs[0]->rank == 2 ? as_ir_unsqueeze(ir, t->inputs[0], 2) : t->inputs[0];
    as_value *window = as_input(t, 2);
    if (!as_check_rank(ir, x, 3, 3) || (window && !as_check_rank(ir, window, 1, 1))) {
        return;
    }
    as_size length = read_size(t, 3, window ? window->dims[0] : x->dims[1]);
    transform own = {.length = check_fixed(ir, length, MAX_TRANSFORM_LENGTH, "the frame's length")};
    own.inputs = own.length;
    own.input_parts = count_parts(ir, x);
    own.outputs = as_integer_attribute(t, "onesided", 1) ? own.length / 2 + 1 : own.length;
    own.output_parts = 2;
    int64_t step = check_fixed(ir, read_size(t, 1, 1), AS_MAX_WINDOW, "the frame's step");
    as_require_at_least(ir, x->dims[1], own.length, "the signal must be at least as long as a frame");
    const as_window frames = {.length = {1, own.length}, .stride = {1, step}, .dilation = {1, 1}};
    const as_order swapped = {{0, 2, 1, 3, 4, 5}};
    as_value *filter = make_filter(ir, &own, window);
    as_value *bins = as_ir_conv(ir, as_ir_transpose(ir, x, swapped), filter, &frames, 1, false);
    if (!as_failed(ir)) {
        as_shape shape = {4, {x->dims[0], bins->dims[2], own.outputs, 2}};
        t->outputs[0] = as_ir_reshape(ir, as_ir_transpose(ir, bins, swapped), &shape);
    }
}

/* A window is a sum of the cosines of 0, 1 and 2 turns over its period. The variant is a row of `weights`. */
void as_translate_cosine_window(const as_translation *t) {
    static const double weights[][3] = {{0.5, -0.5, 0}, {25.0 / 46, -21.0 / 46, 0}, {0.42, -0.5, 0.08}};
    as_ir *ir = t->ir;
    as_size length = read_size(t, 0, 0);
    as_require_at_least(ir, length, 0, "a length must not be negative");
    as_size period = as_sub(&ir->sizes, length, as_integer_attribute(t, "periodic", 1) == 0);
    as_value *places = as_ir_cast(ir, as_ir_iota(ir, AS_I64, 0, 1, length), AS_F64);
    as_value *turns =
        as_ir_binary(ir, AS_EW_DIV, places, as_ir_cast(ir, as_sizes_value(ir, &period, 1), AS_F64));
    as_value *sum = as_ir_scalar(ir, AS_F64, weights[t->variant][0]);
    for (int i = 1; i < 3 && weights[t->variant][i] != 0; i++) {
        as_value *cosine = as_ir_unary(ir, AS_EW_COS, as_ir_with_scalar(ir, AS_EW_MUL, turns, i * full_turn));
        sum = as_ir_binary(ir, AS_EW_ADD, as_ir_with_scalar(ir, AS_EW_MUL, cosine, weights[t->variant][i]),
                           sum);
    }
    t->outputs[0] = as_ir_cast(ir, sum, as_type_attribute(t, "output_datatype", AS_F32));
}
