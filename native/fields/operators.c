/* Diagonal and sparse operators. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "native/fields/backend.h"

as_status as_diagonal_apply(as_array *out, const as_bundle *diagonal, const as_array *x, as_stream stream,
                            as_error *error) {
    AS_TRY(as_check_bundle(diagonal, AS_DIAGONAL, "diagonal", error));
    const as_array *values = diagonal->members[AS_VALUES].array;
    as_call call;
    AS_TRY(as_call_begin(&call, out, "out", stream, error));
    /* Checked here too, so that a failure names this call's arguments. */
    AS_TRY(as_check_repeats(&call, x, "x", out));
    AS_TRY(as_check_repeats(&call, values, "diagonal", out));
    return as_binary(out, x, AS_MULTIPLY, values, stream, error);
}

static as_status refuse_zero(const as_call *call, const as_array *values) {
    as_scalar first = {INFINITY, 0};
    if (values->count > 0) {
        AS_TRY(as_reduce_to_host(call, AS_REDUCE_FIRST_EQUAL, values, NULL, &first));
    }
    if (isinf(first.re)) {
        return AS_OK;
    }
    char place[AS_MAX_RANK * 24] = "";
    size_t at = 0;
    int64_t stride = values->count;
    for (int32_t axis = 0; axis < values->rank; axis++) {
        stride /= values->dims[axis];
        int64_t index = (int64_t)first.re / stride % values->dims[axis];
        at += (size_t)snprintf(place + at, sizeof place - at, "%s%" PRId64, axis ? ", " : "", index);
    }
    return as_fail(
        call->error, AS_SINGULAR, "diagonal",
        "element [%s] of %s is 0, so there is no inverse; the pseudo-inverse leaves such elements 0", place,
        as_describe(values).text);
}

static as_status invert(const as_bundle *diagonal, as_map_op op, as_stream stream, as_bundle **out,
                        as_error *error) {
    AS_REQUIRE(out, error);
    *out = NULL;
    AS_TRY(as_check_bundle(diagonal, AS_DIAGONAL, "diagonal", error));
    const as_array *values = diagonal->members[AS_VALUES].array;
    as_call call;
    AS_TRY(as_call_begin(&call, values, "diagonal", stream, error));
    if (op == AS_MAP_RECIPROCAL) {
        AS_TRY(refuse_zero(&call, values));
    }
    as_array *inverse = NULL;
    AS_TRY(as_array_create(call.device, values->dtype, values->rank, values->dims, stream, &inverse, error));
    as_status status = as_run_map(&call, inverse, op, 1, values, NULL);
    if (status == AS_OK) {
        status = as_diagonal_create(inverse, out, error);
    }
    as_array_release(inverse, stream);
    return status;
}

as_status as_diagonal_pseudo_inverse(const as_bundle *diagonal, as_stream stream, as_bundle **out,
                                     as_error *error) {
    return invert(diagonal, AS_MAP_PSEUDO_INVERSE, stream, out, error);
}

as_status as_diagonal_inverse(const as_bundle *diagonal, as_stream stream, as_bundle **out, as_error *error) {
    return invert(diagonal, AS_MAP_RECIPROCAL, stream, out, error);
}

static as_status check_vector(const as_call *call, const as_array *vector, const char *name, as_dtype dtype,
                              int64_t count) {
    AS_TRY(as_call_check(call, vector, name));
    if (vector->dtype != dtype || vector->count != count) {
        return as_fail(call->error, vector->dtype == dtype ? AS_INVALID_ARGUMENT : AS_WRONG_TYPE, name,
                       "must have %" PRId64 " elements of %s to fit the matrix, not be %s", count,
                       as_dtype_name(dtype), as_describe(vector).text);
    }
    return AS_OK;
}

as_status as_sparse_apply(as_array *out, const as_bundle *matrix, const as_array *x, as_stream stream,
                          as_error *error) {
    AS_TRY(as_check_bundle(matrix, AS_SPARSE, "matrix", error));
    const as_array *values = matrix->members[AS_VALUES].array;
    as_call call;
    AS_TRY(as_call_begin(&call, values, "matrix", stream, error));
    AS_TRY(check_vector(&call, x, "x", values->dtype, matrix->header.columns));
    AS_TRY(check_vector(&call, out, "out", values->dtype, matrix->header.rows));
    if (as_arrays_overlap(out, x) || as_arrays_overlap(out, values)) {
        return as_fail(error, AS_INVALID_ARGUMENT, "out", "must not overlap `x` or the matrix");
    }
    /* Rows without entries are 0, and no NaN that `out` held may remain. */
    AS_TRY(as_run_map(&call, out, AS_MAP_SCALE, 1, NULL, NULL));
    if (values->count == 0) {
        return AS_OK;
    }
    as_sparse_product product = {
        .dtype = values->dtype,
        .rows = matrix->header.rows,
        .columns = matrix->header.columns,
        .entries = values->count,
        .offsets = matrix->members[AS_SPARSE_OFFSETS].array->data,
        .indices = matrix->members[AS_SPARSE_INDICES].array->data,
        .values = values->data,
        .x = x->data,
        .out = out->data,
    };
    AS_RETURN_RETRYING(&call, call.backend->sparse(&call, &product));
}
