#include "native/cli/input_values.h"

#include <stdlib.h>
#include <string.h>

#include "native/model/npy.h"

static as_status keep_data(cli *context, const void *data, size_t bytes, as_input_value *out,
                           as_error *error) {
    void *copy = as_arena_allocate(&context->arena, bytes, 1);
    if (!copy) {
        return as_fail_memory(error);
    }
    out->data = memcpy(copy, data, bytes);
    return AS_OK;
}

static as_status read_file(cli *context, const char *path, as_input_value *out, as_error *error) {
    as_npy array;
    AS_TRY(as_npy_read_widened(path, &array, error));
    out->dtype = array.dtype;
    out->rank = array.rank;
    memcpy(out->dims, array.dims, sizeof out->dims);
    as_status status = keep_data(context, array.data, array.bytes, out, error);
    free(array.data);
    return status;
}

static as_status read_value(cli *context, const char *text, as_input_value *out, as_error *error) {
    const char *rest = text;
    int64_t integer = strcmp(text, "true") == 0;
    if (integer || strcmp(text, "false") == 0 || (cli_take_integer(&rest, &integer) && !*rest)) {
        out->dtype = AS_I64;
        return keep_data(context, &integer, sizeof integer, out, error);
    }
    char *end;
    double real = strtod(text, &end);
    if (!*end) {
        out->dtype = AS_F64;
        return keep_data(context, &real, sizeof real, out, error);
    }
    return read_file(context, text, out, error);
}

as_status cli_input_values(cli *context, const char *option, const char *only_input,
                           const as_input_value **values, int32_t *count, as_error *error) {
    as_input_value *list = AS_NEW(&context->arena, as_input_value, (size_t)context->given_count);
    if (!list) {
        return as_fail_memory(error);
    }
    *values = list;
    *count = 0;
    for (const char *pair; (pair = cli_value(context, option, *count)); ++*count) {
        const char *text = pair;
        list[*count].name = only_input;
        if (!only_input || strchr(pair, '=')) {
            AS_TRY(cli_split_pair(context, option, pair, &list[*count].name, &text, error));
        }
        AS_TRY(read_value(context, text, &list[*count], error));
    }
    return AS_OK;
}
