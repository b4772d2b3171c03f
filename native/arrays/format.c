/* Arrays and bundles as text. */
#include <inttypes.h>
#include <stdio.h>

#include "core/base/dtype.h"
#include "core/base/text.h"
#include "native/arrays/array.h"
#include "native/device/device.h"

/* Past this many elements, only so many are shown at each end of each axis. */
#define MAX_WHOLE_COUNT 1000
#define EDGE_COUNT 3
/* A shared member is listed wherever it is held, so a few small bundles can make any number of lines. */
#define MAX_DESCRIPTION_BYTES ((size_t)16 << 20)

size_t as_array_describe(const as_array *array, char *text, size_t capacity) {
    char dims[AS_MAX_RANK * 24] = "";
    size_t at = 0;
    for (int32_t axis = 0; axis < array->rank; axis++) {
        at +=
            (size_t)snprintf(dims + at, sizeof dims - at, "%s%" PRId64, axis ? ", " : "", array->dims[axis]);
    }
    char device[24] = "cpu";
    if (as_array_is_on_gpu(array)) {
        snprintf(device, sizeof device, "cuda:%d", array->device->ordinal);
    }
    return (size_t)snprintf(text, capacity, "%s[%s] on %s", as_dtype_name(array->dtype), dims, device);
}

typedef union element {
    double parts[2];
    int32_t i32;
    uint32_t u32;
    int64_t i64;
    uint64_t u64;
} element;

static void print_element(as_text *text, as_dtype dtype, const element *value) {
    as_dtype part = as_dtype_part(dtype);
    int digits = part == AS_F64 ? 15 : 7;
    switch (dtype) {
    case AS_I32:
        as_text_print(text, "%" PRId32, value->i32);
        break;
    case AS_U32:
        as_text_print(text, "%" PRIu32, value->u32);
        break;
    case AS_I64:
        as_text_print(text, "%" PRId64, value->i64);
        break;
    case AS_U64:
        as_text_print(text, "%" PRIu64, value->u64);
        break;
    default:
        as_text_print(text, "%.*g", digits, as_element_load(value, part, 0));
        if (part != dtype) {
            as_text_print(text, "%+.*gi", digits, as_element_load(value, part, 1));
        }
    }
}

/* Prints the part of the array that has the given index over the axes before `axis`. */
static as_status print_part(as_text *text, const as_array *array, int32_t axis, int64_t index,
                            as_stream stream, as_error *error) {
    if (axis == array->rank) {
        size_t bytes = as_dtype_bytes(array->dtype);
        const char *address = (const char *)array->data + (size_t)index * bytes;
        element value;
        AS_TRY(as_device_download(array->device, &value, address, bytes, stream, error));
        print_element(text, array->dtype, &value);
        return AS_OK;
    }
    int64_t length = array->count ? array->dims[axis] : 0;
    bool shortened = array->count > MAX_WHOLE_COUNT && length > 2 * EDGE_COUNT;
    as_text_print(text, "[");
    for (int64_t i = 0; i < length; i++) {
        if (i > 0) {
            bool innermost = axis + 1 == array->rank;
            as_text_print(text, ",%s%*s", innermost ? "" : "\n", innermost ? 1 : axis + 1, "");
        }
        if (shortened && i == EDGE_COUNT) {
            as_text_print(text, "...");
            i = length - EDGE_COUNT - 1;
        } else {
            AS_TRY(print_part(text, array, axis + 1, index * length + i, stream, error));
        }
    }
    as_text_print(text, "]");
    return AS_OK;
}

static as_status hand_over(as_text *text, as_status status, char **out, as_error *error) {
    if (status == AS_OK && text->failed) {
        status = as_fail_memory(error);
    }
    if (status == AS_OK) {
        *out = text->data;
    } else {
        as_text_release(text);
    }
    return status;
}

as_status as_array_format(const as_array *array, as_stream stream, char **out, as_error *error) {
    AS_REQUIRE(out, error);
    *out = NULL;
    AS_REQUIRE(array, error);
    as_text text = {0};
    return hand_over(&text, print_part(&text, array, 0, 0, stream, error), out, error);
}

static void describe_bundle(as_text *text, const as_bundle *bundle, int indent) {
    static const char *const kinds[] = {[AS_RECORD] = "record",
                                        [AS_GRID] = "grid",
                                        [AS_FIELD] = "field",
                                        [AS_DIAGONAL] = "diagonal",
                                        [AS_SPARSE] = "sparse matrix"};
    const as_bundle_header *header = &bundle->header;
    as_text_print(text, "%s", kinds[header->kind]);
    if (header->kind == AS_GRID) {
        as_text_print(text, ", %" PRId64 " by %" PRId64 " pixels of %g arcminutes", header->grid.nx,
                      header->grid.ny, header->grid.pixel_arcmin);
    } else if (header->kind == AS_SPARSE) {
        as_text_print(text, ", %" PRId64 " by %" PRId64 ", compressed %s", header->rows, header->columns,
                      bundle->has_gpu_array ? "rows" : "columns");
    }
    as_text_print(text, "\n");
    for (int32_t i = 0; i < bundle->count && !text->failed && text->bytes <= MAX_DESCRIPTION_BYTES; i++) {
        const as_member *member = &bundle->members[i];
        as_text_print(text, "%*s%s: ", indent + 2, "", member->name);
        if (member->array) {
            as_text_print(text, "%s\n", as_describe(member->array).text);
        } else {
            describe_bundle(text, member->bundle, indent + 2);
        }
    }
}

as_status as_bundle_describe(const as_bundle *bundle, char **out, as_error *error) {
    AS_REQUIRE(out, error);
    *out = NULL;
    AS_REQUIRE(bundle, error);
    as_text text = {0};
    describe_bundle(&text, bundle, 0);
    as_status status = AS_OK;
    if (text.bytes > MAX_DESCRIPTION_BYTES) {
        status = as_fail(error, AS_LIMIT_EXCEEDED, "bundle", "a description has at most %zu MiB",
                         MAX_DESCRIPTION_BYTES >> 20);
    }
    return hand_over(&text, status, out, error);
}
