#include "core/ops/matmul.h"

#include <math.h>

#include "core/base/error.h"

static as_status validate(const as_layer *layer, as_error *error) {
    AS_TRY(as_layer_check_present(layer, AS_OPERAND_B, error));
    return as_layer_check_floats(layer, error);
}

static double flops(const as_layer *layer, const int64_t *sizes) {
    (void)layer;
    double count = 2;
    for (int i = 0; i <= AS_MATMUL_K; i++) {
        count *= (double)sizes[i];
    }
    return count;
}

static double extent(const as_layer *layer, const int64_t *sizes) {
    (void)layer;
    double m = as_extent_elements(sizes, AS_MATMUL_M, AS_MATMUL_N);
    double n = as_extent_elements(sizes, AS_MATMUL_N, AS_MATMUL_K);
    double k = as_extent_elements(sizes, AS_MATMUL_K, AS_MATMUL_A);
    return fmax(as_extent_elements(sizes, 0, AS_MATMUL_K), fmax(m, n) * k);
}

const as_layer_kind as_matmul_layer = {
    .name = "matmul",
    .operands = {"a", "b", AS_EPILOGUE_OPERANDS},
    .sizes = {"batch0", "batch1", "batch2", "batch3", "m", "n", "k", AS_STRIDED_NAMES("a"),
              AS_STRIDED_NAMES("b")},
    .extent = extent,
    .validate = validate,
    .flops = flops,
};
