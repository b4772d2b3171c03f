/* Reductions, normalizations and matrix products. Sums are kept in float64. */
#include <math.h>

#include "core/base/dtype.h"
#include "core/families/operators/cpu_operators.h"
#include "core/ops/matmul.h"
#include "core/ops/normalize.h"
#include "core/ops/reduce.h"
#include "native/cpu/kernel.h"

as_cpu_kernel as_cpu_reduce, as_cpu_normalize, as_cpu_matmul;

static void load(const as_cpu_call *call, as_operand operand, int64_t offset, int64_t step, int64_t count,
                 float *to) {
    as_cpu_load(to, call->operands[operand], call->layer->dtypes[operand], offset, step, count);
}

/* The result over no elements. */
static double identity_of(as_reduce_mode mode) {
    return mode == AS_REDUCE_MAX       ? -INFINITY
           : mode == AS_REDUCE_MIN     ? INFINITY
           : mode == AS_REDUCE_PRODUCT ? 1.0
                                       : 0.0;
}

static double join(as_reduce_mode mode, double total, double term) {
    switch (mode) {
    case AS_REDUCE_MAX:
        return term > total || isnan(term) ? term : total;
    case AS_REDUCE_MIN:
        return term < total || isnan(term) ? term : total;
    case AS_REDUCE_PRODUCT:
        return total * term;
    default:
        return total + term;
    }
}

static double term_of(as_reduce_mode mode, double value, double center) {
    double off = mode == AS_REDUCE_VARIANCE ? value - center : value;
    return mode == AS_REDUCE_VARIANCE || mode == AS_REDUCE_SUM_SQUARES ? off * off : off;
}

/* Joins `count` neighbouring columns, from `channel` on, each into its total. */
static void reduce_columns(const as_cpu_call *call, int64_t outer, int64_t channel, int64_t count,
                           double *totals) {
    as_reduce_mode mode = (as_reduce_mode)call->layer->attributes[AS_ATTRIBUTE_MODE];
    int64_t length = call->sizes[AS_REDUCE_LENGTH];
    int64_t inner = call->sizes[AS_REDUCE_INNER];
    int64_t together = inner == 1 ? AS_CPU_RUN : 1;
    float centers[AS_CPU_REDUCE_RUN] = {0};
    if (call->layer->operands[AS_OPERAND_B] != AS_NONE) {
        load(call, AS_OPERAND_B, outer * inner + channel, 1, count, centers);
    }
    for (int64_t row = 0; row < length; row += together) {
        float values[AS_CPU_RUN];
        int64_t rows = as_min(together, length - row);
        load(call, AS_OPERAND_A, (outer * length + row) * inner + channel, 1, rows * count, values);
        for (int64_t r = 0; r < rows; r++) {
            for (int64_t i = 0; i < count; i++) {
                totals[i] = join(mode, totals[i], term_of(mode, values[r + i], centers[i]));
            }
        }
    }
}

/* The channels are whole groups that fit one run, or one longer group. */
static void reduce_tile(const as_cpu_call *call, int64_t outer, int64_t channel, int64_t channels) {
    as_reduce_mode mode = (as_reduce_mode)call->layer->attributes[AS_ATTRIBUTE_MODE];
    int64_t group = call->layer->attributes[AS_REDUCE_GROUP];
    double totals[AS_CPU_REDUCE_RUN];
    for (int i = 0; i < AS_CPU_REDUCE_RUN; i++) {
        totals[i] = identity_of(mode);
    }
    for (int64_t done = 0; done < channels; done += AS_CPU_REDUCE_RUN) {
        reduce_columns(call, outer, channel + done, as_min(AS_CPU_REDUCE_RUN, channels - done), totals);
    }
    for (int64_t i = 0; i < as_min(channels, AS_CPU_REDUCE_RUN); i++) {
        totals[i - i % group] = i % group ? join(mode, totals[i - i % group], totals[i]) : totals[i];
    }
    bool averages = mode == AS_REDUCE_MEAN || mode == AS_REDUCE_VARIANCE;
    double count = averages ? (double)call->sizes[AS_REDUCE_LENGTH] * (double)group : 1;
    for (int64_t done = 0; done < channels; done += AS_CPU_REDUCE_RUN) {
        float results[AS_CPU_REDUCE_RUN];
        int64_t length = as_min(AS_CPU_REDUCE_RUN, channels - done);
        for (int64_t i = 0; i < length; i++) {
            results[i] = (float)(totals[i - i % group] / count);
        }
        as_cpu_finish(call, results, length, outer * call->sizes[AS_REDUCE_INNER] + channel + done, 1,
                      channel + done, 1);
    }
}

void as_cpu_reduce(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    int64_t inner = call->sizes[AS_REDUCE_INNER];
    int64_t run = as_cpu_reduce_run(call->layer->attributes[AS_REDUCE_GROUP]);
    for (int64_t tile = first; tile < end; tile++) {
        int64_t channel = tile % as_ceil_div(inner, run) * run;
        reduce_tile(call, tile / as_ceil_div(inner, run), channel, as_min(run, inner - channel));
    }
}

/* Joins a row's elements, or with `exponential` their exponentials about the center. */
static double join_row(const as_cpu_call *call, int64_t row, as_reduce_mode mode, bool exponential,
                       double center) {
    int64_t length = call->sizes[AS_NORMALIZE_LENGTH];
    double total = identity_of(mode);
    for (int64_t at = 0; at < length; at += AS_CPU_RUN) {
        float values[AS_CPU_RUN];
        int64_t count = as_min(AS_CPU_RUN, length - at);
        load(call, AS_OPERAND_A, row * length + at, 1, count, values);
        for (int64_t i = 0; i < count; i++) {
            total = join(mode, total,
                         exponential ? expf(values[i] - (float)center) : term_of(mode, values[i], center));
        }
    }
    return total;
}

void as_cpu_normalize(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    bool softmax = call->layer->attributes[AS_ATTRIBUTE_MODE] == AS_NORMALIZE_SOFTMAX;
    double epsilon = as_attribute_to_float(call->layer->attributes[AS_NORMALIZE_EPSILON]);
    int64_t length = call->sizes[AS_NORMALIZE_LENGTH];
    for (int64_t row = first; row < end; row++) {
        double center = softmax ? join_row(call, row, AS_REDUCE_MAX, false, 0)
                                : join_row(call, row, AS_REDUCE_SUM, false, 0) / (double)length;
        double spread = join_row(call, row, softmax ? AS_REDUCE_SUM : AS_REDUCE_VARIANCE, softmax, center);
        double scale = 1 / (softmax ? spread : sqrt(spread / (double)length + epsilon));
        for (int64_t at = 0; at < length; at += AS_CPU_RUN) {
            float values[AS_CPU_RUN];
            int64_t count = as_min(AS_CPU_RUN, length - at);
            load(call, AS_OPERAND_A, row * length + at, 1, count, values);
            for (int64_t i = 0; i < count; i++) {
                values[i] = (float)((softmax ? expf(values[i] - (float)center) : values[i] - center) * scale);
            }
            as_cpu_finish(call, values, count, row * length + at, 1, at, 1);
        }
    }
}

/* Where a matrix of the batch starts in a factor, whose offset and strides are `factor`. */
static int64_t matrix_start(const int64_t *sizes, const int64_t *factor, int64_t batch) {
    int64_t start = factor[0];
    for (int d = AS_MATMUL_BATCH_RANK - 1; d >= 0; d--) {
        start += batch % sizes[d] * factor[1 + d];
        batch /= sizes[d];
    }
    return start;
}

void as_cpu_matmul(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    const int64_t *sizes = call->sizes;
    const int64_t *a = &sizes[AS_MATMUL_A];
    const int64_t *b = &sizes[AS_MATMUL_B];
    const int down = AS_STRIDED_SIZES - 2;
    const int across = AS_STRIDED_SIZES - 1;
    int64_t n = sizes[AS_MATMUL_N];
    for (int64_t tile = first; tile < end; tile++) {
        int64_t line = tile / as_ceil_div(n, AS_CPU_RUN);
        int64_t column = tile % as_ceil_div(n, AS_CPU_RUN) * AS_CPU_RUN;
        int64_t count = as_min(AS_CPU_RUN, n - column);
        int64_t a_row =
            matrix_start(sizes, a, line / sizes[AS_MATMUL_M]) + line % sizes[AS_MATMUL_M] * a[down];
        int64_t b_column = matrix_start(sizes, b, line / sizes[AS_MATMUL_M]) + column * b[across];
        double sums[AS_CPU_RUN] = {0};
        float values[AS_CPU_RUN];
        for (int64_t k = 0; k < sizes[AS_MATMUL_K]; k++) {
            double factor = as_element_load(call->operands[AS_OPERAND_A], call->layer->dtypes[AS_OPERAND_A],
                                            a_row + k * a[across]);
            load(call, AS_OPERAND_B, b_column + k * b[down], b[across], count, values);
            for (int64_t i = 0; i < count; i++) {
                sums[i] += factor * values[i];
            }
        }
        for (int64_t i = 0; i < count; i++) {
            values[i] = (float)sums[i];
        }
        as_cpu_finish(call, values, count, line * n + column, 1, column, 1);
    }
}
