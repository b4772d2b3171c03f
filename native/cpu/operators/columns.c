#include "native/cpu/operators/columns.h"

#include <math.h>

#include "core/base/integer.h"

enum {
    JOINED_COLUMNS = 128, /* short rows that lie end to end are taken as one of up to so many */
    CONVERTED = 4 * AS_CPU_MAX_COLUMNS
};

double as_fold_identity(as_fold fold) {
    return fold == AS_FOLD_MAX       ? -INFINITY
           : fold == AS_FOLD_MIN     ? INFINITY
           : fold == AS_FOLD_PRODUCT ? 1.0
                                     : 0.0;
}

double as_fold_join(as_fold fold, double total, double part) {
    switch (fold) {
    case AS_FOLD_MAX:
        return part > total || isnan(part) ? part : total;
    case AS_FOLD_MIN:
        return part < total || isnan(part) ? part : total;
    case AS_FOLD_PRODUCT:
        return total * part;
    default:
        return total + part;
    }
}

static void fold_rows(as_fold fold, as_cpu_matrix matrix, as_cpu_extent whole, as_column_totals *out) {
    const as_simd *simd = as_simd_best();
    float room[CONVERTED];
    int64_t most = CONVERTED / whole.columns;
    for (int64_t row = 0; row < whole.rows; row += most) {
        as_cpu_matrix part = as_cpu_matrix_from(matrix, row, 0);
        as_cpu_extent extent = {as_min(most, whole.rows - row), whole.columns};
        simd->fold_columns(&(as_columns_fold){fold, as_cpu_matrix_read(simd, &part, extent, room),
                                              extent.rows, extent.columns, out->centers, out->totals,
                                              out->squares});
    }
}

void as_fold_columns(const as_cpu_call *call, as_fold fold, int64_t outer, int64_t channel, int64_t count,
                     as_column_totals *out) {
    int64_t length = call->sizes[AS_LINE_LENGTH];
    int64_t inner = call->sizes[AS_LINE_INNER];
    /* Each of the rows that are joined has totals of its own, which pays only if there are many rows. */
    int64_t joined = count == inner ? as_max(as_min(JOINED_COLUMNS / count, length / 4), 1) : 1;
    int64_t width = joined * count;
    for (int64_t i = 0; i < as_round_up(width, AS_CPU_MAX_LANES); i++) {
        out->totals[i] = as_fold_identity(fold);
        out->squares[i] = 0;
    }
    for (int64_t i = count; i < width && (fold == AS_FOLD_SQUARES || fold == AS_FOLD_MOMENTS); i++) {
        out->centers[i] = out->centers[i - count];
    }
    as_cpu_matrix matrix = {call->operands[AS_OPERAND_A], call->layer->dtypes[AS_OPERAND_A],
                            outer * length * inner + channel, joined * inner, 1};
    fold_rows(fold, matrix, (as_cpu_extent){length / joined, width}, out);
    if (length % joined > 0) {
        fold_rows(fold, as_cpu_matrix_from(matrix, length / joined, 0),
                  (as_cpu_extent){1, length % joined * count}, out);
    }
    for (int64_t i = width - 1; i >= count; i--) {
        out->totals[i - count] = as_fold_join(fold, out->totals[i - count], out->totals[i]);
        out->squares[i - count] += out->squares[i];
    }
}
