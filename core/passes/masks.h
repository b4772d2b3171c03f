/*
 * Reads a mask back from the nodes that compute it, so that attention can apply it without storing it.
 * Exporters build one from counts, comparisons, Trilu, Where, casts and arithmetic, in many ways.
 */
#ifndef AS_PASSES_MASKS_H
#define AS_PASSES_MASKS_H

#include "core/ir/ir.h"

enum {
    AS_MAX_CONDITIONS = 4
};

/* About an element whose last two indices are its row and its column. */
typedef struct as_condition {
    as_value *truth;       /* bools, which broadcast to the element; or NULL for: */
    as_size last_diagonal; /* column - row <= last_diagonal */
    bool negated;
} as_condition;

/* A value that is one number where all the conditions hold, and `outside` everywhere else. */
typedef struct as_mask {
    as_condition conditions[AS_MAX_CONDITIONS];
    int32_t count;
    double outside;
} as_mask;

/* It remembers its answers for the values that exist when it is made. NULL after a fault. */
typedef struct as_mask_reader as_mask_reader;
as_mask_reader *as_mask_reader_create(as_ir *ir);

/* False unless the value is such a mask, whose number within the conditions is `inside`. */
bool as_read_mask(as_mask_reader *reader, as_value *value, double inside, as_mask *out);

/* Whether each condition of `part` is one of `whole`. */
bool as_mask_includes(const as_mask *whole, const as_mask *part);
bool as_mask_has_diagonal(const as_mask *mask);

#endif
