/* Reading a command's options. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "native/cli/cli.h"

enum {
    OPERAND = 1 /* what getopt_long returns for an argument that is no option */
};

/* Only the whole name counts: an abbreviation in a script would break with the next option that is added. */
static const struct option *find_option(const cli_command *command, const char *name) {
    for (const struct option *option = command->options; option->name; option++) {
        if (strncmp(name, "--", 2) == 0 && strcmp(name + 2, option->name) == 0) {
            return option;
        }
    }
    return NULL;
}

/* `result` is what getopt_long has just returned for `word`. */
static as_status take_option(cli *context, const char *word, int result, as_error *error) {
    const char *name = as_arena_string(&context->arena, word, strcspn(word, "="));
    if (!name) {
        return as_fail_memory(error);
    }
    const struct option *option = find_option(context->command, name);
    if (!option) {
        return cli_misuse(context, error, name, "%s has no option %s", context->command->name, name);
    }
    bool took_next_option = optarg && !strchr(word, '=') && strncmp(optarg, "--", 2) == 0;
    if (result != option->val || took_next_option) {
        return cli_misuse(context, error, name, "%s %s", name,
                          option->has_arg ? "needs a value" : "takes no value");
    }
    if (result == CLI_ONCE && cli_flag(context, name)) {
        return cli_misuse(context, error, name, "%s is given twice", name);
    }
    cli_given *added = AS_APPEND(&context->arena, context->given, context->given_count);
    if (!added) {
        return as_fail_memory(error);
    }
    *added = (cli_given){name, optarg ? optarg : ""};
    return AS_OK;
}

static as_status take_operand(cli *context, const char *word, as_error *error) {
    if (context->file || !context->command->takes_file) {
        return cli_misuse(context, error, word, "%s does not expect \"%s\"", context->command->name, word);
    }
    context->file = word;
    return AS_OK;
}

as_status cli_parse_options(cli *context, int argc, char **argv, as_error *error) {
    optind = 0; /* forgets any earlier command line */
    int result = 0;
    /* The "-" keeps the arguments in their order, and the ":" leaves the messages to us. */
    for (int at = 1; (result = getopt_long(argc, argv, "-:", context->command->options, NULL)) != -1;
         at = optind) {
        AS_TRY(result == OPERAND ? take_operand(context, argv[at], error)
                                 : take_option(context, argv[at], result, error));
    }
    for (int at = optind; at < argc; at++) { /* after "--" */
        AS_TRY(take_operand(context, argv[at], error));
    }
    return AS_OK;
}

const char *cli_value(const cli *context, const char *option, int32_t index) {
    for (int32_t i = 0; i < context->given_count; i++) {
        if (strcmp(context->given[i].option, option) == 0 && index-- == 0) {
            return context->given[i].value;
        }
    }
    return NULL;
}

bool cli_flag(const cli *context, const char *option) {
    return cli_value(context, option, 0) != NULL;
}

bool cli_take_integer(const char **text, int64_t *out) {
    if (!isdigit((unsigned char)(*text)[**text == '-'])) {
        return false;
    }
    char *end;
    errno = 0;
    *out = strtoll(*text, &end, 10);
    *text = end;
    return errno == 0;
}

as_status cli_integer(cli *context, const char *option, int64_t low, int64_t high, int64_t *out,
                      as_error *error) {
    const char *value = cli_value(context, option, 0);
    const char *rest = value;
    if (value && (!cli_take_integer(&rest, out) || *rest || *out < low || *out > high)) {
        return cli_misuse(context, error, option,
                          "%s is \"%s\"; it must be an integer from %" PRId64 " to %" PRId64, option, value,
                          low, high);
    }
    return AS_OK;
}

as_status cli_split_pair(cli *context, const char *option, const char *pair, const char **name,
                         const char **rest, as_error *error) {
    const char *equals = strchr(pair, '=');
    if (!equals || equals == pair || !equals[1]) {
        return cli_misuse(context, error, option, "%s is \"%s\"; it must be NAME=VALUE", option, pair);
    }
    *rest = equals + 1;
    *name = as_arena_string(&context->arena, pair, (size_t)(equals - pair));
    return *name ? AS_OK : as_fail_memory(error);
}

bool cli_list_has(const char *list, const char *item) {
    for (; *list; list += *list == ',') {
        size_t bytes = strcspn(list, ",");
        if (bytes == strlen(item) && strncmp(list, item, bytes) == 0) {
            return true;
        }
        list += bytes;
    }
    return false;
}
