#include "native/fields/spectrum_header.h"

#include <string.h>

#include "core/base/error.h"

#define SCRIPT_L "\xE2\x84\x93"
#define GREEK_PI "\xCF\x80"
#define SEPARATORS "#" AS_SPECTRUM_SEPARATORS

/* Only letters and digits, in lower case and with l for ell: "2:D_ell^TT" is "dltt". */
typedef struct name {
    char text[64];
} name;

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static name name_of(const char *word, size_t bytes) {
    name out = {""};
    size_t length = 0;
    size_t number_bytes = strspn(word, "0123456789");
    for (size_t i = word[number_bytes] == ':' ? number_bytes : 0; i < bytes && length + 2 < sizeof out.text;
         i++) {
        char c = (char)(word[i] >= 'A' && word[i] <= 'Z' ? word[i] | 0x20 : word[i]);
        if (starts_with(word + i, GREEK_PI)) {
            out.text[length++] = 'p';
            out.text[length++] = 'i';
        } else if (starts_with(word + i, SCRIPT_L)) {
            out.text[length++] = 'l';
        } else if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9')) {
            out.text[length++] = c;
        }
        if (length >= 3 && starts_with(out.text + length - 3, "ell")) {
            length -= 2;
            out.text[length - 1] = 'l';
            memset(out.text + length, 0, 2);
        }
    }
    return out;
}

static bool is_one_of(const char *text, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (strcmp(text, names[i]) == 0) {
            return true;
        }
    }
    return false;
}

static bool is_temperature(const char *text) {
    static const char *const names[] = {"tt", "txt", "cltt", "dltt", "ctt", "dtt"};
    return is_one_of(text, names, AS_COUNT(names));
}

/* A formula may have spaces in it, so `rest` is the line from the column's name on. */
static as_power_form form_of(const char *text, const char *rest) {
    static const char *const fields[] = {"tt", "txt", "ee", "bb", "te"};
    static const char *const formulas[] = {"ll1cl2pi", "ll1c2pi", "ll12pic", "clll12pi", "cll12pi"};
    name formula = name_of(rest, strlen(rest));
    for (size_t i = 0; i < AS_COUNT(formulas); i++) {
        if (starts_with(formula.text, formulas[i])) {
            return AS_POWER_D;
        }
    }
    if (starts_with(formula.text, "ll1") || starts_with(formula.text, "l2c")) {
        return AS_POWER_UNCLEAR;
    }
    if (strcmp(text, "d") == 0 || strcmp(text, "dtt") == 0 || starts_with(text, "dl")) {
        return AS_POWER_D;
    }
    if (strcmp(text, "c") == 0 || strcmp(text, "ctt") == 0 || starts_with(text, "cl")) {
        return AS_POWER_C;
    }
    return is_one_of(text, fields, AS_COUNT(fields)) ? AS_POWER_FIELDS : AS_POWER_UNNAMED;
}

void as_spectrum_read_header(const char *line, as_spectrum_header *out) {
    static const char *const multipoles[] = {"l", "ls", "leff", "multipole"};
    as_spectrum_header header = {.power_column = 1};
    bool has_temperature = false;
    for (const char *at = line + strspn(line, SEPARATORS); *at; at += strspn(at, SEPARATORS)) {
        size_t bytes = strcspn(at, SEPARATORS);
        name column = name_of(at, bytes);
        if (header.columns == 0 && !is_one_of(column.text, multipoles, AS_COUNT(multipoles))) {
            return;
        }
        if (header.columns == 1) {
            header.form = header.second_form = form_of(column.text, at);
        }
        if (!has_temperature && is_temperature(column.text)) {
            has_temperature = true;
            header.power_column = header.columns;
            header.form = form_of(column.text, at);
        }
        header.columns++;
        at += bytes;
    }
    if (header.second_form != AS_POWER_UNNAMED) {
        *out = header;
    }
}
