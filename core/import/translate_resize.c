/* Resize and Upsample. Samples are placed exactly, in integers, by a scale that is a fraction. */
#include <math.h>

#include "core/base/dtype.h"
#include "core/import/translators.h"
#include "core/ops/arithmetic.h"
#include "core/ops/resize.h"

enum {
    EXACT_SCALE_BOTTOM = 256,       /* a scale of so many parts gives lengths in integers */
    CHANGING_SCALE_BOTTOM = 1 << 28 /* holds any f32 from 2^-5 on exactly */
};

typedef enum coordinates {
    HALF_PIXEL,
    HALF_PIXEL_SYMMETRIC,
    PYTORCH_HALF_PIXEL,
    ALIGN_CORNERS,
    ASYMMETRIC,
    TF_HALF_PIXEL
} coordinates;

typedef enum rounding {
    HALF_DOWN,
    HALF_UP,
    DOWN,
    UP,
    UP_IF_SHRINKING, /* opset 10's */
    NOT_ROUNDED
} rounding;

typedef struct fraction {
    as_size top, bottom;
} fraction;

/* Output index i is at (i * step + start) / unit in the input. */
typedef struct placement {
    as_size step, start, unit;
} placement;

static placement place(as_sizes *sizes, coordinates mode, fraction scale, as_size in, as_size out) {
    placement half = {as_mul(sizes, scale.bottom, 2), as_sub(sizes, scale.bottom, scale.top),
                      as_mul(sizes, scale.top, 2)};
    switch (mode) {
    case HALF_PIXEL_SYMMETRIC:
        half.start = as_add(sizes, half.start,
                            as_sub(sizes, as_mul(sizes, in, scale.top), as_mul(sizes, out, scale.bottom)));
        return half;
    case PYTORCH_HALF_PIXEL:
        half.start = as_mul(sizes, half.start, as_is_less(sizes, 1, out));
        return half;
    case ALIGN_CORNERS:
        return (placement){as_sub(sizes, in, 1), 0, as_greater(sizes, as_sub(sizes, out, 1), 1)};
    case ASYMMETRIC:
        return (placement){scale.bottom, 0, scale.top};
    case TF_HALF_PIXEL:
        return (placement){half.step, scale.bottom, half.unit};
    default:
        return half;
    }
}

/* Restates any rounding as rounding down. */
static placement with_rounding(as_sizes *sizes, placement at, rounding mode) {
    if (mode == UP || mode == UP_IF_SHRINKING) {
        as_size rounds_up = mode == UP ? 1 : as_is_less(sizes, at.unit, at.step);
        at.start = as_add(sizes, at.start, as_mul(sizes, rounds_up, as_sub(sizes, at.unit, 1)));
    } else if (mode <= HALF_UP) {
        as_size half = as_sub(sizes, at.unit, mode == HALF_DOWN);
        at = (placement){as_mul(sizes, at.step, 2), as_add(sizes, as_mul(sizes, at.start, 2), half),
                         as_mul(sizes, at.unit, 2)};
    }
    return at;
}

/* The first convergent of the continued fraction that rounds to the value: 7/10 for 0.7f. */
static fraction simplest_fraction(as_ir *ir, double value) {
    if (!(value > 0x1p-36 && value < 0x1p36)) {
        as_invalid(ir, "a scale is %g; it must be above 0 and of a usual size", value);
        return (fraction){1, 1};
    }
    double tops[2] = {1, floor(value)};
    double bottoms[2] = {0, 1};
    for (double rest = value; (float)(tops[1] / bottoms[1]) != (float)value && bottoms[1] < 0x1p37;) {
        rest = 1 / (rest - floor(rest));
        double top = floor(rest) * tops[1] + tops[0];
        double bottom = floor(rest) * bottoms[1] + bottoms[0];
        if (!(top < 0x1p61 && bottom < 0x1p61)) {
            break;
        }
        tops[0] = tops[1];
        tops[1] = top;
        bottoms[0] = bottoms[1];
        bottoms[1] = bottom;
    }
    return (fraction){(int64_t)tops[1], (int64_t)bottoms[1]};
}

/* floor(length * scale), rounded as the scale's type rounds. */
static as_size scaled_length(as_ir *ir, as_size length, as_size scale, as_dtype dtype) {
    as_cast_size(ir, length, AS_I64, dtype, &length);
    as_operate_on_sizes(ir, (as_operation){.op = AS_EW_MUL}, dtype, length, scale, &length);
    return as_real_op(&ir->sizes, AS_EXPR_FLOOR, length, 0);
}

/* Gives the new length for a scale, which is a real. */
static as_size read_scale(as_ir *ir, as_size scale, as_dtype dtype, as_size length, fraction *out) {
    as_sizes *sizes = &ir->sizes;
    int64_t code;
    if (!as_is_constant(sizes, scale, &code)) {
        *out = (fraction){scaled_length(ir, CHANGING_SCALE_BOTTOM, scale, AS_F64), CHANGING_SCALE_BOTTOM};
        return scaled_length(ir, length, scale, dtype);
    }
    double value = as_real_decode(code);
    *out = simplest_fraction(ir, value);
    bool is_exact = value * EXACT_SCALE_BOTTOM == floor(value * EXACT_SCALE_BOTTOM);
    return is_exact ? as_div_down(sizes, as_mul(sizes, length, out->top), out->bottom)
                    : scaled_length(ir, length, scale, dtype);
}

static fraction ratio(as_sizes *sizes, as_size to, as_size from) {
    as_size times;
    return as_try_divide(sizes, to, from, &times) && as_is_fixed(times) ? (fraction){times, 1}
                                                                        : (fraction){to, from};
}

typedef struct request {
    coordinates coordinates;
    rounding rounding;
    as_value *scales; /* or NULL, and then: */
    as_list sizes;
} request;

/* Fills in the scale and new length of each axis that changes, and their bits. */
static void read_lengths(const as_translation *t, const request *asked, fraction *scales,
                         as_resampling *out) {
    as_ir *ir = t->ir;
    const as_value *x = t->inputs[0];
    as_dtype dtype = asked->scales && asked->scales->dtype == AS_F64 ? AS_F64 : AS_F32;
    as_list list =
        asked->scales ? as_known_list(t, as_ir_cast(ir, asked->scales, dtype), "its scales") : asked->sizes;
    int32_t axes[AS_MAX_RANK];
    int32_t count = as_axes_from_list(t, as_attribute_list(t, "axes"), x->rank, axes);
    if (list.count != count) {
        as_invalid(ir, "it has %d scales or sizes; it needs %d", list.count, count);
    }
    for (int32_t i = 0; i < count && !as_failed(ir); i++) {
        int32_t d = axes[i];
        as_size length = list.items[i];
        if (asked->scales) {
            length = read_scale(ir, list.items[i], dtype, x->dims[d], &scales[d]);
        } else {
            scales[d] = ratio(&ir->sizes, length, x->dims[d]);
        }
        if (!as_proves_equal(&ir->sizes, scales[d].top, scales[d].bottom)) {
            out->axis_bits |= 1 << d;
            as_require_at_least(ir, x->dims[d], 1, "the input must not be empty");
            as_require_at_least(ir, length, 1, "the output must not be empty");
            out->length[d] = as_settled(&ir->sizes, length);
        }
    }
}

static bool is_power_of_two(fraction scale) {
    return scale.bottom == 1 && as_is_fixed(scale.top) && __builtin_popcountll((uint64_t)scale.top) == 1;
}

/* PyTorch exports its nearest mode as asymmetric and rounded down, and itself rounds the place in f32. */
static void resize(const as_translation *t, const request *asked) {
    as_ir *ir = t->ir;
    as_value *x = t->inputs[0];
    fraction scales[AS_MAX_RANK] = {0};
    as_resampling resampling = {.mode = asked->rounding == NOT_ROUNDED ? AS_RESIZE_LINEAR : AS_RESIZE_FLOOR};
    read_lengths(t, asked, scales, &resampling);
    for (int32_t d = 0; d < x->rank; d++) {
        if (resampling.axis_bits >> d & 1) {
            placement at = place(&ir->sizes, asked->coordinates, scales[d], x->dims[d], resampling.length[d]);
            at = with_rounding(&ir->sizes, at, asked->rounding);
            resampling.step[d] = at.step;
            resampling.start[d] = at.start;
            resampling.unit[d] = at.unit;
            bool as_pytorch =
                asked->coordinates == ASYMMETRIC && asked->rounding == DOWN && !is_power_of_two(scales[d]);
            resampling.mode = as_pytorch ? AS_RESIZE_FLOOR_F32 : resampling.mode;
        }
    }
    bool through_floats = as_dtype_bytes(x->dtype) == 1 && asked->rounding != NOT_ROUNDED;
    as_value *resized = as_ir_resize(ir, through_floats ? as_ir_cast(ir, x, AS_F32) : x, &resampling);
    t->outputs[0] = as_ir_cast(ir, resized, x->dtype);
}

static bool is_linear(const as_translation *t) {
    static const char *const modes[] = {"nearest", "linear", "bilinear", NULL};
    return as_choice_attribute(t, "mode", modes) > 0;
}

void as_translate_upsample(const as_translation *t) {
    as_value *scales = as_input(t, 1) ? as_input(t, 1) : as_value_attribute(t, "scales");
    resize(t, &(request){ASYMMETRIC, is_linear(t) ? NOT_ROUNDED : DOWN, scales, {0}});
}

void as_translate_resize(const as_translation *t) {
    static const char *const coordinate_modes[] = {"half_pixel",
                                                   "half_pixel_symmetric",
                                                   "pytorch_half_pixel",
                                                   "align_corners",
                                                   "asymmetric",
                                                   "tf_half_pixel_for_nn",
                                                   NULL};
    static const char *const roundings[] = {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil", NULL};
    static const char *const policies[] = {"stretch", NULL};
    bool linear = is_linear(t);
    if (t->opset < 11) {
        resize(t, &(request){ASYMMETRIC, linear ? NOT_ROUNDED : UP_IF_SHRINKING, as_input(t, 1), {0}});
        return;
    }
    request asked = {.coordinates = (coordinates)as_choice_attribute(t, "coordinate_transformation_mode",
                                                                     coordinate_modes)};
    asked.rounding = linear ? NOT_ROUNDED : (rounding)as_choice_attribute(t, "nearest_mode", roundings);
    as_choice_attribute(t, "keep_aspect_ratio_policy", policies);
    if (linear && as_integer_attribute(t, "antialias", 0)) {
        as_unsupported(t->ir, "it asks for antialias");
    }
    asked.sizes = as_input_list(t, 3);
    asked.scales = asked.sizes.count > 0 ? NULL : as_input(t, 2);
    resize(t, &asked);
}
