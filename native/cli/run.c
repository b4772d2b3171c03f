/* anyshape run */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/dtype.h"
#include "core/network/network.h"
#include "native/cli/conv_spec.h"
#include "native/cli/subject.h"
#include "native/model/input_values.h"
#include "native/model/npy.h"

/* Arrays hold the inputs, then the outputs. */
typedef struct call {
    int32_t input_count, count;
    as_port *ports;
    const char **paths;
    void **host, **pointers;
    int64_t axes[AS_MAX_AXES];
    int64_t seed; /* AS_NONE for a fresh one */
    as_device *device;
    as_error failure; /* of make_room */
} call;

static as_status refuse_name(const call *work, const char *kind, const char *word, int32_t first, int32_t end,
                             as_error *error) {
    as_text names = {0};
    for (int32_t i = first; i < end; i++) {
        as_text_print(&names, "%s%s", i > first ? ", " : "", work->ports[i].name);
    }
    as_error_set(error, AS_INVALID_ARGUMENT, word, "\"%s\" is not NAME=FILE with an %s's name; there %s %s",
                 word, kind, end - first > 1 ? "are" : "is", names.data ? names.data : "none");
    as_text_release(&names);
    return AS_INVALID_ARGUMENT;
}

/* Names may hold any character, = too, so each is tried against the start of the word. */
static as_status match_paths(cli *context, call *work, const char *option, int32_t first, int32_t end,
                             as_error *error) {
    const char *word;
    for (int32_t given = 0; (word = cli_value(context, option, given)); given++) {
        int32_t port = end - first == 1 && !strchr(word, '=') ? first : AS_NONE;
        const char *path = word;
        for (int32_t i = first; i < end; i++) {
            size_t bytes = strlen(work->ports[i].name);
            if (strncmp(word, work->ports[i].name, bytes) == 0 && word[bytes] == '=' &&
                word + bytes >= path) {
                port = i;
                path = word + bytes + 1;
            }
        }
        if (port == AS_NONE) {
            return refuse_name(work, option + 2, word, first, end, error);
        }
        if (work->paths[port]) {
            return cli_misuse(context, error, word, "\"%s\" is given twice", work->ports[port].name);
        }
        work->paths[port] = path;
    }
    return AS_OK;
}

static as_status read_inputs(cli *context, call *work, as_error *error) {
    for (int32_t i = 0; i < work->input_count; i++) {
        as_port *port = &work->ports[i];
        if (!work->paths[i]) {
            return cli_misuse(context, error, port->name,
                              "the input \"%s\" needs a file: --input %s=FILE.npy", port->name, port->name);
        }
        as_npy array;
        AS_TRY(as_npy_read(work->paths[i], port->dtype, &array, error));
        work->host[i] = array.data;
        as_take_steering_axes(context->network, i, array.data,
                              (int64_t)(array.bytes / as_dtype_bytes(array.dtype)), work->axes);
        port->rank = array.rank;
        memcpy(port->dims, array.dims, sizeof port->dims);
    }
    AS_TRY(as_network_find_axes(context->network, work->ports, work->axes, error));
    return as_network_ports(context->network, work->axes, work->ports, NULL, error);
}

static as_status upload(call *work, int32_t first, int32_t end, as_error *error) {
    for (int32_t i = first; i < end; i++) {
        size_t bytes = work->ports[i].bytes;
        AS_TRY(as_device_allocate(work->device, bytes, NULL, &work->pointers[i], error));
        /* With beta, a convolution also reads its output. */
        work->host[i] = i < work->input_count ? work->host[i] : calloc(bytes + 1, 1);
        if (!work->host[i] && bytes > 0) {
            return as_fail_memory(error);
        }
        AS_TRY(as_device_upload(work->device, work->pointers[i], work->host[i], bytes, NULL, error));
    }
    return AS_OK;
}

static bool make_room(void *context, const as_results *results) {
    (void)results;
    call *work = context;
    return upload(work, work->input_count, work->count, &work->failure) == AS_OK;
}

static as_status compute(cli *context, call *work, as_error *error) {
    as_device *device = work->device = context->device;
    const as_results results = {sizeof results, work->pointers + work->input_count,
                                NULL,           work->ports + work->input_count,
                                make_room,      work};
    AS_TRY(upload(work, 0, work->input_count, error));
    if (work->seed != AS_NONE) {
        as_session_seed_next_call(context->session, (uint64_t)work->seed);
    }
    as_status status = as_session_run_sized(context->session, work->axes, (const void *const *)work->pointers,
                                            &results, NULL, error);
    AS_TRY(status == AS_CANCELLED
               ? as_fail(error, work->failure.status, work->failure.path, "%s", work->failure.message)
               : status);
    for (int32_t i = work->input_count; i < work->count; i++) {
        const as_port *port = &work->ports[i];
        as_npy array = {.dtype = port->dtype, .rank = port->rank, .data = work->host[i]};
        memcpy(array.dims, port->dims, sizeof array.dims);
        AS_TRY(as_device_download(device, array.data, work->pointers[i], port->bytes, NULL, error));
        if (work->paths[i]) {
            as_dtype stored = as_dtype_is_integer(port->dtype) ? port->dtype : AS_F32;
            AS_TRY(as_npy_write(work->paths[i], &array, stored, error));
        }
    }
    return AS_OK;
}

static as_status report(cli *context, const call *work, as_error *error) {
    as_session_stats stats = AS_SESSION_STATS_INIT;
    as_session_get_stats(context->session, &stats);
    if (*stats.plan_note) {
        fprintf(stderr, "note: %s\n", stats.plan_note);
    }
    if (context->plan && *stats.last_event) {
        fprintf(stderr, "note: %s\n", stats.last_event);
    }
    as_json_writer *out = &context->writer;
    as_json_open_object(out, NULL, AS_JSON_LINES);
    as_json_put_string(out, "device", as_device_name(context->device));
    as_json_put_boolean(out, "planned", stats.unplanned_calls == 0);
    as_json_put_string(out, "plan_note", *stats.plan_note ? stats.plan_note : NULL);
    as_json_open_array(out, "outputs", AS_JSON_LINES);
    for (int32_t i = work->input_count; i < work->count; i++) {
        const as_port *port = &work->ports[i];
        as_json_open_object(out, NULL, AS_JSON_INLINE);
        as_json_put_string(out, "name", port->name);
        as_json_put_integers(out, "shape", port->dims, port->rank);
        as_json_put_string(out, "file", work->paths[i]);
        as_json_close(out);
        if (!context->json) {
            printf("%s: [", port->name);
            for (int32_t d = 0; d < port->rank; d++) {
                printf("%s%" PRId64, d ? ", " : "", port->dims[d]);
            }
            printf("] on %s, %s%s\n", as_device_name(context->device),
                   work->paths[i] ? "written to " : "not written", work->paths[i] ? work->paths[i] : "");
        }
    }
    as_json_close(out);
    as_json_close(out);
    return context->json ? cli_answer(context, error) : AS_OK;
}

static as_status run_call(cli *context, call *work, as_error *error) {
    AS_TRY(as_network_ports(context->network, NULL, work->ports, work->ports + work->input_count, error));
    AS_TRY(cli_integer(context, "--seed", 0, INT64_MAX, &work->seed, error));
    AS_TRY(match_paths(context, work, "--input", 0, work->input_count, error));
    AS_TRY(match_paths(context, work, "--output", work->input_count, work->count, error));
    AS_TRY(read_inputs(context, work, error));
    AS_TRY(cli_load_plan(context, error));
    AS_TRY(cli_open_device(context, error));
    AS_TRY(cli_open_session(context, error));
    AS_TRY(compute(context, work, error));
    return report(context, work, error);
}

static as_status run(cli *context, as_error *error) {
    AS_TRY(cli_open_network(context, error));
    call work = {.input_count = context->network->input_count, .seed = AS_NONE};
    work.count = work.input_count + context->network->output_count;
    work.ports = AS_NEW(&context->arena, as_port, (size_t)work.count);
    work.paths = (const char **)as_arena_allocate(&context->arena, (size_t)work.count, sizeof(char *));
    work.host = (void **)as_arena_allocate(&context->arena, (size_t)work.count, sizeof(void *));
    work.pointers = (void **)as_arena_allocate(&context->arena, (size_t)work.count, sizeof(void *));
    if (!work.ports || !work.paths || !work.host || !work.pointers) {
        return as_fail_memory(error);
    }
    as_status status = run_call(context, &work, error);
    for (int32_t i = 0; i < work.count; i++) {
        free(work.host[i]);
        if (work.pointers[i]) {
            as_device_free(context->device, work.pointers[i], NULL);
        }
    }
    return status;
}

static const struct option known_options[] = {
    CLI_DEVICE_OPTIONS,  CLI_MODEL_OPTIONS,    CLI_VALUE("conv"),
    CLI_VALUE("plan"),   CLI_VALUE("seed"),    CLI_FLAG("accept-foreign-plan"),
    CLI_VALUES("input"), CLI_VALUES("output"), CLI_COMMON_OPTIONS};

const cli_command cli_run = {
    .name = "run",
    .summary = "run a model or a convolution once, on .npy files",
    .help =
        "usage: anyshape run (MODEL.onnx | --conv CONV) --input NAME=FILE.npy... --output NAME=FILE.npy... "
        "[OPTIONS]\n\n"
        "A float input may have any float type, and an integer or bool input any integer type whose values "
        "fit.\n"
        "Any byte order and axis order is read. Float outputs are written as float32, others in their own "
        "type.\n"
        "NAME= may be left out where there is only one.\n\n"
        "  --plan FILE           from `anyshape tune`; without one the cost model chooses the kernels\n"
        "  --seed N              for the model's random operators; by default a fresh one\n"
        "  --accept-foreign-plan use a plan from another device\n" CLI_MODEL_HELP CLI_DEVICE_HELP
        "\n" CLI_CONV_HELP "\nexample:\n  anyshape run vocoder.onnx --plan plan.json --input mel=mel.npy "
        "--output audio=audio.npy\n",
    .options = known_options,
    .takes_file = true,
    .run = run,
};
