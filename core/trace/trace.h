/* A trace: the sizes of real calls, from CSV or JSON Lines as people save them. */
#ifndef AS_TRACE_TRACE_H
#define AS_TRACE_TRACE_H

#include "core/base/arena.h"
#include "core/base/error.h"

enum {
    AS_TRACE_MAX_BYTES = 1 << 30,
    AS_TRACE_MAX_ROWS = 1 << 24,
    AS_TRACE_MAX_COLUMNS = 32 /* that are read; a file may have any number of others */
};

typedef struct as_trace_column {
    const char *name;  /* as it was asked for; if none were, as in the file but in lower case */
    int64_t *values;   /* [row_count], each at least 0 */
    int64_t low, high; /* the least and the greatest of them */
} as_trace_column;

/* A column that holds something else than sizes, and the first such cell. */
typedef struct as_skipped_column {
    const char *name;
    const char *message;
    uint32_t line;
    bool has_sizes; /* above that cell or in the first rows, so the cell may well be a mistake */
} as_skipped_column;

typedef struct as_trace {
    as_arena arena;
    int32_t row_count; /* at least 1 */
    as_trace_column columns[AS_TRACE_MAX_COLUMNS];
    int32_t column_count;
    const char *header;                              /* the names of all the file's columns, for messages */
    as_skipped_column skipped[AS_TRACE_MAX_COLUMNS]; /* only if no names were asked for */
    int32_t skipped_count;
} as_trace;

/*
 * Reads those of the named columns that the file has, which must be at least one, and ignores the others.
 * Without names it reads those of the first 32 that hold only sizes. Case and spaces do not matter in names.
 * A fault is AS_INVALID_TRACE, with its line. On failure *out is NULL.
 */
as_status as_trace_read(const char *text, size_t bytes, const char *const *names, int32_t name_count,
                        as_trace **out, as_error *error);
void as_trace_free(as_trace *trace); /* accepts NULL */

/* AS_LIMIT_EXCEEDED if a trace may not be this long. */
as_status as_trace_check_bytes(size_t bytes, as_error *error);

/* NULL if the trace has no such column. */
const as_trace_column *as_trace_find(const as_trace *trace, const char *name);
/* Adds a column with one value in every row, for an axis that the file leaves out. */
as_status as_trace_add_constant(as_trace *trace, const char *name, int64_t value, as_error *error);

#endif
