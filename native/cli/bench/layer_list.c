/* The rows of a benchmark: from a CSV file of layers or from --conv, in each pass and mode that is asked for.
 */
#include <string.h>

#include "core/base/dtype.h"
#include "core/base/integer.h"
#include "native/cli/bench/bench.h"
#include "native/cli/conv_spec.h"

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
    bench_rows layers = {0};
    if (path) {
        AS_TRY(bench_read_layers(context, path, &layers, error));
    }
    for (int32_t i = 0; i < layers.count; i++) {
        AS_TRY(add_layer(context, layers.items[i], true, out, error));
    }
    const char *spec;
    for (int32_t i = 0; (spec = cli_value(context, "--conv", i)); i++) {
        AS_TRY(add_conv(context, spec, out, error));
    }
    return out->count ? AS_OK
                      : as_fail(error, AS_INVALID_ARGUMENT, "", "no layer matches --name and --class");
}
