/* Several copies of rows into one tensor. */
#include <string.h>

#include "core/families/operators/cpu_operators.h"
#include "core/ops/join.h"
#include "native/cpu/kernel.h"

as_cpu_kernel as_cpu_join;

/* The part's elements from `at` up to `stop`. */
static void copy_part(const as_cpu_call *call, int part, int64_t at, int64_t stop) {
    const int64_t *sizes = &call->sizes[part * AS_JOIN_PART_SIZES];
    int64_t bytes = (int64_t)as_dtype_bytes(call->layer->dtypes[AS_OPERAND_OUT]);
    const char *from = call->operands[as_join_slot(part)];
    char *to = call->operands[AS_OPERAND_OUT];
    int64_t column = at % sizes[AS_JOIN_LENGTH];
    for (int64_t row = at / sizes[AS_JOIN_LENGTH]; at < stop; row++, column = 0) {
        int64_t count = as_min(sizes[AS_JOIN_LENGTH] - column, stop - at);
        memcpy(to + (sizes[AS_JOIN_TO] + row * sizes[AS_JOIN_TO_PITCH] + column) * bytes,
               from + (sizes[AS_JOIN_FROM] + row * sizes[AS_JOIN_FROM_PITCH] + column) * bytes,
               (size_t)(count * bytes));
        at += count;
    }
}

void as_cpu_join(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    int64_t earlier_tiles = 0;
    for (int part = 0; part < AS_MAX_JOINED; part++) {
        int64_t elements = as_join_elements(call->sizes, part);
        int64_t at = as_max(first - earlier_tiles, 0) * AS_CPU_JOIN_RUN;
        int64_t stop = as_min((end - earlier_tiles) * AS_CPU_JOIN_RUN, elements);
        if (at < stop) {
            copy_part(call, part, at, stop);
        }
        earlier_tiles += as_ceil_div(elements, AS_CPU_JOIN_RUN);
    }
}
