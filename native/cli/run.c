/* anyshape run */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "anyshape/streaming.h"
#include "core/base/dtype.h"
#include "core/network/network.h"
#include "native/cli/chunks.h"
#include "native/cli/conv_spec.h"
#include "native/cli/run_files.h"
#include "native/cli/subject.h"
#include "native/model/npy.h"

static as_status upload(cli_call *work, int32_t first, int32_t end, as_error *error) {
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
    cli_call *work = context;
    return upload(work, work->input_count, work->count, &work->failure) == AS_OK;
}

/* A failure to make room is told in its own words. */
static as_status compute(cli *context, const cli_job *all, as_error *error) {
    as_item *items = AS_NEW(&context->arena, as_item, (size_t)all->count);
    if (!items) {
        return as_fail_memory(error);
    }
    for (int32_t i = 0; i < all->count; i++) {
        cli_call *work = &all->items[i];
        work->device = context->device;
        work->results = (as_results){sizeof(as_results),
                                     work->pointers + work->input_count,
                                     NULL,
                                     work->ports + work->input_count,
                                     make_room,
                                     work};
        items[i] = (as_item){work->axes, (const void *const *)work->pointers, NULL, &work->results};
        AS_TRY(upload(work, 0, work->input_count, error));
    }
    as_status status = all->is_batch ? as_session_run_many(context->session, items, all->count, NULL, error)
                                     : as_session_run_sized(context->session, items->axes, items->inputs,
                                                            items->results, NULL, error);
    for (int32_t i = 0; status == AS_CANCELLED && i < all->count; i++) {
        const as_error *failure = &all->items[i].failure;
        AS_TRY(failure->status == AS_OK
                   ? AS_OK
                   : as_fail(error, failure->status, failure->path, "%s", failure->message));
    }
    return status;
}

static as_status write_outputs(const cli_call *work, as_error *error) {
    for (int32_t i = work->input_count; i < work->count; i++) {
        const as_port *port = &work->ports[i];
        as_npy array = {.dtype = port->dtype, .rank = port->rank, .data = work->host[i]};
        memcpy(array.dims, port->dims, sizeof array.dims);
        if (work->pointers[i]) { /* a stream has left its outputs on the host */
            AS_TRY(as_device_download(work->device, array.data, work->pointers[i], port->bytes, NULL, error));
        }
        if (work->paths[i]) {
            as_dtype stored = as_dtype_is_integer(port->dtype) ? port->dtype : AS_F32;
            AS_TRY(as_npy_write(work->paths[i], &array, stored, error));
        }
    }
    return AS_OK;
}

static void print_output(const cli *context, const as_port *port, const char *path) {
    printf("%s: [", port->name);
    for (int32_t d = 0; d < port->rank; d++) {
        printf("%s%" PRId64, d ? ", " : "", port->dims[d]);
    }
    printf("] on %s, %s%s\n", as_device_name(context->device), path ? "written to " : "not written",
           path ? path : "");
}

static void report_outputs(cli *context, const cli_job *all, int32_t item) {
    const cli_call *work = &all->items[item];
    as_json_writer *out = &context->writer;
    as_json_open_array(out, "outputs", AS_JSON_LINES);
    for (int32_t i = work->input_count; i < work->count; i++) {
        const as_port *port = &work->ports[i];
        as_json_open_object(out, NULL, AS_JSON_INLINE);
        as_json_put_string(out, "name", port->name);
        as_json_put_integers(out, "shape", port->dims, port->rank);
        as_json_put_string(out, "file", work->paths[i]);
        as_json_close(out);
        if (!context->json && all->is_batch) {
            printf("item %d, ", item);
        }
        if (!context->json) {
            print_output(context, port, work->paths[i]);
        }
    }
    as_json_close(out);
}

static void report_items(cli *context, const cli_job *all) {
    as_json_writer *out = &context->writer;
    as_json_open_array(out, "items", AS_JSON_LINES);
    for (int32_t i = 0; i < all->count; i++) {
        as_json_open_object(out, NULL, AS_JSON_LINES);
        report_outputs(context, all, i);
        as_json_close(out);
    }
    as_json_close(out);
}

static as_status report(cli *context, const cli_job *all, as_error *error) {
    as_session_stats stats = AS_SESSION_STATS_INIT;
    as_session_get_stats(context->session, &stats);
    if (context->plan && *stats.last_event) {
        fprintf(stderr, "note: %s\n", stats.last_event);
    }
    as_json_writer *out = &context->writer;
    as_json_open_object(out, NULL, AS_JSON_LINES);
    as_json_put_string(out, "device", as_device_name(context->device));
    as_json_put_boolean(out, "planned", stats.unplanned_calls == 0);
    as_json_put_string(out, "plan_note", *stats.plan_note ? stats.plan_note : NULL);
    as_json_put_string(out, "load_note", *stats.load_note ? stats.load_note : NULL);
    if (all->is_batch) {
        report_items(context, all);
    } else {
        report_outputs(context, all, 0);
    }
    as_json_close(out);
    return context->json ? cli_answer(context, error) : AS_OK;
}

static as_status run_job(cli *context, cli_job *all, as_error *error) {
    int64_t seed = AS_NONE;
    AS_TRY(cli_integer(context, "--seed", 0, INT64_MAX, &seed, error));
    int64_t chunk = 0;
    AS_TRY(cli_integer(context, "--chunk", 1, INT64_MAX, &chunk, error));
    AS_TRY(cli_read_job(context, all, error));
    AS_TRY(cli_start_session(context, error));
    if (seed != AS_NONE) {
        as_session_seed_next_call(context->session, (uint64_t)seed);
    }
    AS_TRY(chunk ? cli_run_in_chunks(context, all->items, chunk, error) : compute(context, all, error));
    for (int32_t i = 0; i < all->count; i++) {
        AS_TRY(write_outputs(&all->items[i], error));
    }
    return report(context, all, error);
}

static void release(const cli_call *work) {
    for (int32_t i = 0; i < work->count; i++) {
        free(work->host[i]);
        if (work->pointers[i]) {
            as_device_free(work->device, work->pointers[i], NULL);
        }
    }
}

static as_status run(cli *context, as_error *error) {
    bool streams = cli_flag(context, "--stream");
    if (streams != cli_flag(context, "--chunk") || (streams && cli_flag(context, "--many"))) {
        return cli_misuse(context, error, "--stream",
                          "--stream and --chunk go together, and not with --many");
    }
    AS_TRY(cli_open_network(context, error));
    if (context->network->streaming && !streams) {
        return cli_misuse(context, error, "--stream",
                          "%s was saved for streams; give --stream %s and --chunk", context->file,
                          as_network_stream_axis(context->network));
    }
    cli_job all = {.is_batch = cli_flag(context, "--many")};
    all.items = AS_NEW(&context->arena, cli_call, all.is_batch ? AS_MAX_ITEMS : 1);
    as_status status = all.items ? run_job(context, &all, error) : as_fail_memory(error);
    for (int32_t i = 0; i < all.count; i++) {
        release(&all.items[i]);
    }
    return status;
}

static const struct option known_options[] = {
    CLI_DEVICE_OPTIONS,  CLI_MODEL_OPTIONS,    CLI_VALUE("conv"),
    CLI_VALUE("plan"),   CLI_VALUE("seed"),    CLI_FLAG("accept-foreign-plan"),
    CLI_VALUES("input"), CLI_VALUES("output"), CLI_FLAG("many"),
    CLI_VALUE("stream"), CLI_VALUE("chunk"),   CLI_COMMON_OPTIONS};

const cli_command cli_run = {
    .name = "run",
    .summary = "run a model or a convolution once, on .npy files",
    .help =
        "usage: anyshape run (MODEL | --conv CONV) --input NAME=FILE.npy... --output NAME=FILE.npy... "
        "[OPTIONS]\n\n"
        "MODEL is an ONNX file, or a saved session, which brings its plan and kernels.\n"
        "A float input may have any float type, and an integer or bool input any integer type whose values "
        "fit.\n"
        "Any byte order and axis order is read. Float outputs are written as float32, others in their own "
        "type.\n"
        "NAME= may be left out where there is only one.\n\n"
        "  --many                run a ragged batch: give each name a file for each item, in order; an\n"
        "                        input with one file serves all items\n"
        "  --plan FILE           from `anyshape tune`; without one the cost model chooses the kernels\n"
        "  --stream AXIS --chunk N   feed the model as a stream, N columns of that axis at a time\n"
        "  --seed N              for the model's random operators; by default a fresh one\n"
        "  --accept-foreign-plan use a plan from another device\n" CLI_MODEL_HELP CLI_DEVICE_HELP
        "\n" CLI_CONV_HELP "\nexamples:\n  anyshape run vocoder.onnx --plan plan.json --input mel=mel.npy "
        "--output audio=audio.npy\n"
        "  anyshape run lines.onnx --many --input a.npy --output a_out.npy --input b.npy --output "
        "b_out.npy\n",
    .options = known_options,
    .takes_file = true,
    .run = run,
};
