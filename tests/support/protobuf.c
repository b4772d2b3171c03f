#include "tests/support/protobuf.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/import/wire.h"
#include "tests/support/check.h"

static void put_varint(as_text *out, uint64_t value) {
    do {
        char byte = (char)((value & 0x7F) | (value > 0x7F ? 0x80 : 0));
        as_text_append(out, &byte, 1);
        value >>= 7;
    } while (value);
}

void protobuf_wrap(as_text *out, uint64_t number, as_text *inner) {
    put_varint(out, number << 3 | AS_WIRE_BYTES);
    put_varint(out, inner->bytes);
    as_text_append(out, inner->data ? inner->data : "", inner->bytes);
    as_text_release(inner);
}

/* Gives the place of the brace or terminator that ends the fields. */
static char *encode(char *text, as_text *out) {
    while (*(text += strspn(text, " ")) && *text != '}') {
        uint64_t number = strtoull(text, &text, 10);
        char kind = *text++;
        as_text inner = {0};
        if (kind == ':') {
            put_varint(out, number << 3 | AS_WIRE_VARINT);
            put_varint(out, (uint64_t)strtoll(text, &text, 10));
        } else if (kind == '=') {
            put_varint(out, number << 3 | AS_WIRE_FIXED32);
            as_text_append(out, (const char *)&(float){strtof(text, &text)}, sizeof(float));
        } else if (kind == '{') {
            text = encode(text, &inner) + 1;
            protobuf_wrap(out, number, &inner);
        } else {
            size_t bytes = strcspn(text, "'");
            as_text_append(&inner, text, bytes);
            protobuf_wrap(out, number, &inner);
            text += bytes + 1;
        }
    }
    return text;
}

void protobuf_print(as_text *out, const char *format, ...) {
    char text[1 << 15];
    va_list arguments;
    va_start(arguments, format);
    int bytes = vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    CHECK(bytes < (int)sizeof text && !*encode(text, out));
}
