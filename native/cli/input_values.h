/* Options that give the values of a model's inputs. */
#ifndef AS_CLI_INPUT_VALUES_H
#define AS_CLI_INPUT_VALUES_H

#include "anyshape/model.h"
#include "native/cli/cli.h"

/* Reads each NAME=FILE.npy, NAME=NUMBER, NAME=true and NAME=false of an option into the context's arena.
 * NAME= may be left out for `only_input`, unless that is NULL. */
as_status cli_input_values(cli *context, const char *option, const char *only_input,
                           const as_input_value **values, int32_t *count, as_error *error);

#endif
