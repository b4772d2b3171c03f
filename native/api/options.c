#include "native/api/options.h"

#include <string.h>

#include "core/base/error.h"

as_status as_options_copy(void *own, const void *given, const char *name, as_error *error) {
    if (!given) {
        return AS_OK;
    }
    uint32_t own_bytes = *(const uint32_t *)own;
    uint32_t given_bytes = *(const uint32_t *)given;
    if (given_bytes != own_bytes) {
        return as_fail(error, AS_INVALID_ARGUMENT, name,
                       "%s has a struct_size of %u, not %u; start from its _INIT macro, and compile with the "
                       "headers of anyshape " AS_VERSION,
                       name, given_bytes, own_bytes);
    }
    memcpy(own, given, own_bytes);
    return AS_OK;
}
