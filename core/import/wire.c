#include "core/import/wire.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are copied as they lie in the file");

void as_reader_fail(as_reader *reader, as_status status, const uint8_t *where, const char *format, ...) {
    if (reader->status != AS_OK) {
        return;
    }
    char text[768];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    reader->status = as_fail(reader->error, status, "", "%s (at byte %td)", text, where - reader->file);
}

void *as_reader_allocate(as_reader *reader, size_t count, size_t item_bytes) {
    if (reader->status != AS_OK) {
        return NULL;
    }
    void *memory = as_arena_allocate(&reader->model->arena, count, item_bytes);
    if (!memory) {
        reader->status = as_fail_memory(reader->error);
    }
    return memory;
}

static void fail_damaged(as_reader *reader, const uint8_t *where, const char *why) {
    as_reader_fail(reader, AS_INVALID_MODEL, where, "this is not an ONNX file, or it is damaged: %s", why);
}

static uint64_t take_varint(as_reader *reader, as_bytes *bytes) {
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && bytes->at < bytes->end; shift += 7) {
        uint8_t byte = *bytes->at++;
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) {
            return value;
        }
    }
    fail_damaged(reader, bytes->at, "a number does not end");
    return 0;
}

static as_bytes take_bytes(as_reader *reader, as_bytes *bytes, uint64_t count) {
    if (count > (uint64_t)(bytes->end - bytes->at)) {
        fail_damaged(reader, bytes->at, "a field runs past the end, as in a file that was cut short");
        count = 0;
    }
    bytes->at += count;
    return (as_bytes){bytes->at - count, bytes->at};
}

static uint64_t take_number(as_reader *reader, as_bytes *bytes, as_wire_type type) {
    if (type == AS_WIRE_VARINT) {
        return take_varint(reader, bytes);
    }
    as_bytes number = take_bytes(reader, bytes, type == AS_WIRE_FIXED32 ? 4 : 8);
    uint64_t value = 0;
    memcpy(&value, number.at, (size_t)(number.end - number.at));
    return value;
}

bool as_wire_next(as_reader *reader, as_bytes *message, as_field *field) {
    if (reader->status != AS_OK || message->at == message->end) {
        return false;
    }
    const uint8_t *start = message->at;
    uint64_t tag = take_varint(reader, message);
    *field = (as_field){.number = tag >> 3, .type = (as_wire_type)(tag & 7), .bytes = *message};
    if (field->number == 0 || (field->type > AS_WIRE_BYTES && field->type != AS_WIRE_FIXED32)) {
        fail_damaged(reader, start, "no field starts like this");
    } else if (field->type == AS_WIRE_BYTES) {
        field->bytes = take_bytes(reader, message, take_varint(reader, message));
    } else {
        take_number(reader, message, field->type);
        field->bytes.end = message->at;
    }
    return reader->status == AS_OK;
}

static as_bytes typed_bytes(as_reader *reader, const as_field *field, as_wire_type type) {
    if (field->type != type) {
        fail_damaged(reader, field->bytes.at, "a field has the wrong type");
        return (as_bytes){field->bytes.at, field->bytes.at};
    }
    return field->bytes;
}

int64_t as_field_integer(as_reader *reader, const as_field *field) {
    as_bytes bytes = typed_bytes(reader, field, AS_WIRE_VARINT);
    return (int64_t)take_varint(reader, &bytes);
}

as_bytes as_field_message(as_reader *reader, const as_field *field) {
    return typed_bytes(reader, field, AS_WIRE_BYTES);
}

const char *as_field_string(as_reader *reader, const as_field *field) {
    as_bytes text = as_field_message(reader, field);
    const char *copy = "";
    AS_READER_TRY(reader, as_model_copy_name(reader->model, (const char *)text.at,
                                             (size_t)(text.end - text.at), &copy, reader->error));
    return copy;
}

/* Only counts if `to` is NULL. */
static int64_t gather(as_reader *reader, as_bytes message, uint64_t number, as_wire_type type,
                      size_t item_bytes, char *to) {
    int64_t count = 0;
    for (as_field field; as_wire_next(reader, &message, &field);) {
        if (field.number != number) {
            continue;
        }
        as_bytes values = field.type == AS_WIRE_BYTES ? field.bytes : typed_bytes(reader, &field, type);
        for (; values.at < values.end && reader->status == AS_OK; count++) {
            uint64_t value = take_number(reader, &values, type);
            if (to) {
                memcpy(to + (size_t)count * item_bytes, &value, item_bytes);
            }
        }
    }
    return count;
}

int64_t as_wire_numbers(as_reader *reader, as_bytes message, uint64_t number, as_wire_type type,
                        size_t item_bytes, const void **out) {
    int64_t count = gather(reader, message, number, type, item_bytes, NULL);
    char *items = as_reader_allocate(reader, (size_t)count, item_bytes);
    *out = items;
    return items ? gather(reader, message, number, type, item_bytes, items) : 0;
}

bool as_find_field(as_reader *reader, as_bytes message, uint64_t number, as_field *out) {
    bool found = false;
    for (as_field field; as_wire_next(reader, &message, &field);) {
        if (field.number == number) {
            *out = field;
            found = true;
        }
    }
    return found;
}

const char *as_find_string(as_reader *reader, as_bytes message, uint64_t number) {
    as_field field = {0};
    return as_find_field(reader, message, number, &field) ? as_field_string(reader, &field) : "";
}

int64_t as_find_integer(as_reader *reader, as_bytes message, uint64_t number) {
    as_field field = {0};
    return as_find_field(reader, message, number, &field) ? as_field_integer(reader, &field) : 0;
}

as_bytes as_find_message(as_reader *reader, as_bytes message, uint64_t number) {
    as_field field = {0};
    return as_find_field(reader, message, number, &field) ? as_field_message(reader, &field) : (as_bytes){0};
}
