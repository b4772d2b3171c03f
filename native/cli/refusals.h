/* Which of the sizes that a user has asked to tune for the model refuses. */
#ifndef AS_CLI_REFUSALS_H
#define AS_CLI_REFUSALS_H

#include "native/cli/cli.h"

enum {
    CLI_LISTED_ROWS = 100
};

typedef struct cli_refusals {
    double share; /* of the sizes in the plan's ranges */
    int32_t row_count;
    int64_t rows[CLI_LISTED_ROWS]; /* the first of them, numbered from 1 among the trace's rows of sizes */
} cli_refusals;

/* Finds them in the context's plan and trace, and says so on standard error. */
as_status cli_note_refusals(cli *context, cli_refusals *out, as_error *error);
/* As members of the open object. */
void cli_put_refusals(as_json_writer *out, const cli_refusals *refusals);

#endif
