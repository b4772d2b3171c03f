/* The protobuf wire format, and what the parts of the ONNX reader share. */
#ifndef AS_IMPORT_WIRE_H
#define AS_IMPORT_WIRE_H

#include "core/base/error.h"
#include "core/import/external.h"
#include "core/import/model.h"

/* The first fault stays in `status`, and from then on every message reads as empty. */
typedef struct as_reader {
    const uint8_t *file;
    const as_external_files *files;
    as_model *model;
    as_status status;
    as_error *error;
    int64_t external_bytes; /* that the tensors so far have in other files */
    int64_t sparse_room;    /* the elements that sparse tensors may still be spread over */
} as_reader;

/* Makes a call that gives a status, unless there has been a fault. */
#define AS_READER_TRY(reader, call) ((reader)->status = (reader)->status == AS_OK ? (call) : (reader)->status)

typedef struct as_bytes {
    const uint8_t *at, *end;
} as_bytes;

typedef enum as_wire_type {
    AS_WIRE_VARINT = 0,
    AS_WIRE_FIXED64 = 1,
    AS_WIRE_BYTES = 2,
    AS_WIRE_FIXED32 = 5
} as_wire_type;

typedef struct as_field {
    uint64_t number;
    as_wire_type type;
    as_bytes bytes; /* of the value, without a length */
} as_field;

void as_reader_fail(as_reader *reader, as_status status, const uint8_t *where, const char *format, ...)
    AS_PRINTF(4, 5);
/* Zeroed memory of the model, or NULL after a fault. */
void *as_reader_allocate(as_reader *reader, size_t count, size_t item_bytes);

/* Takes the next field off a message. False at its end. */
bool as_wire_next(as_reader *reader, as_bytes *message, as_field *field);

/* A field's value. Any other wire type is a fault. */
int64_t as_field_integer(as_reader *reader, const as_field *field);
as_bytes as_field_message(as_reader *reader, const as_field *field);
/* As from as_model_copy_name, or "" after a fault. */
const char *as_field_string(as_reader *reader, const as_field *field);

/*
 * Gathers all values of a repeated field of numbers of the given wire type, packed or not, and gives their
 * count. Of each value the low `item_bytes` are kept.
 */
int64_t as_wire_numbers(as_reader *reader, as_bytes message, uint64_t number, as_wire_type type,
                        size_t item_bytes, const void **out);

/* The last field of this number. False if there is none. */
bool as_find_field(as_reader *reader, as_bytes message, uint64_t number, as_field *out);
/* These three give protobuf's defaults for a field that is absent. An absent message starts at NULL. */
const char *as_find_string(as_reader *reader, as_bytes message, uint64_t number);
int64_t as_find_integer(as_reader *reader, as_bytes message, uint64_t number);
as_bytes as_find_message(as_reader *reader, as_bytes message, uint64_t number);

#endif
