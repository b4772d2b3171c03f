/* Writes protobuf's wire format to an as_text, which says at the end whether memory ran out. */
#ifndef AS_SAVED_PROTOBUF_H
#define AS_SAVED_PROTOBUF_H

#include "core/base/text.h"

/* What the five bytes that hold a nested message's length can say. */
#define AS_MAX_MESSAGE_BYTES (((size_t)1 << 35) - 1)

void as_put_integer_field(as_text *out, int number, int64_t value);
void as_put_bytes_field(as_text *out, int number, const void *data, size_t bytes);
void as_put_string_field(as_text *out, int number, const char *text);

/* The fields that are written between these two are a nested message. */
size_t as_open_message(as_text *out, int number);
void as_close_message(as_text *out, size_t opened);

#endif
