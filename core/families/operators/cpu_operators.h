/* How the CPU's kernels for the operators besides convolutions cut their work into tiles. */
#ifndef AS_FAMILIES_CPU_OPERATORS_H
#define AS_FAMILIES_CPU_OPERATORS_H

#include "core/families/operators/streaming.h"
#include "core/ops/reduce.h"

/*
 * A tile of a map is AS_CPU_RUN results in the order of its loops. One of pad, pool and resize is a row of
 * the output, and of normalize a row. One of reduce and moments is a run along the last dimension of the
 * output, and of matmul a square of it.
 */
enum {
    AS_CPU_RUN = 256,
    AS_CPU_REDUCE_RUN = 128,
    AS_CPU_MATMUL_SIDE = 192,
    AS_CPU_JOIN_RUN = 4096 /* elements of one part */
};

/* The channels in a tile of a reduction: whole groups, and at least one. */
static inline int64_t as_cpu_reduce_run(int64_t group) {
    return as_max(AS_CPU_REDUCE_RUN / group, 1) * group;
}

/* The columns in a tile of a splice. */
static inline int64_t as_cpu_splice_columns(const int64_t *sizes) {
    return as_ceil_div(16 * (int64_t)AS_CPU_RUN, as_max(sizes[AS_LINE_INNER], 1));
}

#endif
