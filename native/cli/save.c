/* anyshape save */
#include <stdio.h>
#include <sys/stat.h>

#include "anyshape/saved.h"
#include "native/cli/subject.h"

/* A saved session may replace itself, as it keeps all that it had. An ONNX file or a plan may not be lost. */
static as_status check_output(cli *context, const char *path, const char *input, as_error *error) {
    struct stat output_facts;
    struct stat input_facts;
    if (input && stat(path, &output_facts) == 0 && stat(input, &input_facts) == 0 &&
        output_facts.st_dev == input_facts.st_dev && output_facts.st_ino == input_facts.st_ino) {
        return cli_misuse(context, error, "--output", "--output would replace %s; give another", input);
    }
    return AS_OK;
}

static as_status report(cli *context, const char *path, as_error *error) {
    const char *device = as_device_name(context->device);
    if (!context->json) {
        printf("Saved a session on %s, with%s a plan: %s\n", device, context->plan ? "" : "out", path);
        return AS_OK;
    }
    as_json_writer *out = &context->writer;
    as_json_open_object(out, NULL, AS_JSON_LINES);
    as_json_put_string(out, "file", path);
    as_json_put_string(out, "device", device);
    as_json_put_boolean(out, "has_plan", context->plan != NULL);
    as_json_close(out);
    return cli_answer(context, error);
}

static as_status run(cli *context, as_error *error) {
    const char *path = cli_value(context, "--output", 0);
    if (!context->file || !path) {
        return cli_misuse(context, error, "", "give a model's file, and --output");
    }
    AS_TRY(cli_open_network(context, error));
    AS_TRY(check_output(context, path, context->is_saved ? NULL : context->file, error));
    AS_TRY(check_output(context, path, cli_value(context, "--plan", 0), error));
    AS_TRY(cli_start_session(context, error));
    if (!context->plan && as_device_is_gpu(context->device)) {
        fprintf(stderr,
                "note: without a plan no kernels are known yet, so running the file will need NVRTC\n");
    }
    const as_session *session = context->session;
    const as_save_options options = {sizeof options, context->plan, &session, 1};
    AS_TRY(as_network_save(context->network, &options, path, error));
    return report(context, path, error);
}

static const struct option known_options[] = {CLI_DEVICE_OPTIONS,  CLI_MODEL_OPTIONS,
                                              CLI_VALUE("plan"),   CLI_VALUE("output"),
                                              CLI_VALUE("stream"), CLI_FLAG("accept-foreign-plan"),
                                              CLI_COMMON_OPTIONS};

const cli_command cli_save = {
    .name = "save",
    .summary = "write one file with a model, its plan and its compiled kernels",
    .help = "usage: anyshape save MODEL --plan FILE --output FILE [OPTIONS]\n\n"
            "The other commands take that file in place of a model. If MODEL is such a file, the new one\n"
            "keeps its plan and kernels, and gets those of this device too.\n\n"
            "  --plan FILE           from `anyshape tune`\n"
            "  --output FILE         the saved session\n"
            "  --stream AXIS         save the form that takes this axis in chunks\n"
            "  --accept-foreign-plan use a plan from another device\n" CLI_MODEL_HELP CLI_DEVICE_HELP
            "\nexample:\n  anyshape save vocoder.onnx --precision f16 --plan plan.json --output "
            "vocoder.anyshape\n",
    .options = known_options,
    .takes_file = true,
    .run = run,
};
