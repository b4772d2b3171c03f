/* Traces as CSV. */
#include <string.h>

#include "core/trace/reader.h"

typedef struct table {
    as_span header; /* as text */
    int32_t cell_count;
    int32_t cell_of_column[AS_TRACE_MAX_COLUMNS]; /* rising */
} table;

static as_status read_header(as_trace_reader *reader, as_csv *c, table *out) {
    reader->line = c->line;
    out->header.at = c->at;
    do {
        int32_t column;
        AS_TRY(as_trace_offer_column(reader, as_csv_next_heading(c, out->cell_count), &column));
        if (column >= 0) {
            out->cell_of_column[column] = out->cell_count;
        }
        out->cell_count++;
    } while (c->in_record);
    out->header = as_span_trim((as_span){out->header.at, c->at});
    return as_trace_require_columns(reader);
}

/* Passes a comment, or the header again, as in files that were joined. */
static bool pass_other_line(as_csv *c, const table *t) {
    size_t header_bytes = (size_t)(t->header.end - t->header.at);
    if (*c->at != '#' && *c->at != *t->header.at) {
        return false;
    }
    as_span whole = as_span_take_line(&(as_span){c->at, c->end});
    as_span line = as_span_trim(whole);
    bool comment = whole.end - whole.at >= 2 && whole.at[0] == '#' && whole.at[1] == ' ';
    if (comment ||
        ((size_t)(line.end - line.at) == header_bytes && memcmp(line.at, t->header.at, header_bytes) == 0)) {
        c->at = whole.end;
        return true;
    }
    return false;
}

/* What a spreadsheet puts before its sums. */
static bool is_total(as_span cell) {
    static const char *const labels[] = {"total", "totals", "subtotal", "grand total"};
    return cell.at<cell.end && * cell.at> '9' && as_span_find_name(cell, labels, AS_COUNT(labels));
}

static as_status read_row(as_trace_reader *reader, as_csv *c, const table *t) {
    int32_t column_count = reader->trace->column_count;
    int32_t column = 0;
    int32_t index = 0;
    reader->line = c->line;
    AS_TRY(as_trace_begin_row(reader));
    do {
        as_span cell = as_csv_next_cell(c);
        if (c->unclosed) {
            return as_trace_fail(reader, "a quote is opened and never closed");
        }
        if (index == 0 && is_total(cell)) {
            return as_trace_fail(reader,
                                 "the row is a total, which would count as one very large call; remove it");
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
    as_csv c;
    table t = {0};
    reader->line = 1;
    if (!as_csv_find_header(text, reader->names, reader->name_count, &c)) {
        return as_trace_fail(reader, "there is no header: a line before the sizes must name their columns");
    }
    reader->dots_may_group = c.delimiter == ';';
    AS_TRY(read_header(reader, &c, &t));
    while (as_csv_next_record(&c)) {
        if (!pass_other_line(&c, &t)) {
            AS_TRY(read_row(reader, &c, &t));
        }
    }
    return AS_OK;
}
