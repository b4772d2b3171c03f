#include "tests/emulator/entries.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

enum {
    ARGUMENTS_BYTES = 1024
};

typedef struct declaration {
    bool is_kernel;
    char bounds[ARGUMENTS_BYTES], cluster[ARGUMENTS_BYTES], ignored[ARGUMENTS_BYTES];
} declaration;

static const declaration plain = {false, "(1024)", "(1)", ""};

static bool in_word(char letter) {
    return isalnum((unsigned char)letter) || letter == '_';
}

static bool is_word(const char *start, const char *end, const char *word) {
    return (size_t)(end - start) == strlen(word) && memcmp(start, word, end - start) == 0;
}

/* Moves the text up to the matching parenthesis into `to`. Line breaks stay, for the compiler's messages. */
static char *cut_arguments(char *at, char to[ARGUMENTS_BYTES]) {
    int used = 0;
    for (int depth = 0; *at && used < ARGUMENTS_BYTES - 1;) {
        const char letter = *at;
        to[used++] = letter;
        *at++ = letter == '\n' ? '\n' : ' ';
        depth += (letter == '(') - (letter == ')');
        if (letter == ')' && depth == 0) {
            break;
        }
    }
    to[used] = '\0';
    return at;
}

static char *attribute_of(declaration *pending, const char *start, const char *end) {
    if (is_word(start, end, "__launch_bounds__")) {
        return pending->bounds;
    }
    if (is_word(start, end, "__cluster_dims__")) {
        return pending->cluster;
    }
    return is_word(start, end, "__maxnreg__") ? pending->ignored : NULL;
}

void describe_entries(char *source, FILE *out) {
    declaration pending = plain;
    for (char *at = source; *at;) {
        char *start = at;
        while (in_word(*at)) {
            at++;
        }
        const int length = (int)(at - start);
        char *attribute = attribute_of(&pending, start, at);
        if (length == 0) {
            at++;
        } else if (attribute) {
            memset(start, ' ', length);
            at = cut_arguments(at, attribute);
        } else if (is_word(start, at, "__global__")) {
            memset(start, ' ', length);
            pending.is_kernel = true;
        } else if (pending.is_kernel && at[strspn(at, " \n")] == '(') {
            fprintf(out,
                    "extern \"C\" __attribute__((visibility(\"default\"))) const emulated_entry "
                    "emulated_entry_%.*s = emulated::describe<%.*s>(emulated::dim%s, emulated::dim%s);\n",
                    length, start, length, start, pending.bounds, pending.cluster);
            pending = plain;
        }
    }
}
