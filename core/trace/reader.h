/* What the readers of the two formats share. */
#ifndef AS_TRACE_READER_H
#define AS_TRACE_READER_H

#include "core/base/text.h"
#include "core/trace/csv.h"
#include "core/trace/trace.h"

typedef struct as_trace_reader {
    as_trace *trace;
    const char *const *names; /* those asked for */
    int32_t name_count;
    as_error *error;
    uint32_t line; /* of the row at hand */
    int32_t row_capacity;
    bool dots_may_group; /* 1.000 may be a thousand */
    as_text header;
    /* Without names, a column that holds something else than sizes is dropped. */
    uint32_t dropped;
} as_trace_reader;

/* Such a column has no room for more rows. */
static inline bool as_trace_is_dropped(const as_trace_reader *reader, int32_t column) {
    return reader->dropped >> column & 1;
}

/* Past the first rows, the cells of a dropped column are not even looked at. */
static inline bool as_trace_ignores_cell(const as_trace_reader *reader, int32_t column) {
    const int32_t probed_rows = 64;
    return as_trace_is_dropped(reader, column) && reader->trace->row_count > probed_rows;
}

/* Fails with AS_INVALID_TRACE at the reader's line. */
#define as_trace_fail(reader, ...)                                                                           \
    (as_error_set((reader)->error, AS_INVALID_TRACE, "", __VA_ARGS__), as_trace_place_error(reader),         \
     AS_INVALID_TRACE)
void as_trace_place_error(const as_trace_reader *reader);

/* Meets one of the file's columns. Gives its index in the trace, or -1 if it is not read. */
as_status as_trace_offer_column(as_trace_reader *reader, as_span heading, int32_t *out);
/* After the last column was offered. */
as_status as_trace_require_columns(as_trace_reader *reader);

as_status as_trace_begin_row(as_trace_reader *reader);
as_status as_trace_put_text(as_trace_reader *reader, int32_t column, as_span cell);
/* `cell` is no size, for this reason. */
as_status as_trace_put_fault(as_trace_reader *reader, int32_t column, as_span cell, const char *reason);

bool as_trace_is_json(as_span text);
as_status as_trace_read_json(as_trace_reader *reader, as_span text);
as_status as_trace_read_csv(as_trace_reader *reader, as_span text);

#endif
