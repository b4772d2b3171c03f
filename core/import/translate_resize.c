/* Resize and Upsample. Samples are placed exactly, in integers, by a scale that is a fraction. */
#include <math.h>

#include "core/base/dtype.h"
#include "core/import/translators.h"
#include "core/ops/arithmetic.h"
#include "core/ops/resample.h"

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
    TF_HALF_PIXEL,
    TF_CROP
} coordinates;

typedef enum rounding {
    HALF_DOWN,
    HALF_UP,
    DOWN,
    UP,
    UP_IF_SHRINKING, /* opset 10's */
    NOT_ROUNDED
} rounding;

typedef enum aspect_policy {
    STRETCH,
    NOT_LARGER,
    NOT_SMALLER
} aspect_policy;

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
    aspect_policy policy;
    bool is_cubic, antialiases;
} request;

/* What is asked of one axis. */
typedef struct change {
    as_size length;
    fraction scale;
    fraction from, to; /* TF_CROP's region, as shares of the axis, in rising order */
    int32_t axis;
    bool is_cropped, is_flipped;
} change;

/* Gives all axes the least or the greatest of their scales. */
static void keep_aspect_ratio(as_sizes *sizes, aspect_policy policy, const as_value *x, change *changes,
                              int32_t count) {
    fraction scale = changes[0].scale;
    for (int32_t i = 1; i < count; i++) {
        fraction other = changes[i].scale;
        as_size ours = as_mul(sizes, scale.top, other.bottom);
        as_size theirs = as_mul(sizes, other.top, scale.bottom);
        as_size wins =
            policy == NOT_LARGER ? as_is_less(sizes, theirs, ours) : as_is_less(sizes, ours, theirs);
        scale = (fraction){as_select(sizes, wins, other.top, scale.top),
                           as_select(sizes, wins, other.bottom, scale.bottom)};
    }
    for (int32_t i = 0; i < count; i++) {
        as_size doubled = as_mul(sizes, as_mul(sizes, x->dims[changes[i].axis], scale.top), 2);
        changes[i].scale = scale;
        changes[i].length =
            as_div_down(sizes, as_add(sizes, doubled, scale.bottom), as_mul(sizes, scale.bottom, 2));
    }
}

static fraction signed_fraction(as_ir *ir, double value) {
    if (fabs(value) < 0x1p-24) {
        return (fraction){0, 1};
    }
    if (!(fabs(value) < 0x1p24)) {
        as_invalid(ir, "its roi holds %g; 0 and 1 are the ends of an axis", value);
        return (fraction){0, 1};
    }
    fraction magnitude = simplest_fraction(ir, fabs(value));
    return (fraction){value < 0 ? -magnitude.top : magnitude.top, magnitude.bottom};
}

static void read_region(const as_translation *t, change *changes, int32_t count) {
    as_ir *ir = t->ir;
    as_list roi = as_known_list(t, as_input(t, 1) ? as_ir_cast(ir, t->inputs[1], AS_F32) : NULL, "its roi");
    if (roi.count != 2 * count) {
        as_invalid(ir, "its roi has %d items; it needs %d", roi.count, 2 * count);
        return;
    }
    for (int32_t i = 0; i < count; i++) {
        double start = as_real_decode(as_fixed_item(t, roi, i));
        double end = as_real_decode(as_fixed_item(t, roi, count + i));
        changes[i].is_cropped = start != 0 || end != 1;
        changes[i].is_flipped = end < start;
        changes[i].from = signed_fraction(ir, changes[i].is_flipped ? end : start);
        changes[i].to = signed_fraction(ir, changes[i].is_flipped ? start : end);
    }
}

/* Fills changes[AS_MAX_RANK] for the axes that the node names, and gives their count. */
static int32_t read_changes(const as_translation *t, const request *asked, change *changes) {
    as_ir *ir = t->ir;
    const as_value *x = t->inputs[0];
    as_dtype dtype = asked->scales && asked->scales->dtype == AS_F64 ? AS_F64 : AS_F32;
    as_list list =
        asked->scales ? as_known_list(t, as_ir_cast(ir, asked->scales, dtype), "its scales") : asked->sizes;
    int32_t axes[AS_MAX_RANK];
    int32_t count = as_axes_from_list(t, as_attribute_list(t, "axes"), x->rank, axes);
    if (list.count != count) {
        as_invalid(ir, "it has %d scales or sizes; it needs %d", list.count, count);
        return 0;
    }
    for (int32_t i = 0; i < count; i++) {
        change *own = &changes[i];
        *own = (change){.axis = axes[i], .length = list.items[i]};
        if (asked->scales) {
            own->length = read_scale(ir, list.items[i], dtype, x->dims[own->axis], &own->scale);
        } else {
            own->scale = ratio(&ir->sizes, own->length, x->dims[own->axis]);
        }
    }
    if (asked->policy != STRETCH && !asked->scales && count > 0) {
        keep_aspect_ratio(&ir->sizes, asked->policy, x, changes, count);
    }
    if (asked->coordinates == TF_CROP) {
        read_region(t, changes, count);
    }
    return as_failed(ir) ? 0 : count;
}

/* The first and last samples are at the region's ends. A single one is in its middle. */
static placement place_in_region(as_sizes *sizes, const change *own, as_size in) {
    as_size last = as_sub(sizes, in, 1);
    as_size from = as_mul(sizes, as_mul(sizes, own->from.top, own->to.bottom), last);
    as_size to = as_mul(sizes, as_mul(sizes, own->to.top, own->from.bottom), last);
    as_size step = as_sub(sizes, to, from);
    as_size is_single = as_is_equal(sizes, own->length, 1);
    as_size steps = as_select(sizes, is_single, 2, as_sub(sizes, own->length, 1));
    return (placement){step, as_add(sizes, as_mul(sizes, from, steps), as_mul(sizes, is_single, step)),
                       as_mul(sizes, as_mul(sizes, own->from.bottom, own->to.bottom), steps)};
}

/* Samples outside the input get extrapolation_value, and a region that is given backwards is turned round. */
static as_value *finish_region(const as_translation *t, const change *own, as_value *out) {
    as_ir *ir = t->ir;
    as_sizes *sizes = &ir->sizes;
    as_size in = t->inputs[0]->dims[own->axis];
    if (own->from.top < 0 || own->to.top > own->to.bottom) {
        placement at = place_in_region(sizes, own, in);
        as_size end = as_mul(sizes, as_sub(sizes, in, 1), at.unit);
        as_value *places = as_ir_iota(ir, AS_I64, at.start, at.step, own->length);
        as_value *outside = as_ir_binary(ir, AS_EW_MAX, as_ir_with_scalar(ir, AS_EW_LESS, places, 0),
                                         as_ir_binary(ir, AS_EW_LESS, as_sizes_value(ir, &end, 1), places));
        as_value *filler = as_ir_scalar(ir, AS_F32, as_real_attribute(t, "extrapolation_value", 0));
        out = as_ir_select(ir, as_along_axis(ir, outside, own->axis, out->rank),
                           as_ir_cast(ir, filler, out->dtype), out);
    }
    return own->is_flipped ? as_ir_slice(ir, out, own->axis, as_sub(sizes, own->length, 1), own->length, -1)
                           : out;
}

static bool is_power_of_two(fraction scale) {
    return scale.bottom == 1 && as_is_fixed(scale.top) && __builtin_popcountll((uint64_t)scale.top) == 1;
}

/* PyTorch exports its nearest mode as asymmetric and rounded down, and itself rounds the place in f32. */
static void add_change(const as_translation *t, const request *asked, change *own, as_resampling *out) {
    as_ir *ir = t->ir;
    as_sizes *sizes = &ir->sizes;
    int32_t d = own->axis;
    as_size in = t->inputs[0]->dims[d];
    as_require_at_least(ir, in, 1, "the input must not be empty");
    as_require_at_least(ir, own->length, 1, "the output must not be empty");
    own->length = as_settled(sizes, own->length);
    placement at = asked->coordinates == TF_CROP
                       ? place_in_region(sizes, own, in)
                       : place(sizes, asked->coordinates, own->scale, in, own->length);
    at = with_rounding(sizes, at, asked->rounding);
    out->axis_bits |= 1 << d;
    out->length[d] = own->length;
    out->step[d] = at.step;
    out->start[d] = at.start;
    out->unit[d] = at.unit;
    if (asked->coordinates == ASYMMETRIC && asked->rounding == DOWN && !is_power_of_two(own->scale)) {
        out->mode = AS_RESIZE_FLOOR_F32;
    }
}

static as_filter read_filter(const as_translation *t, const request *asked, const change *changes,
                             int32_t count) {
    as_filter filter = {.mode = asked->is_cubic ? AS_FILTER_CUBIC : AS_FILTER_LINEAR};
    filter.excludes_outside = as_integer_attribute(t, "exclude_outside", 0) != 0;
    filter.cubic_a = as_real_attribute(t, "cubic_coeff_a", -0.75F);
    for (int32_t i = 0; i < count; i++) {
        filter.wide[changes[i].axis] = asked->antialiases ? changes[i].scale.bottom : 1;
        filter.narrow[changes[i].axis] = asked->antialiases ? changes[i].scale.top : 1;
    }
    return filter;
}

static void resize(const as_translation *t, const request *asked) {
    as_ir *ir = t->ir;
    as_value *x = t->inputs[0];
    change changes[AS_MAX_RANK];
    int32_t count = read_changes(t, asked, changes);
    as_resampling resampling = {.mode = asked->rounding == NOT_ROUNDED ? AS_RESIZE_LINEAR : AS_RESIZE_FLOOR};
    for (change *own = changes; own < changes + count; own++) {
        if (own->is_cropped || !as_proves_equal(&ir->sizes, own->scale.top, own->scale.bottom)) {
            add_change(t, asked, own, &resampling);
        }
    }
    as_value *out;
    if (asked->is_cubic || asked->antialiases) {
        as_filter filter = read_filter(t, asked, changes, count);
        out = as_ir_resample(ir, x, &resampling, &filter);
    } else {
        bool through_floats = as_dtype_bytes(x->dtype) == 1 && asked->rounding != NOT_ROUNDED;
        out = as_ir_resize(ir, through_floats ? as_ir_cast(ir, x, AS_F32) : x, &resampling);
    }
    for (int32_t i = 0; i < count && !as_failed(ir); i++) {
        out = changes[i].is_cropped ? finish_region(t, &changes[i], out) : out;
    }
    t->outputs[0] = as_ir_cast(ir, out, x->dtype);
}

/* `nearest` is how the nearest mode rounds. */
static request read_mode(const as_translation *t, coordinates mode, rounding nearest) {
    static const char *const names[] = {"nearest", "linear", "bilinear", "cubic", NULL};
    int chosen = as_choice_attribute(t, "mode", names);
    return (request){.coordinates = mode,
                     .rounding = chosen > 0 ? NOT_ROUNDED : nearest,
                     .is_cubic = chosen == 3,
                     .antialiases = chosen > 0 && as_integer_attribute(t, "antialias", 0)};
}

void as_translate_upsample(const as_translation *t) {
    request asked = read_mode(t, ASYMMETRIC, DOWN);
    asked.scales = as_input(t, 1) ? as_input(t, 1) : as_value_attribute(t, "scales");
    resize(t, &asked);
}

void as_translate_resize(const as_translation *t) {
    static const char *const coordinate_modes[] = {
        "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
        "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize", NULL};
    static const char *const roundings[] = {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil", NULL};
    static const char *const policies[] = {"stretch", "not_larger", "not_smaller", NULL};
    if (t->opset < 11) {
        request asked = read_mode(t, ASYMMETRIC, UP_IF_SHRINKING);
        asked.scales = as_input(t, 1);
        resize(t, &asked);
        return;
    }
    coordinates mode =
        (coordinates)as_choice_attribute(t, "coordinate_transformation_mode", coordinate_modes);
    request asked = read_mode(t, mode, (rounding)as_choice_attribute(t, "nearest_mode", roundings));
    asked.policy = (aspect_policy)as_choice_attribute(t, "keep_aspect_ratio_policy", policies);
    asked.sizes = as_input_list(t, 3);
    asked.scales = asked.sizes.count > 0 ? NULL : as_input(t, 2);
    resize(t, &asked);
}
