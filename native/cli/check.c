/* anyshape check */
#include "native/model/check/check.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/dtype.h"
#include "native/cli/input_values.h"
#include "native/cli/subject.h"
#include "native/model/input_values.h"
#include "native/model/load.h"

static void put_comparison(as_json_writer *out, const char *key, const as_comparison *row) {
    as_json_open_object(out, key, AS_JSON_INLINE);
    as_json_put_string(out, "name", row->name);
    as_json_put_string(out, "fused", row->fused);
    as_json_put_string(out, "verdict", as_agreement_name(row->verdict));
    as_json_put_number(out, "error", row->error);
    as_json_put_number(out, "largest", row->largest);
    as_json_put_integer(out, "overflows", row->overflows);
    as_json_put_integer(out, "nans_in_f32", row->nans_in_f32);
    as_json_close(out);
}

static void put_comparisons(as_json_writer *out, const char *key, const as_comparison *rows, int32_t count) {
    as_json_open_array(out, key, AS_JSON_LINES);
    for (int32_t i = 0; i < count; i++) {
        put_comparison(out, NULL, &rows[i]);
    }
    as_json_close(out);
}

static as_status answer(cli *context, const as_check *check, as_precision precision, as_error *error) {
    as_json_writer *out = &context->writer;
    as_json_open_object(out, NULL, AS_JSON_LINES);
    as_json_put_string(out, "device", as_device_name(context->device));
    as_json_put_string(out, "precision", as_precision_name(precision));
    as_json_put_number(out, "tolerance", check->tolerance);
    as_json_put_boolean(out, "passes", check->passes);
    as_json_put_string(out, "summary", check->summary);
    if (check->first) {
        put_comparison(out, "first", check->first);
    } else {
        as_json_put_null(out, "first");
    }
    put_comparisons(out, "layers", check->layers, check->layer_count);
    put_comparisons(out, "outputs", check->outputs, check->output_count);
    as_json_close(out);
    return cli_answer(context, error);
}

static void print_rows(const as_comparison *rows, int32_t count) {
    for (const as_comparison *row = rows; row < rows + count; row++) {
        printf("%9.1e %10.3g  %-9s  %s: %s\n", row->error, row->largest,
               row->verdict == AS_AGREES ? "" : as_agreement_name(row->verdict), row->name, row->fused);
    }
}

static as_status report(cli *context, const as_check *check, as_precision precision, as_error *error) {
    if (context->json) {
        AS_TRY(answer(context, check, precision, error));
    } else {
        printf("%9s %10s  %-9s  %s\n", "error", "largest", "", "layer");
        print_rows(check->layers, check->layer_count);
        print_rows(check->outputs, check->output_count);
        printf("\n%s\n", check->summary);
        fflush(stdout);
    }
    return check->passes ? AS_OK
                         : as_fail(error, AS_WRONG_RESULT, "", "%s fails the check on %s",
                                   as_precision_name(precision), as_device_name(context->device));
}

static as_status read_tolerance(cli *context, double *out, as_error *error) {
    const char *text = cli_value(context, "--tolerance", 0);
    char *end = NULL;
    *out = text ? strtod(text, &end) : 0;
    if (text && (*end || !isfinite(*out) || *out <= 0)) {
        return cli_misuse(context, error, "--tolerance", "--tolerance is \"%s\"; it must be a number above 0",
                          text);
    }
    return AS_OK;
}

/* The one input that is neither pinned nor a constant, or NULL if there are more or none. */
static const char *find_only_input(const as_model_graph *graph, const as_model_options *options) {
    const char *only = NULL;
    int32_t count = 0;
    for (int32_t i = 0; i < graph->input_count; i++) {
        const char *name = graph->inputs[i].name;
        if (as_find_model_input(graph, name) &&
            !as_find_input_value(options->pins, options->pin_count, name)) {
            only = name;
            count++;
        }
    }
    return count == 1 ? only : NULL;
}

static as_status check_model(cli *context, const as_model *model, const as_model_options *model_options,
                             as_error *error) {
    as_check_options options = AS_CHECK_OPTIONS_INIT;
    AS_TRY(read_tolerance(context, &options.tolerance, error));
    AS_TRY(cli_input_values(context, "--input", find_only_input(&model->graph, model_options),
                            &options.inputs, &options.input_count, error));
    AS_TRY(cli_open_device(context, error));
    as_check *check;
    AS_TRY(as_check_model(model, model_options, context->device, &options, &check, error));
    as_status status = report(context, check, model_options->precision, error);
    as_check_destroy(check);
    return status;
}

static as_status run(cli *context, as_error *error) {
    as_model_options options;
    AS_TRY(cli_model_options(context, &options, error));
    if (options.precision == AS_PRECISION_F32) {
        return cli_misuse(context, error, "--precision",
                          "give --precision f16, bf16 or tf32, to compare with f32");
    }
    as_model_file file;
    as_status status = as_model_file_read(context->file, AS_ONNX_FILE, &file, error);
    if (status == AS_OK) {
        status = check_model(context, &file.model, &options, error);
    }
    as_model_file_release(&file);
    return status;
}

static const struct option known_options[] = {CLI_DEVICE_OPTIONS, CLI_MODEL_OPTIONS, CLI_VALUES("input"),
                                              CLI_VALUE("tolerance"), CLI_COMMON_OPTIONS};

const cli_command cli_check = {
    .name = "check",
    .summary = "compare a precision with f32 on your input, layer by layer",
    .help =
        "usage: anyshape check MODEL.onnx --precision P --input NAME=FILE.npy... [OPTIONS]\n\n"
        "Names the first layer that overflows or departs from f32. The exit code is 1 if an output departs "
        "or\nanything overflows. NAME= may be left out where there is only one input.\n\n"
        "  --input NAME=VALUE    FILE.npy, or a number, true or false\n"
        "  --tolerance E         the relative error past which a result departs: 0.02, or 0.1 in "
        "bf16\n" CLI_MODEL_HELP CLI_DEVICE_HELP
        "\nexample:\n  anyshape check vocoder.onnx --precision f16 --input mel=mel.npy\n",
    .options = known_options,
    .takes_file = true,
    .run = run,
};
