/* Reductions of floats. */
#include "core/ops/reduce.h"

#include "core/families/operators/cpu_operators.h"
#include "native/cpu/operators/columns.h"

as_cpu_kernel as_cpu_reduce;

static as_fold fold_of(as_reduce_mode mode) {
    static const as_fold folds[] = {
        [AS_REDUCE_MEAN] = AS_FOLD_SUM,         [AS_REDUCE_SUM] = AS_FOLD_SUM,
        [AS_REDUCE_VARIANCE] = AS_FOLD_SQUARES, [AS_REDUCE_SUM_SQUARES] = AS_FOLD_SQUARES,
        [AS_REDUCE_MAX] = AS_FOLD_MAX,          [AS_REDUCE_MIN] = AS_FOLD_MIN,
        [AS_REDUCE_PRODUCT] = AS_FOLD_PRODUCT,
    };
    return folds[mode];
}

/* Joins `count` neighbouring columns, from `channel` on, each into the total of its group. */
static void reduce_columns(const as_cpu_call *call, int64_t outer, int64_t channel, int64_t count,
                           double *totals) {
    const as_layer *layer = call->layer;
    as_reduce_mode mode = (as_reduce_mode)layer->attributes[AS_ATTRIBUTE_MODE];
    as_column_totals columns;
    for (int64_t i = 0; i < count; i++) {
        columns.centers[i] = 0;
    }
    if (mode == AS_REDUCE_VARIANCE && layer->operands[AS_OPERAND_B] != AS_NONE) {
        as_cpu_load(columns.centers, call->operands[AS_OPERAND_B], layer->dtypes[AS_OPERAND_B],
                    outer * call->sizes[AS_REDUCE_INNER] + channel, 1, count);
    }
    as_fold_columns(call, fold_of(mode), outer, channel, count, &columns);
    for (int64_t i = 0; i < count; i++) {
        double *total = &totals[i / layer->attributes[AS_REDUCE_GROUP]];
        *total = as_fold_join(fold_of(mode), *total, columns.totals[i]);
    }
}

/* The channels are whole groups that fit one run, or one longer group. */
static void reduce_tile(const as_cpu_call *call, int64_t outer, int64_t channel, int64_t channels) {
    as_reduce_mode mode = (as_reduce_mode)call->layer->attributes[AS_ATTRIBUTE_MODE];
    int64_t group = call->layer->attributes[AS_REDUCE_GROUP];
    double totals[AS_CPU_REDUCE_RUN] = {0};
    for (int64_t i = 0; i < channels / group; i++) {
        totals[i] = as_fold_identity(fold_of(mode));
    }
    for (int64_t done = 0; done < channels; done += AS_CPU_REDUCE_RUN) {
        reduce_columns(call, outer, channel + done, as_min(AS_CPU_REDUCE_RUN, channels - done), totals);
    }
    bool averages = mode == AS_REDUCE_MEAN || mode == AS_REDUCE_VARIANCE;
    double count = averages ? (double)call->sizes[AS_REDUCE_LENGTH] * (double)group : 1;
    for (int64_t done = 0; done < channels; done += AS_CPU_REDUCE_RUN) {
        float results[AS_CPU_REDUCE_RUN];
        int64_t length = as_min(AS_CPU_REDUCE_RUN, channels - done);
        for (int64_t i = 0; i < length; i++) {
            results[i] = (float)(totals[i / group] / count);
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
