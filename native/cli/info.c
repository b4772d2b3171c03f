/* anyshape info. The text for people is made from the JSON, so the two say the same. */
#include "core/report/info.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/plan/plan.h"
#include "native/cli/subject.h"
#include "native/model/configure.h"
#include "native/model/load.h"

enum {
    MAX_ARCH = 1000
};

/* NULL if it is absent or null. */
static const char *string_of(const as_json *object, const char *key) {
    const as_json *member = as_json_get(object, key);
    return as_json_is(member, AS_JSON_STRING) ? member->string : NULL;
}

static void print_port(const as_json *port) {
    const as_json *dims = as_json_get(port, "dims");
    const char *dtype = string_of(port, "dtype");
    printf("%s: %s [", string_of(port, "name"), dtype ? dtype : "unsupported");
    for (int32_t d = 0; d < dims->count; d++) {
        if (dims->items[d].type == AS_JSON_STRING) {
            printf("%s%s", d ? ", " : "", dims->items[d].string);
        } else {
            printf("%s%" PRId64, d ? ", " : "", dims->items[d].integer);
        }
    }
    printf("]");
}

static void print_axis(const as_json *axis) {
    printf("%s", string_of(axis, "name"));
    if (string_of(axis, "input")) {
        printf(": element %" PRId64 " of the input \"%s\"", as_json_get(axis, "element")->integer,
               string_of(axis, "input"));
    } else if (as_json_get(axis, "from_data")) {
        printf(": from data");
    }
}

static void print_stage(const as_json *stage) {
    const as_json *reads = as_json_get(stage, "reads");
    int64_t first = as_json_get(stage, "first_layer")->integer;
    printf("layers %" PRId64 " to %" PRId64, first + 1, first + as_json_get(stage, "layer_count")->integer);
    for (int32_t i = 0; i < reads->count; i++) {
        printf("%s%s", i ? ", " : ", then the host reads ", reads->items[i].string);
    }
    if (reads->count > 0) {
        printf(" (at \"%s\")", string_of(stage, "read_at"));
    }
}

static void print_rule(const as_json *rule) {
    printf("%s", string_of(rule, "text"));
    if (string_of(rule, "node")) {
        printf(" (at \"%s\": %s)", string_of(rule, "node"), string_of(rule, "reason"));
    }
}

static void print_layer(const as_json *layer) {
    printf("%-18s %s: %s", string_of(layer, "op"), string_of(layer, "name"), string_of(layer, "fused"));
}

static void print_refusal(const as_json *refusal) {
    if (string_of(refusal, "op")) {
        printf("%s \"%s\": ", string_of(refusal, "op"), string_of(refusal, "node"));
    }
    printf("%s", string_of(refusal, "reason"));
}

static void print_streamed_output(const as_json *output) {
    const as_json *back = as_json_get(output, "look_back");
    const as_json *ratio = as_json_get(output, "ratio");
    printf("\n    %s: %" PRId64 " for every %" PRId64 ", looks ahead %" PRId64 " and back ",
           string_of(output, "name"), ratio->items[0].integer, ratio->items[1].integer,
           as_json_get(output, "look_ahead")->integer);
    if (back) {
        printf("%" PRId64, back->integer);
    } else {
        printf("without bound");
    }
}

static void print_stream(const as_json *stream) {
    const as_json *outputs = as_json_get(stream, "outputs");
    const as_json *state = as_json_get(stream, "state_bytes");
    printf("%s: %s", string_of(stream, "axis"), outputs ? "streams" : string_of(stream, "refusal"));
    if (state) {
        printf(", with a state of %" PRId64 " bytes", state->integer);
    }
    for (int32_t i = 0; outputs && i < outputs->count; i++) {
        print_streamed_output(&outputs->items[i]);
    }
}

static void print_list(const as_json *object, const char *key, const char *heading,
                       void (*print_item)(const as_json *)) {
    const as_json *list = as_json_get(object, key);
    if (!list) {
        return;
    }
    printf(list->count > 0 ? "\n%s (%d)\n" : "\n%s: none\n", heading, list->count);
    for (int32_t i = 0; i < list->count; i++) {
        printf("  ");
        print_item(&list->items[i]);
        printf("\n");
    }
}

static void print_variant(const as_json *variant, int32_t index, int32_t count) {
    if (count > 1) {
        printf("\n== Variant %d of %d. A call takes the first whose rules hold. ==\n", index + 1, count);
    }
    print_list(variant, "outputs", "Outputs", print_port);
    print_list(variant, "rules", "Rules on sizes", print_rule);
    print_list(variant, "stages", "Stages", print_stage);
    print_list(variant, "layers", "Layers", print_layer);
}

static void print_text(const as_json *text) {
    printf("%s", text->string);
}

static void print_kernels(const as_json *kernels) {
    printf("%" PRId64 " for sm_%" PRId64, as_json_get(kernels, "count")->integer,
           as_json_get(kernels, "arch")->integer);
}

static void print_saved(const as_json *saved) {
    printf("A session that anyshape %s saved, with%s a plan", string_of(saved, "version"),
           as_json_get(saved, "has_plan")->boolean ? "" : "out");
    if (string_of(saved, "stream_axis")) {
        printf(", for streams along %s", string_of(saved, "stream_axis"));
    }
    printf("\n");
    print_list(saved, "tuned_on", "Tuned on", print_text);
    print_list(saved, "kernels", "Compiled kernels", print_kernels);
}

static as_status print_info(cli *context, as_error *error) {
    const as_json *info;
    AS_TRY(as_json_parse(&context->arena, context->answer.data, context->answer.bytes, &info, error));
    printf("%s in %s\n", string_of(info, "name"), string_of(info, "precision"));
    if (as_json_get(info, "saved")) {
        print_saved(as_json_get(info, "saved"));
    }
    print_list(info, "inputs", "Inputs", print_port);
    print_list(info, "axes", "Axes", print_axis);
    const as_json *others = as_json_get(info, "other_variants");
    for (int32_t i = 0; others && i <= others->count; i++) {
        print_variant(i == 0 ? info : &others->items[i - 1], i, others->count + 1);
    }
    print_list(info, "streams", "Streams", print_stream);
    bool lacks_branches = others && as_json_get(info, "unsupported")->count > 0;
    print_list(info, "unsupported",
               lacks_branches ? "Unsupported, at sizes that the rules refuse" : "Unsupported", print_refusal);
    fflush(stdout);
    return AS_OK;
}

static void put_kernel_counts(as_json_writer *out, const as_saved *saved) {
    as_json_open_array(out, "kernels", AS_JSON_INLINE);
    for (int32_t arch = 0; arch < MAX_ARCH; arch++) {
        int64_t count = 0;
        for (int32_t i = 0; i < saved->kernel_count; i++) {
            count += saved->kernels[i].arch == arch;
        }
        if (count > 0) {
            as_json_open_object(out, NULL, AS_JSON_INLINE);
            as_json_put_integer(out, "arch", arch);
            as_json_put_integer(out, "count", count);
            as_json_close(out);
        }
    }
    as_json_close(out);
}

static as_status put_saved(as_json_writer *out, const as_saved *saved, as_error *error) {
    as_plan *plan;
    AS_TRY(as_saved_plan(saved, &plan, error));
    as_json_open_object(out, "saved", AS_JSON_LINES);
    as_json_put_integer(out, "format", saved->format);
    as_json_put_string(out, "version", saved->version);
    as_json_put_string(out, "stream_axis", saved->stream_axis);
    as_json_put_boolean(out, "has_plan", plan != NULL);
    as_json_open_array(out, "tuned_on", AS_JSON_INLINE);
    for (int32_t i = 0; plan && i < plan->device_count; i++) {
        as_json_put_string(out, NULL, plan->devices[i].identity.name);
    }
    as_json_close(out);
    put_kernel_counts(out, saved);
    as_json_close(out);
    as_plan_free(plan);
    return AS_OK;
}

/* A saved streaming form is described by its model, among whose streams it is. */
static as_status show_info(cli *context, const as_configured_model *configured, const as_saved *saved,
                           as_error *error) {
    as_json_writer *out = &context->writer;
    as_compile_options options = configured->options;
    options.stream_axis = NULL;
    as_json_open_object(out, NULL, AS_JSON_LINES);
    AS_TRY(saved->format ? put_saved(out, saved, error) : AS_OK);
    as_status status = as_put_model_info(out, &configured->model, options, true, error);
    as_json_close(out);
    if (status == AS_OK || status == AS_UNSUPPORTED) {
        AS_TRY(context->json ? cli_answer(context, error) : print_info(context, error));
    }
    return status;
}

static as_status print_ir(cli *context, const char *pass, const char *ir, as_error *error) {
    if (!context->json) {
        fputs(ir, stdout);
        return AS_OK;
    }
    as_json_open_object(&context->writer, NULL, AS_JSON_LINES);
    as_json_put_string(&context->writer, "pass", pass);
    as_json_put_string(&context->writer, "ir", ir);
    as_json_close(&context->writer);
    return cli_answer(context, error);
}

/* The IR is printed also if a later pass fails, which is when it is most wanted. */
static as_status show_ir(cli *context, const as_configured_model *configured, const char *pass,
                         as_error *error) {
    as_text ir = {0};
    as_compile_options options = configured->options;
    options.passes.print_after = pass;
    options.passes.printed = &ir;
    as_status status = as_compile_model(&configured->model, &options, &context->network, error);
    if (ir.failed) {
        status = as_fail_memory(error);
    } else if (ir.data) {
        as_status printed = print_ir(context, pass, ir.data, error);
        status = printed == AS_OK ? status : printed;
    }
    as_text_release(&ir);
    return status;
}

static as_status check_pass(cli *context, const char *pass, as_error *error) {
    char names[512] = "";
    for (int32_t i = 0; as_pass_name_at(i); i++) {
        if (strcmp(pass, as_pass_name_at(i)) == 0) {
            return AS_OK;
        }
        size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s", i ? ", " : "", as_pass_name_at(i));
    }
    return cli_misuse(context, error, "--ir", "--ir is \"%s\"; it must be one of %s", pass, names);
}

static as_status run(cli *context, as_error *error) {
    const char *pass = cli_value(context, "--ir", 0);
    as_model_options options;
    AS_TRY(pass ? check_pass(context, pass, error) : AS_OK);
    as_model_file file;
    as_configured_model configured = {0};
    as_status status = cli_read_model(context, &options, &file, error);
    if (status == AS_OK) {
        status = as_model_configure(&file.model, &options, &configured, error);
    }
    if (status == AS_OK) {
        status = pass ? show_ir(context, &configured, pass, error)
                      : show_info(context, &configured, &file.saved, error);
    }
    as_arena_release(&configured.model.arena);
    as_model_file_release(&file);
    return status;
}

static const struct option known_options[] = {CLI_MODEL_OPTIONS, CLI_VALUE("ir"), CLI_COMMON_OPTIONS};

const cli_command cli_info = {
    .name = "info",
    .summary = "show a model's inputs, outputs, rules on sizes and layers, or what it lacks",
    .help = "usage: anyshape info MODEL [OPTIONS]\n\n"
            "MODEL is an ONNX file or a saved session. "
            "In formulas, / rounds down and % is the remainder.\nThe exit code is 1 if the model "
            "cannot run.\n\n" CLI_MODEL_HELP
            "  --ir PASS             print the IR after a pass instead, such as import, layout or fuse\n"
            "\nexample:\n  anyshape info unet.onnx --free-axis height=2 --free-axis width=3\n",
    .options = known_options,
    .takes_file = true,
    .run = run,
};
