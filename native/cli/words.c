/* Reading a command's words. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "native/cli/cli.h"

/* The number of = after the option in the command's list, or -1 if it is not there. */
static int find_option(const char *options, const char *name) {
    size_t name_bytes = strlen(name);
    for (const char *at = strstr(options, name); at; at = strstr(at + 1, name)) {
        if ((at == options || at[-1] == ' ') && strchr(" =", at[name_bytes])) {
            return (int)strspn(at + name_bytes, "=");
        }
    }
    return -1;
}

/* Takes argv[*at], and the word after it if that is its value. */
static as_status parse_option(cli *context, int argc, char **argv, int *at, as_error *error) {
    const char *word = argv[*at];
    size_t name_bytes = strcspn(word, "=");
    const char *name = as_arena_string(&context->arena, word, name_bytes);
    if (!name) {
        return as_fail_memory(error);
    }
    int kind = strcmp(name, "--json") == 0 ? 0 : find_option(context->command->options, name);
    if (kind < 0) {
        return cli_misuse(context, error, name, "%s has no option %s", context->command->name, name);
    }
    const char *value = word[name_bytes] ? word + name_bytes + 1 : NULL;
    if (kind > 0 && !value && *at + 1 < argc && strncmp(argv[*at + 1], "--", 2) != 0) {
        value = argv[++*at];
    }
    if ((kind > 0) != (value != NULL)) {
        return cli_misuse(context, error, name, "%s %s", name, value ? "takes no value" : "needs a value");
    }
    if (kind == 1 && cli_flag(context, name)) {
        return cli_misuse(context, error, name, "%s is given twice", name);
    }
    cli_word *added = AS_APPEND(&context->arena, context->words, context->word_count);
    if (!added) {
        return as_fail_memory(error);
    }
    *added = (cli_word){name, value ? value : ""};
    return AS_OK;
}

as_status cli_parse_words(cli *context, int argc, char **argv, as_error *error) {
    for (int at = 0; at < argc; at++) {
        if (argv[at][0] == '-') {
            AS_TRY(parse_option(context, argc, argv, &at, error));
        } else if (context->file || !context->command->takes_file) {
            return cli_misuse(context, error, argv[at], "%s does not expect \"%s\"", context->command->name,
                              argv[at]);
        } else {
            context->file = argv[at];
        }
    }
    return AS_OK;
}

const char *cli_value(const cli *context, const char *option, int32_t index) {
    for (int32_t i = 0; i < context->word_count; i++) {
        if (strcmp(context->words[i].option, option) == 0 && index-- == 0) {
            return context->words[i].value;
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
