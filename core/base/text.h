/* A growing string. A zeroed as_text is empty and ready. After a failure appends do nothing: check once. */
#ifndef AS_BASE_TEXT_H
#define AS_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>

#include "core/base/error.h"

typedef struct as_text {
    char *data; /* terminated; NULL until the first append */
    size_t bytes, capacity_bytes;
    bool failed; /* memory ran out */
} as_text;

/* Makes room for so many more bytes and the terminator. False after a failure. */
bool as_text_reserve(as_text *text, size_t more_bytes);
void as_text_append(as_text *text, const char *data, size_t bytes);
void as_text_print(as_text *text, const char *format, ...) AS_PRINTF(2, 3);
void as_text_release(as_text *text);

/* Whether it is one of the words, which spaces divide. */
bool as_has_word(const char *words, const char *word);

#endif
