#include "native/model/npy.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/dtype.h"
#include "core/base/integer.h"
#include "core/network/network.h"
#include "native/system/file.h"

static const char magic[] = "\x93NUMPY";
enum {
    MAGIC_BYTES = sizeof magic - 1,
    MAX_HEADER_BYTES = 10000, /* as in NumPy */
    CHUNK_ELEMENTS = 1024,
    HEADER_ALIGNMENT = 64
};

typedef struct header {
    char type[16];
    int fortran_order; /* -1 until it is read, as is the rank */
    int32_t rank;
    int64_t dims[AS_MAX_RANK];
} header;

/* The header is a Python dictionary. Each of these takes a token after any space, or leaves the text be. */
typedef struct scanner {
    const char *at, *end;
} scanner;

static bool take(scanner *text, const char *token) {
    while (text->at < text->end && isspace((unsigned char)*text->at)) {
        text->at++;
    }
    size_t bytes = strlen(token);
    bool found = (size_t)(text->end - text->at) >= bytes && memcmp(text->at, token, bytes) == 0;
    text->at += found ? bytes : 0;
    return found;
}

static bool take_string(scanner *text, char *out, size_t capacity) {
    if (!take(text, "'") && !take(text, "\"")) {
        return false;
    }
    const char quote = text->at[-1];
    size_t bytes = 0;
    for (; text->at < text->end && bytes + 1 < capacity && isprint((unsigned char)*text->at); text->at++) {
        if (*text->at == quote) {
            text->at++;
            out[bytes] = '\0';
            return true;
        }
        out[bytes++] = *text->at;
    }
    return false;
}

/* Counts dimensions past AS_MAX_RANK without keeping them. */
static bool take_shape(scanner *text, header *out) {
    out->rank = 0;
    bool more = take(text, "(");
    while (more && !take(text, ")")) {
        const char *start = text->at;
        int64_t length = 0;
        for (; text->at < text->end && isdigit((unsigned char)*text->at) && length <= AS_MAX_TENSOR_BYTES;
             text->at++) {
            length = 10 * length + (*text->at - '0');
        }
        if (text->at == start) {
            return false;
        }
        out->dims[as_min(out->rank++, AS_MAX_RANK - 1)] = length;
        take(text, "L"); /* as Python 2 wrote it */
        if (!take(text, ",")) {
            return take(text, ")");
        }
    }
    return more;
}

static bool take_entry(scanner *text, header *out) {
    char key[16];
    if (!take_string(text, key, sizeof key) || !take(text, ":")) {
        return false;
    }
    if (strcmp(key, "fortran_order") == 0) {
        out->fortran_order = take(text, "True") ? 1 : take(text, "False") ? 0 : -1;
        return out->fortran_order >= 0;
    }
    return strcmp(key, "descr") == 0 ? take_string(text, out->type, sizeof out->type)
                                     : strcmp(key, "shape") == 0 && take_shape(text, out);
}

static bool parse_header(scanner text, header *out) {
    *out = (header){.fortran_order = -1, .rank = -1};
    bool valid = take(&text, "{");
    while (valid && !take(&text, "}")) {
        valid = take_entry(&text, out);
        take(&text, ",");
    }
    return valid && *out->type && out->fortran_order >= 0 && out->rank >= 0;
}

/* AS_INVALID_ARRAY if the file ends first. */
static as_status read_bytes(FILE *file, const char *name, void *to, size_t bytes, as_error *error) {
    if (fread(to, 1, bytes, file) == bytes) {
        return AS_OK;
    }
    return ferror(file) ? as_file_fail(error, "read", name, errno)
                        : as_fail(error, AS_INVALID_ARRAY, name, "%s was cut short", name);
}

static as_status read_header_length(FILE *file, const char *name, size_t *out, as_error *error) {
    unsigned char start[MAGIC_BYTES + 2] = {0};
    if (fread(start, 1, sizeof start, file) < sizeof start && ferror(file)) {
        return as_file_fail(error, "read", name, errno);
    }
    if (memcmp(start, magic, MAGIC_BYTES) != 0) {
        return as_fail(error, AS_INVALID_ARRAY, name, "%s is %s; write one array with numpy.save", name,
                       memcmp(start, "PK", 2) == 0 ? "an archive, such as an .npz file" : "not an .npy file");
    }
    int version = start[MAGIC_BYTES];
    unsigned char length[4] = {0};
    AS_TRY(read_bytes(file, name, length, version == 1 ? 2 : 4, error));
    if (version < 1 || version > 3) {
        return as_fail(error, AS_INVALID_ARRAY, name, "%s has version %d of the format; 1 to 3 are read",
                       name, version);
    }
    *out = length[0] | (size_t)length[1] << 8 | (size_t)length[2] << 16 | (size_t)length[3] << 24;
    if (*out > MAX_HEADER_BYTES) {
        return as_fail(error, AS_LIMIT_EXCEEDED, name, "the header of %s has %zu bytes; the most is %d", name,
                       *out, MAX_HEADER_BYTES);
    }
    return AS_OK;
}

static as_status read_header(FILE *file, const char *name, header *out, as_error *error) {
    char text[MAX_HEADER_BYTES];
    size_t bytes = 0;
    AS_TRY(read_header_length(file, name, &bytes, error));
    AS_TRY(read_bytes(file, name, text, bytes, error));
    if (!parse_header((scanner){text, text + bytes}, out)) {
        return as_fail(error, AS_INVALID_ARRAY, name,
                       "the header of %s is damaged, or is not that of a plain array", name);
    }
    if (out->rank > AS_MAX_RANK) {
        return as_fail(error, AS_INVALID_ARRAY, name, "%s has %d dimensions; the most is %d", name, out->rank,
                       AS_MAX_RANK);
    }
    return AS_OK;
}

/* The type of a file's elements. */
typedef struct element_type {
    char kind;    /* NumPy's letter: f, i, u or b */
    size_t bytes; /* 0 if it is none that can be read */
    bool big_endian;
} element_type;

/* A long double is taken to be this machine's. */
static element_type parse_type(const char *text) {
    static const struct {
        char kind;
        size_t bytes;
    } known[] = {{'f', 2}, {'f', 4}, {'f', 8}, {'f', sizeof(long double)},
                 {'i', 1}, {'i', 2}, {'i', 4}, {'i', 8},
                 {'u', 1}, {'u', 2}, {'u', 4}, {'u', 8},
                 {'b', 1}};
    const char *without_order = strchr("<>=|", *text) ? text + 1 : text;
    for (size_t i = 0; i < AS_COUNT(known); i++) {
        char name[8];
        snprintf(name, sizeof name, "%c%zu", known[i].kind, known[i].bytes);
        if (strcmp(without_order, name) == 0) {
            return (element_type){known[i].kind, known[i].bytes, *text == '>'};
        }
    }
    return (element_type){0};
}

/* One element, in the host's byte order, which is little-endian. The bytes past its width are 0. */
typedef union element {
    unsigned char bytes[sizeof(long double)];
    uint64_t bits;
    uint16_t half;
    float single;
    double wide;
    long double widest;
} element;

static element load(const char *at, element_type type) {
    element number = {{0}};
    for (size_t i = 0; i < type.bytes; i++) {
        number.bytes[i] = (unsigned char)at[type.big_endian ? type.bytes - 1 - i : i];
    }
    return number;
}

/* Where element `index` of the Fortran order is in the C order. */
static int64_t c_index(const header *shape, int64_t index) {
    int64_t place = 0;
    for (int32_t d = 0; d < shape->rank; d++) {
        place = place * shape->dims[d] + index % shape->dims[d];
        index /= shape->dims[d];
    }
    return place;
}

/* -1 if it is past all limits. */
static int64_t count_elements(const int64_t *dims, int32_t rank) {
    int64_t count = 1;
    for (int32_t d = 0; d < rank; d++) {
        if (!as_checked_mul(count, dims[d], &count) || count > AS_MAX_TENSOR_BYTES ||
            dims[d] > AS_MAX_TENSOR_BYTES) {
            return -1;
        }
    }
    return count;
}

/* So that a short file with a large shape is refused before any memory is taken. A pipe has no length. */
static as_status check_length(FILE *file, const char *name, int64_t needed_bytes, as_error *error) {
    off_t start = ftello(file);
    if (start < 0 || fseeko(file, 0, SEEK_END) != 0) {
        return AS_OK;
    }
    int64_t bytes = ftello(file) - start;
    if (bytes != needed_bytes) {
        return as_fail(error, AS_INVALID_ARRAY, name,
                       "%s has %" PRId64 " bytes of data, but its shape and type need %" PRId64, name, bytes,
                       needed_bytes);
    }
    return fseeko(file, start, SEEK_SET) == 0 ? AS_OK : as_file_fail(error, "read", name, errno);
}

static as_status store_float(const char *name, const element *number, element_type type, int64_t index,
                             as_npy *out, as_error *error) {
    long double value = type.bytes == 2   ? as_f16_to_float(number->half)
                        : type.bytes == 4 ? number->single
                        : type.bytes == 8 ? number->wide
                                          : number->widest;
    as_element_store(out->data, out->dtype, index, (double)value);
    if (fabsl(value) > 65504 && isfinite(value) && !isfinite(as_element_load(out->data, out->dtype, index))) {
        return as_fail(error, AS_INVALID_ARRAY, name,
                       "element %" PRId64 " of %s is %Lg, which is too large for %s", index, name, value,
                       as_dtype_name(out->dtype));
    }
    return AS_OK;
}

static as_status store_integer(const char *name, const element *number, element_type type, int64_t index,
                               as_npy *out, as_error *error) {
    uint64_t sign_bit = type.kind == 'i' && type.bytes > 0 ? (uint64_t)1 << (8 * type.bytes - 1) : 0;
    bool is_negative = number->bits & sign_bit;
    uint64_t bits = type.kind == 'b' ? number->bits != 0 : (number->bits ^ sign_bit) - sign_bit;
    int64_t lowest = as_dtype_lowest(out->dtype);
    int64_t highest = as_dtype_highest(out->dtype);
    if (is_negative ? (int64_t)bits < lowest : bits > (uint64_t)highest) {
        return as_fail(error, AS_INVALID_ARRAY, name,
                       "element %" PRId64 " of %s is %s%" PRIu64 ", but %s holds only %" PRId64
                       " to %" PRId64,
                       index, name, is_negative ? "-" : "", is_negative ? 0 - bits : bits,
                       as_dtype_name(out->dtype), lowest, highest);
    }
    as_integer_store(out->data, out->dtype, index, (int64_t)bits);
    return AS_OK;
}

static as_status read_elements(FILE *file, const char *name, const header *found, as_npy *out,
                               as_error *error) {
    element_type type = parse_type(found->type);
    size_t width = type.bytes;
    int64_t count = count_elements(found->dims, found->rank);
    for (int64_t first = 0; first < count; first += CHUNK_ELEMENTS) {
        char chunk[CHUNK_ELEMENTS * sizeof(long double)];
        int64_t length = as_min(count - first, CHUNK_ELEMENTS);
        AS_TRY(read_bytes(file, name, chunk, (size_t)length * width, error));
        for (int64_t i = 0; i < length; i++) {
            int64_t index = found->fortran_order ? c_index(found, first + i) : first + i;
            element number = load(chunk + (size_t)i * width, type);
            AS_TRY(type.kind == 'f' ? store_float(name, &number, type, index, out, error)
                                    : store_integer(name, &number, type, index, out, error));
        }
    }
    if (fgetc(file) != EOF) {
        return as_fail(error, AS_INVALID_ARRAY, name, "%s has more data than its shape and type need", name);
    }
    return AS_OK;
}

static as_status check_type(const char *name, const char *text, as_dtype wanted, as_error *error) {
    element_type type = parse_type(text);
    if (!as_dtype_is_integer(wanted) && type.kind != 'f') {
        return as_fail(error, AS_INVALID_ARRAY, name,
                       "%s holds \"%s\", not floats; save it after .astype(\"float32\")", name, text);
    }
    if (as_dtype_is_integer(wanted) && (type.kind == 'f' || type.bytes == 0)) {
        return as_fail(error, AS_INVALID_ARRAY, name,
                       "%s holds \"%s\", but %s is needed; save it after .astype(\"%s\")", name, text,
                       as_dtype_name(wanted), wanted == AS_BOOL ? "bool" : "int64");
    }
    return AS_OK;
}

/* With `wanted` NULL, the type is the widest of the file's kind. */
static as_status read_array(FILE *file, const char *name, const as_dtype *wanted, as_npy *out,
                            as_error *error) {
    *out = (as_npy){0};
    header found;
    AS_TRY(read_header(file, name, &found, error));
    element_type type = parse_type(found.type);
    as_dtype widest = type.kind != 'f' && type.bytes > 0 ? AS_I64 : AS_F64;
    as_dtype dtype = wanted ? *wanted : widest;
    AS_TRY(check_type(name, found.type, dtype, error));
    int64_t width = (int64_t)type.bytes;
    int64_t count = count_elements(found.dims, found.rank);
    if (count < 0 || count * width > AS_MAX_TENSOR_BYTES) {
        return as_fail(error, AS_LIMIT_EXCEEDED, name,
                       "the shape of %s is too large: a tensor may have at most 2^42 bytes", name);
    }
    AS_TRY(check_length(file, name, count * width, error));
    as_npy array = {.dtype = dtype, .rank = found.rank, .bytes = (size_t)count * as_dtype_bytes(dtype)};
    memcpy(array.dims, found.dims, sizeof array.dims);
    array.data = malloc(array.bytes + 1);
    as_status status = array.data ? read_elements(file, name, &found, &array, error) : as_fail_memory(error);
    if (status != AS_OK) {
        free(array.data);
        return status;
    }
    *out = array;
    return AS_OK;
}

as_status as_npy_read_from(FILE *file, const char *name, as_dtype dtype, as_npy *out, as_error *error) {
    return read_array(file, name, &dtype, out, error);
}

static as_status read_path(const char *path, const as_dtype *wanted, as_npy *out, as_error *error) {
    *out = (as_npy){0};
    FILE *file = fopen(path, "rbe");
    if (!file) {
        return as_file_fail(error, "open", path, errno);
    }
    as_status status = read_array(file, path, wanted, out, error);
    fclose(file);
    return status;
}

as_status as_npy_read(const char *path, as_dtype dtype, as_npy *out, as_error *error) {
    return read_path(path, &dtype, out, error);
}

as_status as_npy_read_widened(const char *path, as_npy *out, as_error *error) {
    return read_path(path, NULL, out, error);
}

/* NumPy's letter for a type. */
static int kind_of(as_dtype dtype) {
    if (!as_dtype_is_integer(dtype)) {
        return 'f';
    }
    return dtype == AS_BOOL ? 'b' : as_dtype_lowest(dtype) < 0 ? 'i' : 'u';
}

/* Gives the header's bytes, after which the data are aligned. */
static size_t write_header(const as_npy *array, as_dtype stored, char *to, size_t capacity) {
    const size_t first = MAGIC_BYTES + 4;
    size_t at = first;
    size_t width = as_dtype_bytes(stored);
    at += (size_t)snprintf(to + at, capacity - at, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (",
                           width == 1 ? '|' : '<', kind_of(stored), width);
    for (int32_t d = 0; d < array->rank; d++) {
        at += (size_t)snprintf(to + at, capacity - at, "%s%" PRId64, d ? ", " : "", array->dims[d]);
    }
    at += (size_t)snprintf(to + at, capacity - at, "%s), }", array->rank == 1 ? "," : "");
    size_t bytes = (size_t)as_round_up((int64_t)at + 1, HEADER_ALIGNMENT);
    memset(to + at, ' ', bytes - at);
    to[bytes - 1] = '\n';
    memcpy(to, magic, MAGIC_BYTES);
    const unsigned char version_and_length[] = {1, 0, (bytes - first) & 0xFF, (bytes - first) >> 8 & 0xFF};
    memcpy(to + MAGIC_BYTES, version_and_length, sizeof version_and_length);
    return bytes;
}

as_status as_npy_write(const char *path, const as_npy *array, as_dtype stored, as_error *error) {
    const size_t header_capacity = 8 * HEADER_ALIGNMENT;
    int64_t count = count_elements(array->dims, array->rank);
    bool is_integer = as_dtype_is_integer(array->dtype);
    bool can_store = is_integer ? stored == array->dtype : as_dtype_is_float(stored) && stored != AS_BF16;
    if (count < 0 || !can_store) {
        return as_fail(
            error, AS_INVALID_ARGUMENT, path,
            "an .npy file holds at most 2^42 of f16, f32 or f64, or of integers in their own type");
    }
    size_t data_bytes = (size_t)count * as_dtype_bytes(stored);
    char *file = malloc(header_capacity + data_bytes);
    if (!file) {
        return as_fail_memory(error);
    }
    size_t start = write_header(array, stored, file, header_capacity);
    for (int64_t i = 0; i < count; i++) {
        if (is_integer) {
            as_integer_store(file + start, stored, i, as_integer_load(array->data, array->dtype, i));
        } else {
            as_element_store(file + start, stored, i, as_element_load(array->data, array->dtype, i));
        }
    }
    as_status status = as_file_replace(path, file, start + data_bytes, true, error);
    free(file);
    return status;
}
