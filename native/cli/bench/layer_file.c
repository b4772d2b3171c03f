/* A CSV file of layers. A column that is left unread would change the layer in silence, so each is named. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "core/base/integer.h"
#include "core/json/utf8.h"
#include "core/ops/conv.h"
#include "core/trace/csv.h"
#include "native/cli/bench/bench.h"
#include "native/system/file.h"

enum {
    MAX_LIST_BYTES = 1 << 24,
    MAX_SHOWN_BYTES = 40
};
enum {
    N,
    C,
    H,
    W,
    K,
    R,
    S,
    REQUIRED,
    PAD_H = REQUIRED,
    PAD_W,
    STRIDE_H,
    STRIDE_W,
    DIL_H,
    DIL_W,
    GROUPS,
    OH,
    OW,
    NAME,
    CLASS,
    COLUMN_COUNT
};

static const char *const columns[COLUMN_COUNT] = {
    "n",        "c",        "h",     "w",     "k",      "r",  "s",  "pad_h", "pad_w",
    "stride_h", "stride_w", "dil_h", "dil_w", "groups", "oh", "ow", "name",  "class"};

/* Other names for `count` columns from `first`, as key_of spells them. */
static const struct {
    const char *key;
    int first, count;
} aliases[] = {{"pad", PAD_H, 2},      {"padding", PAD_H, 2},   {"paddingh", PAD_H, 1},
               {"paddingw", PAD_W, 1}, {"stride", STRIDE_H, 2}, {"dil", DIL_H, 2},
               {"dilation", DIL_H, 2}, {"dilationh", DIL_H, 1}, {"dilationw", DIL_W, 1},
               {"group", GROUPS, 1},   {"g", GROUPS, 1}};

typedef struct reader {
    cli *context;
    const char *path;
    as_csv csv;
    int width;                /* of the header */
    int places[COLUMN_COUNT]; /* -1 for a column that the file lacks */
} reader;

/* The letters and digits of a heading, in lower case, so that "Stride H" is stride_h. */
typedef struct key {
    char text[64];
} key;

static key key_of(as_span heading) {
    key out = {""};
    size_t length = 0;
    for (const char *at = heading.at; at < heading.end && length + 1 < sizeof out.text; at++) {
        if (isalnum((unsigned char)*at)) {
            out.text[length++] = (char)tolower((unsigned char)*at);
        }
    }
    return out;
}

static int shown_bytes(as_span cell) {
    return (int)as_min(cell.end - cell.at, MAX_SHOWN_BYTES);
}

static as_conv conv_of(const int64_t *cells) {
    as_conv conv = AS_CONV_INIT;
    conv.batch = cells[N];
    conv.channels = cells[C];
    conv.height = cells[H];
    conv.width = cells[W];
    conv.filters = cells[K];
    conv.groups = cells[GROUPS];
    for (int i = 0; i < 2; i++) {
        conv.filter[i] = cells[R + i];
        conv.stride[i] = cells[STRIDE_H + i];
        conv.dilation[i] = cells[DIL_H + i];
        conv.pad_before[i] = conv.pad_after[i] = cells[PAD_H + i];
        if (cells[OH + i] > 0) {
            conv.pad_after[i] = as_conv_padding_after(cells[H + i], cells[OH + i], conv.filter[i],
                                                      conv.stride[i], conv.dilation[i], conv.pad_before[i]);
        }
    }
    return conv;
}

static const char *parse_cell(as_span cell, int64_t *out) {
    bool negative = cell.at < cell.end && *cell.at == '-';
    cell.at += negative;
    const char *fault = as_span_to_size(cell, false, out);
    if (fault) {
        return fault;
    }
    *out = negative ? -*out : *out;
    return *out < -INT32_MAX || *out > INT32_MAX ? "is too large" : NULL;
}

static as_status read_cells(reader *r, as_span *cells, as_error *error) {
    int place = 0;
    do {
        as_span cell = as_csv_next_cell(&r->csv);
        if (place >= r->width && cell.at != cell.end) {
            return as_fail(error, AS_INVALID_TRACE, "", "\"%.*s\" lies past the %d columns of the header",
                           shown_bytes(cell), cell.at, r->width);
        }
        for (int i = 0; i < COLUMN_COUNT; i++) {
            cells[i] = r->places[i] == place ? cell : cells[i];
        }
        place++;
    } while (r->csv.in_record);
    return r->csv.unclosed ? as_fail(error, AS_INVALID_TRACE, "", "a quote is never closed") : AS_OK;
}

static as_status read_layer(reader *r, bench_row *out, as_error *error) {
    char unnamed[32];
    snprintf(unnamed, sizeof unnamed, "line_%u", r->csv.line);
    as_span cells[COLUMN_COUNT];
    for (int i = 0; i < COLUMN_COUNT; i++) {
        cells[i] = as_span_of(i == NAME ? unnamed : i == CLASS ? "all" : "");
    }
    AS_TRY(read_cells(r, cells, error));
    int64_t numbers[NAME] = {[STRIDE_H] = 1, [STRIDE_W] = 1, [DIL_H] = 1, [DIL_W] = 1, [GROUPS] = 1};
    for (int i = 0; i < NAME; i++) {
        const char *fault = r->places[i] >= 0 ? parse_cell(cells[i], &numbers[i]) : NULL;
        if (fault) {
            return as_fail(error, AS_INVALID_TRACE, columns[i], "\"%.*s\" in the column %s %s",
                           shown_bytes(cells[i]), cells[i].at, columns[i], fault);
        }
    }
    as_arena *arena = &r->context->arena;
    *out = (bench_row){
        .name = as_arena_string(arena, cells[NAME].at, (size_t)(cells[NAME].end - cells[NAME].at)),
        .class_name = as_arena_string(arena, cells[CLASS].at, (size_t)(cells[CLASS].end - cells[CLASS].at)),
        .conv = conv_of(numbers)};
    return out->name && out->class_name ? AS_OK : as_fail_memory(error);
}

static bool stands_for(const key *heading, int column) {
    for (size_t i = 0; i < AS_COUNT(aliases); i++) {
        if (strcmp(heading->text, aliases[i].key) == 0) {
            return column >= aliases[i].first && column < aliases[i].first + aliases[i].count;
        }
    }
    return strcmp(heading->text, key_of(as_span_of(columns[column])).text) == 0;
}

static as_status pass_over(const reader *r, as_span heading, as_error *error) {
    static const char *const geometry[] = {"stride", "pad", "dil", "group"};
    key name = key_of(heading);
    for (size_t i = 0; i < AS_COUNT(geometry); i++) {
        if (strstr(name.text, geometry[i])) {
            return as_fail(error, AS_INVALID_TRACE, "",
                           "the column \"%.*s\" seems to shape the layer, but is not one of pad_h, pad_w, "
                           "stride_h, stride_w, dil_h, dil_w and groups; rename it",
                           shown_bytes(heading), heading.at);
        }
    }
    if (heading.at != heading.end) {
        fprintf(stderr, "note: %s: the column \"%.*s\" is ignored\n", r->path, shown_bytes(heading),
                heading.at);
    }
    return AS_OK;
}

static as_status read_heading(reader *r, as_error *error) {
    as_span heading = as_csv_next_heading(&r->csv, r->width);
    key name = key_of(heading);
    bool is_read = false;
    for (int i = 0; i < COLUMN_COUNT; i++) {
        if (!stands_for(&name, i)) {
            continue;
        }
        if (r->places[i] >= 0) {
            return as_fail(error, AS_INVALID_TRACE, columns[i], "two columns give %s", columns[i]);
        }
        r->places[i] = r->width;
        is_read = true;
    }
    r->width++;
    return is_read ? AS_OK : pass_over(r, heading, error);
}

static as_status read_header(reader *r, const as_text *text, as_error *error) {
    as_span all = {text->data + as_utf8_mark_bytes(text->data, text->bytes), text->data + text->bytes};
    if (text->bytes > 0 && memchr(text->data, '\0', text->bytes)) {
        return as_fail(error, AS_INVALID_TRACE, "", "the file is binary or UTF-16; save it as CSV in UTF-8");
    }
    memset(r->places, -1, sizeof r->places);
    if (as_csv_find_header(all, columns, COLUMN_COUNT, &r->csv)) {
        do {
            AS_TRY(read_heading(r, error));
        } while (r->csv.in_record);
    }
    for (int i = 0; i < REQUIRED; i++) {
        if (r->places[i] < 0) {
            return as_fail(error, AS_INVALID_TRACE, columns[i],
                           "a list of layers needs the columns n, c, h, w, k, r and s; \"%s\" is missing",
                           columns[i]);
        }
    }
    return AS_OK;
}

static as_status read_layers(reader *r, const as_text *text, bench_rows *out, as_error *error) {
    AS_TRY(read_header(r, text, error));
    while (as_csv_next_record(&r->csv)) {
        uint32_t line = r->csv.line;
        bench_row *layer = AS_APPEND(&r->context->arena, out->items, out->count);
        as_status status = layer ? read_layer(r, layer, error) : as_fail_memory(error);
        if (status != AS_OK) {
            error->line = line;
            return status;
        }
        if (as_span_is_name(as_span_of(layer->name), "total")) {
            fprintf(stderr, "note: %s: line %u, the total, is ignored\n", r->path, line);
            out->count--;
        }
    }
    return AS_OK;
}

as_status bench_read_layers(cli *context, const char *path, bench_rows *out, as_error *error) {
    as_text text = {0};
    AS_TRY(as_file_read(path, MAX_LIST_BYTES, &text, error));
    as_status status = read_layers(&(reader){.context = context, .path = path}, &text, out, error);
    as_text_release(&text);
    return cli_in_file(path, status, error);
}
