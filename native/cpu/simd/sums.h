/* Reductions down columns and along rows. Sums are kept in float64. */
#include <math.h>

#include "core/base/integer.h"

enum {
    FOLDED_ROWS = 16 /* between a load and a store of the totals */
};

INLINE void fold_terms(as_fold fold, doubles *total, doubles *squares, doubles term) {
    if (fold == AS_FOLD_MAX || fold == AS_FOLD_MIN) {
        wide_masks wins = (fold == AS_FOLD_MAX ? term > *total : term < *total) | (term != term); /* NOLINT */
        *total = (doubles)((wins & (wide_masks)term) | (~wins & (wide_masks)*total));
    } else if (fold == AS_FOLD_PRODUCT) {
        *total *= term;
    } else {
        *total += fold == AS_FOLD_SQUARES ? term * term : term;
    }
    if (fold == AS_FOLD_MOMENTS) {
        *squares += term * term;
    }
}

INLINE void store_totals(double *to, const doubles totals[2], int count) {
    if (count == LANES) {
        memcpy(to, totals, 2 * sizeof *totals);
        return;
    }
    for (int i = 0; i < count; i++) {
        to[i] = (i < LANES / 2 ? totals[0] : totals[1])[i % (LANES / 2)];
    }
}

INLINE void fold_vector(as_fold fold, const as_columns_fold *job, int64_t column, const float *from,
                        int64_t rows, int count) {
    bool is_centered = fold == AS_FOLD_SQUARES || fold == AS_FOLD_MOMENTS;
    doubles totals[2];
    doubles squares[2] = {{0}};
    doubles centers[2] = {{0}};
    memcpy(totals, job->totals + column, sizeof totals);
    if (fold == AS_FOLD_MOMENTS) {
        memcpy(squares, job->squares + column, sizeof squares);
    }
    if (is_centered) {
        to_doubles(load_part(job->centers + column, count), centers);
    }
    for (int64_t row = 0; row < rows; row++, from += job->from.pitch) {
        doubles terms[2];
        to_doubles(count == LANES ? load(from) : load_part(from, count), terms);
        UNROLLED for (int i = 0; i < 2; i++) {
            fold_terms(fold, &totals[i], &squares[i], is_centered ? terms[i] - centers[i] : terms[i]);
        }
    }
    store_totals(job->totals + column, totals, count);
    if (fold == AS_FOLD_MOMENTS) {
        store_totals(job->squares + column, squares, count);
    }
}

INLINE void fold_columns_as(as_fold fold, const as_columns_fold *job) {
    for (int64_t row = 0; row < job->rows; row += FOLDED_ROWS) {
        const float *from = job->from.first + row * job->from.pitch;
        for (int64_t column = 0; column < job->columns; column += LANES) {
            fold_vector(fold, job, column, from + column, as_min(FOLDED_ROWS, job->rows - row),
                        (int)as_min(LANES, job->columns - column));
        }
    }
}

FUNCTION void fold_columns(const as_columns_fold *job) {
    switch (job->fold) {
#define CASE(fold)                                                                                           \
    case fold:                                                                                               \
        fold_columns_as(fold, job);                                                                          \
        break;
        CASE(AS_FOLD_SUM)
        CASE(AS_FOLD_SQUARES)
        CASE(AS_FOLD_MOMENTS)
        CASE(AS_FOLD_PRODUCT)
        CASE(AS_FOLD_MAX)
        CASE(AS_FOLD_MIN)
#undef CASE
    }
}

/* The first `count` lanes of a row's last vector, and `filler` in the others. */
INLINE floats keep_lanes(floats value, int64_t count, float filler) {
    return choose(lane_numbers() < (int32_t)count, value, splat(filler));
}

INLINE floats load_filled(const float *from, int64_t left, float filler) {
    return left >= LANES ? load(from) : keep_lanes(load_part(from, (int)left), left, filler);
}

INLINE double add_lanes(const doubles sums[2]) {
    doubles both = sums[0] + sums[1];
    double lanes[LANES / 2];
    memcpy(lanes, &both, sizeof lanes);
    UNROLLED for (int half = LANES / 4; half > 0; half /= 2) {
        UNROLLED for (int i = 0; i < half; i++) {
            lanes[i] += lanes[i + half];
        }
    }
    return lanes[0];
}

FUNCTION void row_moments(double moments[2], const float *from, int64_t count, float center) {
    doubles sums[2] = {{0}};
    doubles squares[2] = {{0}};
    for (int64_t i = 0; i < count; i += LANES) {
        doubles terms[2];
        to_doubles(load_filled(from + i, count - i, center), terms);
        UNROLLED for (int half = 0; half < 2; half++) {
            fold_terms(AS_FOLD_MOMENTS, &sums[half], &squares[half], terms[half] - (double)center);
        }
    }
    moments[0] += add_lanes(sums);
    moments[1] += add_lanes(squares);
}

FUNCTION float row_largest(const float *from, int64_t count, float largest) {
    floats most = splat(largest);
    for (int64_t i = 0; i < count; i += LANES) {
        most = larger(load_filled(from + i, count - i, largest), most);
    }
    UNROLLED for (int i = 0; i < LANES; i++) {
        largest = most[i] > largest ? most[i] : largest;
    }
    return largest;
}

FUNCTION double row_exponentials(float *to, const float *from, int64_t count, float shift) {
    doubles sums[2] = {{0}};
    for (int64_t i = 0; i < count; i += LANES) {
        floats value = exponential(load_filled(from + i, count - i, shift) - shift);
        if (count - i >= LANES) {
            store(to + i, value);
        } else {
            store_part(to + i, value, (int)(count - i));
            value = keep_lanes(value, count - i, 0);
        }
        doubles terms[2];
        to_doubles(value, terms);
        sums[0] += terms[0];
        sums[1] += terms[1];
    }
    return add_lanes(sums);
}

FUNCTION void row_rescale(float *to, const float *from, int64_t count, double center, double scale) {
    for (int64_t i = 0; i < count; i += LANES) {
        doubles terms[2];
        to_doubles(load_filled(from + i, count - i, 0), terms);
        floats value = to_floats((terms[0] - center) * scale, (terms[1] - center) * scale);
        if (count - i >= LANES) {
            store(to + i, value);
        } else {
            store_part(to + i, value, (int)(count - i));
        }
    }
}
