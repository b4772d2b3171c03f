#ifndef AS_CLI_CHUNKS_H
#define AS_CLI_CHUNKS_H

#include "native/cli/run_files.h"

/* Pushes the call's inputs through a stream of the session, and leaves the joined outputs on the host. */
as_status cli_run_in_chunks(cli *context, const cli_call *whole, int64_t chunk, as_error *error);

#endif
