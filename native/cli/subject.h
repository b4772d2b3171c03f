/* The options that name a device, a network and its sizes. Each call fills a field of the context. */
#ifndef AS_CLI_SUBJECT_H
#define AS_CLI_SUBJECT_H

#include "anyshape/model.h"
#include "native/cli/cli.h"
#include "native/model/file.h"

#define CLI_DEVICE_OPTIONS CLI_VALUE("device"), CLI_VALUE("threads")
#define CLI_DEVICE_HELP                                                                                      \
    "  --device D            auto (the default), cpu, cuda or cuda:N\n"                                      \
    "  --threads N           for CPU kernels and for compiling; the default is all usable CPUs\n"

#define CLI_MODEL_OPTIONS CLI_VALUE("precision"), CLI_VALUES("free-axis"), CLI_VALUES("pin")
#define CLI_MODEL_HELP                                                                                       \
    "  --precision P         of a model: f32 (the default), tf32, f16 or bf16\n"                             \
    "  --free-axis NAME=[INPUT:]DIM   let a fixed dimension of a model's input change\n"                     \
    "  --pin NAME=VALUE      make a model's input a constant: a number, true, false or FILE.npy\n"

#define CLI_SIZES_OPTIONS                                                                                    \
    CLI_VALUES("range"), CLI_VALUE("trace"), CLI_VALUES("buckets"), CLI_VALUE("bucket-count"),               \
        CLI_VALUE("max-items"), CLI_VALUE("max-total-size"), CLI_VALUE("call-column")
#define CLI_SIZES_HELP                                                                                       \
    "  --range AXIS=LOW:HIGH the sizes of an axis, or AXIS=SIZE for one\n"                                   \
    "  --trace FILE          real sizes, as CSV or JSON Lines; they give the other ranges, and the "         \
    "buckets\n"                                                                                              \
    "  --bucket-count N      how many buckets to fit to the trace (6; for one layer, 24)\n"                  \
    "  --buckets AXIS=B,B,.. your own upper bounds; AXIS may be a product, as in 'height*width'\n"           \
    "  --max-items N         for ragged batches of up to N items; a row of the trace is then an item\n"      \
    "  --max-total-size N    the most that a batch's sizes add up to; a size is the product of the axes\n"   \
    "  --call-column NAME    for ragged batches: neighbouring rows with one value there are one call\n"

as_status cli_open_device(cli *context, as_error *error);
/* From CLI_MODEL_OPTIONS. There must be a file. */
as_status cli_model_options(cli *context, as_model_options *options, as_error *error);
/* Reads the file, and if it is a saved session, makes the options its own. Release it whatever the status. */
as_status cli_read_model(cli *context, as_model_options *options, as_model_file *file, as_error *error);
/* From the file, or from --conv. */
as_status cli_open_network(cli *context, as_error *error);
/* From --trace, with a column for each axis of the network: one that the file lacks needs --range AXIS=SIZE.
 */
as_status cli_open_trace(cli *context, as_error *error);
/* An untuned plan from the ranges, the buckets and the trace. */
as_status cli_new_plan(cli *context, as_plan **out, as_error *error);
/* Widens context->plan to them. It keeps its buckets unless --buckets or --bucket-count is given. */
as_status cli_widen_plan(cli *context, as_error *error);
/* Tunes context->plan, showing progress. An interrupt stops it cleanly. Gives the candidates that it timed.
 */
as_status cli_tune_plan(cli *context, as_tune_options options, int64_t *timed, as_error *error);
/* From --plan, or else from a saved session. There may be none. */
as_status cli_load_plan(cli *context, as_error *error);
as_status cli_open_session(cli *context, as_error *error);
/* The plan, the device and the session, with its notes printed. A saved one may do without NVRTC. */
as_status cli_start_session(cli *context, as_error *error);

void cli_trace_row(const cli *context, int32_t row, int64_t *axes);
/* Adds the file's name to a failure's message. */
as_status cli_in_file(const char *path, as_status status, as_error *error);

#endif
