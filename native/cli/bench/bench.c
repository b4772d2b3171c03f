/* anyshape bench */
#include "native/cli/bench/bench.h"

#include "native/cli/batches.h"
#include "native/cli/conv_spec.h"

static as_status run(cli *context, as_error *error) {
    int64_t variants = 8;
    AS_TRY(cli_integer(context, "--variants", 1, AS_MAX_LISTED_VARIANTS, &variants, error));
    bench state = {.context = context,
                   .max_variants = (int32_t)variants,
                   .shows_candidates = cli_flag(context, "--candidates"),
                   .choices = AS_NEW(&context->arena, as_choices, 1)};
    if (!state.choices) {
        return as_fail_memory(error);
    }
    if (!cli_flag(context, "--trace") && !context->file) {
        return bench_layers(&state, error);
    }
    if (!cli_flag(context, "--trace") || cli_flag(context, "--layers")) {
        return cli_misuse(context, error, "--trace",
                          "a model is timed over --trace FILE, and --layers goes with neither");
    }
    AS_TRY(cli_open_network(context, error));
    AS_TRY(cli_open_trace(context, error));
    AS_TRY(cli_load_plan(context, error));
    if (cli_has_batches(context) && cli_flag(context, "--bucketing")) {
        return cli_misuse(context, error, "--bucketing",
                          "--bucketing compares single calls, not ragged batches");
    }
    AS_TRY(cli_open_device(context, error));
    if (!context->plan) {
        as_tune_options options = AS_TUNE_OPTIONS_INIT;
        int64_t timed;
        options.max_variants = cli_flag(context, "--variants") ? (uint32_t)variants : 0;
        AS_TRY(cli_new_plan(context, &context->plan, error));
        AS_TRY(cli_tune_plan(context, options, &timed, error));
    }
    return cli_flag(context, "--bucketing") ? bench_bucketing(&state, error) : bench_stream(context, error);
}

static const struct option known_options[] = {
    CLI_DEVICE_OPTIONS,       CLI_MODEL_OPTIONS,      CLI_SIZES_OPTIONS,
    CLI_VALUE("layers"),      CLI_VALUES("conv"),     CLI_VALUE("name"),
    CLI_VALUE("class"),       CLI_VALUE("pass"),      CLI_VALUE("mode"),
    CLI_VALUE("layout"),      CLI_VALUE("max-batch"), CLI_FLAG("host"),
    CLI_FLAG("candidates"),   CLI_VALUE("variants"),  CLI_FLAG("as-network"),
    CLI_FLAG("no-peer"),      CLI_FLAG("no-floor"),   CLI_VALUE("lock"),
    CLI_FLAG("compile-only"), CLI_VALUE("plan"),      CLI_FLAG("accept-foreign-plan"),
    CLI_VALUE("calls"),       CLI_VALUE("bucketing"), CLI_COMMON_OPTIONS};

const cli_command cli_bench = {
    .name = "bench",
    .summary = "time layers beside cuDNN or oneDNN, or a network over a trace",
    .help =
        "usage: anyshape bench (--layers FILE.csv | --conv CONV...) [OPTIONS]\n"
        "       anyshape bench (MODEL.onnx | --conv CONV) --trace FILE [--plan FILE] [--bucketing N] "
        "[OPTIONS]\n\n"
        "The first form checks and times our kernels and the peer's on random data, with cold caches.\n"
        "  --layers FILE.csv     columns n,c,h,w,k,r,s and, if wanted, name, class, pad_h, pad_w, stride_h, "
        "stride_w,\n"
        "                        dil_h, dil_w, groups, oh, ow. A --conv needs n, h and w.\n"
        "  --name A,B  --class C only those rows\n"
        "  --pass P,P            of fwd, dgrad and wgrad (all)\n"
        "  --mode M,M            of f32, tf32, f16 and bf16 (f32,tf32,f16; on the CPU f32)\n"
        "  --layout L            nchw or nhwc, instead of the mode's\n"
        "  --max-batch N         cap each row's batch\n"
        "  --host                also time the CPU's kernel\n"
        "  --candidates          show each candidate on standard error\n"
        "  --variants N          the most to compile for a row (8)\n"
        "  --as-network          time rows as layers of a network: warm, with constant weights\n"
        "  --no-peer  --no-floor leave those out\n"
        "  --lock FILE           take turns on the device with other benchmarks that name this file; cuDNN\n"
        "                        takes seconds to set up a row, and several processes can do that at once\n"
        "  --compile-only        only fill the kernel cache\n\n"
        "The second form runs the trace's sizes through one session, tuning first unless there is a --plan.\n"
        "With a plan for ragged batches, or the options that ask for one, each call is a batch of rows.\n"
        "  --calls N             only the first N calls\n"
        "  --bucketing N         instead, compare the plan's choice with the best candidate at N of the "
        "sizes\n"
        "  --accept-foreign-plan use a plan from other hardware or kernels\n" CLI_SIZES_HELP CLI_MODEL_HELP
        "\n" CLI_DEVICE_HELP "\n" CLI_CONV_HELP "\nexamples:\n"
        "  anyshape bench --layers tests/bench/layers.csv --class thin --pass dgrad --mode f32\n"
        "  anyshape bench vocoder.onnx --precision f16 --range batch=1 --trace frames.csv\n",
    .options = known_options,
    .takes_file = true,
    .run = run,
};
