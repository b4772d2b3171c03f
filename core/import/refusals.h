/* The nodes and inputs that anyshape cannot run. */
#ifndef AS_IMPORT_REFUSALS_H
#define AS_IMPORT_REFUSALS_H

#include "anyshape/status.h"
#include "core/base/map.h"

typedef struct as_refusal {
    const char *op, *name; /* "Input" and its name, for an input */
    const char *reason;    /* "" if the operator is unknown */
} as_refusal;

/* Zeroed, it is empty. It points only into its own arena, which the owner releases. */
typedef struct as_refusals {
    as_arena arena;
    as_refusal *items;
    int32_t count;
    as_map places; /* from the hash of an item to the first that has it */
} as_refusals;

/* Long texts are cut. False if memory runs out. */
bool as_refusals_add(as_refusals *refusals, as_refusal refusal);
/* Adds those of `more` that it lacks. False if memory runs out. */
bool as_refusals_merge(as_refusals *refusals, const as_refusals *more);
/* Gives AS_UNSUPPORTED with one message. Where that would not fit, it names fewer nodes of each operator. */
as_status as_refusals_report(const as_refusals *refusals, as_error *error);

#endif
