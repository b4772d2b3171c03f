/* Means and variances from sums in float64. Those are of distances from a group's first element, so nothing
 * cancels. */
#include <math.h>
#include <string.h>

#include "core/families/operators/cpu_operators.h"
#include "core/ops/moments.h"
#include "native/cpu/operators/columns.h"

as_cpu_kernel as_cpu_moments;

/* Each channel's center is the first element of its group. */
static void find_centers(const as_cpu_call *call, int64_t outer, int64_t channel, int64_t channels,
                         float *centers) {
    int64_t group = call->layer->attributes[AS_MOMENTS_GROUP];
    int64_t length = call->sizes[AS_LINE_LENGTH];
    as_cpu_matrix firsts = {call->operands[AS_OPERAND_A], call->layer->dtypes[AS_OPERAND_A],
                            outer * length * call->sizes[AS_LINE_INNER] + channel, group, 0};
    if (length > 0) {
        as_cpu_matrix_copy((as_float_rows){centers, group}, &firsts,
                           (as_cpu_extent){channels / group, group});
    } else {
        memset(centers, 0, (size_t)channels * sizeof *centers);
    }
}

/* The channels are whole groups. */
static void finish_tile(const as_cpu_call *call, int64_t outer, int64_t channel, int64_t channels,
                        const as_column_totals *own) {
    int64_t group = call->layer->attributes[AS_MOMENTS_GROUP];
    double count = (double)call->sizes[AS_LINE_LENGTH] * (double)group;
    float means[AS_MAX_MOMENTS_GROUP];
    float variances[AS_MAX_MOMENTS_GROUP];
    for (int64_t first = 0; first < channels; first += group) {
        double distance = 0;
        double square = 0;
        int64_t end = as_min(first + group, channels);
        for (int64_t i = first; i < end; i++) {
            distance += own->totals[i] / count;
            square += own->squares[i] / count;
        }
        double variance = square - distance * distance;
        for (int64_t i = first; i < end; i++) {
            means[i] = (float)(isnan(variance) ? variance : own->centers[i] + distance);
            variances[i] = (float)(variance < 0 ? 0 : variance);
        }
    }
    int64_t offset = outer * call->sizes[AS_LINE_INNER] + channel;
    as_cpu_store(call->operands[AS_MOMENTS_MEAN], call->layer->dtypes[AS_MOMENTS_MEAN], offset, 1, means,
                 channels);
    as_cpu_finish(call, variances, channels, offset, 1, channel, 1);
}

void as_cpu_moments(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    int64_t inner = call->sizes[AS_LINE_INNER];
    int64_t run = as_cpu_reduce_run(call->layer->attributes[AS_MOMENTS_GROUP]);
    for (int64_t tile = first; tile < end; tile++) {
        int64_t outer = tile / as_ceil_div(inner, run);
        int64_t channel = tile % as_ceil_div(inner, run) * run;
        int64_t channels = as_min(run, inner - channel);
        as_column_totals own;
        find_centers(call, outer, channel, channels, own.centers);
        as_fold_columns(call, AS_FOLD_MOMENTS, outer, channel, channels, &own);
        finish_tile(call, outer, channel, channels, &own);
    }
}
