/* TensorProto. The field numbers are those of onnx.proto. */
#include <inttypes.h>
#include <string.h>

#include "core/base/integer.h"
#include "core/onnx/wire.h"

enum {
    DIMS = 1,
    DATA_TYPE = 2,
    FLOAT_DATA = 4,
    INT32_DATA = 5,
    INT64_DATA = 7,
    NAME = 8,
    RAW_DATA = 9,
    DOUBLE_DATA = 10,
    EXTERNAL_DATA = 13,
    DATA_LOCATION = 14
};

typedef struct element_type {
    int64_t code;
    as_dtype dtype;
    uint32_t raw_bytes;
    uint32_t field; /* that holds the elements if they are not raw */
    as_wire_type wire_type;
} element_type;

static const element_type element_types[] = {
    {AS_ONNX_F32, AS_F32, 4, FLOAT_DATA, AS_WIRE_FIXED32},
    {AS_ONNX_F16, AS_F16, 2, INT32_DATA, AS_WIRE_VARINT},
    {AS_ONNX_BF16, AS_BF16, 2, INT32_DATA, AS_WIRE_VARINT},
    {AS_ONNX_F64, AS_F64, 8, DOUBLE_DATA, AS_WIRE_FIXED64},
    {AS_ONNX_I32, AS_I32, 4, INT32_DATA, AS_WIRE_VARINT},
    {AS_ONNX_I64, AS_I64, 8, INT64_DATA, AS_WIRE_VARINT},
    {AS_ONNX_BOOL, AS_I32, 1, INT32_DATA, AS_WIRE_VARINT},
};

typedef struct tensor {
    as_bytes message;
    as_graph_constant constant;
    int64_t type_code;
    as_bytes raw;
    bool external;
    const char *location, *offset, *length;
} tensor;

static void read_external_entry(as_reader *reader, as_bytes message, tensor *out) {
    const char *key = "";
    const char *value = "";
    for (as_field field; as_wire_next(reader, &message, &field);) {
        if (field.number <= 2) {
            *(field.number == 1 ? &key : &value) = as_field_string(reader, &field);
        }
    }
    if (strcmp(key, "location") == 0) {
        out->location = value;
    } else if (strcmp(key, "offset") == 0) {
        out->offset = value;
    } else if (strcmp(key, "length") == 0) {
        out->length = value;
    }
}

static void read_fields(as_reader *reader, tensor *out) {
    as_bytes message = out->message;
    for (as_field field; as_wire_next(reader, &message, &field);) {
        if (field.number == DATA_TYPE) {
            out->type_code = as_field_integer(reader, &field);
        } else if (field.number == NAME) {
            out->constant.name = as_field_string(reader, &field);
        } else if (field.number == RAW_DATA) {
            out->raw = as_field_message(reader, &field);
        } else if (field.number == EXTERNAL_DATA) {
            read_external_entry(reader, as_field_message(reader, &field), out);
        } else if (field.number == DATA_LOCATION) {
            out->external = as_field_integer(reader, &field) == 1;
        }
    }
}

static void read_shape(as_reader *reader, tensor *out) {
    as_literal *literal = &out->constant.literal;
    const void *dims;
    int64_t rank = as_wire_numbers(reader, out->message, DIMS, AS_WIRE_VARINT, sizeof(int64_t), &dims);
    if (rank > AS_MAX_RANK) {
        literal->refusal = "has more than 6 dimensions";
    } else if (!as_literal_set_shape(literal, dims, (int32_t)rank)) {
        as_reader_fail(
            reader, AS_INVALID_MODEL, out->message.at,
            "the dimensions of the tensor \"%.200s\" are negative, or make more than 2^39 elements",
            out->constant.name);
    }
}

/* -1 unless the text is a decimal number. */
static int64_t parse_count(const char *text) {
    int64_t value = *text ? 0 : -1;
    for (; *text; text++) {
        if (*text < '0' || *text > '9' || !as_checked_mul(value, 10, &value) ||
            !as_checked_add(value, *text - '0', &value)) {
            return -1;
        }
    }
    return value;
}

static void find_external_data(as_reader *reader, tensor *out, int64_t needed_bytes) {
    int64_t offset = out->offset ? parse_count(out->offset) : 0;
    int64_t length = out->length ? parse_count(out->length) : needed_bytes;
    if (!out->location || offset < 0 || length != needed_bytes) {
        as_reader_fail(reader, AS_INVALID_MODEL, out->message.at,
                       "the external tensor \"%.200s\" needs a location, an offset and a length of %" PRId64,
                       out->constant.name, needed_bytes);
        return;
    }
    out->raw = (as_bytes){0};
    reader->external_bytes += length;
    if (reader->external_bytes > AS_MAX_EXTERNAL_BYTES) {
        as_reader_fail(reader, AS_LIMIT_EXCEEDED, out->message.at,
                       "a model may have at most %" PRId64 " bytes of external data", AS_MAX_EXTERNAL_BYTES);
    }
    if (!reader->files || reader->status != AS_OK) {
        return;
    }
    const as_external_part part = {out->constant.name, out->location, offset, length};
    const void *data;
    reader->status = reader->files->read(reader->files->context, &part, &data, reader->error);
    if (reader->status == AS_OK) {
        out->raw = (as_bytes){data, (const uint8_t *)data + length};
    }
}

static const void *widen_booleans(as_reader *reader, as_bytes raw) {
    int32_t *wide = as_reader_allocate(reader, (size_t)(raw.end - raw.at), sizeof *wide);
    for (ptrdiff_t i = 0; wide && i < raw.end - raw.at; i++) {
        wide[i] = raw.at[i] != 0;
    }
    return wide;
}

static void read_data(as_reader *reader, tensor *out, const element_type *type) {
    as_literal *literal = &out->constant.literal;
    int64_t needed_bytes = literal->count * (int64_t)type->raw_bytes;
    int64_t found_bytes = needed_bytes;
    literal->dtype = type->dtype;
    if (out->external) {
        find_external_data(reader, out, needed_bytes);
    }
    if (out->raw.at) {
        found_bytes = out->raw.end - out->raw.at;
        literal->data = type->raw_bytes == 1 ? widen_booleans(reader, out->raw) : out->raw.at;
    } else if (!out->external) {
        found_bytes =
            (int64_t)type->raw_bytes * as_wire_numbers(reader, out->message, type->field, type->wire_type,
                                                       as_dtype_bytes(type->dtype), &literal->data);
    } else if (as_literal_is_integer(literal)) {
        literal->refusal = "holds sizes, and is in an external file that was not given";
    }
    if (found_bytes != needed_bytes) {
        as_reader_fail(reader, AS_INVALID_MODEL, out->message.at,
                       "the tensor \"%.200s\" has %" PRId64 " bytes of data, but its shape needs %" PRId64,
                       out->constant.name, found_bytes, needed_bytes);
    }
}

as_graph_constant as_read_tensor(as_reader *reader, as_bytes message) {
    tensor out = {.message = message, .constant.name = ""};
    read_fields(reader, &out);
    read_shape(reader, &out);
    if (reader->status != AS_OK || out.constant.literal.refusal) {
        return out.constant;
    }
    for (size_t i = 0; i < AS_COUNT(element_types); i++) {
        if (element_types[i].code == out.type_code) {
            read_data(reader, &out, &element_types[i]);
            return out.constant;
        }
    }
    out.constant.literal.refusal = "is not of f16, bf16, f32, f64, i32, i64 or bool";
    return out.constant;
}
