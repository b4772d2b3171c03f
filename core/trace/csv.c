#include "core/trace/csv.h"

enum {
    PREAMBLE_RECORDS = 64 /* among which the header must be */
};

/* Passes a quoted part, from its opening quote, and gives what it holds. */
static as_span pass_quoted(as_csv *c) {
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

as_span as_csv_next_cell(as_csv *c) {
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
as_span as_csv_next_heading(as_csv *c, int32_t index) {
    as_span cell = as_csv_next_cell(c);
    cell.at += index == 0 && cell.at < cell.end && *cell.at == '#';
    return as_span_trim(cell);
}

bool as_csv_next_record(as_csv *c) {
    while (c->at < c->end) {
        if (*c->at >= '0' && *c->at <= '9') {
            return true;
        }
        as_csv start = *c;
        do {
            as_span cell = as_csv_next_cell(c);
            if (cell.at != cell.end) {
                *c = start;
                return true;
            }
        } while (c->in_record);
    }
    return false;
}

typedef struct record_facts {
    as_csv start;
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

static record_facts study_record(const char *const *names, int32_t name_count, as_csv *c) {
    record_facts facts = {.start = *c};
    do {
        int64_t value;
        as_span cell = as_csv_next_heading(c, facts.cells++);
        bool is_size = !as_span_to_size(cell, false, &value);
        facts.sizes += is_size;
        facts.words += !is_size && has_letter(cell);
        facts.wanted += as_span_find_name(cell, names, name_count) != NULL;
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

bool as_csv_find_header(as_span text, const char *const *names, int32_t name_count, as_csv *out) {
    static const char delimiters[] = {',', ';', '\t'};
    int64_t best = 0;
    for (size_t d = 0; d < sizeof delimiters; d++) {
        as_csv c = {.at = text.at, .end = text.end, .line = 1, .delimiter = delimiters[d]};
        record_facts record = {0};
        for (int i = 0; i <= PREAMBLE_RECORDS; i++) {
            record_facts next =
                as_csv_next_record(&c) ? study_record(names, name_count, &c) : (record_facts){0};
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
