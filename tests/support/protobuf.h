/* Protobuf messages, such as ONNX files, from text. */
#ifndef AS_TESTS_PROTOBUF_H
#define AS_TESTS_PROTOBUF_H

#include <stdint.h>

#include "core/base/text.h"

/* Appends fields that the format spells as NUMBER:INTEGER, NUMBER=FLOAT, NUMBER'TEXT' or NUMBER{FIELDS}. */
void protobuf_print(as_text *out, const char *format, ...) AS_PRINTF(2, 3);
/* Appends a field that holds the bytes of `inner`, and releases those. */
void protobuf_wrap(as_text *out, uint64_t number, as_text *inner);

#endif
