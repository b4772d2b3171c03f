/* The rows of a benchmark: from a CSV file of layers or from --conv, in each pass and mode that is asked for.
 */
#include <stdio.h>
#include <string.h>

#include "core/base/dtype.h"
#include "core/base/integer.h"
#include "core/json/utf8.h"
#include "core/ops/conv.h"
#include "core/trace/csv.h"
#include "native/cli/bench/bench.h"
#include "native/cli/conv_spec.h"
#include "native/system/file.h"

enum {
    MAX_LIST_BYTES = 1 << 24,
    MAX_CELLS = 256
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

static as_status check_list(cli *context, const char *option, const char *const *names, size_t name_count,
                            as_error *error) {
    const char *list = cli_value(context, option, 0);
    size_t items = 1;
    size_t known = 0;
    for (const char *at = list; at && *at; at++) {
        items += *at == ',';
    }
    for (size_t i = 0; list && i < name_count; i++) {
        known += cli_list_has(list, names[i]);
    }
    if (list && known != items) {
        return cli_misuse(context, error, option, "%s is \"%s\"; it takes names such as %s,%s, each once",
                          option, list, names[0], names[1]);
    }
    return AS_OK;
}

static bool is_wanted(const cli *context, const char *option, const char *item, const char *otherwise) {
    const char *list = cli_flag(context, option) ? cli_value(context, option, 0) : otherwise;
    return !list || cli_list_has(list, item);
}

/* A row of a file takes the default passes and modes; a --conv its own, unless the options ask for others. */
static as_status add_layer(cli *context, bench_row layer, bool from_file, bench_rows *out, as_error *error) {
    const char *modes = !from_file                          ? as_precision_name(layer.conv.precision)
                        : as_device_is_gpu(context->device) ? "f32,tf32,f16"
                                                            : "f32";
    const char *passes = from_file ? NULL : cli_pass_names[layer.conv.pass];
    const char *layout = cli_value(context, "--layout", 0);
    int64_t max_batch = INT64_MAX;
    AS_TRY(cli_integer(context, "--max-batch", 1, INT64_MAX, &max_batch, error));
    layer.conv.batch = as_min(layer.conv.batch, max_batch);
    if (!is_wanted(context, "--name", layer.name, NULL) ||
        !is_wanted(context, "--class", layer.class_name, NULL)) {
        return AS_OK;
    }
    for (as_precision mode = AS_PRECISION_F32; mode <= AS_PRECISION_BF16; mode++) {
        for (as_pass pass = AS_FORWARD;
             pass <= AS_BACKWARD_FILTER && is_wanted(context, "--mode", as_precision_name(mode), modes);
             pass++) {
            if (!is_wanted(context, "--pass", cli_pass_names[pass], passes)) {
                continue;
            }
            bench_row *row = AS_APPEND(&context->arena, out->items, out->count);
            if (!row) {
                return as_fail_memory(error);
            }
            *row = layer;
            row->conv.pass = pass;
            if (from_file || mode != layer.conv.precision) {
                cli_set_mode(&row->conv, mode);
            }
            if (layout) {
                row->conv.layout = row->conv.filter_layout = strcmp(layout, "nhwc") == 0 ? AS_NHWC : AS_NCHW;
            }
        }
    }
    return AS_OK;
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

static as_status read_layer(cli *context, as_csv *csv, const int *places, bench_row *out, as_error *error) {
    as_span cells[MAX_CELLS];
    uint32_t line = csv->line;
    int count = 0;
    do {
        cells[count] = as_csv_next_cell(csv);
        count += count + 1 < MAX_CELLS;
    } while (csv->in_record);
    int64_t numbers[NAME] = {[STRIDE_H] = 1, [STRIDE_W] = 1, [DIL_H] = 1, [DIL_W] = 1, [GROUPS] = 1};
    char unnamed[32];
    snprintf(unnamed, sizeof unnamed, "line_%u", line);
    as_span texts[] = {as_span_of(unnamed), as_span_of("all")};
    for (int i = 0; i < COLUMN_COUNT; i++) {
        if (places[i] < 0) {
            continue;
        }
        as_span cell = places[i] < count ? cells[places[i]] : as_span_of("");
        const char *fault = i < NAME ? parse_cell(cell, &numbers[i]) : NULL;
        if (fault) {
            as_error_set(error, AS_INVALID_TRACE, columns[i], "\"%.*s\" in the column %s %s",
                         (int)as_min(cell.end - cell.at, 40), cell.at, columns[i], fault);
            error->line = line;
            return AS_INVALID_TRACE;
        }
        if (i >= NAME) {
            texts[i - NAME] = cell;
        }
    }
    *out = (bench_row){
        .name = as_arena_string(&context->arena, texts[0].at, (size_t)(texts[0].end - texts[0].at)),
        .class_name = as_arena_string(&context->arena, texts[1].at, (size_t)(texts[1].end - texts[1].at)),
        .conv = conv_of(numbers)};
    return out->name && out->class_name ? AS_OK : as_fail_memory(error);
}

static as_status read_header(as_csv *csv, int *places, as_error *error) {
    int index = 0;
    do {
        as_span heading = as_csv_next_heading(csv, index);
        for (int i = 0; i < COLUMN_COUNT; i++) {
            if (as_span_is_name(heading, columns[i]) && places[i] >= 0) {
                return as_fail(error, AS_INVALID_TRACE, columns[i], "two columns are named %s", columns[i]);
            }
            places[i] = as_span_is_name(heading, columns[i]) ? index : places[i];
        }
        index++;
    } while (csv->in_record);
    return AS_OK;
}

static as_status read_list(cli *context, const as_text *text, bench_rows *out, as_error *error) {
    as_span all = {text->data + as_utf8_mark_bytes(text->data, text->bytes), text->data + text->bytes};
    as_csv csv;
    int places[COLUMN_COUNT];
    memset(places, -1, sizeof places);
    if (as_csv_find_header(all, columns, COLUMN_COUNT, &csv)) {
        AS_TRY(read_header(&csv, places, error));
    }
    for (int i = 0; i < REQUIRED; i++) {
        if (places[i] < 0) {
            return as_fail(error, AS_INVALID_TRACE, columns[i],
                           "a list of layers needs the columns n, c, h, w, k, r and s; \"%s\" is missing",
                           columns[i]);
        }
    }
    while (as_csv_next_record(&csv)) {
        bench_row layer;
        AS_TRY(read_layer(context, &csv, places, &layer, error));
        AS_TRY(add_layer(context, layer, true, out, error));
    }
    return AS_OK;
}

static as_status add_conv(cli *context, const char *spec, bench_rows *out, as_error *error) {
    bench_row layer = {.name = spec, .class_name = "all"};
    if (cli_parse_conv(spec, &layer.conv, error) != AS_OK) {
        return cli_misuse(context, error, error->path, "%s", error->message);
    }
    if (layer.conv.batch < 0 || layer.conv.height < 0 || layer.conv.width < 0) {
        return cli_misuse(context, error, "--conv", "without --trace, a --conv needs its sizes n, h and w");
    }
    return add_layer(context, layer, false, out, error);
}

as_status bench_list_rows(cli *context, bench_rows *out, as_error *error) {
    AS_TRY(check_list(context, "--pass", cli_pass_names, AS_COUNT(cli_pass_names), error));
    AS_TRY(check_list(context, "--mode", (const char *[]){"f32", "tf32", "f16", "bf16"}, 4, error));
    const char *layout = cli_value(context, "--layout", 0);
    if (layout && strcmp(layout, "nchw") != 0 && strcmp(layout, "nhwc") != 0) {
        return cli_misuse(context, error, "--layout", "--layout is \"%s\"; it must be nchw or nhwc", layout);
    }
    const char *path = cli_value(context, "--layers", 0);
    if (!path && !cli_flag(context, "--conv")) {
        return cli_misuse(context, error, "", "give --layers FILE.csv, a --conv, or a model with --trace");
    }
    if (path) {
        as_text text = {0};
        AS_TRY(as_file_read(path, MAX_LIST_BYTES, &text, error));
        as_status status = read_list(context, &text, out, error);
        as_text_release(&text);
        AS_TRY(cli_in_file(path, status, error));
    }
    const char *spec;
    for (int32_t i = 0; (spec = cli_value(context, "--conv", i)); i++) {
        AS_TRY(add_conv(context, spec, out, error));
    }
    return out->count ? AS_OK
                      : as_fail(error, AS_INVALID_ARGUMENT, "", "no layer matches --name and --class");
}
