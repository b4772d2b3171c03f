#include "native/saved/protobuf.h"

#include <string.h>

#include "core/import/wire.h"

enum {
    LENGTH_BYTES = 5,
    MAX_VARINT_BYTES = 10
};

static void put_varint(as_text *out, uint64_t value) {
    char bytes[MAX_VARINT_BYTES];
    size_t count = 0;
    for (; value >= 0x80; value >>= 7) {
        bytes[count++] = (char)(value | 0x80);
    }
    bytes[count++] = (char)value;
    as_text_append(out, bytes, count);
}

static void put_tag(as_text *out, int number, as_wire_type type) {
    put_varint(out, (uint64_t)number << 3 | type);
}

void as_put_integer_field(as_text *out, int number, int64_t value) {
    put_tag(out, number, AS_WIRE_VARINT);
    put_varint(out, (uint64_t)value);
}

void as_put_bytes_field(as_text *out, int number, const void *data, size_t bytes) {
    put_tag(out, number, AS_WIRE_BYTES);
    put_varint(out, bytes);
    as_text_append(out, data, bytes);
}

void as_put_string_field(as_text *out, int number, const char *text) {
    as_put_bytes_field(out, number, text, strlen(text));
}

size_t as_open_message(as_text *out, int number) {
    put_tag(out, number, AS_WIRE_BYTES);
    as_text_append(out, (char[LENGTH_BYTES]){0}, LENGTH_BYTES);
    return out->bytes;
}

/* A varint may have more bytes than it needs, so the contents never have to move. */
void as_close_message(as_text *out, size_t opened) {
    size_t length = out->bytes - opened;
    for (size_t i = 0; i < LENGTH_BYTES && !out->failed; i++, length >>= 7) {
        out->data[opened - LENGTH_BYTES + i] = (char)((length & 0x7F) | (i + 1 < LENGTH_BYTES ? 0x80 : 0));
    }
}
