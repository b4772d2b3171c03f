/* Running sums. A tile is a line. */
#include "core/ops/cumsum.h"

#include "core/base/dtype.h"
#include "native/cpu/kernel.h"

as_cpu_kernel as_cpu_cumsum;

/* Both go through the line's elements from `at` on, `step` apart. */

static void sum_reals(const as_cpu_call *call, int64_t at, int64_t step) {
    const as_layer *layer = call->layer;
    double sum = 0;
    for (int64_t i = 0; i < call->sizes[AS_LINE_LENGTH]; i++, at += step) {
        double before = sum;
        sum += as_element_load(call->operands[AS_OPERAND_A], layer->dtypes[AS_OPERAND_A], at);
        as_element_store(call->operands[AS_OPERAND_OUT], layer->dtypes[AS_OPERAND_OUT], at,
                         layer->attributes[AS_CUMSUM_EXCLUSIVE] ? before : sum);
    }
}

static void sum_integers(const as_cpu_call *call, int64_t at, int64_t step) {
    const as_layer *layer = call->layer;
    uint64_t sum = 0;
    for (int64_t i = 0; i < call->sizes[AS_LINE_LENGTH]; i++, at += step) {
        uint64_t before = sum;
        sum += (uint64_t)as_integer_load(call->operands[AS_OPERAND_A], layer->dtypes[AS_OPERAND_A], at);
        as_integer_store(call->operands[AS_OPERAND_OUT], layer->dtypes[AS_OPERAND_OUT], at,
                         (int64_t)(layer->attributes[AS_CUMSUM_EXCLUSIVE] ? before : sum));
    }
}

void as_cpu_cumsum(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    int64_t length = call->sizes[AS_LINE_LENGTH];
    int64_t inner = call->sizes[AS_LINE_INNER];
    bool reverse = call->layer->attributes[AS_CUMSUM_REVERSE];
    bool is_real = as_dtype_is_float(call->layer->dtypes[AS_OPERAND_OUT]);
    for (int64_t line = first; line < end; line++) {
        int64_t at = (line / inner * length + (reverse ? length - 1 : 0)) * inner + line % inner;
        (is_real ? sum_reals : sum_integers)(call, at, reverse ? -inner : inner);
    }
}
