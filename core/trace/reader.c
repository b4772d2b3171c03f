#include "core/trace/reader.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/integer.h"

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

static as_status skip_column(as_trace_reader *reader, const char *name, const char *message) {
    as_trace *trace = reader->trace;
    const char *copy = as_arena_string(&trace->arena, message, strlen(message));
    if (!copy) {
        return as_fail_memory(reader->error);
    }
    trace->skipped[trace->skipped_count++] =
        (as_skipped_column){name, copy, reader->line, trace->row_count > 1};
    return AS_OK;
}

as_status as_trace_put_fault(as_trace_reader *reader, int32_t column, as_span cell, const char *reason) {
    if (as_trace_is_dropped(reader, column)) {
        return AS_OK;
    }
    const char *name = reader->trace->columns[column].name;
    as_error fault;
    if (cell.at == cell.end) {
        as_error_set(&fault, AS_INVALID_TRACE, "", "%s %s", name, reason);
    } else {
        as_error_set(&fault, AS_INVALID_TRACE, "", "%s is \"%.*s\", which %s", name, shown_bytes(cell),
                     cell.at, reason);
    }
    reader->dropped |= 1u << column;
    if (reader->name_count == 0 && __builtin_popcount(reader->dropped) < reader->trace->column_count) {
        return skip_column(reader, name, fault.message);
    }
    return as_trace_fail(reader, "%s", fault.message);
}

/* A column whose first cell is the bad one shows only further down that it holds sizes. */
static void probe_skipped_column(as_trace_reader *reader, int32_t column, as_span cell) {
    as_trace *trace = reader->trace;
    int64_t size;
    if (as_trace_ignores_cell(reader, column) || as_span_to_size(cell, reader->dots_may_group, &size)) {
        return;
    }
    for (int32_t i = 0; i < trace->skipped_count; i++) {
        trace->skipped[i].has_sizes |= trace->skipped[i].name == trace->columns[column].name;
    }
}

as_status as_trace_put_text(as_trace_reader *reader, int32_t column, as_span cell) {
    as_trace *trace = reader->trace;
    if (as_trace_is_dropped(reader, column)) {
        probe_skipped_column(reader, column, cell);
        return AS_OK;
    }
    const char *fault =
        as_span_to_size(cell, reader->dots_may_group, &trace->columns[column].values[trace->row_count - 1]);
    return fault ? as_trace_put_fault(reader, column, cell, fault) : AS_OK;
}
