/* Any convolution, element by element from its definition, in float64: the reference and the fallback. */
#include "core/base/dtype.h"
#include "core/base/integer.h"
#include "core/families/general/conv_general.h"
#include "core/ops/conv.h"
#include "native/cpu/kernel.h"

as_cpu_kernel as_cpu_conv_general, as_cpu_conv_reference;

/* A tensor that is outer by channels by rows by columns. */
typedef struct view {
    const void *data;
    int64_t lengths[4], steps[4];
    as_slice slice;
} view;

typedef struct convolution {
    as_geometry g;
    as_dtype dtype;
    view x, w, y;
} convolution;

static view view_of(const void *data, as_layout layout, int64_t outer, int64_t channels, int64_t rows,
                    int64_t columns) {
    int64_t whole = channels * rows * columns;
    if (layout == AS_NHWC) {
        return (view){data, {outer, channels, rows, columns}, {whole, 1, columns * channels, channels}, {0}};
    }
    return (view){data, {outer, channels, rows, columns}, {whole, rows * columns, columns, 1}, {0}};
}

static convolution describe(const as_cpu_call *call) {
    as_geometry g = as_layer_geometry(call->layer);
    const int64_t *sizes = call->sizes;
    const void *a = call->operands[AS_OPERAND_A];
    const void *b = call->operands[AS_OPERAND_B];
    convolution conv = {
        .g = g,
        .dtype = call->layer->dtypes[AS_OPERAND_A],
        .x = view_of(a, g.layout, sizes[AS_CONV_N], g.c, sizes[AS_CONV_H], sizes[AS_CONV_W]),
        .w = view_of(b, g.filter_layout, g.k, g.c / g.groups, g.r, g.s),
        .y = view_of(g.pass == AS_BACKWARD_DATA ? a : b, g.layout, sizes[AS_CONV_N], g.k, sizes[AS_CONV_P],
                     sizes[AS_CONV_Q]),
    };
    (g.pass == AS_BACKWARD_DATA ? &conv.y : &conv.x)->slice = call->layer->slices[AS_OPERAND_A];
    return conv;
}

static inline double at(const convolution *conv, const view *tensor, int64_t outer, int64_t channel,
                        int64_t row, int64_t column) {
    const int64_t *steps = tensor->steps;
    int64_t offset = as_slice_place(tensor->slice, outer * steps[0] + channel * steps[1] + row * steps[2] +
                                                       column * steps[3]);
    return conv->dtype == AS_F32 ? ((const float *)tensor->data)[offset]
                                 : as_element_load(tensor->data, conv->dtype, offset);
}

static bool has_pixel(const view *tensor, int64_t row, int64_t column) {
    return row >= 0 && row < tensor->lengths[2] && column >= 0 && column < tensor->lengths[3];
}

static double forward_sum(const convolution *conv, const int64_t place[4]) {
    const as_geometry *g = &conv->g;
    int64_t group_c = g->c / g->groups;
    int64_t first = place[1] / (g->k / g->groups) * group_c;
    double sum = 0;
    for (int64_t r = 0; r < g->r; r++) {
        for (int64_t s = 0; s < g->s; s++) {
            int64_t row = place[2] * g->stride_h - g->pad_top + r * g->dilation_h;
            int64_t column = as_conv_source_column(
                g->pad_mode, place[3] * g->stride_w - g->pad_left + s * g->dilation_w, conv->x.lengths[3]);
            int64_t count = has_pixel(&conv->x, row, column) ? group_c : 0;
            for (int64_t c = 0; c < count; c++) {
                sum += at(conv, &conv->x, place[0], first + c, row, column) *
                       at(conv, &conv->w, place[1], c, r, s);
            }
        }
    }
    return sum;
}

static double backward_data_sum(const convolution *conv, const int64_t place[4]) {
    const as_geometry *g = &conv->g;
    int64_t group_k = g->k / g->groups;
    int64_t first = place[1] / (g->c / g->groups) * group_k;
    int64_t c = place[1] % (g->c / g->groups);
    double sum = 0;
    for (int64_t r = 0; r < g->r; r++) {
        int64_t row = place[2] + g->pad_top - r * g->dilation_h;
        for (int64_t s = 0; s < g->s && row % g->stride_h == 0; s++) {
            int64_t column = place[3] + g->pad_left - s * g->dilation_w;
            int64_t p = row / g->stride_h;
            int64_t q = as_conv_source_column(g->pad_mode, column / g->stride_w, conv->y.lengths[3]);
            int64_t count = column % g->stride_w == 0 && has_pixel(&conv->y, p, q) ? group_k : 0;
            for (int64_t k = first; k < first + count; k++) {
                sum += at(conv, &conv->y, place[0], k, p, q) * at(conv, &conv->w, k, c, r, s);
            }
        }
    }
    return sum;
}

static double backward_filter_sum(const convolution *conv, const int64_t place[4]) {
    const as_geometry *g = &conv->g;
    int64_t channel = place[0] / (g->k / g->groups) * (g->c / g->groups) + place[1];
    double sum = 0;
    for (int64_t n = 0; n < conv->y.lengths[0]; n++) {
        for (int64_t p = 0; p < conv->y.lengths[2]; p++) {
            for (int64_t q = 0; q < conv->y.lengths[3]; q++) {
                int64_t row = p * g->stride_h - g->pad_top + place[2] * g->dilation_h;
                int64_t column = q * g->stride_w - g->pad_left + place[3] * g->dilation_w;
                if (has_pixel(&conv->x, row, column)) {
                    sum +=
                        at(conv, &conv->x, n, channel, row, column) * at(conv, &conv->y, n, place[0], p, q);
                }
            }
        }
    }
    return sum;
}

/* The epilogue's two results for one element of the output. */
static void compute(const as_cpu_call *call, const convolution *conv, int64_t offset, double results[2]) {
    as_pass pass = conv->g.pass;
    const view *out = pass == AS_FORWARD ? &conv->y : pass == AS_BACKWARD_DATA ? &conv->x : &conv->w;
    int64_t place[4];
    for (int i = 0; i < 4; i++) {
        place[i] = offset / out->steps[i] % out->lengths[i];
    }
    double sum = pass == AS_FORWARD         ? forward_sum(conv, place)
                 : pass == AS_BACKWARD_DATA ? backward_data_sum(conv, place)
                                            : backward_filter_sum(conv, place);
    const as_epilogue *epilogue = &call->layer->epilogue;
    double sides[AS_MAX_SIDES];
    for (int32_t i = 0; i < epilogue->side_count; i++) {
        sides[i] =
            as_element_load(call->operands[AS_OPERAND_SIDE + i], call->layer->dtypes[AS_OPERAND_SIDE + i],
                            epilogue->sides[i] == AS_SIDE_CHANNEL ? place[1]
                            : epilogue->sides[i] == AS_SIDE_PIXEL
                                ? offset / epilogue->pixel_length
                                : as_slice_place(call->layer->slices[AS_OPERAND_SIDE + i], offset));
    }
    as_epilogue_apply(epilogue, sum, sides, results);
}

void as_cpu_conv_general(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    const as_layer *layer = call->layer;
    convolution conv = describe(call);
    int64_t tile = as_conv_general_tile(layer);
    int64_t stop = as_min(end * tile, as_conv_output_elements(layer, call->sizes));
    for (int64_t offset = first * tile; offset < stop; offset++) {
        double results[2];
        compute(call, &conv, offset, results);
        for (int slot = AS_OPERAND_OUT; slot <= AS_OPERAND_OUT2 && layer->operands[slot] != AS_NONE; slot++) {
            as_element_store(call->operands[slot], layer->dtypes[slot],
                             as_slice_place(layer->slices[slot], offset), results[slot - AS_OPERAND_OUT]);
        }
    }
}

void as_cpu_conv_reference(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    convolution conv = describe(call);
    int64_t tile = as_conv_general_tile(call->layer);
    int64_t stop =
        as_min(end * tile, as_ceil_div(as_conv_output_elements(call->layer, call->sizes), call->split));
    for (int64_t sample = first * tile; sample < stop; sample++) {
        compute(call, &conv, sample * call->split, (double *)call->workspace + 2 * sample);
    }
}
