/* Traces as CSV: finds the delimiter and the header among the first lines, then reads the rows. */
#include <string.h>

#include "core/trace/reader.h"

enum {
    PREAMBLE_RECORDS = 64 /* among which the header must be */
};

typedef struct cursor {
    const char *at, *end;
    uint32_t line;
    char delimiter;
    bool in_record; /* more cells follow */
    bool unclosed;  /* a quote ran to the end of the text */
} cursor;

/* Passes a quoted part, from its opening quote, and gives what it holds. */
static as_span pass_quoted(cursor *c) {
    as_span inside = {++c->at, c->end};
    for (; c->at < c->end; c->at++) {
        if (*c->at == '"' && (c->at + 1 == c->end || c->at[1] != '"')) {
            inside.end = c->at++;
            return inside;
        }
        c->line += *c->at == '\n';
        c->at += *c->at == '"';
    }
    c->unclosed = true;
    return inside;
}

static as_span next_cell(cursor *c) {
    while (c->at < c->end && *c->at == ' ') {
        c->at++;
    }
    as_span cell = {c->at, c->at};
    bool quoted = c->at < c->end && *c->at == '"';
    as_span inside = quoted ? pass_quoted(c) : cell;
    const char *at = c->at;
    while (at < c->end && *at != c->delimiter && *at != '\n' && *at != '\r') {
        at++;
    }
    cell.end = at;
    cell = as_span_trim(cell);
    c->in_record = at < c->end && *at == c->delimiter;
    if (at < c->end) {
        at += 1 + (*at == '\r' && at + 1 < c->end && at[1] == '\n');
        c->line += !c->in_record;
    }
    c->at = at;
    return quoted && cell.end - inside.end == 1 ? as_span_trim(inside) : cell;
}

/* NumPy writes "# " before a header. */
static as_span next_heading(cursor *c, int32_t index) {
    as_span cell = next_cell(c);
    cell.at += index == 0 && cell.at < cell.end && *cell.at == '#';
    return as_span_trim(cell);
}

/* Moves to the next record that holds anything. False at the end. */
static bool pass_blank_records(cursor *c) {
    while (c->at < c->end) {
        if (*c->at >= '0' && *c->at <= '9') {
            return true;
        }
        cursor start = *c;
        do {
            as_span cell = next_cell(c);
            if (cell.at != cell.end) {
                *c = start;
                return true;
            }
        } while (c->in_record);
    }
    return false;
}

typedef struct record_facts {
    cursor start;
    int32_t cells, sizes, words, wanted;
} record_facts;

static bool has_letter(as_span cell) {
    for (const char *at = cell.at; at < cell.end; at++) {
        if ((unsigned char)*at >= 'A') {
            return true;
        }
    }
    return false;
}

static record_facts study_record(const as_trace_reader *reader, cursor *c) {
    record_facts facts = {.start = *c};
    do {
        int64_t value;
        as_span cell = next_heading(c, facts.cells++);
        bool is_size = !as_span_to_size(cell, false, &value);
        facts.sizes += is_size;
        facts.words += !is_size && has_letter(cell);
        facts.wanted += as_trace_wanted(reader, cell) != NULL;
    } while (c->in_record);
    return facts;
}

/* How well a record does as the header, given the one after it; 0 if it cannot be one. */
static int64_t header_score(const record_facts *record, const record_facts *next) {
    if (record->words == 0 || (record->sizes > 0 && record->wanted == 0)) {
        return 0;
    }
    int64_t evidence =
        4 * (int64_t)record->wanted + (next->sizes > 0 ? 2 : 0) + (next->cells == record->cells);
    return evidence << 31 | record->cells;
}

static bool find_header(const as_trace_reader *reader, as_span text, cursor *out) {
    static const char delimiters[] = {',', ';', '\t'};
    int64_t best = 0;
    for (size_t d = 0; d < sizeof delimiters; d++) {
        cursor c = {.at = text.at, .end = text.end, .line = 1, .delimiter = delimiters[d]};
        record_facts record = {0};
        for (int i = 0; i <= PREAMBLE_RECORDS; i++) {
            record_facts next = pass_blank_records(&c) ? study_record(reader, &c) : (record_facts){0};
            if (header_score(&record, &next) > best) {
                best = header_score(&record, &next);
                *out = record.start;
            }
            if (next.cells == 0 || (i > 0 && next.words == 0 && next.sizes > 0)) {
                break;
            }
            record = next;
        }
    }
    return best > 0;
}

typedef struct table {
    as_span header; /* as text */
    int32_t cell_count;
    int32_t cell_of_column[AS_TRACE_MAX_COLUMNS]; /* rising */
} table;

static as_status read_header(as_trace_reader *reader, cursor *c, table *out) {
    reader->line = c->line;
    out->header.at = c->at;
    do {
        int32_t column;
        AS_TRY(as_trace_offer_column(reader, next_heading(c, out->cell_count), &column));
        if (column >= 0) {
            out->cell_of_column[column] = out->cell_count;
        }
        out->cell_count++;
    } while (c->in_record);
    out->header = as_span_trim((as_span){out->header.at, c->at});
    return as_trace_require_columns(reader);
}

/* Passes a comment, or the header again, as in files that were joined. */
static bool pass_other_line(cursor *c, const table *t) {
    size_t header_bytes = (size_t)(t->header.end - t->header.at);
    const char *end = c->at;
    if (*c->at != '#' && *c->at != *t->header.at) {
        return false;
    }
    while (end < c->end && *end != '\n' && *end != '\r') {
        end++;
    }
    as_span line = as_span_trim((as_span){c->at, end});
    bool comment = end - c->at >= 2 && c->at[0] == '#' && c->at[1] == ' ';
    if (comment ||
        ((size_t)(line.end - line.at) == header_bytes && memcmp(line.at, t->header.at, header_bytes) == 0)) {
        c->at = end;
        return true;
    }
    return false;
}

static as_status read_row(as_trace_reader *reader, cursor *c, const table *t) {
    int32_t column_count = reader->trace->column_count;
    int32_t column = 0;
    int32_t index = 0;
    reader->line = c->line;
    AS_TRY(as_trace_begin_row(reader));
    do {
        as_span cell = next_cell(c);
        if (c->unclosed) {
            return as_trace_fail(reader, "a quote is opened and never closed");
        }
        if (index >= t->cell_count && cell.at != cell.end) {
            return as_trace_fail(
                reader, "the row has more cells than the header's %d, so it is ambiguous which is which",
                t->cell_count);
        }
        if (column < column_count && t->cell_of_column[column] == index) {
            AS_TRY(as_trace_put_text(reader, column++, cell));
        }
        index++;
    } while (c->in_record);
    for (; column < column_count; column++) {
        AS_TRY(as_trace_put_fault(reader, column, as_span_of(""), "is missing"));
    }
    return AS_OK;
}

as_status as_trace_read_csv(as_trace_reader *reader, as_span text) {
    cursor c;
    table t = {0};
    reader->line = 1;
    if (!find_header(reader, text, &c)) {
        return as_trace_fail(reader, "there is no header: a line before the sizes must name their columns");
    }
    reader->dots_may_group = c.delimiter == ';';
    AS_TRY(read_header(reader, &c, &t));
    while (pass_blank_records(&c)) {
        if (!pass_other_line(&c, &t)) {
            AS_TRY(read_row(reader, &c, &t));
        }
    }
    return AS_OK;
}
