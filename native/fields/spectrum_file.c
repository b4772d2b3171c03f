/*
 * Spectrum files: a multipole and a power on each line, between spaces, tabs, commas, semicolons or bars.
 * Comments from '#', empty lines, quotes, and headings above the first row are skipped, but for a line that
 * names the columns. With one, a file may hold several spectra, and l(l + 1) C / 2 pi in place of C.
 */
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "anyshape/fields.h"
#include "core/base/integer.h"
#include "native/arrays/array.h"
#include "native/fields/spectrum_header.h"
#include "native/system/file.h"

#define MAX_FILE_BYTES ((size_t)256 << 20)
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

typedef struct reader {
    const char *path;
    locale_t c_locale; /* the program's own may want a decimal comma */
    as_error *error;
    uint32_t line;
    as_spectrum_header header;
    size_t width; /* of the first row */
    int64_t count;
    double *multipoles, *powers; /* with room for all the rows that the text can hold */
} reader;

#define fail_on_line(r, format, ...)                                                                         \
    (as_error_set((r)->error, AS_INVALID_ARRAY, (r)->path, "line %u: " format, (r)->line, __VA_ARGS__),      \
     (r)->error ? (r)->error->line = (r)->line : 0, AS_INVALID_ARRAY)

static bool parse_number(const reader *r, const char *word, double *out) {
    char *end = NULL;
    *out = strtod_l(word, &end, r->c_locale);
    return end != word && *end == '\0';
}

/* Cuts the line into words, keeps the first and the one in `power_column`, and counts all. */
static size_t split(char *line, size_t power_column, const char *words[2]) {
    line[strcspn(line, "#")] = '\0';
    size_t count = 0;
    char *rest = NULL;
    for (char *word = strtok_r(line, AS_SPECTRUM_SEPARATORS, &rest); word;
         word = strtok_r(NULL, AS_SPECTRUM_SEPARATORS, &rest)) {
        if (count < 2 || count == power_column) {
            words[count > 0] = word;
        }
        count++;
    }
    return count;
}

/* A first row with a slip in it must not pass for a heading. */
static bool is_heading(const reader *r, const char *words[2], size_t count) {
    double number = 0;
    bool starts_as_number = strchr("0123456789+-.", words[0][0]) != NULL && !strchr(words[0], ':');
    return r->count == 0 && !starts_as_number && !(count == 2 && parse_number(r, words[1], &number));
}

/* The first row settles whether the header describes the file, and so what the powers are. */
static as_status settle_layout(reader *r, size_t width) {
    as_spectrum_header *header = &r->header;
    r->width = width;
    if (width == 2) {
        header->form = header->second_form;
    } else if (width != header->columns) {
        return fail_on_line(
            r,
            "found %zu value%s, not a multipole and a power. Write numbers like 1234.5, and start "
            "a comment with #. More columns need a line that names each, as \"# L TT EE BB TE\" "
            "does in CAMB's tables of l(l+1)C/2pi",
            width, width == 1 ? "" : "s");
    }
    if (header->form == AS_POWER_UNCLEAR || (header->form == AS_POWER_FIELDS && width == 2)) {
        return fail_on_line(r, "%s",
                            "the heading does not say what the powers are. Make it \"# l Dl\" if they are "
                            "l(l+1)C/2pi, as CAMB and CLASS write them, or \"# l Cl\" if they are C itself");
    }
    return AS_OK;
}

static double power_of(const reader *r, double l, double value) {
    if (r->header.form == AS_POWER_UNNAMED || r->header.form == AS_POWER_C) {
        return value;
    }
    return l > 0 ? value * 2 * M_PI / (l * (l + 1)) : 0;
}

static as_status read_line(reader *r, char *line) {
    if (r->count == 0) {
        as_spectrum_read_header(line, &r->header);
    }
    const char *words[2] = {"", ""};
    size_t count = split(line, r->header.power_column, words);
    if (count == 0 || is_heading(r, words, count)) {
        return AS_OK;
    }
    if (r->count == 0) {
        AS_TRY(settle_layout(r, count));
    } else if (count != r->width) {
        return fail_on_line(
            r,
            "found %zu value%s, but the first row has %zu. Write numbers like 1234.5, and start a "
            "comment with #",
            count, count == 1 ? "" : "s", r->width);
    }
    double row[2];
    for (int i = 0; i < 2; i++) {
        if (!parse_number(r, words[i], &row[i])) {
            return fail_on_line(r, "\"%.40s\" is not a number like 1234.5 or 1.2e-3", words[i]);
        }
    }
    if (!isfinite(row[0]) || row[0] < 0) {
        return fail_on_line(r, "the multipole must be finite and at least 0, not %g", row[0]);
    }
    if (r->count > 0 && row[0] <= r->multipoles[r->count - 1]) {
        return fail_on_line(r, "the multipole %g, in the first column, must be above the one before it (%g)",
                            row[0], r->multipoles[r->count - 1]);
    }
    r->multipoles[r->count] = row[0];
    r->powers[r->count++] = power_of(r, row[0], row[1]);
    return AS_OK;
}

static as_status read_lines(reader *r, char *text) {
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0) {
        text += strlen(BYTE_ORDER_MARK);
    }
    for (r->line = 1; *text; r->line++) {
        char *end = text + strcspn(text, "\r\n");
        char *next = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
        AS_TRY(read_line(r, text));
        text = next;
    }
    if (r->count < 2) {
        return as_fail(r->error, AS_INVALID_ARRAY, r->path,
                       "a spectrum needs at least two lines with a multipole and a power, but there are %d",
                       (int)r->count);
    }
    return AS_OK;
}

static as_status parse(const char *path, as_text *file, as_spectrum *out, as_error *error) {
    if (file->bytes == 0 || memchr(file->data, '\0', file->bytes)) {
        return as_fail(error, AS_INVALID_ARRAY, path, "%s",
                       file->bytes ? "is binary or UTF-16; save it as UTF-8 text" : "is empty");
    }
    size_t lines = 1;
    for (size_t i = 0; i < file->bytes; i++) {
        lines += file->data[i] == '\n' || file->data[i] == '\r';
    }
    size_t rows = (size_t)as_min((int64_t)lines, (int64_t)(file->bytes / strlen("1 1\n")) + 1);
    reader r = {.path = path, .c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0), .error = error};
    r.multipoles = malloc(rows * sizeof(double));
    r.powers = malloc(rows * sizeof(double));
    as_status status =
        r.c_locale && r.multipoles && r.powers ? read_lines(&r, file->data) : as_fail_memory(error);
    *out = (as_spectrum){r.count, r.multipoles, r.powers};
    if (status != AS_OK) {
        as_spectrum_release(out);
    }
    if (r.c_locale) {
        freelocale(r.c_locale);
    }
    return status;
}

as_status as_spectrum_load(const char *path, as_spectrum *out, as_error *error) {
    AS_REQUIRE(out, error);
    *out = (as_spectrum){0};
    AS_REQUIRE(path, error);
    as_text file = {0};
    AS_TRY(as_file_read(path, MAX_FILE_BYTES, &file, error));
    as_status status = parse(path, &file, out, error);
    as_text_release(&file);
    return status;
}

void as_spectrum_release(as_spectrum *spectrum) {
    if (spectrum) {
        free((void *)spectrum->multipoles);
        free((void *)spectrum->powers);
        *spectrum = (as_spectrum){0};
    }
}
