#include "core/import/tensor.h"

#include <inttypes.h>
#include <string.h>

#include "core/base/dtype.h"
#include "core/base/integer.h"
#include "core/import/onnx_fields.h"

typedef struct tensor {
    as_bytes message;
    as_model_constant constant;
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
        if (field.number == TENSOR_DATA_TYPE) {
            out->type_code = as_field_integer(reader, &field);
        } else if (field.number == TENSOR_NAME) {
            out->constant.name = as_field_string(reader, &field);
        } else if (field.number == TENSOR_RAW_DATA) {
            out->raw = as_field_message(reader, &field);
        } else if (field.number == TENSOR_EXTERNAL_DATA) {
            read_external_entry(reader, as_field_message(reader, &field), out);
        } else if (field.number == TENSOR_DATA_LOCATION) {
            out->external = as_field_integer(reader, &field) == 1;
        }
    }
}

static void read_shape(as_reader *reader, tensor *out, uint64_t field) {
    as_literal *literal = &out->constant.literal;
    const void *dims;
    int64_t rank = as_wire_numbers(reader, out->message, field, AS_WIRE_VARINT, sizeof(int64_t), &dims);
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

/* Elements that are not raw lie in the repeated field of their type. Gives their count. */
static int64_t read_listed(as_reader *reader, as_bytes message, as_literal *literal) {
    as_dtype dtype = literal->dtype;
    uint64_t field = dtype == AS_F32   ? TENSOR_FLOAT_DATA
                     : dtype == AS_F64 ? TENSOR_DOUBLE_DATA
                     : dtype == AS_I64 ? TENSOR_INT64_DATA
                     : dtype == AS_U32 ? TENSOR_UINT64_DATA
                                       : TENSOR_INT32_DATA;
    as_wire_type type = dtype == AS_F32   ? AS_WIRE_FIXED32
                        : dtype == AS_F64 ? AS_WIRE_FIXED64
                                          : AS_WIRE_VARINT;
    return as_wire_numbers(reader, message, field, type, as_dtype_bytes(dtype), &literal->data);
}

static void read_data(as_reader *reader, tensor *out) {
    as_literal *literal = &out->constant.literal;
    int64_t item_bytes = (int64_t)as_dtype_bytes(literal->dtype);
    int64_t needed_bytes = literal->count * item_bytes;
    int64_t found_bytes = needed_bytes;
    if (out->external) {
        find_external_data(reader, out, needed_bytes);
    }
    if (out->raw.at) {
        found_bytes = out->raw.end - out->raw.at;
        literal->data = out->raw.at;
    } else if (!out->external) {
        found_bytes = item_bytes * read_listed(reader, out->message, literal);
    }
    if (found_bytes != needed_bytes) {
        as_reader_fail(reader, AS_INVALID_MODEL, out->message.at,
                       "the tensor \"%.200s\" has %" PRId64 " bytes of data, but its shape needs %" PRId64,
                       out->constant.name, found_bytes, needed_bytes);
    }
}

as_model_constant as_read_tensor(as_reader *reader, as_bytes message) {
    tensor out = {.message = message, .constant.name = ""};
    as_literal *literal = &out.constant.literal;
    read_fields(reader, &out);
    read_shape(reader, &out, TENSOR_DIMS);
    if (!literal->refusal && !as_dtype_from_onnx(out.type_code, &literal->dtype)) {
        literal->refusal = "is not of " AS_TYPES_IN_WORDS;
    }
    if (reader->status == AS_OK && !literal->refusal) {
        read_data(reader, &out);
    }
    return out.constant;
}

/* An index is a place in the dense array, or a row with one for each dimension. Gives -1 if it lies outside.
 */
static int64_t dense_place(const as_literal *dense, const as_literal *indices, int64_t value) {
    int32_t rank = indices->rank == 1 ? 1 : dense->rank;
    int64_t place = 0;
    for (int32_t d = 0; d < rank; d++) {
        int64_t length = indices->rank == 1 ? dense->count : dense->dims[d];
        int64_t index = as_literal_integer(indices, value * rank + d);
        if (index < 0 || index >= length) {
            return -1;
        }
        place = place * length + index;
    }
    return place;
}

static bool spread(as_reader *reader, const as_literal *values, const as_literal *indices,
                   as_literal *dense) {
    size_t item_bytes = as_dtype_bytes(dense->dtype);
    char *data = as_reader_allocate(reader, (size_t)dense->count, item_bytes);
    bool fits = indices->count == values->count * (indices->rank == 1 ? 1 : dense->rank) &&
                (values->count == 0 || as_dtype_is_integer(indices->dtype));
    for (int64_t i = 0; data && fits && i < values->count; i++) {
        int64_t place = dense_place(dense, indices, i);
        fits = place >= 0;
        if (fits) {
            memcpy(data + (size_t)place * item_bytes, (const char *)values->data + (size_t)i * item_bytes,
                   item_bytes);
        }
    }
    dense->data = data;
    return fits;
}

as_model_constant as_read_sparse_tensor(as_reader *reader, as_bytes message) {
    as_model_constant values = as_read_tensor(reader, as_find_message(reader, message, SPARSE_VALUES));
    as_bytes listed = as_find_message(reader, message, SPARSE_INDICES);
    as_literal indices = listed.at ? as_read_tensor(reader, listed).literal : (as_literal){0};
    tensor out = {.message = message, .constant = {values.name, {.dtype = values.literal.dtype}}};
    as_literal *dense = &out.constant.literal;
    read_shape(reader, &out, SPARSE_DIMS);
    dense->refusal = dense->refusal           ? dense->refusal
                     : values.literal.refusal ? values.literal.refusal
                                              : indices.refusal;
    if (reader->status != AS_OK || dense->refusal) {
        return out.constant;
    }
    reader->sparse_room -= dense->count;
    if (reader->sparse_room < 0) {
        as_reader_fail(
            reader, AS_LIMIT_EXCEEDED, message.at,
            "sparse tensors may have at most 16 elements for each byte of the file, and 2^24 more");
    }
    bool was_read = values.literal.count == 0 || (values.literal.data && (indices.data || !listed.at));
    if (was_read && !spread(reader, &values.literal, &indices, dense)) {
        as_reader_fail(reader, AS_INVALID_MODEL, message.at,
                       "the sparse tensor \"%.200s\" needs an index within its shape for each value",
                       values.name);
    }
    return out.constant;
}
