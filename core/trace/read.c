/* Reads a trace, in whichever format and encoding it comes. */
#include <stdlib.h>
#include <string.h>

#include "core/base/integer.h"
#include "core/json/utf8.h"
#include "core/trace/reader.h"

enum {
    PROBED_BYTES = 4096 /* to tell binary data from text */
};

static void finish_columns(as_trace *trace, uint32_t dropped) {
    int32_t kept = 0;
    for (int32_t i = 0; i < trace->column_count; i++) {
        as_trace_column column = trace->columns[i];
        trace->columns[i].values = NULL;
        if (dropped >> i & 1) {
            free(column.values);
            continue;
        }
        column.low = INT64_MAX;
        for (int32_t row = 0; row < trace->row_count; row++) {
            column.low = as_min(column.low, column.values[row]);
            column.high = as_max(column.high, column.values[row]);
        }
        trace->columns[kept++] = column;
    }
    trace->column_count = kept;
}

static bool is_utf16(as_span text) {
    return text.end - text.at >= 2 &&
           (memcmp(text.at, "\xFF\xFE", 2) == 0 || memcmp(text.at, "\xFE\xFF", 2) == 0);
}

/* Excel's "Unicode text", and what Windows PowerShell redirects to a file. Pairs of surrogates stay apart. */
static as_status convert_utf16(as_arena *arena, as_span *text, as_error *error) {
    const unsigned char *units = (const unsigned char *)text->at;
    size_t count = (size_t)(text->end - text->at) / 2;
    size_t high = units[0] == 0xFF;
    char *out = as_arena_allocate(arena, count, 3);
    if (!out) {
        return as_fail_memory(error);
    }
    text->at = out;
    for (size_t i = 1; i < count; i++) {
        out = as_utf8_encode(out, (uint32_t)units[2 * i + high] << 8 | units[2 * i + 1 - high]);
    }
    text->end = out;
    return AS_OK;
}

static as_status read_text(as_trace_reader *reader, as_arena *scratch, as_span text) {
    if (is_utf16(text)) {
        AS_TRY(convert_utf16(scratch, &text, reader->error));
    }
    AS_TRY(as_trace_is_json(text) ? as_trace_read_json(reader, text) : as_trace_read_csv(reader, text));
    if (reader->trace->row_count == 0) {
        return as_trace_fail(reader, "the trace has a header, but no rows");
    }
    finish_columns(reader->trace, reader->dropped);
    return AS_OK;
}

/* No text has the control characters below the tab, outside UTF-16. */
static bool is_binary(as_span data) {
    size_t bytes = is_utf16(data) ? 0 : (size_t)as_min(data.end - data.at, PROBED_BYTES);
    for (size_t i = 0; i < bytes; i++) {
        if ((unsigned char)data.at[i] < '\t') {
            return true;
        }
    }
    return false;
}

as_status as_trace_check_bytes(size_t bytes, as_error *error) {
    if (bytes > AS_TRACE_MAX_BYTES) {
        return as_fail(error, AS_LIMIT_EXCEEDED, "", "a trace may have at most %d MiB",
                       AS_TRACE_MAX_BYTES >> 20);
    }
    return AS_OK;
}

as_status as_trace_read(const char *text, size_t bytes, const char *const *names, int32_t name_count,
                        as_trace **out, as_error *error) {
    *out = NULL;
    AS_TRY(as_trace_check_bytes(bytes, error));
    if (name_count > AS_TRACE_MAX_COLUMNS) {
        return as_fail(error, AS_LIMIT_EXCEEDED, "", "at most %d columns can be read", AS_TRACE_MAX_COLUMNS);
    }
    if (bytes == 0) {
        return as_fail(error, AS_INVALID_TRACE, "", "the trace is empty");
    }
    as_trace *trace = calloc(1, sizeof *trace);
    if (!trace) {
        return as_fail_memory(error);
    }
    as_arena scratch = {0};
    as_trace_reader reader = {.trace = trace, .names = names, .name_count = name_count, .error = error};
    as_status status =
        read_text(&reader, &scratch, (as_span){text + as_utf8_mark_bytes(text, bytes), text + bytes});
    as_arena_release(&scratch);
    as_text_release(&reader.header);
    if (status == AS_INVALID_TRACE && is_binary((as_span){text, text + bytes})) {
        as_error_set(error, status, "", "the file holds binary data, and not text");
    }
    if (status != AS_OK) {
        as_trace_free(trace);
        return status;
    }
    *out = trace;
    return AS_OK;
}
