#include "native/cli/subject.h"

#include <stdio.h>
#include <string.h>

#include "core/base/dtype.h"
#include "core/plan/plan.h"
#include "native/cli/conv_spec.h"
#include "native/cli/input_values.h"

as_status cli_in_file(const char *path, as_status status, as_error *error) {
    if (status != AS_OK && !strstr(error->message, path)) {
        as_error inner = *error;
        as_error_set(error, status, inner.path, "%s (in %s)", inner.message, path);
        error->line = inner.line;
        error->column = inner.column;
    }
    return status;
}

static void explain_lack_of_gpu(void) {
    as_device *gpu;
    as_error absence;
    if (as_device_open("cuda", NULL, &gpu, &absence) != AS_OK) {
        fprintf(stderr, "note: using the CPU: %s\n", absence.message);
    }
    as_device_close(gpu);
}

as_status cli_open_device(cli *context, as_error *error) {
    as_device_options options = AS_DEVICE_OPTIONS_INIT;
    int64_t threads = 0;
    AS_TRY(cli_integer(context, "--threads", 1, 1024, &threads, error));
    options.threads = (uint32_t)threads;
    const char *name = cli_flag(context, "--device") ? cli_value(context, "--device", 0) : "auto";
    as_status status = as_device_open(name, &options, &context->device, error);
    context->misused = status == AS_INVALID_ARGUMENT;
    if (status == AS_OK && strcmp(name, "auto") == 0 && !as_device_is_gpu(context->device)) {
        explain_lack_of_gpu();
    }
    return status;
}

static as_status parse_free_axis(cli *context, const char *text, as_free_axis *out, as_error *error) {
    const char *place;
    AS_TRY(cli_split_pair(context, "--free-axis", text, &out->name, &place, error));
    const char *colon = strrchr(place, ':');
    const char *digits = colon ? colon + 1 : place;
    int64_t dimension;
    if (!cli_take_integer(&digits, &dimension) || *digits || dimension < 0 || dimension >= AS_MAX_RANK) {
        return cli_misuse(context, error, "--free-axis",
                          "--free-axis is \"%s\"; it must be as height=2 or height=image:2", text);
    }
    out->dimension = (int32_t)dimension;
    out->input = colon ? as_arena_string(&context->arena, place, (size_t)(colon - place)) : NULL;
    return colon && !out->input ? as_fail_memory(error) : AS_OK;
}

as_status cli_model_options(cli *context, as_model_options *options, as_error *error) {
    *options = (as_model_options)AS_MODEL_OPTIONS_INIT;
    if (!context->file) {
        return cli_misuse(context, error, "", "give a model's file");
    }
    const char *precision = cli_value(context, "--precision", 0);
    if (precision && !as_precision_parse(precision, &options->precision)) {
        return cli_misuse(context, error, "--precision",
                          "--precision is \"%s\"; it must be f32, tf32, f16 or bf16", precision);
    }
    as_free_axis *axes = AS_NEW(&context->arena, as_free_axis, (size_t)context->given_count);
    if (!axes) {
        return as_fail_memory(error);
    }
    options->free_axes = axes;
    options->stream_axis = cli_value(context, "--stream", 0);
    for (const char *text; (text = cli_value(context, "--free-axis", options->free_axis_count));
         options->free_axis_count++) {
        AS_TRY(parse_free_axis(context, text, &axes[options->free_axis_count], error));
    }
    return cli_input_values(context, "--pin", NULL, &options->pins, &options->pin_count, error);
}

as_status cli_open_network(cli *context, as_error *error) {
    const char *spec = cli_value(context, "--conv", 0);
    if (!spec == !context->file || cli_value(context, "--conv", 1)) {
        return cli_misuse(context, error, "", "give either a model's file or one --conv");
    }
    if (context->file) {
        as_model_options options;
        AS_TRY(cli_model_options(context, &options, error));
        return as_network_from_onnx(context->file, &options, &context->network, error);
    }
    if (cli_flag(context, "--precision") || cli_flag(context, "--free-axis") || cli_flag(context, "--pin")) {
        return cli_misuse(context, error, "--conv",
                          "--precision, --free-axis and --pin are for models; a convolution takes mode=f16");
    }
    if (cli_flag(context, "--stream")) {
        return cli_misuse(context, error, "--stream", "--stream is for models");
    }
    as_conv conv;
    as_status status = cli_parse_conv(spec, &conv, error);
    context->misused = status != AS_OK;
    return status == AS_OK ? as_network_from_conv(&conv, &context->network, error) : status;
}

as_status cli_load_plan(cli *context, as_error *error) {
    const char *path = cli_value(context, "--plan", 0);
    return path ? cli_in_file(path, as_plan_load(path, &context->plan, error), error) : AS_OK;
}

as_status cli_open_session(cli *context, as_error *error) {
    as_session_options options = AS_SESSION_OPTIONS_INIT;
    options.accept_foreign_plan = cli_flag(context, "--accept-foreign-plan");
    as_status status = as_session_create(context->network, context->device, context->plan, &options,
                                         &context->session, error);
    if (status == AS_PLAN_MISMATCH && context->plan->network->precision != context->network->precision) {
        return as_fail(
            error, status, error->path, "%s: give %s%s", error->message,
            context->file ? "--precision " : "mode=", as_precision_name(context->plan->network->precision));
    }
    return status;
}
