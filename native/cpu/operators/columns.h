/* What reduce and moments share: totals in float64 down the columns of outer by length by inner. */
#ifndef AS_CPU_OPERATORS_COLUMNS_H
#define AS_CPU_OPERATORS_COLUMNS_H

#include "core/ops/moments.h"
#include "native/cpu/matrix.h"

enum {
    AS_CPU_MAX_COLUMNS = AS_MAX_MOMENTS_GROUP
};

/* The caller sets the centers of its columns, if the fold has any. */
typedef struct as_column_totals {
    float centers[AS_CPU_MAX_COLUMNS];
    double totals[AS_CPU_MAX_COLUMNS], squares[AS_CPU_MAX_COLUMNS];
} as_column_totals;

/* Sets the totals of `count` columns of the operand `a`, from `channel` on. */
void as_fold_columns(const as_cpu_call *call, as_fold fold, int64_t outer, int64_t channel, int64_t count,
                     as_column_totals *out);

/* The total of no terms, and that of two parts. */
double as_fold_identity(as_fold fold);
double as_fold_join(as_fold fold, double total, double part);

#endif
