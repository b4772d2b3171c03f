#include "core/base/dtype.h"

#include <string.h>

#include "core/base/error.h"

static const struct {
    const char *name;
    size_t bytes;
} dtypes[] = {
    [AS_F32] = {"f32", 4}, [AS_F16] = {"f16", 2},    [AS_BF16] = {"bf16", 2}, [AS_F64] = {"f64", 8},
    [AS_C64] = {"c64", 8}, [AS_C128] = {"c128", 16}, [AS_I32] = {"i32", 4},   [AS_U32] = {"u32", 4},
    [AS_I64] = {"i64", 8}, [AS_U64] = {"u64", 8},    [AS_BOOL] = {"bool", 1}, [AS_I8] = {"i8", 1},
    [AS_U8] = {"u8", 1},
};

static const struct {
    const char *name;
    as_dtype dtype;
    double tolerance;
} precisions[] = {
    [AS_PRECISION_F32] = {"f32", AS_F32, 1e-5},
    [AS_PRECISION_TF32] = {"tf32", AS_F32, 1e-3},
    [AS_PRECISION_F16] = {"f16", AS_F16, 1e-3},
    [AS_PRECISION_BF16] = {"bf16", AS_BF16, 1e-2},
};

size_t as_dtype_bytes(as_dtype dtype) {
    return (size_t)dtype < AS_COUNT(dtypes) ? dtypes[dtype].bytes : 0;
}

const char *as_dtype_name(as_dtype dtype) {
    return (size_t)dtype < AS_COUNT(dtypes) ? dtypes[dtype].name : "unknown";
}

bool as_dtype_is_float(as_dtype dtype) {
    return dtype == AS_F32 || dtype == AS_F16 || dtype == AS_BF16 || dtype == AS_F64;
}

bool as_dtype_is_integer(as_dtype dtype) {
    return dtype >= AS_I32 && dtype <= AS_U8;
}

bool as_dtype_parse(const char *name, as_dtype *out) {
    for (size_t i = 0; i < AS_COUNT(dtypes); i++) {
        if (strcmp(name, dtypes[i].name) == 0) {
            *out = (as_dtype)i;
            return true;
        }
    }
    return false;
}

as_dtype as_precision_dtype(as_precision precision) {
    return precisions[precision].dtype;
}

const char *as_precision_name(as_precision precision) {
    return precisions[precision].name;
}

double as_precision_tolerance(as_precision precision) {
    return precisions[precision].tolerance;
}

bool as_precision_parse(const char *name, as_precision *out) {
    for (size_t i = 0; i < AS_COUNT(precisions); i++) {
        if (strcmp(name, precisions[i].name) == 0) {
            *out = (as_precision)i;
            return true;
        }
    }
    return false;
}

typedef union {
    float value;
    uint32_t bits;
} float_bits;

float as_bf16_to_float(uint16_t bits) {
    return (float_bits){.bits = (uint32_t)bits << 16}.value;
}

uint16_t as_float_to_bf16(float value) {
    uint32_t bits = (float_bits){.value = value}.bits;
    if ((bits & 0x7FFFFFFF) > 0x7F800000) {
        return (uint16_t)(bits >> 16 | 0x40);
    }
    return (uint16_t)((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

float as_f16_to_float(uint16_t bits) {
    float_bits wide = {.bits = (uint32_t)(bits & 0x7FFF) << 13};
    if ((bits & 0x7C00) == 0x7C00) {
        wide.bits |= 0x7F800000;
    } else {
        wide.value *= 0x1p112f; /* moves the exponent's bias, and normalises subnormals */
    }
    wide.bits |= (uint32_t)(bits & 0x8000) << 16;
    return wide.value;
}

uint16_t as_float_to_f16(float value) {
    float_bits wide = {.value = value};
    uint32_t sign = wide.bits >> 16 & 0x8000;
    wide.bits &= 0x7FFFFFFF;
    if (wide.bits > 0x7F800000) {
        return (uint16_t)(sign | 0x7E00);
    }
    if (wide.value >= 65520.0f) {
        return (uint16_t)(sign | 0x7C00);
    }
    if (wide.value < 0x1p-14f) {
        wide.value += 0.5f; /* at 0.5 the last bit is worth 2^-24, so the sum rounds to a subnormal */
        return (uint16_t)(sign | (wide.bits & 0x7FF));
    }
    return (uint16_t)(sign | (wide.bits - (112u << 23) + 0xFFF + (wide.bits >> 13 & 1)) >> 13);
}

double as_element_load(const void *data, as_dtype dtype, int64_t index) {
    switch (dtype) {
    case AS_F16:
        return as_f16_to_float(((const uint16_t *)data)[index]);
    case AS_BF16:
        return as_bf16_to_float(((const uint16_t *)data)[index]);
    case AS_F64:
        return ((const double *)data)[index];
    default:
        return ((const float *)data)[index];
    }
}

void as_element_store(void *data, as_dtype dtype, int64_t index, double value) {
    switch (dtype) {
    case AS_F16:
        ((uint16_t *)data)[index] = as_float_to_f16((float)value);
        break;
    case AS_BF16:
        ((uint16_t *)data)[index] = as_float_to_bf16((float)value);
        break;
    case AS_F64:
        ((double *)data)[index] = value;
        break;
    default:
        ((float *)data)[index] = (float)value;
    }
}
