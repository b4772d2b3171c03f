#include "core/base/text.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool as_text_reserve(as_text *text, size_t more_bytes) {
    if (text->failed || more_bytes > SIZE_MAX / 4 || text->bytes > SIZE_MAX / 4) {
        text->failed = true;
        return false;
    }
    size_t needed_bytes = text->bytes + more_bytes + 1;
    if (needed_bytes <= text->capacity_bytes) {
        return true;
    }
    size_t capacity_bytes = needed_bytes + needed_bytes / 2 + 256;
    char *data = realloc(text->data, capacity_bytes);
    if (!data) {
        text->failed = true;
        return false;
    }
    text->data = data;
    text->capacity_bytes = capacity_bytes;
    return true;
}

void as_text_append(as_text *text, const char *data, size_t bytes) {
    if (!as_text_reserve(text, bytes)) {
        return;
    }
    if (bytes) {
        memcpy(text->data + text->bytes, data, bytes);
    }
    text->bytes += bytes;
    text->data[text->bytes] = '\0';
}

void as_text_print(as_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int bytes = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (!as_text_reserve(text, (size_t)bytes)) {
        return;
    }
    va_start(arguments, format);
    text->bytes += (size_t)vsnprintf(text->data + text->bytes, (size_t)bytes + 1, format, arguments);
    va_end(arguments);
}

void as_text_release(as_text *text) {
    free(text->data);
    *text = (as_text){0};
}

bool as_has_word(const char *words, const char *word) {
    size_t bytes = strlen(word);
    while (*words) {
        size_t length = strcspn(words, " ");
        if (length == bytes && memcmp(words, word, bytes) == 0) {
            return true;
        }
        words += length + (words[length] == ' ');
    }
    return false;
}
