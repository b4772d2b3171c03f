/* anyshape tune */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/dispatch/choice.h"
#include "native/cli/conv_spec.h"
#include "native/cli/lock.h"
#include "native/cli/refusals.h"
#include "native/cli/subject.h"
#include "native/device/device.h"
#include "native/system/clock.h"

static as_status parse_options(cli *context, as_tune_options *options, as_error *error) {
    int64_t seconds = 0;
    int64_t variants = 0;
    int64_t workspace_mb = 0;
    AS_TRY(cli_integer(context, "--budget", 1, UINT32_MAX / 1000, &seconds, error));
    AS_TRY(cli_integer(context, "--variants", 1, AS_MAX_LISTED_VARIANTS, &variants, error));
    AS_TRY(cli_integer(context, "--max-workspace", 1, INT32_MAX, &workspace_mb, error));
    options->budget_ms = (uint32_t)(1000 * seconds);
    options->max_variants = (uint32_t)variants;
    options->max_workspace_bytes = (uint64_t)workspace_mb << 20;
    options->use_cudnn = cli_flag(context, "--cudnn");
    const char *text = cli_value(context, "--shard", 0);
    const char *rest = text;
    int64_t shard = 0;
    int64_t count = 0;
    if (text && !(cli_take_integer(&rest, &shard) && *rest++ == '/' && cli_take_integer(&rest, &count) &&
                  !*rest && shard >= 0 && shard < count && count <= INT32_MAX)) {
        return cli_misuse(context, error, "--shard",
                          "--shard is \"%s\"; it must be I/N, with I from 0 to N - 1", text);
    }
    options->shard = (uint32_t)shard;
    options->shard_count = (uint32_t)count;
    return AS_OK;
}

/* A file that cannot be reached just now is not absent. */
static bool is_absent(const char *path) {
    return access(path, F_OK) != 0 && errno == ENOENT;
}

/* A plan that is there is carried on, and never replaced unasked. */
static as_status open_plan(cli *context, const char *path, as_error *error) {
    if (cli_flag(context, "--fresh") || is_absent(path)) {
        return cli_new_plan(context, &context->plan, error);
    }
    as_status status = cli_in_file(path, as_plan_load(path, &context->plan, error), error);
    if (status == AS_OK) {
        status = cli_widen_plan(context, error);
        AS_TRY(status == AS_PLAN_MISMATCH ? AS_OK : status);
    }
    if (status != AS_OK && status != AS_OUT_OF_MEMORY && status != AS_IO_ERROR) {
        return as_fail(
            error, status, path,
            "%s exists and cannot be carried on: %s. Give another --output, or --fresh to replace it", path,
            error->message);
    }
    return status;
}

static as_status reuse_timings(cli *context, as_error *error) {
    const char *path;
    for (int32_t i = 0; (path = cli_value(context, "--reuse", i)); i++) {
        as_plan *other;
        AS_TRY(cli_in_file(path, as_plan_load(path, &other, error), error));
        as_status status = as_plan_reuse(context->plan, other, error);
        as_plan_destroy(other);
        AS_TRY(status);
    }
    return AS_OK;
}

typedef struct tally {
    int64_t groups, tuned, jobs, candidates, failures;
} tally;

static void count_variant(const as_plan *plan, const as_device *device, tally *sum) {
    const as_plan_device *section = as_plan_find_device(plan, as_device_name(device), &device->target);
    int64_t groups = 0;
    for (int32_t group = 0; group < plan->group_count; group++) {
        groups += plan->samples[group].count > 0;
    }
    sum->groups += groups;
    for (int32_t i = 0; i < plan->network->layer_count; i++) {
        sum->jobs += plan->network->layers[i].twin == i ? groups : 0;
    }
    for (int32_t i = 0; section && i < section->tuning_count; i++) {
        const as_tuning *tuning = &section->tunings[i];
        sum->tuned += tuning->winner != AS_NONE;
        sum->candidates += tuning->timing_count;
        for (int32_t t = 0; t < tuning->timing_count; t++) {
            sum->failures += tuning->timings[t].failure != NULL;
        }
    }
}

static tally count_timings(const cli *context) {
    tally sum = {0};
    for (const as_plan *plan = context->plan; plan; plan = plan->next_variant) {
        count_variant(plan, context->device, &sum);
    }
    return sum;
}

static as_status report(cli *context, const char *path, const cli_refusals *refusals, int64_t timed,
                        double seconds, as_error *error) {
    tally sum = count_timings(context);
    int64_t compiled = context->device->compilations;
    if (!context->json) {
        printf("Tuned %" PRId64 " of %" PRId64 " pairs of layer and group on %s, in %.1f s.\n", sum.tuned,
               sum.jobs, as_device_name(context->device), seconds);
        printf("Timed %" PRId64 " candidates and compiled %" PRId64 " kernels. The plan has %" PRId64
               " groups and %" PRId64 " candidates, of which %" PRId64 " failed.\nPlan: %s\n",
               timed, compiled, sum.groups, sum.candidates, sum.failures, path);
        return AS_OK;
    }
    as_json_writer *out = &context->writer;
    as_json_open_object(out, NULL, AS_JSON_LINES);
    as_json_put_string(out, "plan", path);
    as_json_put_string(out, "device", as_device_name(context->device));
    as_json_put_rounded(out, "seconds", seconds, 2);
    as_json_put_integer(out, "groups", sum.groups);
    as_json_put_integer(out, "pairs", sum.jobs);
    as_json_put_integer(out, "tuned_pairs", sum.tuned);
    as_json_put_integer(out, "candidates", sum.candidates);
    as_json_put_integer(out, "failed", sum.failures);
    as_json_put_integer(out, "timed", timed);
    as_json_put_integer(out, "compiled", compiled);
    cli_put_refusals(out, refusals);
    as_json_close(out);
    return cli_answer(context, error);
}

/* The file stays as it is until its successor is complete, whose checkpoints go beside it. */
static as_status tune_successor(cli *context, as_tune_options options, const char *path, int64_t *timed,
                                as_error *error) {
    char draft[PATH_MAX + 8];
    snprintf(draft, sizeof draft, "%s.new", path);
    options.checkpoint_path = draft;
    AS_TRY(cli_in_file(draft, cli_tune_plan(context, options, timed, error), error));
    AS_TRY(as_plan_save(context->plan, path, error));
    unlink(draft);
    return AS_OK;
}

static bool is_plain_file(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISREG(facts.st_mode);
}

static as_status tune_into(cli *context, as_tune_options options, const char *path, as_error *error) {
    double start_us = as_clock_us();
    cli_refusals refusals;
    AS_TRY(open_plan(context, path, error));
    AS_TRY(reuse_timings(context, error));
    AS_TRY(cli_note_refusals(context, &refusals, error));
    AS_TRY(cli_open_device(context, error));
    if (options.use_cudnn &&
        (!as_device_is_gpu(context->device) || !as_network_is_one_layer(context->network))) {
        fprintf(stderr, "note: cuDNN competes only on a GPU, and for a single convolution\n");
    }
    int64_t timed;
    options.checkpoint_path = path;
    AS_TRY(cli_flag(context, "--fresh") && is_plain_file(path)
               ? tune_successor(context, options, path, &timed, error)
               : cli_tune_plan(context, options, &timed, error));
    return report(context, path, &refusals, timed, (as_clock_us() - start_us) / 1e6, error);
}

static as_status run(cli *context, as_error *error) {
    const char *path = cli_flag(context, "--output") ? cli_value(context, "--output", 0) : "plan.json";
    as_tune_options options = AS_TUNE_OPTIONS_INIT;
    AS_TRY(parse_options(context, &options, error));
    AS_TRY(cli_open_network(context, error));
    /* Two processes that carried on one plan at once would each overwrite the other's timings. */
    cli_lock lock = {.file = -1};
    if (is_plain_file(path) || is_absent(path)) {
        cli_lock_take(&lock, path);
    }
    as_status status = tune_into(context, options, path, error);
    cli_lock_release(&lock);
    return status;
}

static const struct option known_options[] = {
    CLI_DEVICE_OPTIONS,    CLI_MODEL_OPTIONS,   CLI_SIZES_OPTIONS, CLI_VALUE("conv"),
    CLI_VALUE("output"),   CLI_VALUES("reuse"), CLI_FLAG("fresh"), CLI_VALUE("budget"),
    CLI_VALUE("variants"), CLI_VALUE("shard"),  CLI_FLAG("cudnn"), CLI_VALUE("max-workspace"),
    CLI_VALUE("stream"),   CLI_COMMON_OPTIONS};

const cli_command cli_tune = {
    .name = "tune",
    .summary = "time the kernels for a model or a convolution, and write a plan",
    .help =
        "usage: anyshape tune (MODEL.onnx | --conv CONV) (--range AXIS=LOW:HIGH... | --trace FILE) "
        "[OPTIONS]\n\n"
        "Checks and times the candidates for each layer and group of sizes. If the plan's file exists,\n"
        "only what it lacks is timed. So the same command resumes after an interruption, adds another\n"
        "device, brings the plan up to date after an upgrade, or widens its ranges.\n\n" CLI_SIZES_HELP
        "  --output FILE         the plan (plan.json)\n"
        "  --reuse FILE          take the timings that another model's plan has of the same layers\n"
        "  --stream AXIS         tune for streams along this axis, whose range is then that of a chunk\n"
        "  --fresh               start anew, and replace that file at the end\n"
        "  --budget SECONDS      stop after about this long, the most promising candidates first\n"
        "  --variants N          the most to compile for a layer and group (8, or 5 in a network)\n"
        "  --shard I/N           do part I, from 0, of N; `anyshape-plan merge` joins the parts\n"
        "  --cudnn               let cuDNN's engines compete, for a single convolution\n"
        "  --max-workspace MB    the most that a candidate may use (a quarter of the device)\n" CLI_MODEL_HELP
            CLI_DEVICE_HELP "\n" CLI_CONV_HELP "\nexamples:\n"
        "  anyshape tune vocoder.onnx --range batch=1 --range frames=50:2000 --precision f16\n"
        "  anyshape tune --conv pass=dgrad,c=3,k=32,filter=3,n=8 --trace sizes.csv\n"
        "  anyshape tune lines.onnx --range batch=1 --trace widths.csv --max-items 32\n",
    .options = known_options,
    .takes_file = true,
    .run = run,
};
