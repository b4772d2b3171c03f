#include "native/api/options.h"

#include <string.h>

#include "core/base/error.h"

enum {
    LONGEST_STRUCT_BYTES = 4096
};

as_status as_options_merge(void *defaults, const void *given, const char *name, as_error *error) {
    if (!given) {
        return AS_OK;
    }
    uint32_t own_bytes = *(const uint32_t *)defaults;
    uint32_t given_bytes = *(const uint32_t *)given;
    if (given_bytes <= sizeof given_bytes || given_bytes > LONGEST_STRUCT_BYTES) {
        return as_fail(error, AS_INVALID_ARGUMENT, name,
                       "%s has a struct_size of %u; start from its _INIT macro", name, given_bytes);
    }
    for (uint32_t i = own_bytes; i < given_bytes; i++) {
        if (((const char *)given)[i] != 0) {
            return as_fail(error, AS_UNSUPPORTED, name, "%s sets fields of a later version of anyshape",
                           name);
        }
    }
    memcpy(defaults, given, given_bytes < own_bytes ? given_bytes : own_bytes);
    *(uint32_t *)defaults = own_bytes;
    return AS_OK;
}
