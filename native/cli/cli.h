/* What the commands of `anyshape` share: their options, and how they end. */
#ifndef AS_CLI_CLI_H
#define AS_CLI_CLI_H

#include <getopt.h>

#include "anyshape.h"
#include "core/base/arena.h"
#include "core/json/writer.h"

typedef struct cli cli;

/* What getopt_long returns for an option: how often it may be given. */
enum {
    CLI_ONCE = 256,
    CLI_REPEATABLE
};

/* clang-format off */
#define CLI_FLAG(name) {name, no_argument, NULL, CLI_REPEATABLE}
#define CLI_VALUE(name) {name, required_argument, NULL, CLI_ONCE}
#define CLI_VALUES(name) {name, required_argument, NULL, CLI_REPEATABLE}
/* Ends each command's table of options. */
#define CLI_COMMON_OPTIONS CLI_FLAG("json"), {0}
/* clang-format on */

typedef struct cli_command {
    const char *name, *summary, *help;
    const struct option *options;
    bool takes_file;
    as_status (*run)(cli *context, as_error *error);
} cli_command;

typedef struct cli_given {
    const char *option; /* with its dashes */
    const char *value;  /* "" for a flag */
} cli_given;

struct cli {
    as_arena arena; /* lasts as long as the command */
    const cli_command *command;
    const char *file;
    bool is_saved; /* the file is a saved session */
    cli_given *given;
    int32_t given_count;
    bool json;
    bool misused;  /* the failure is one of usage */
    bool answered; /* the JSON answer is out, so a failure goes to standard error */
    as_text answer;
    as_json_writer writer;

    /* Released when the command ends. */
    as_device *device;
    as_network *network;
    as_plan *plan;
    as_plan *saved_plan; /* that of a saved session, until it becomes `plan` */
    as_session *session;
    struct as_trace *trace;
    struct as_lab *lab;
};

extern const cli_command cli_demo, cli_info, cli_check, cli_tune, cli_save, cli_run, cli_bench, cli_devices;

/* Runs a command line, and gives the exit code: 0, 1 for a refusal, 2 for wrong usage. */
int cli_main(int argc, char **argv);

/* options.c. argv[0] is the name of the command. */
as_status cli_parse_options(cli *context, int argc, char **argv, as_error *error);
bool cli_flag(const cli *context, const char *option);
/* The value number `index`, or NULL. */
const char *cli_value(const cli *context, const char *option, int32_t index);
/* Leaves `out` alone if the option is absent. */
as_status cli_integer(cli *context, const char *option, int64_t low, int64_t high, int64_t *out,
                      as_error *error);
/* Reads an integer at *text and moves past it. */
bool cli_take_integer(const char **text, int64_t *out);
/* Splits NAME=REST at its first =, into a copy of the name and the rest. */
as_status cli_split_pair(cli *context, const char *option, const char *pair, const char **name,
                         const char **rest, as_error *error);
/* Whether a list with commas has this item. */
bool cli_list_has(const char *list, const char *item);

#define cli_misuse(context, error, ...)                                                                      \
    ((context)->misused = true, as_fail(error, AS_INVALID_ARGUMENT, __VA_ARGS__))

/* Prints the JSON that has been put into context->writer. */
as_status cli_answer(cli *context, as_error *error);

#endif
