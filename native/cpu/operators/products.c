#include "native/cpu/operators/products.h"

#include <string.h>

#include "core/base/integer.h"

enum {
    MAX_DEPTH = 128, /* terms at once: a panel then stays in the first cache */
    MAX_ROWS = 16 * AS_CPU_MAX_ROWS
};

/* The columns of a panel: as many as leave registers for the most rows of sums. */
static int64_t panel_width(const as_simd *simd) {
    return AS_CPU_SUMS(simd->lanes) / AS_CPU_MAX_ROWS * simd->lanes;
}

void as_pack_factor(float *to, const as_cpu_matrix *from, as_cpu_extent extent) {
    const as_simd *simd = as_simd_best();
    for (int64_t column = 0; column < extent.columns; column += panel_width(simd)) {
        int64_t columns = as_min(panel_width(simd), extent.columns - column);
        as_float_rows panel = {to + column * extent.rows, as_round_up(columns, simd->lanes)};
        if (panel.pitch > columns) {
            memset(panel.first, 0, (size_t)(extent.rows * panel.pitch) * sizeof *to);
        }
        as_cpu_matrix part = as_cpu_matrix_from(*from, 0, column);
        as_cpu_matrix_copy(panel, &part, (as_cpu_extent){extent.rows, columns});
    }
}

void as_multiply_packed(as_float_rows results, bool adds, as_float_rows left, int64_t rows,
                        const float *right, as_cpu_extent extent) {
    const as_simd *simd = as_simd_best();
    int32_t offsets[MAX_DEPTH];
    int32_t starts[MAX_ROWS];
    for (int32_t i = 0; i < as_min(extent.rows, MAX_DEPTH); i++) {
        offsets[i] = i;
    }
    for (int32_t i = 0; i < as_min(rows, MAX_ROWS); i++) {
        starts[i] = i * (int32_t)left.pitch;
    }
    as_prefetcher idle[2] = {{0}};
    as_product product = {
        .offsets = offsets, .rows = starts, .result_pitch = results.pitch, .prefetcher = idle};
    for (int64_t column = 0; column < extent.columns; column += panel_width(simd)) {
        product.vectors = as_ceil_div(as_min(panel_width(simd), extent.columns - column), simd->lanes);
        for (int64_t term = 0; term == 0 || term < extent.rows; term += MAX_DEPTH) {
            product.panel = right + column * extent.rows + term * product.vectors * simd->lanes;
            product.depth = as_min(MAX_DEPTH, extent.rows - term);
            product.adds = adds || term > 0;
            for (int64_t row = 0; row < rows; row += MAX_ROWS) {
                product.input_tile = left.first + row * left.pitch + term;
                product.row_count = as_min(MAX_ROWS, rows - row);
                product.results = results.first + row * results.pitch + column;
                simd->along_channels(&product);
            }
        }
    }
}
