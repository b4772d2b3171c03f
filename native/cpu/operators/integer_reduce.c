/* Reductions of integers, exact in 64 bits. A tile is a run of neighbouring results. */
#include "core/base/dtype.h"
#include "core/families/operators/cpu_operators.h"
#include "native/cpu/kernel.h"

as_cpu_kernel as_cpu_integer_reduce;

/* How a mode joins two values, and its result over no elements. */
typedef struct reduction {
    as_operation join;
    int64_t identity;
} reduction;

static reduction reduction_of(const as_layer *layer) {
    switch (layer->attributes[AS_ATTRIBUTE_MODE]) {
    case AS_REDUCE_MAX:
        return (reduction){{.op = AS_EW_MAX}, as_dtype_lowest(layer->dtypes[AS_OPERAND_A])};
    case AS_REDUCE_MIN:
        return (reduction){{.op = AS_EW_MIN}, as_dtype_highest(layer->dtypes[AS_OPERAND_A])};
    case AS_REDUCE_PRODUCT:
        return (reduction){{.op = AS_EW_MUL}, 1};
    default:
        return (reduction){{.op = AS_EW_ADD}, 0};
    }
}

static void reduce_run(const as_cpu_call *call, int64_t outer, int64_t channel, int64_t count) {
    const as_layer *layer = call->layer;
    const reduction how = reduction_of(layer);
    int64_t length = call->sizes[AS_REDUCE_LENGTH];
    int64_t inner = call->sizes[AS_REDUCE_INNER];
    int64_t totals[AS_CPU_REDUCE_RUN], values[AS_CPU_REDUCE_RUN];
    for (int64_t i = 0; i < count; i++) {
        totals[i] = how.identity;
    }
    for (int64_t row = 0; row < length; row++) {
        int64_t start = (outer * length + row) * inner + channel;
        for (int64_t i = 0; i < count; i++) {
            values[i] = as_integer_load(call->operands[AS_OPERAND_A], layer->dtypes[AS_OPERAND_A], start + i);
        }
        as_elementwise_integers(&how.join, totals, totals, values, count);
    }
    int64_t divisor = layer->attributes[AS_ATTRIBUTE_MODE] == AS_REDUCE_MEAN ? as_max(length, 1) : 1;
    for (int64_t i = 0; i < count; i++) {
        as_integer_store(call->operands[AS_OPERAND_OUT], layer->dtypes[AS_OPERAND_OUT],
                         outer * inner + channel + i, totals[i] / divisor);
    }
}

void as_cpu_integer_reduce(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    int64_t inner = call->sizes[AS_REDUCE_INNER];
    int64_t runs = as_ceil_div(inner, AS_CPU_REDUCE_RUN);
    for (int64_t tile = first; tile < end; tile++) {
        int64_t channel = tile % runs * AS_CPU_REDUCE_RUN;
        reduce_run(call, tile / runs, channel, as_min(AS_CPU_REDUCE_RUN, inner - channel));
    }
}
