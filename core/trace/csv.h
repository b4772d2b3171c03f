/* CSV as people save it, a cell at a time. Nothing is copied or allocated. */
#ifndef AS_TRACE_CSV_H
#define AS_TRACE_CSV_H

#include "core/trace/cells.h"

typedef struct as_csv {
    const char *at, *end;
    uint32_t line;
    char delimiter;
    bool in_record; /* more cells follow */
    bool unclosed;  /* a quote ran to the end of the text */
} as_csv;

/*
 * Finds the delimiter, and the header among the first lines, for which `names` are evidence. The text is
 * without its byte-order mark. `out` then stands at the header. False if there is none.
 */
bool as_csv_find_header(as_span text, const char *const *names, int32_t name_count, as_csv *out);

/* Without its quotes and outer spaces; a doubled quote stays doubled. Read until `in_record` is false. */
as_span as_csv_next_cell(as_csv *c);
/* The same for cell `index` of a header. */
as_span as_csv_next_heading(as_csv *c, int32_t index);
/* Moves to the next record that holds anything. False at the end. */
bool as_csv_next_record(as_csv *c);

#endif
