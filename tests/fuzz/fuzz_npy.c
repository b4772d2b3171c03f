/* Reads an array. One that is accepted must be whole, and be read again the same into a wider type. */
#include <math.h>

#include "core/base/dtype.h"
#include "core/base/error.h"
#include "native/model/npy.h"
#include "tests/fuzz/fuzz.h"

static as_status read_array(const uint8_t *data, size_t bytes, as_dtype dtype, as_npy *out) {
    as_error error = {0};
    FILE *file = fmemopen((void *)data, bytes, "rb");
    REQUIRE(file);
    as_status status = as_npy_read_from(file, "fuzz", dtype, out, &error);
    fclose(file);
    REQUIRE(status == AS_OK || status == AS_INVALID_ARRAY || status == AS_LIMIT_EXCEEDED);
    REQUIRE(status == AS_OK ? out->data != NULL : !out->data && *error.message);
    return status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    static const as_dtype dtypes[] = {AS_F16, AS_BF16, AS_F32, AS_BOOL, AS_I8, AS_U32, AS_I64};
    as_npy narrow;
    as_npy wide;
    if (read_array(data, bytes, dtypes[bytes % AS_COUNT(dtypes)], &narrow) != AS_OK) {
        return 0;
    }
    bool is_integer = as_dtype_is_integer(narrow.dtype);
    REQUIRE(read_array(data, bytes, is_integer ? AS_I64 : AS_F64, &wide) == AS_OK);
    size_t count = 1;
    for (int32_t d = 0; d < narrow.rank; d++) {
        count *= (size_t)narrow.dims[d];
    }
    REQUIRE(narrow.bytes == count * as_dtype_bytes(narrow.dtype) && count < bytes);
    for (int64_t i = 0; i < (int64_t)count; i++) {
        double got = as_element_load(narrow.data, narrow.dtype, i);
        double want = as_element_load(wide.data, wide.dtype, i);
        REQUIRE(!is_integer ||
                as_integer_load(narrow.data, narrow.dtype, i) == as_integer_load(wide.data, AS_I64, i));
        REQUIRE(got == want || fabs(got - want) <= 0x1p-7 * fabs(want) + 0x1p-24 ||
                (isnan(got) && isnan(want)));
    }
    free(narrow.data);
    free(wide.data);
    return 0;
}
