/* The rules of UTF-8. */
#ifndef AS_JSON_UTF8_H
#define AS_JSON_UTF8_H

#include <stddef.h>
#include <stdint.h>

/* The length of the well-formed character of 2 to 4 bytes at `at`, or 0. */
static inline int as_utf8_length(const unsigned char *at, size_t available_bytes) {
    unsigned lead = at[0];
    int length = lead < 0xC2 ? 0 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : lead < 0xF5 ? 4 : 0;
    if (length == 0 || available_bytes < (size_t)length) {
        return 0;
    }
    unsigned low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    unsigned high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    if (at[1] < low || at[1] > high) {
        return 0;
    }
    for (int i = 2; i < length; i++) {
        if ((at[i] & 0xC0) != 0x80) {
            return 0;
        }
    }
    return length;
}

/* Writes up to 4 bytes and gives their end. 0 becomes C0 80, so that it does not end a string. */
static inline char *as_utf8_encode(char *out, uint32_t code) {
    static const unsigned char leads[] = {0, 0xC0, 0xE0, 0xF0};
    int followers = code >= 0x10000 ? 3 : code >= 0x800 ? 2 : code >= 0x80 || code == 0 ? 1 : 0;
    *out++ = (char)(leads[followers] | code >> 6 * followers);
    while (followers-- > 0) {
        *out++ = (char)(0x80 | (code >> 6 * followers & 0x3F));
    }
    return out;
}

/* The length of the byte-order mark that starts the text: 3 or 0. */
static inline size_t as_utf8_mark_bytes(const char *text, size_t bytes) {
    return bytes >= 3 && text[0] == '\xEF' && text[1] == '\xBB' && text[2] == '\xBF' ? 3 : 0;
}

#endif
