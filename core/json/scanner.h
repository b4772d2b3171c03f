/* The JSON reader's tokens: scanner.c reads scalars, and parse.c builds the tree. */
#ifndef AS_JSON_SCANNER_H
#define AS_JSON_SCANNER_H

#include "core/json/json.h"

typedef struct as_scanner {
    const unsigned char *at, *end;
    /* Moved on by the extra bytes of each character, so that its distance to `at` counts characters. */
    const unsigned char *line_start;
    uint32_t line;
    as_arena *arena;
    char *pool; /* room for short strings, which need no alignment */
    size_t pool_bytes;
    as_error *error;
} as_scanner;

/* 0 at the end of the text. */
static inline unsigned char as_scanner_peek(const as_scanner *scanner) {
    return scanner->at < scanner->end ? *scanner->at : 0;
}

static inline uint32_t as_scanner_column(const as_scanner *scanner) {
    return (uint32_t)(scanner->at - scanner->line_start) + 1;
}

/* Both report a fault at the scanner's place. The second says what stands there instead. */
as_status as_scanner_fail(as_scanner *scanner, as_status status, const char *message);
as_status as_scanner_expected(as_scanner *scanner, const char *wanted);

/* Each starts at the token's first character. */
as_status as_scan_string(as_scanner *scanner, const char **out);
as_status as_scan_number(as_scanner *scanner, as_json *out);
as_status as_scan_word(as_scanner *scanner, as_json *out);

#endif
