#include "core/json/scanner.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/json/utf8.h"

enum {
    POOL_BYTES = 1 << 12,
    EXACT_DIGITS = 19, /* that fit in 64 bits */
    /* No double lies so close to a tie that more digits decide, apart from whether any is not 0. */
    DECIDING_DIGITS = 800,
    EXPONENT_CAP = 1 << 29
};

as_status as_scanner_fail(as_scanner *scanner, as_status status, const char *message) {
    as_error_set(scanner->error, status, "", "%s", message);
    if (scanner->error) {
        scanner->error->line = scanner->line;
        scanner->error->column = as_scanner_column(scanner);
    }
    return status;
}

as_status as_scanner_expected(as_scanner *scanner, const char *wanted) {
    char message[160];
    unsigned char found = as_scanner_peek(scanner);
    if (scanner->at == scanner->end) {
        snprintf(message, sizeof message, "the text ends where %s should follow", wanted);
    } else if (found >= ' ' && found < 0x7F) {
        snprintf(message, sizeof message, "expected %s, but found '%c'", wanted, found);
    } else {
        snprintf(message, sizeof message, "expected %s, but found the byte 0x%02X", wanted, found);
    }
    return as_scanner_fail(scanner, AS_INVALID_JSON, message);
}

/* Zeroed room for `bytes` and a terminator. */
static char *take_room(as_scanner *scanner, size_t bytes) {
    if (bytes >= POOL_BYTES / 8) {
        return as_arena_allocate(scanner->arena, bytes + 1, 1);
    }
    if (bytes >= scanner->pool_bytes) {
        /* A short text, such as a line of a trace, gets a short pool. */
        size_t rest_bytes = (size_t)(scanner->end - scanner->at) + bytes + 1;
        scanner->pool_bytes = rest_bytes < POOL_BYTES ? rest_bytes : POOL_BYTES;
        scanner->pool = as_arena_allocate(scanner->arena, scanner->pool_bytes, 1);
        if (!scanner->pool) {
            return NULL;
        }
    }
    scanner->pool += bytes + 1;
    scanner->pool_bytes -= bytes + 1;
    return scanner->pool - bytes - 1;
}

/* The value of the escape \uXXXX at `at`, or -1. */
static int32_t unicode_escape(const unsigned char *at, const unsigned char *end) {
    if (end - at < 6 || at[0] != '\\' || at[1] != 'u') {
        return -1;
    }
    int32_t code = 0;
    for (int i = 2; i < 6; i++) {
        int letter = at[i] | 0x20;
        if (at[i] >= '0' && at[i] <= '9') {
            code = code * 16 + (at[i] - '0');
        } else if (letter >= 'a' && letter <= 'f') {
            code = code * 16 + (letter - 'a' + 10);
        } else {
            return -1;
        }
    }
    return code;
}

/* Reads the escape at `at` and gives its length, or 0 if it is none. */
static int read_escape(const unsigned char *at, const unsigned char *end, uint32_t *code) {
    static const char letters[] = "\"\\/bfnrt";
    static const char meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = end - at >= 2 && at[1] ? strchr(letters, at[1]) : NULL;
    if (letter) {
        *code = (uint32_t)meanings[letter - letters];
        return 2;
    }
    int32_t first = unicode_escape(at, end);
    if (first < 0) {
        return 0;
    }
    int32_t second = first >= 0xD800 && first < 0xDC00 ? unicode_escape(at + 6, end) : -1;
    bool paired = second >= 0xDC00 && second < 0xE000;
    *code = (uint32_t)(paired ? 0x10000 + ((first - 0xD800) << 10) + (second - 0xDC00) : first);
    return paired ? 12 : 6;
}

/* Passes one character of a string that is not plain ASCII. */
static as_status pass_special(as_scanner *scanner) {
    unsigned char byte = as_scanner_peek(scanner);
    uint32_t code;
    if (byte < ' ') {
        return as_scanner_expected(scanner, "the string's closing quote");
    }
    int length = byte == '\\' ? read_escape(scanner->at, scanner->end, &code)
                              : as_utf8_length(scanner->at, (size_t)(scanner->end - scanner->at));
    if (length == 0) {
        return as_scanner_fail(scanner, AS_INVALID_JSON,
                               byte == '\\' ? "a backslash must be followed by one of \"\\/bfnrt, or by uXXXX"
                                            : "the text is not UTF-8");
    }
    scanner->line_start += byte == '\\' ? 0 : length - 1;
    scanner->at += length;
    return AS_OK;
}

static void unescape(const unsigned char *at, const unsigned char *end, char *out) {
    while (at < end) {
        if (*at == '\\') {
            uint32_t code = 0;
            at += read_escape(at, end, &code);
            out = as_utf8_encode(out, code);
        } else {
            *out++ = (char)*at++;
        }
    }
}

as_status as_scan_string(as_scanner *scanner, const char **out) {
    const unsigned char *start = ++scanner->at;
    bool plain = true;
    for (;;) {
        const unsigned char *at = scanner->at;
        while (at < scanner->end && *at >= ' ' && *at < 0x80 && *at != '"' && *at != '\\') {
            at++;
        }
        scanner->at = at;
        if (as_scanner_peek(scanner) == '"') {
            break;
        }
        AS_TRY(pass_special(scanner));
        plain = false;
    }
    size_t bytes = (size_t)(scanner->at - start);
    char *copy = take_room(scanner, bytes);
    if (!copy) {
        return as_fail_memory(scanner->error);
    }
    if (plain) {
        memcpy(copy, start, bytes);
    } else {
        unescape(start, scanner->at, copy);
    }
    scanner->at++;
    *out = copy;
    return AS_OK;
}

/* Passes digits and gives their number. `value` takes them on, and wraps if there are too many. */
static inline int32_t pass_digits(as_scanner *scanner, uint64_t *value) {
    const unsigned char *start = scanner->at;
    const unsigned char *at = start;
    uint64_t sum = *value;
    for (; at < scanner->end && (unsigned)(*at - '0') < 10; at++) {
        sum = sum * 10 + (uint64_t)(*at - '0');
    }
    *value = sum;
    scanner->at = at;
    return (int32_t)(at - start);
}

static as_status scan_exponent(as_scanner *scanner, int32_t *out) {
    scanner->at++;
    bool negative = as_scanner_peek(scanner) == '-';
    scanner->at += negative || as_scanner_peek(scanner) == '+';
    const unsigned char *start = scanner->at;
    int32_t exponent = 0;
    for (; (unsigned)(as_scanner_peek(scanner) - '0') < 10; scanner->at++) {
        exponent = exponent < EXPONENT_CAP / 10 ? exponent * 10 + (*scanner->at - '0') : EXPONENT_CAP;
    }
    *out = negative ? -exponent : exponent;
    return scanner->at > start ? AS_OK : as_scanner_expected(scanner, "a digit of the exponent");
}

/* The digits up to `end`, times ten to `exponent`. strtod gets no point, as that follows the locale. */
static double convert_long(const unsigned char *at, const unsigned char *end, int32_t exponent) {
    char text[DECIDING_DIGITS + 32];
    int length = 0;
    bool more = false;
    for (; at < end; at++) {
        if (*at == '.' || (*at == '0' && length == 0)) {
            continue;
        }
        if (length < DECIDING_DIGITS) {
            text[length++] = (char)*at;
        } else {
            more |= *at != '0';
            exponent++;
        }
    }
    snprintf(text + length, sizeof text - (size_t)length, "%de%d", more, exponent - 1);
    return strtod(text, NULL);
}

static as_status finish_integer(as_scanner *scanner, const unsigned char *start, int32_t digit_count,
                                uint64_t digits, as_json *out) {
    bool negative = *start == '-';
    if (digit_count <= EXACT_DIGITS && digits <= (uint64_t)INT64_MAX + negative) {
        out->type = AS_JSON_INTEGER;
        out->integer = (int64_t)(negative ? 0 - digits : digits);
        return AS_OK;
    }
    if (digit_count > AS_JSON_MAX_INTEGER_DIGITS) {
        scanner->at = start;
        return as_scanner_fail(scanner, AS_LIMIT_EXCEEDED, "an integer may have at most 4096 digits");
    }
    out->type = AS_JSON_BIG_INTEGER;
    out->string = as_arena_string(scanner->arena, (const char *)start, (size_t)(scanner->at - start));
    return out->string ? AS_OK : as_fail_memory(scanner->error);
}

as_status as_scan_number(as_scanner *scanner, as_json *out) {
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    const unsigned char *start = scanner->at;
    bool negative = *start == '-';
    scanner->at += negative;
    uint64_t digits = 0;
    int32_t whole_count = pass_digits(scanner, &digits);
    if (whole_count == 0) {
        return as_scanner_expected(scanner, "a digit");
    }
    if (whole_count > 1 && start[negative] == '0') {
        scanner->at = start;
        return as_scanner_fail(scanner, AS_INVALID_JSON, "a number may not have a leading zero");
    }
    int32_t fraction_count = 0;
    if (as_scanner_peek(scanner) == '.') {
        scanner->at++;
        fraction_count = pass_digits(scanner, &digits);
        if (fraction_count == 0) {
            return as_scanner_expected(scanner, "a digit after the point");
        }
    }
    const unsigned char *digits_end = scanner->at;
    int32_t exponent = 0;
    if ((as_scanner_peek(scanner) | 0x20) == 'e') {
        AS_TRY(scan_exponent(scanner, &exponent));
    } else if (fraction_count == 0) {
        return finish_integer(scanner, start, whole_count, digits, out);
    }
    exponent -= fraction_count;
    double value;
    if (whole_count + fraction_count <= EXACT_DIGITS && digits <= (uint64_t)1 << 53 && exponent >= -22 &&
        exponent <= 22) {
        /* Both factors are exact, so the one rounding is right. */
        value = exponent < 0 ? (double)digits / powers[-exponent] : (double)digits * powers[exponent];
    } else {
        value = convert_long(start + negative, digits_end, exponent);
    }
    out->type = AS_JSON_REAL;
    out->real = negative ? -value : value;
    return AS_OK;
}

as_status as_scan_word(as_scanner *scanner, as_json *out) {
    static const char *const words[] = {"null", "false", "true"};
    for (size_t i = 0; i < AS_COUNT(words); i++) {
        size_t bytes = strlen(words[i]);
        if ((size_t)(scanner->end - scanner->at) >= bytes && memcmp(scanner->at, words[i], bytes) == 0) {
            scanner->at += bytes;
            out->type = i == 0 ? AS_JSON_NULL : AS_JSON_BOOLEAN;
            out->boolean = i == 2;
            return AS_OK;
        }
    }
    return as_scanner_expected(scanner, "a value");
}
