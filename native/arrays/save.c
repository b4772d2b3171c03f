#include <stdlib.h>
#include <string.h>

#include "native/arrays/array.h"
#include "native/model/npy.h"

as_status as_array_save(const as_array *array, const char *path, as_stream stream, as_error *error) {
    AS_REQUIRE(array, error);
    AS_REQUIRE(path, error);
    if (!as_dtype_is_floating(array->dtype) || as_dtype_is_complex(array->dtype)) {
        return as_fail(error, AS_UNSUPPORTED, path, "only real floats can be saved, not %s",
                       as_describe(array).text);
    }
    as_npy npy = {.dtype = array->dtype, .rank = array->rank};
    memcpy(npy.dims, array->dims, sizeof npy.dims);
    AS_TRY(as_array_to_host(array, stream, &npy.data, error));
    /* NumPy has no bf16, and f32 holds it exactly. */
    as_status status = as_npy_write(path, &npy, array->dtype == AS_BF16 ? AS_F32 : array->dtype, error);
    free(npy.data);
    return status;
}
