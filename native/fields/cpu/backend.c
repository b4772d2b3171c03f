/* The CPU's own loops. They run on the calling thread, and compute in f64 whatever the arrays' types. */
#include "core/base/dtype.h"
#include "core/base/integer.h"
#include "native/fields/cpu/cpu.h"

/* Sums are formed a chunk at a time, which keeps rounding errors small. */
#define CHUNK_COUNT 1024

static inline as_number load(const as_elements *operand, int64_t index) {
    const float *floats = operand->data;
    const double *doubles = operand->data;
    if (!operand->data) {
        return number_of(operand->re, operand->im);
    }
    switch (operand->type) {
    case AS_F32:
        return number_of(floats[index], 0);
    case AS_F64:
        return number_of(doubles[index], 0);
    case AS_C64:
        return number_of(floats[2 * index], floats[2 * index + 1]);
    case AS_C128:
        return number_of(doubles[2 * index], doubles[2 * index + 1]);
    default:
        return number_of(as_element_load(operand->data, operand->type, index), 0);
    }
}

static inline void store(const as_elements *operand, int64_t index, as_number value) {
    float *floats = operand->data;
    double *doubles = operand->data;
    switch (operand->type) {
    case AS_F32:
        floats[index] = (float)value.re;
        break;
    case AS_F64:
        doubles[index] = value.re;
        break;
    case AS_C64:
        floats[2 * index] = (float)value.re;
        floats[2 * index + 1] = (float)value.im;
        break;
    case AS_C128:
        doubles[2 * index] = value.re;
        doubles[2 * index + 1] = value.im;
        break;
    default:
        as_element_store(operand->data, operand->type, index, value.re);
    }
}

/* The next element of an operand that repeats. */
static inline as_number load_next(const as_elements *operand, int64_t *place) {
    as_number value = load(operand, *place);
    *place = *place + 1 < operand->count ? *place + 1 : 0;
    return value;
}

static as_status map(const as_call *call, const as_map_arguments *arguments) {
    (void)call;
    const as_map_arguments job = *arguments; /* a copy, which no store can change */
    int64_t a_place = 0;
    int64_t b_place = 0;
    int64_t weight_place = 0;
    for (int64_t i = 0; i < job.out.count; i++) {
        as_number a = load_next(&job.a, &a_place);
        as_number b = load_next(&job.b, &b_place);
        as_number result = job.op < AS_MAP_FIRST_HEAVY ? map_light(&job, a, b) : map_heavy(&job, a, b);
        if (job.weights.data) {
            result = number_scale(result, load_next(&job.weights, &weight_place).re);
        }
        store(&job.out, i, result);
    }
    return AS_OK;
}

static as_status reduce(const as_call *call, const as_reduce_arguments *job) {
    (void)call;
    as_number total = reduce_identity(job->op);
    for (int64_t first = 0; first < job->a.count; first += CHUNK_COUNT) {
        as_number part = reduce_identity(job->op);
        for (int64_t i = first; i < as_min(first + CHUNK_COUNT, job->a.count); i++) {
            part = reduce_merge(job->op, part, reduce_term(job->op, load(&job->a, i), load(&job->b, i), i));
        }
        total = reduce_merge(job->op, total, part);
    }
    store(&job->out, 0, total);
    return AS_OK;
}

static as_status sum_batch(const as_call *call, const as_sum_batch_arguments *job) {
    (void)call;
    for (int64_t i = 0; i < job->out.count; i++) {
        as_number total = number_of(0, 0);
        for (int64_t place = i; place < job->a.count; place += job->out.count) {
            total = number_add(total, load(&job->a, place));
        }
        store(&job->out, i, total);
    }
    return AS_OK;
}

static as_status transpose(const as_call *call, const as_transpose_arguments *job) {
    (void)call;
    for (int64_t row = 0; row < job->rows; row++) {
        for (int64_t column = 0; column < job->columns; column++) {
            bool is_zero = job->zero_above && column > row;
            store(&job->out, column * job->rows + row,
                  is_zero ? number_of(0, 0) : load(&job->a, row * job->pitch + column));
        }
    }
    return AS_OK;
}

static as_status spectrum(const as_call *call, const as_spectrum_arguments *job) {
    (void)call;
    for (int64_t i = 0; i < job->out.count; i++) {
        store(&job->out, i, spectrum_of_mode(job, i));
    }
    return AS_OK;
}

static as_status draw(const as_call *call, const as_draw *job) {
    (void)call;
    as_philox_draw(job);
    return AS_OK;
}

/* By compressed columns. */
static as_status sparse(const as_call *call, const as_sparse_product *job) {
    (void)call;
    const as_elements values = {.data = (void *)job->values, .type = (int)job->dtype};
    const as_elements x = {.data = (void *)job->x, .type = (int)job->dtype};
    const as_elements out = {.data = job->out, .type = (int)job->dtype};
    for (int64_t column = 0; column < job->columns; column++) {
        as_number factor = load(&x, column);
        for (int64_t entry = job->offsets[column]; entry < job->offsets[column + 1]; entry++) {
            int64_t row = job->indices[entry];
            store(&out, row, number_add(load(&out, row), number_multiply(load(&values, entry), factor)));
        }
    }
    return AS_OK;
}

const as_backend as_cpu_backend = {
    .map = map,
    .reduce = reduce,
    .sum_batch = sum_batch,
    .transpose = transpose,
    .spectrum = spectrum,
    .draw = draw,
    .transform = as_fftw_transform,
    .sparse = sparse,
    .dense = as_lapack_dense,
};
