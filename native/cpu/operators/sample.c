/* Resample and grid_sample, whose results are weighted sums of the pixels around a place. */
#include <math.h>

#include "core/ops/grid_sample.h"
#include "native/cpu/operators/pixel_runs.h"

as_cpu_kernel as_cpu_resample, as_cpu_grid_sample;

/* The polynomials are factored, so that they are exactly 0 at whole distances. */
static float filter_weight(int64_t mode, float distance, float a) {
    float d = fabsf(distance);
    if (mode == AS_FILTER_LINEAR) {
        return d < 1 ? 1 - d : 0;
    }
    if (d < 1) {
        return (d - 1) * (((a + 2) * d - 1) * d - 1);
    }
    return d < 2 ? a * (d - 1) * (d - 2) * (d - 2) : 0;
}

/* A pixel with a weight of 0 is left out, since 0 times infinity would spread NaN. */
static void add_pixel(const run *at, int64_t offset, float weight, float *restrict values) {
    if (weight != 0) {
        float pixel[AS_CPU_RUN];
        as_cpu_load(pixel, at->call->operands[AS_OPERAND_A], at->call->layer->dtypes[AS_OPERAND_A], offset, 1,
                    at->count);
        for (int64_t i = 0; i < at->count; i++) {
            values[i] += weight * pixel[i];
        }
    }
}

/* Along one axis, the filter is at `index + fraction`, and covers the taps from 1 - reach to reach. */
typedef struct footprint {
    int64_t index, reach, length;
    float fraction, scale;
} footprint;

static footprint find_footprint(const run *at, int axis) {
    const as_cpu_call *call = at->call;
    const int64_t *place = &call->sizes[axis * AS_RESIZE_AXIS_SIZES];
    const int64_t *stretch = &call->sizes[axis * AS_RESAMPLE_AXIS_SIZES];
    int64_t unit = place[AS_RESIZE_UNIT];
    int64_t position = at->pixel[axis] * place[AS_RESIZE_STEP] + place[AS_RESIZE_START];
    int64_t index = as_floor_div(position, unit);
    float scale = fminf((float)stretch[AS_RESAMPLE_NARROW] / (float)stretch[AS_RESAMPLE_WIDE], 1);
    return (footprint){index, (int64_t)ceilf((float)call->layer->attributes[AS_ATTRIBUTE_MODE] / scale),
                       call->sizes[AS_PLANE_H + axis], (float)(position - index * unit) / (float)unit, scale};
}

static float tap_weight(const int64_t *attributes, const footprint *along, int64_t tap) {
    int64_t index = along->index + tap;
    if (attributes[AS_RESAMPLE_EXCLUDE_OUTSIDE] && (index < 0 || index >= along->length)) {
        return 0;
    }
    return filter_weight(attributes[AS_ATTRIBUTE_MODE], ((float)tap - along->fraction) * along->scale,
                         as_attribute_to_float(attributes[AS_RESAMPLE_CUBIC_A]));
}

/* The weighted sum of one row. It gives the sum of the weights. */
static float filter_row(const run *at, int64_t row, const footprint *x, float *values) {
    float total = 0;
    fill(values, 0, at->count);
    for (int64_t tap = 1 - x->reach; tap <= x->reach; tap++) {
        float weight = tap_weight(at->call->layer->attributes, x, tap);
        add_pixel(at, offset_of(at, row, as_clamp(x->index + tap, 0, x->length - 1)), weight, values);
        total += weight;
    }
    return total;
}

static void resample_pixel(const run *at, float *values) {
    footprint y = find_footprint(at, 0);
    footprint x = find_footprint(at, 1);
    float total = 0;
    fill(values, 0, at->count);
    for (int64_t tap = 1 - y.reach; tap <= y.reach; tap++) {
        float weight = tap_weight(at->call->layer->attributes, &y, tap);
        if (weight != 0) {
            float row[AS_CPU_RUN];
            total += weight * filter_row(at, as_clamp(y.index + tap, 0, y.length - 1), &x, row);
            for (int64_t i = 0; i < at->count; i++) {
                values[i] += weight * row[i];
            }
        }
    }
    for (int64_t i = 0; i < at->count && total != 0; i++) {
        values[i] /= total;
    }
}

static void for_each_pixel(const run *whole, float *values, void (*compute)(const run *, float *)) {
    run at = *whole;
    for (int64_t i = 0; i < whole->pixels; i++, at.pixel[1]++) {
        compute(&at, values + i * at.count);
    }
}

static void resample_run(const run *at, float *values) {
    for_each_pixel(at, values, resample_pixel);
}

void as_cpu_resample(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    for_each_run(call, first, end, resample_run);
}

enum {
    MAX_TAPS = 2 * AS_FILTER_CUBIC
};
static const float grid_cubic_a = -0.75F;

/* Every index is inside the image. */
typedef struct taps {
    int count;
    int64_t indices[MAX_TAPS];
    float weights[MAX_TAPS];
} taps;

static int64_t reflection_period(const int64_t *attributes, int64_t length) {
    return 2 * (length - attributes[AS_GRID_ALIGN_CORNERS]);
}

/* A coordinate in pixels, brought near the image in a way that does not change what is sampled. */
static float to_pixels(const int64_t *attributes, float coordinate, int64_t length) {
    float shifted = isnan(coordinate) ? 0 : coordinate + 1;
    float place = attributes[AS_GRID_ALIGN_CORNERS] ? shifted / 2 * (float)(length - 1)
                                                    : (shifted * (float)length - 1) / 2;
    if (attributes[AS_GRID_PADDING] != AS_GRID_REFLECTION) {
        return fminf(fmaxf(place, -MAX_TAPS), (float)(length + MAX_TAPS));
    }
    int64_t period = reflection_period(attributes, length);
    return isfinite(place) && period > 0 ? fmodf(place, (float)period) : 0;
}

static int64_t padded_index(const int64_t *attributes, int64_t index, int64_t length) {
    if (attributes[AS_GRID_PADDING] != AS_GRID_REFLECTION) {
        return as_clamp(index, 0, length - 1);
    }
    int64_t period = as_max(reflection_period(attributes, length), 1);
    int64_t phase = index - as_floor_div(index, period) * period;
    return phase < length ? phase : period - phase - !attributes[AS_GRID_ALIGN_CORNERS];
}

static taps find_taps(const int64_t *attributes, float coordinate, int64_t length) {
    int64_t mode = attributes[AS_ATTRIBUTE_MODE];
    bool nearest = mode == AS_FILTER_NEAREST;
    float place = to_pixels(attributes, coordinate, length);
    float whole = nearest ? rintf(place) : floorf(place);
    taps found = {.count = nearest ? 1 : 2 * (int)mode};
    for (int i = 0; i < found.count; i++) {
        int64_t tap = nearest ? 0 : i + 1 - mode;
        int64_t index = (int64_t)whole + tap;
        found.indices[i] = padded_index(attributes, index, length);
        if (attributes[AS_GRID_PADDING] != AS_GRID_ZEROS || found.indices[i] == index) {
            found.weights[i] = nearest ? 1 : filter_weight(mode, (float)tap - (place - whole), grid_cubic_a);
        }
    }
    return found;
}

/* `strided` is an offset and three strides. */
static int64_t locate(const int64_t *strided, int64_t image, int64_t row, int64_t column) {
    return strided[0] + image * strided[1] + row * strided[2] + column * strided[3];
}

static void grid_sample_pixel(const run *at, float *values) {
    const as_cpu_call *call = at->call;
    const int64_t *sizes = call->sizes;
    int64_t place = locate(&sizes[AS_GRID_PLACES], at->image, at->pixel[0], at->pixel[1]);
    float coordinates[2];
    as_cpu_load(coordinates, call->operands[AS_OPERAND_B], call->layer->dtypes[AS_OPERAND_B], place,
                sizes[AS_GRID_COORDINATE_STRIDE], 2);
    taps x = find_taps(call->layer->attributes, coordinates[0], sizes[AS_PLANE_W]);
    taps y = find_taps(call->layer->attributes, coordinates[1], sizes[AS_PLANE_H]);
    fill(values, 0, at->count);
    for (int r = 0; r < y.count; r++) {
        for (int s = 0; s < x.count; s++) {
            int64_t pixel = locate(&sizes[AS_GRID_IMAGES], at->image, y.indices[r], x.indices[s]);
            add_pixel(at, pixel + at->channel, y.weights[r] * x.weights[s], values);
        }
    }
}

static void grid_sample_run(const run *at, float *values) {
    for_each_pixel(at, values, grid_sample_pixel);
}

void as_cpu_grid_sample(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    for_each_run(call, first, end, grid_sample_run);
}
