/* Names and sizes as people write them. */
#ifndef AS_TRACE_CELLS_H
#define AS_TRACE_CELLS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct as_span {
    const char *at, *end;
} as_span;

as_span as_span_of(const char *text);
as_span as_span_trim(as_span span);
/* Takes a line off the text, and its LF, CRLF or CR, which is no part of the result. */
as_span as_span_take_line(as_span *text);
/* Equal but for case and spaces. */
bool as_span_is_name(as_span span, const char *name);
/* NULL if the text is a size, else why it is none. */
const char *as_span_to_size(as_span span, bool dots_may_group, int64_t *out);
/* The first of the names that the span is, or NULL. */
const char *as_span_find_name(as_span span, const char *const *names, int32_t name_count);

#endif
