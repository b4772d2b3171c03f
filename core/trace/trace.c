/* A trace's columns, whichever format they come from. */
#include <stdlib.h>
#include <string.h>

#include "core/base/integer.h"
#include "core/json/utf8.h"
#include "core/trace/reader.h"

enum {
    SHOWN_BYTES = 40, /* of a cell or a name, in a message */
    SHOWN_HEADER_BYTES = 400,
    MAX_HEADING_BYTES = 256 /* of a column that is read without being asked for */
};

static int shown_bytes(as_span span) {
    return (int)as_min(span.end - span.at, SHOWN_BYTES);
}

void as_trace_place_error(const as_trace_reader *reader) {
    if (reader->error) {
        reader->error->line = reader->line;
    }
}

const as_trace_column *as_trace_find(const as_trace *trace, const char *name) {
    as_span span = as_span_of(name);
    for (int32_t i = 0; i < trace->column_count; i++) {
        if (as_span_is_name(span, trace->columns[i].name)) {
            return &trace->columns[i];
        }
    }
    return NULL;
}

as_status as_trace_offer_column(as_trace_reader *reader, as_span heading, int32_t *out) {
    as_trace *trace = reader->trace;
    const char *wanted = as_span_find_name(heading, reader->names, reader->name_count);
    *out = -1;
    if (heading.at < heading.end && reader->header.bytes < SHOWN_HEADER_BYTES) {
        as_text_print(&reader->header, "%s%.*s", reader->header.bytes ? ", " : "", shown_bytes(heading),
                      heading.at);
    }
    bool is_read = reader->name_count > 0 ? wanted != NULL : heading.end - heading.at <= MAX_HEADING_BYTES;
    if (heading.at == heading.end || !is_read || trace->column_count == AS_TRACE_MAX_COLUMNS) {
        return AS_OK;
    }
    as_span source = wanted ? as_span_of(wanted) : heading;
    char *name = as_arena_string(&trace->arena, source.at, (size_t)(source.end - source.at));
    if (!name) {
        return as_fail_memory(reader->error);
    }
    for (char *at = name; !wanted && *at; at++) {
        *at = (char)(*at >= 'A' && *at <= 'Z' ? *at | 0x20 : *at);
    }
    if (as_trace_find(trace, name)) {
        return as_trace_fail(reader, "two columns are named %s, so it is ambiguous which to read", name);
    }
    *out = trace->column_count++;
    trace->columns[*out].name = name;
    return AS_OK;
}

as_status as_trace_require_columns(as_trace_reader *reader) {
    as_trace *trace = reader->trace;
    trace->header = as_arena_string(&trace->arena, reader->header.data, reader->header.bytes);
    if (!trace->header || reader->header.failed) {
        return as_fail_memory(reader->error);
    }
    if (trace->column_count > 0) {
        return AS_OK;
    }
    as_text wanted = {0};
    as_text_print(&wanted, "%s", reader->name_count ? "" : "anything");
    for (int32_t i = 0; i < reader->name_count; i++) {
        as_text_print(&wanted, "%s%s", i ? " or " : "", reader->names[i]);
    }
    as_status status = wanted.failed ? as_fail_memory(reader->error)
                                     : as_trace_fail(reader, "no column is named %s; the columns are: %s",
                                                     wanted.data, trace->header);
    as_text_release(&wanted);
    return status;
}

static as_status grow_columns(as_trace_reader *reader) {
    as_trace *trace = reader->trace;
    if (trace->row_count == AS_TRACE_MAX_ROWS) {
        as_error_set(reader->error, AS_LIMIT_EXCEEDED, "", "a trace may have at most %d rows",
                     AS_TRACE_MAX_ROWS);
        as_trace_place_error(reader);
        return AS_LIMIT_EXCEEDED;
    }
    reader->row_capacity = reader->row_capacity ? 2 * reader->row_capacity : 256;
    for (int32_t i = 0; i < trace->column_count; i++) {
        if (as_trace_is_dropped(reader, i)) {
            continue;
        }
        int64_t *values = realloc(trace->columns[i].values, (size_t)reader->row_capacity * sizeof *values);
        if (!values) {
            return as_fail_memory(reader->error);
        }
        trace->columns[i].values = values;
    }
    return AS_OK;
}

as_status as_trace_begin_row(as_trace_reader *reader) {
    if (reader->trace->row_count == reader->row_capacity) {
        AS_TRY(grow_columns(reader));
    }
    reader->trace->row_count++;
    return AS_OK;
}

as_status as_trace_put_fault(as_trace_reader *reader, int32_t column, as_span cell, const char *reason) {
    if (as_trace_is_dropped(reader, column)) {
        return AS_OK;
    }
    const char *name = reader->trace->columns[column].name;
    reader->dropped |= 1u << column;
    if (reader->name_count == 0 && __builtin_popcount(reader->dropped) < reader->trace->column_count) {
        return AS_OK;
    }
    if (cell.at == cell.end) {
        return as_trace_fail(reader, "%s %s", name, reason);
    }
    return as_trace_fail(reader, "%s is \"%.*s\", which %s", name, shown_bytes(cell), cell.at, reason);
}

as_status as_trace_put_text(as_trace_reader *reader, int32_t column, as_span cell) {
    as_trace *trace = reader->trace;
    if (as_trace_is_dropped(reader, column)) {
        return AS_OK;
    }
    const char *fault =
        as_span_to_size(cell, reader->dots_may_group, &trace->columns[column].values[trace->row_count - 1]);
    return fault ? as_trace_put_fault(reader, column, cell, fault) : AS_OK;
}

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
    if (status != AS_OK) {
        as_trace_free(trace);
        return status;
    }
    *out = trace;
    return AS_OK;
}

void as_trace_free(as_trace *trace) {
    if (!trace) {
        return;
    }
    for (int32_t i = 0; i < trace->column_count; i++) {
        free(trace->columns[i].values);
    }
    as_arena_release(&trace->arena);
    free(trace);
}

as_status as_trace_add_constant(as_trace *trace, const char *name, int64_t value, as_error *error) {
    if (trace->column_count == AS_TRACE_MAX_COLUMNS || value < 0) {
        return as_fail(error, AS_INVALID_ARGUMENT, name, "a trace holds at most %d columns, of sizes from 0",
                       AS_TRACE_MAX_COLUMNS);
    }
    const char *copy = as_arena_string(&trace->arena, name, strlen(name));
    int64_t *values = copy ? malloc((size_t)trace->row_count * sizeof *values) : NULL;
    if (!values) {
        return as_fail_memory(error);
    }
    for (int32_t row = 0; row < trace->row_count; row++) {
        values[row] = value;
    }
    trace->columns[trace->column_count++] = (as_trace_column){copy, values, value, value};
    return AS_OK;
}
