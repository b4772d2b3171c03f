/* Operations element by element, and reductions. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "native/fields/backend.h"

_Static_assert((int)AS_F32 == AS_ELEMENT_F32 && (int)AS_F16 == AS_ELEMENT_F16 &&
                   (int)AS_BF16 == AS_ELEMENT_BF16 && (int)AS_F64 == AS_ELEMENT_F64 &&
                   (int)AS_C64 == AS_ELEMENT_C64 && (int)AS_C128 == AS_ELEMENT_C128,
               "kernels take an as_dtype as it is");

double as_largest_finite(as_dtype dtype) {
    switch (as_dtype_part(dtype)) {
    case AS_F16:
        return 65504;
    case AS_BF16:
        return 0x1.FEp127;
    case AS_F32:
        return FLT_MAX;
    default:
        return DBL_MAX;
    }
}

static as_map_arguments describe_map(as_array *out, as_map_op op, const as_array *a, const as_array *b) {
    return (as_map_arguments){
        .out = as_elements_of(out),
        .a = a ? as_elements_of(a) : (as_elements){0},
        .b = b ? as_elements_of(b) : (as_elements){0},
        .op = op,
        .is_complex = as_dtype_is_complex(out->dtype),
        .alpha = 1,
        .beta = 1,
        .largest = as_largest_finite(out->dtype),
    };
}

static as_status run_map(const as_call *call, const as_map_arguments *map) {
    return map->out.count > 0 ? call->backend->map(call, map) : AS_OK;
}

as_status as_run_map(const as_call *call, as_array *out, as_map_op op, double alpha, const as_array *a,
                     const as_array *b) {
    as_map_arguments map = describe_map(out, op, a, b);
    map.alpha = alpha;
    return run_map(call, &map);
}

as_status as_check_repeats(const as_call *call, const as_array *input, const char *name,
                           const as_array *out) {
    AS_TRY(as_call_check(call, input, name));
    int32_t extra_axes = out->rank - input->rank;
    if (extra_axes < 0 ||
        memcmp(input->dims, out->dims + extra_axes, (size_t)input->rank * sizeof *out->dims) != 0) {
        return as_fail(call->error, AS_INVALID_ARGUMENT, name,
                       "%s must have all the dimensions of %s, or the last few", as_describe(input).text,
                       as_describe(out).text);
    }
    bool is_same = input->data == out->data && input->bytes == out->bytes && input->count == out->count;
    if (!is_same && as_arrays_overlap(input, out)) {
        return as_fail(call->error, AS_INVALID_ARGUMENT, name,
                       "overlaps `out` without being the same elements");
    }
    return AS_OK;
}

static as_status check_holds_complex(const as_call *call, const as_array *out, bool is_complex) {
    if (is_complex && !as_dtype_is_complex(out->dtype)) {
        return as_fail(call->error, AS_WRONG_TYPE, "out", "the result is complex, and does not fit in %s",
                       as_describe(out).text);
    }
    return AS_OK;
}

/* For an input that makes the result complex if it is. */
static as_status check_input(const as_call *call, const as_array *input, const char *name,
                             const as_array *out) {
    AS_TRY(as_check_repeats(call, input, name, out));
    return check_holds_complex(call, out, as_dtype_is_complex(input->dtype));
}

as_status as_fill(as_array *out, as_scalar value, as_stream stream, as_error *error) {
    as_call call;
    AS_TRY(as_call_begin(&call, out, "out", stream, error));
    AS_TRY(check_holds_complex(&call, out, value.im != 0));
    as_map_arguments map = describe_map(out, AS_MAP_SCALE, NULL, NULL);
    map.a = (as_elements){.re = value.re, .im = value.im};
    return run_map(&call, &map);
}

as_status as_unary(as_array *out, as_unary_op op, const as_array *a, as_stream stream, as_error *error) {
    static const struct {
        as_map_op op;
        bool gives_real;
    } ops[] = {
        [AS_COPY] = {AS_MAP_SCALE, false},         [AS_CONJUGATE] = {AS_MAP_CONJUGATE, false},
        [AS_REAL_PART] = {AS_MAP_REAL_PART, true}, [AS_IMAGINARY_PART] = {AS_MAP_IMAGINARY_PART, true},
        [AS_MAGNITUDE] = {AS_MAP_MAGNITUDE, true}, [AS_ANGLE] = {AS_MAP_ANGLE, true},
        [AS_SQRT] = {AS_MAP_SQRT, false},          [AS_IS_FINITE] = {AS_MAP_IS_FINITE, true},
    };
    if ((size_t)op >= AS_COUNT(ops)) {
        return as_fail(error, AS_INVALID_ARGUMENT, "op", "%d is not an as_unary_op", (int)op);
    }
    as_call call;
    AS_TRY(as_call_begin(&call, out, "out", stream, error));
    AS_TRY(ops[op].gives_real ? as_check_repeats(&call, a, "a", out) : check_input(&call, a, "a", out));
    return as_run_map(&call, out, ops[op].op, 1, a, NULL);
}

/* Checks all but the second operand, and leaves that to be filled in. */
static as_status begin_binary(as_call *call, as_map_arguments *map, as_array *out, const as_array *a,
                              as_binary_op op, as_stream stream, as_error *error) {
    static const as_map_op ops[] = {
        [AS_ADD] = AS_MAP_COMBINE,   [AS_SUBTRACT] = AS_MAP_COMBINE, [AS_MULTIPLY] = AS_MAP_MULTIPLY,
        [AS_DIVIDE] = AS_MAP_DIVIDE, [AS_POWER] = AS_MAP_POWER,
    };
    if ((size_t)op >= AS_COUNT(ops)) {
        return as_fail(error, AS_INVALID_ARGUMENT, "op", "%d is not an as_binary_op", (int)op);
    }
    AS_TRY(as_call_begin(call, out, "out", stream, error));
    AS_TRY(check_input(call, a, "a", out));
    *map = describe_map(out, ops[op], a, NULL);
    map->beta = op == AS_SUBTRACT ? -1 : 1;
    return AS_OK;
}

as_status as_binary(as_array *out, const as_array *a, as_binary_op op, const as_array *b, as_stream stream,
                    as_error *error) {
    as_call call;
    as_map_arguments map;
    AS_TRY(begin_binary(&call, &map, out, a, op, stream, error));
    AS_TRY(check_input(&call, b, "b", out));
    map.b = as_elements_of(b);
    return run_map(&call, &map);
}

as_status as_binary_scalar(as_array *out, const as_array *a, as_binary_op op, as_scalar b, as_stream stream,
                           as_error *error) {
    as_call call;
    as_map_arguments map;
    AS_TRY(begin_binary(&call, &map, out, a, op, stream, error));
    AS_TRY(check_holds_complex(&call, out, b.im != 0));
    map.b = (as_elements){.re = b.re, .im = b.im};
    return run_map(&call, &map);
}

as_status as_combine_weighted(as_array *out, const as_array *weights, double alpha, const as_array *a,
                              double beta, const as_array *b, as_stream stream, as_error *error) {
    as_call call;
    as_map_arguments map;
    AS_TRY(begin_binary(&call, &map, out, a, AS_ADD, stream, error));
    AS_TRY(check_input(&call, b, "b", out));
    if (weights) {
        AS_TRY(as_check_repeats(&call, weights, "weights", out));
        if (as_dtype_is_complex(weights->dtype)) {
            return as_fail(error, AS_WRONG_TYPE, "weights", "must be real, not %s",
                           as_describe(weights).text);
        }
        map.weights = as_elements_of(weights);
    }
    map.b = as_elements_of(b);
    map.alpha = alpha;
    map.beta = beta;
    return run_map(&call, &map);
}

as_status as_combine(as_array *out, double alpha, const as_array *a, double beta, const as_array *b,
                     as_stream stream, as_error *error) {
    return as_combine_weighted(out, NULL, alpha, a, beta, b, stream, error);
}

static as_status check_sum(const as_call *call, const as_array *out, const as_array *a, int32_t axis) {
    AS_TRY(as_call_check(call, a, "a"));
    AS_TRY(check_holds_complex(call, out, as_dtype_is_complex(a->dtype)));
    if (axis != AS_ALL_AXES && (axis != AS_BATCH_AXIS || a->rank != 3)) {
        return as_fail(call->error, AS_INVALID_ARGUMENT, "axis",
                       "cannot sum %s over axis %d: a sum is over everything, or over the batch of "
                       "[batch][nx][ny]",
                       as_describe(a).text, axis);
    }
    if (as_arrays_overlap(a, out)) {
        return as_fail(call->error, AS_INVALID_ARGUMENT, "out", "must not overlap `a`");
    }
    if (axis == AS_BATCH_AXIS) {
        return as_call_expect(call, out, "out", out->dtype, 2, a->dims + 1);
    }
    if (out->count != 1) {
        return as_fail(call->error, AS_INVALID_ARGUMENT, "out", "must hold one element, not be %s",
                       as_describe(out).text);
    }
    return AS_OK;
}

as_status as_sum(as_array *out, const as_array *a, int32_t axis, as_stream stream, as_error *error) {
    as_call call;
    AS_TRY(as_call_begin(&call, out, "out", stream, error));
    AS_TRY(check_sum(&call, out, a, axis));
    if (a->count == 0) {
        return as_run_map(&call, out, AS_MAP_SCALE, 1, NULL, NULL);
    }
    if (axis == AS_BATCH_AXIS) {
        return call.backend->sum_batch(&call,
                                       &(as_sum_batch_arguments){as_elements_of(out), as_elements_of(a)});
    }
    as_reduce_arguments sum = {.out = as_elements_of(out), .a = as_elements_of(a), .op = AS_REDUCE_SUM};
    return call.backend->reduce(&call, &sum);
}

as_status as_reduce_to_host(const as_call *call, as_reduce_op op, const as_array *a, const as_array *b,
                            as_scalar *out) {
    as_array *result = NULL;
    AS_TRY(as_array_create(call->device, AS_C128, 0, NULL, call->stream, &result, call->error));
    as_reduce_arguments reduction = {.out = as_elements_of(result),
                                     .a = as_elements_of(a),
                                     .b = b ? as_elements_of(b) : (as_elements){0},
                                     .op = op};
    as_status status = call->backend->reduce(call, &reduction);
    if (status == AS_OK) {
        status = as_array_download(result, out, sizeof *out, call->stream, call->error);
    }
    as_array_release(result, call->stream);
    return status;
}

as_status as_dot(as_scalar *out, const as_array *a, const as_array *b, as_stream stream, as_error *error) {
    AS_REQUIRE(out, error);
    as_call call;
    AS_TRY(as_call_begin(&call, a, "a", stream, error));
    AS_TRY(as_call_check(&call, b, "b"));
    AS_TRY(as_call_expect(&call, b, "b", b->dtype, a->rank, a->dims));
    *out = (as_scalar){0, 0};
    if (a->count > 0) {
        AS_TRY(as_reduce_to_host(&call, AS_REDUCE_DOT, a, b, out));
    }
    if (!as_dtype_is_complex(a->dtype) && !as_dtype_is_complex(b->dtype)) {
        out->im = 0; /* even where an infinity met the imaginary zeros */
    }
    return AS_OK;
}

as_status as_equal(bool *out, const as_array *a, const as_array *b, as_stream stream, as_error *error) {
    AS_REQUIRE(out, error);
    *out = false;
    as_call call;
    AS_TRY(as_call_begin(&call, a, "a", stream, error));
    AS_TRY(as_call_check(&call, b, "b"));
    if (a->rank != b->rank || memcmp(a->dims, b->dims, sizeof a->dims) != 0) {
        return AS_OK;
    }
    as_scalar first = {INFINITY, 0};
    if (a->count > 0) {
        AS_TRY(as_reduce_to_host(&call, AS_REDUCE_FIRST_DIFFERENT, a, b, &first));
    }
    *out = isinf(first.re);
    return AS_OK;
}
