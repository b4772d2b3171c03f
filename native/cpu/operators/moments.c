/* Means and variances from sums in float64. Those are of distances from a group's first element, so nothing
 * cancels. */
#include <math.h>

#include "core/families/operators/cpu_operators.h"
#include "core/ops/moments.h"
#include "native/cpu/kernel.h"

as_cpu_kernel as_cpu_moments;

/* By channel of a tile. */
typedef struct sums {
    double origins[AS_MAX_MOMENTS_GROUP], distances[AS_MAX_MOMENTS_GROUP], squares[AS_MAX_MOMENTS_GROUP];
} sums;

static void add_rows(const as_cpu_call *call, int64_t first, int64_t channels, sums *own) {
    int64_t group = call->layer->attributes[AS_MOMENTS_GROUP];
    int64_t length = call->sizes[AS_LINE_LENGTH];
    int64_t inner = call->sizes[AS_LINE_INNER];
    int64_t together = channels == inner ? AS_MAX_MOMENTS_GROUP / channels : 1;
    for (int64_t row = 0; row < length; row += together) {
        float values[AS_MAX_MOMENTS_GROUP];
        int64_t rows = as_min(together, length - row);
        as_cpu_load(values, call->operands[AS_OPERAND_A], call->layer->dtypes[AS_OPERAND_A],
                    first + row * inner, 1, rows * channels);
        for (int64_t i = 0; row == 0 && i < channels; i++) {
            own->origins[i] = values[i - i % group];
        }
        for (int64_t r = 0; r < rows; r++) {
            for (int64_t i = 0; i < channels; i++) {
                double distance = values[r * channels + i] - own->origins[i];
                own->distances[i] += distance;
                own->squares[i] += distance * distance;
            }
        }
    }
}

/* The channels are whole groups. */
static void finish_tile(const as_cpu_call *call, int64_t outer, int64_t channel, int64_t channels,
                        const sums *own) {
    int64_t group = call->layer->attributes[AS_MOMENTS_GROUP];
    double count = (double)call->sizes[AS_LINE_LENGTH] * (double)group;
    float means[AS_MAX_MOMENTS_GROUP];
    float variances[AS_MAX_MOMENTS_GROUP];
    for (int64_t first = 0; first < channels; first += group) {
        double distance = 0;
        double square = 0;
        int64_t end = as_min(first + group, channels);
        for (int64_t i = first; i < end; i++) {
            distance += own->distances[i] / count;
            square += own->squares[i] / count;
        }
        double variance = square - distance * distance;
        for (int64_t i = first; i < end; i++) {
            means[i] = (float)(isnan(variance) ? variance : own->origins[i] + distance);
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
        sums own;
        for (int64_t i = 0; i < channels; i++) {
            own.origins[i] = own.distances[i] = own.squares[i] = 0;
        }
        add_rows(call, outer * call->sizes[AS_LINE_LENGTH] * inner + channel, channels, &own);
        finish_tile(call, outer, channel, channels, &own);
    }
}
