/* Matrix products. A tile is a block of one result, whose sums grow by a block of terms at a time. */
#include "core/ops/matmul.h"

#include "core/families/operators/cpu_operators.h"
#include "native/cpu/finish.h"
#include "native/cpu/operators/products.h"

as_cpu_kernel as_cpu_matmul;

enum {
    SIDE = AS_CPU_MATMUL_SIDE
};

/* One matrix of the batch, of the factor whose offset and strides start at the size `at`. */
static as_cpu_matrix factor_of(const as_cpu_call *call, int operand, int at, int64_t batch) {
    const int64_t *strided = &call->sizes[at];
    as_cpu_matrix factor = {call->operands[operand], call->layer->dtypes[operand], strided[0],
                            strided[AS_STRIDED_SIZES - 2], strided[AS_STRIDED_SIZES - 1]};
    for (int d = AS_MATMUL_BATCH_RANK - 1; d >= 0; d--) {
        factor.at += batch % call->sizes[d] * strided[1 + d];
        batch /= call->sizes[d];
    }
    return factor;
}

static void multiply_tile(const as_cpu_call *call, int64_t batch, int64_t row, int64_t column,
                          float *scratch) {
    int64_t m = call->sizes[AS_MATMUL_M];
    int64_t n = call->sizes[AS_MATMUL_N];
    int64_t k = call->sizes[AS_MATMUL_K];
    as_cpu_extent extent = {as_min(SIDE, m - row), as_min(SIDE, n - column)};
    as_cpu_matrix a = factor_of(call, AS_OPERAND_A, AS_MATMUL_A, batch);
    as_cpu_matrix b = factor_of(call, AS_OPERAND_B, AS_MATMUL_B, batch);
    as_float_rows sums = {scratch, as_round_up(extent.columns, AS_CPU_MAX_LANES)};
    float *right = scratch + SIDE * SIDE;
    for (int64_t term = 0; term == 0 || term < k; term += SIDE) {
        int64_t depth = as_min(SIDE, k - term);
        as_float_rows left = {right + SIDE * SIDE, depth};
        as_cpu_matrix a_block = as_cpu_matrix_from(a, row, term);
        as_cpu_matrix b_block = as_cpu_matrix_from(b, term, column);
        as_cpu_matrix_copy(left, &a_block, (as_cpu_extent){extent.rows, depth});
        as_pack_factor(right, &b_block, (as_cpu_extent){depth, extent.columns});
        as_multiply_packed(sums, term > 0, left, extent.rows, right, (as_cpu_extent){depth, extent.columns});
    }
    as_cpu_finish_block(call, sums.first, (batch * m + row) * n + column, column,
                        (as_cpu_edge){extent.rows, sums.pitch, n, 0}, (as_cpu_edge){extent.columns, 1, 1, 1});
}

void as_cpu_matmul(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    int64_t down = as_ceil_div(call->sizes[AS_MATMUL_M], SIDE);
    int64_t across = as_ceil_div(call->sizes[AS_MATMUL_N], SIDE);
    for (int64_t tile = first; tile < end; tile++) {
        multiply_tile(call, tile / across / down, tile / across % down * SIDE, tile % across * SIDE, scratch);
    }
}
