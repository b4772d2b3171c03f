#include "native/cli/subject.h"

#include <stdio.h>
#include <string.h>

#include "core/base/dtype.h"
#include "core/plan/plan.h"
#include "native/cli/conv_spec.h"
#include "native/cli/input_values.h"
#include "native/device/device.h"
#include "native/model/load.h"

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

static const char *device_name(const cli *context) {
    return cli_flag(context, "--device") ? cli_value(context, "--device", 0) : "auto";
}

static as_status open_device(cli *context, const char *name, bool compiler_is_optional, as_error *error) {
    as_device_options options = AS_DEVICE_OPTIONS_INIT;
    options.compiler_is_optional = compiler_is_optional;
    int64_t threads = 0;
    AS_TRY(cli_integer(context, "--threads", 1, 1024, &threads, error));
    options.threads = (uint32_t)threads;
    as_status status = as_device_open(name, &options, &context->device, error);
    context->misused = status == AS_INVALID_ARGUMENT;
    if (status == AS_OK && strcmp(name, "auto") == 0 && !as_device_is_gpu(context->device)) {
        explain_lack_of_gpu();
    }
    return status;
}

as_status cli_open_device(cli *context, as_error *error) {
    return open_device(context, device_name(context), false, error);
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

as_status cli_read_model(cli *context, as_model_options *options, as_model_file *file, as_error *error) {
    *file = (as_model_file){0};
    AS_TRY(cli_model_options(context, options, error));
    AS_TRY(as_model_file_read(context->file, AS_ANY_MODEL_FILE, file, error));
    const as_saved *saved = &file->saved;
    context->is_saved = saved->format != 0;
    if (!context->is_saved) {
        return AS_OK;
    }
    bool changes_precision = cli_flag(context, "--precision") && options->precision != saved->precision;
    if (changes_precision || options->free_axis_count > 0 || options->pin_count > 0) {
        return cli_misuse(context, error, context->file,
                          "%s is a saved session, which keeps its precision (%s), its free axes and its pins",
                          context->file, as_precision_name(saved->precision));
    }
    options->precision = saved->precision;
    options->stream_axis = options->stream_axis ? options->stream_axis : saved->stream_axis;
    return AS_OK;
}

/* A saved plan is for the form that was saved, so not for one that --stream makes. */
static as_status compile_model(cli *context, const as_model_options *options, const as_model_file *file,
                               as_error *error) {
    const char *axis = options->stream_axis;
    if (!axis || (file->saved.stream_axis && strcmp(axis, file->saved.stream_axis) == 0)) {
        AS_TRY(cli_in_file(context->file, as_saved_plan(&file->saved, &context->saved_plan, error), error));
    }
    return as_network_from_file(file, options, &context->network, error);
}

static as_status open_model(cli *context, as_error *error) {
    as_model_options options;
    as_model_file file;
    as_status status = cli_read_model(context, &options, &file, error);
    if (status == AS_OK) {
        status = compile_model(context, &options, &file, error);
    }
    as_model_file_release(&file);
    return status;
}

as_status cli_open_network(cli *context, as_error *error) {
    const char *spec = cli_value(context, "--conv", 0);
    if (!spec == !context->file || cli_value(context, "--conv", 1)) {
        return cli_misuse(context, error, "", "give either a model's file or one --conv");
    }
    if (context->file) {
        return open_model(context, error);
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
    if (path) {
        return cli_in_file(path, as_plan_load(path, &context->plan, error), error);
    }
    context->plan = context->saved_plan;
    context->saved_plan = NULL;
    return AS_OK;
}

as_status cli_open_session(cli *context, as_error *error) {
    as_session_options options = AS_SESSION_OPTIONS_INIT;
    options.accept_foreign_plan =
        cli_flag(context, "--accept-foreign-plan") || (context->is_saved && !cli_flag(context, "--plan"));
    as_status status = as_session_create(context->network, context->device, context->plan, &options,
                                         &context->session, error);
    if (status == AS_PLAN_MISMATCH && context->plan->network->precision != context->network->precision) {
        return as_fail(
            error, status, error->path, "%s: give %s%s", error->message,
            context->file ? "--precision " : "mode=", as_precision_name(context->plan->network->precision));
    }
    return status;
}

as_status cli_start_session(cli *context, as_error *error) {
    const char *name = device_name(context);
    AS_TRY(cli_load_plan(context, error));
    AS_TRY(open_device(context, name, context->is_saved, error));
    as_status status = cli_open_session(context, error);
    if (status == AS_UNAVAILABLE && context->device->lacks_compiler && strcmp(name, "auto") == 0) {
        fprintf(stderr, "note: using the CPU: %s\n", error->message);
        as_device_close(context->device);
        AS_TRY(open_device(context, "cpu", false, error));
        status = cli_open_session(context, error);
    }
    AS_TRY(status);
    as_session_stats stats = AS_SESSION_STATS_INIT;
    as_session_get_stats(context->session, &stats);
    if (*stats.load_note) {
        fprintf(stderr, "note: %s\n", stats.load_note);
    }
    if (*stats.plan_note) {
        fprintf(stderr, "note: %s\n", stats.plan_note);
    }
    return AS_OK;
}
