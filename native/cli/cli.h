/* What the commands of `anyshape` share: their words, and how they end. */
#ifndef AS_CLI_CLI_H
#define AS_CLI_CLI_H

#include "anyshape.h"
#include "core/base/arena.h"
#include "core/json/writer.h"

typedef struct cli cli;

typedef struct cli_command {
    const char *name, *summary, *help;
    /* Separated by spaces. One that ends in = takes a value, and in == may be given several times. */
    const char *options;
    bool takes_file;
    as_status (*run)(cli *context, as_error *error);
} cli_command;

typedef struct cli_word {
    const char *option, *value;
} cli_word;

struct cli {
    as_arena arena; /* lasts as long as the command */
    const cli_command *command;
    const char *file;
    cli_word *words;
    int32_t word_count;
    bool json;
    bool misused;  /* the failure is one of usage */
    bool answered; /* the JSON answer is out, so a failure goes to standard error */
    as_text answer;
    as_json_writer writer;

    /* Released when the command ends. */
    as_device *device;
    as_network *network;
    as_plan *plan;
    as_session *session;
    struct as_trace *trace;
    struct as_lab *lab;
};

extern const cli_command cli_demo, cli_tune, cli_run, cli_bench, cli_devices;

/* Runs a command line, and gives the exit code: 0, 1 for a refusal, 2 for wrong usage. */
int cli_main(int argc, char **argv);

/* words.c */
as_status cli_parse_words(cli *context, int argc, char **argv, as_error *error);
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
