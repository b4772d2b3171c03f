/* Traces as JSON Lines, or as one JSON array: an object for each call. */
#include <string.h>

#include "core/json/decimal.h"
#include "core/json/json.h"
#include "core/trace/reader.h"

enum {
    BYTES_PER_ARENA = 4096 /* of text, after which its trees are freed */
};

static bool is_blank(as_span text) {
    text = as_span_trim(text);
    return text.at == text.end;
}

/* Takes the next line that is not blank off `text`, and counts the lines. Empty at the end. */
static as_span next_line(as_span *text, uint32_t *line) {
    while (text->at < text->end) {
        as_span found = as_span_take_line(text);
        ++*line;
        if (*found.at == '{' || !is_blank(found)) {
            return found;
        }
    }
    return *text;
}

static bool starts_with(as_span text, char first) {
    text = as_span_trim(text);
    return text.at < text.end && *text.at == first;
}

static bool is_array(as_span text) {
    text = as_span_trim(text);
    return starts_with(text, '[') && starts_with((as_span){text.at + 1, text.end}, '{');
}

bool as_trace_is_json(as_span text) {
    uint32_t line = 0;
    if (is_array(text)) {
        return true;
    }
    as_span first = next_line(&text, &line);
    return starts_with(first, '{') || starts_with(next_line(&text, &line), '{');
}

static as_status put_value(as_trace_reader *reader, int32_t column, const as_json *value) {
    as_trace *trace = reader->trace;
    if (value->type == AS_JSON_INTEGER && value->integer >= 0 && !as_trace_is_dropped(reader, column)) {
        trace->columns[column].values[trace->row_count - 1] = value->integer;
        return AS_OK;
    }
    if (value->type == AS_JSON_STRING || value->type == AS_JSON_BIG_INTEGER) {
        return as_trace_put_text(reader, column, as_span_trim(as_span_of(value->string)));
    }
    if (value->type == AS_JSON_INTEGER || value->type == AS_JSON_REAL) {
        as_decimal decimal =
            value->type == AS_JSON_REAL ? as_decimal_exact(value->real) : as_decimal_integer(value->integer);
        return as_trace_put_text(reader, column, as_span_of(decimal.text));
    }
    return as_trace_put_fault(reader, column, as_span_of(""), "is not a number");
}

/* Most files spell a name just as it is kept. */
static const as_trace_column *find_column(const as_trace *trace, const char *key) {
    for (int32_t i = 0; i < trace->column_count; i++) {
        if (key[0] == trace->columns[i].name[0] && strcmp(key, trace->columns[i].name) == 0) {
            return &trace->columns[i];
        }
    }
    return as_trace_find(trace, key);
}

static as_status read_member(as_trace_reader *reader, const as_json *member, uint32_t *seen) {
    const as_trace_column *column = find_column(reader->trace, member->key);
    if (!column) {
        const char *wanted = as_span_find_name(as_span_of(member->key), reader->names, reader->name_count);
        return wanted ? as_trace_fail(reader, "%s is here, but not in the first row", wanted) : AS_OK;
    }
    int32_t index = (int32_t)(column - reader->trace->columns);
    if (*seen >> index & 1) {
        return as_trace_put_fault(reader, index, as_span_of(""), "is there twice, which is ambiguous");
    }
    *seen |= 1u << index;
    return as_trace_ignores_cell(reader, index) ? AS_OK : put_value(reader, index, member);
}

static as_status read_row(as_trace_reader *reader, const as_json *row) {
    if (row->type != AS_JSON_OBJECT) {
        return as_trace_fail(reader, "the row is %s; it must be an object", as_json_describe(row));
    }
    if (reader->trace->row_count == 0) {
        for (int32_t i = 0; i < row->count; i++) {
            int32_t column;
            AS_TRY(as_trace_offer_column(reader, as_span_trim(as_span_of(row->items[i].key)), &column));
        }
        AS_TRY(as_trace_require_columns(reader));
    }
    uint32_t seen = 0;
    AS_TRY(as_trace_begin_row(reader));
    for (int32_t i = 0; i < row->count; i++) {
        AS_TRY(read_member(reader, &row->items[i], &seen));
    }
    for (int32_t column = 0; column < reader->trace->column_count; column++) {
        if (!(seen >> column & 1)) {
            AS_TRY(as_trace_put_fault(reader, column, as_span_of(""), "is missing"));
        }
    }
    return AS_OK;
}

/* `text` starts on the reader's line. */
static as_status parse(as_trace_reader *reader, as_arena *scratch, as_span text, const as_json **out) {
    as_error *error = reader->error;
    as_status status = as_json_parse(scratch, text.at, (size_t)(text.end - text.at), out, error);
    status = status == AS_INVALID_JSON ? AS_INVALID_TRACE : status;
    if (status != AS_OK && error) {
        error->status = status;
        error->line += error->line ? reader->line - 1 : 0;
    }
    return status;
}

static as_status read_array(as_trace_reader *reader, as_arena *scratch, as_span text) {
    const as_json *rows;
    reader->line = 1;
    AS_TRY(parse(reader, scratch, text, &rows));
    for (int32_t i = 0; i < rows->count; i++) {
        reader->line = rows->items[i].line;
        AS_TRY(read_row(reader, &rows->items[i]));
    }
    return AS_OK;
}

static as_status read_lines(as_trace_reader *reader, as_arena *scratch, as_span text) {
    as_span line = next_line(&text, &reader->line);
    if (!starts_with(line, '{')) {
        line = next_line(&text, &reader->line); /* past a title */
    }
    for (const char *held = line.at; line.at < line.end; line = next_line(&text, &reader->line)) {
        const as_json *row;
        AS_TRY(parse(reader, scratch, line, &row));
        AS_TRY(read_row(reader, row));
        if (line.end - held >= BYTES_PER_ARENA) {
            as_arena_release(scratch);
            held = line.end;
        }
    }
    return AS_OK;
}

as_status as_trace_read_json(as_trace_reader *reader, as_span text) {
    as_arena scratch = {0};
    as_status status =
        is_array(text) ? read_array(reader, &scratch, text) : read_lines(reader, &scratch, text);
    as_arena_release(&scratch);
    return status;
}
