/* Packing weights. It touches every one of them, so it is most of the time that loading a model takes. */
#include "core/passes/pack.h"

#include <math.h>
#include <string.h>

#include "core/base/dtype.h"
#include "core/base/integer.h"
#include "core/ops/conv.h"
#include "core/ops/lowering.h"

enum {
    RUN = 512,
    BLOCK = 4 /* a loop of this fixed length becomes vector instructions. Runs are padded to it with zeros. */
};

static void load_run(const as_literal *literal, int64_t at, int64_t stride, int64_t count, float *to) {
    memset(to + (count - 1) / BLOCK * BLOCK, 0, BLOCK * sizeof *to);
    if (literal->dtype == AS_F32 && stride == 1) {
        memcpy(to, (const char *)literal->data + at * 4, (size_t)count * 4);
        return;
    }
    if (literal->dtype == AS_F32) {
        for (int64_t i = 0; i < count; i++) {
            memcpy(&to[i], (const char *)literal->data + (at + i * stride) * 4, 4);
        }
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        to[i] = (float)as_literal_real(literal, at + i * stride);
    }
}

/* A filter's first index is its output channel. If it is transposed, that is its group and last index. */
static void scale_run(const as_ir_step *conv, int64_t filter, int64_t first, int64_t count, float *values) {
    as_geometry g;
    as_step_geometry(conv, &g);
    if (g.pass == AS_FORWARD) {
        double scale = conv->scale[filter];
        for (float *block = values; block < values + count; block += BLOCK) {
            for (int i = 0; i < BLOCK; i++) {
                block[i] = (float)(block[i] * scale);
            }
        }
        return;
    }
    const double *scales = conv->scale + filter / (g.k / g.groups) * (g.c / g.groups) + first;
    for (int64_t i = 0; i < count; i++) {
        values[i] = (float)(values[i] * scales[i]);
    }
}

/* Whether no finite value rounds to f16's infinity. */
static bool fits_f16(const float *values, int64_t count) {
    int32_t overflows[BLOCK] = {0};
    for (const float *block = values; block < values + count; block += BLOCK) {
        for (int i = 0; i < BLOCK; i++) {
            overflows[i] |= (fabsf(block[i]) >= 65520) & (fabsf(block[i]) < INFINITY);
        }
    }
    return memcmp(overflows, (int32_t[BLOCK]){0}, sizeof overflows) == 0;
}

static bool store_run(const float *values, int64_t count, as_dtype dtype, void *data, int64_t at) {
    if (dtype == AS_F32) {
        memcpy((float *)data + at, values, (size_t)count * sizeof *values);
        return true;
    }
    uint16_t *halves = (uint16_t *)data + at;
    if (dtype == AS_BF16) {
        for (int64_t i = 0; i < count; i++) {
            halves[i] = as_float_to_bf16(values[i]);
        }
        return true;
    }
    as_floats_to_f16(values, count, halves);
    return fits_f16(values, count);
}

/* An integer's low bytes come first. */
static void pack_integers(const as_literal *literal, as_walk walk, as_dtype dtype, char *data) {
    size_t bytes = as_dtype_bytes(dtype);
    for (int64_t i = 0; i < walk.count; i++, as_walk_next(&walk)) {
        int64_t value = as_literal_integer(literal, walk.at);
        memcpy(data + (size_t)i * bytes, &value, bytes);
    }
}

bool as_pack_constant(const as_literal *literal, as_walk walk, const as_ir_step *conv, as_dtype dtype,
                      void *data) {
    if (as_dtype_is_integer(dtype)) {
        pack_integers(literal, walk, dtype, data);
        return true;
    }
    int64_t length = walk.rank > 0 ? walk.dims[walk.rank - 1] : 1;
    int64_t stride = walk.rank > 0 ? walk.strides[--walk.rank] : 0;
    for (int64_t row = 0; row < walk.count; row += length, as_walk_next(&walk)) {
        for (int64_t first = 0; first < length; first += RUN) {
            float values[RUN];
            int64_t count = as_min(RUN, length - first);
            load_run(literal, walk.at + first * stride, stride, count, values);
            if (conv) {
                scale_run(conv, walk.index[0], first, count, values);
            }
            if (!store_run(values, count, dtype, data, row + first)) {
                return false;
            }
        }
    }
    return true;
}
