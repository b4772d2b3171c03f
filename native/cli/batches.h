/* The options that ask for ragged batches, and the batches of a trace. */
#ifndef AS_CLI_BATCHES_H
#define AS_CLI_BATCHES_H

#include "native/cli/cli.h"

/* Whether an option asks for them, or context->plan is for them. */
bool cli_has_batches(const cli *context);

/* Appends the ranges of the item count and the total size, as far as the options and the trace give them. */
as_status cli_add_batch_ranges(cli *context, as_range *ranges, int32_t *count, as_error *error);

/* A call takes the rows from its start up to the next one's. */
typedef struct cli_calls {
    int32_t *starts; /* [count + 1] */
    int32_t count, most_items;
    int64_t most_total_size;
} cli_calls;

/* The calls of context->trace: its batches, or without any, its rows. */
as_status cli_find_calls(cli *context, cli_calls *out, as_error *error);

#endif
