/* From the --input and --output of `anyshape run` to its items, with their inputs read. */
#ifndef AS_CLI_RUN_FILES_H
#define AS_CLI_RUN_FILES_H

#include "core/network/network.h"
#include "native/cli/cli.h"

/* A call, or an item of a batch. Arrays hold the inputs, then the outputs. */
typedef struct cli_call {
    int32_t input_count, count;
    as_port *ports;
    const char **paths;
    void **host, **pointers;
    int64_t axes[AS_MAX_AXES];
    as_results results;
    as_device *device;
    as_error failure; /* of make_room */
} cli_call;

typedef struct cli_job {
    cli_call *items;
    int32_t count;
    bool is_batch;
} cli_job;

/* `all` has room for its items. Those that it gets must be released, whatever the status. */
as_status cli_read_job(cli *context, cli_job *all, as_error *error);

#endif
