#include "core/base/dtype.h"

#include <math.h>
#include <string.h>

#include "core/base/error.h"

static const struct {
    const char *name;
    size_t bytes;
    int64_t lowest, highest; /* of an integer type */
} dtypes[] = {
    [AS_F32] = {"f32", 4, 0, 0},
    [AS_F16] = {"f16", 2, 0, 0},
    [AS_BF16] = {"bf16", 2, 0, 0},
    [AS_F64] = {"f64", 8, 0, 0},
    [AS_C64] = {"c64", 8, 0, 0},
    [AS_C128] = {"c128", 16, 0, 0},
    [AS_I32] = {"i32", 4, INT32_MIN, INT32_MAX},
    [AS_U32] = {"u32", 4, 0, UINT32_MAX},
    [AS_I64] = {"i64", 8, INT64_MIN, INT64_MAX},
    [AS_U64] = {"u64", 8, 0, INT64_MAX},
    [AS_BOOL] = {"bool", 1, 0, 1},
    [AS_I8] = {"i8", 1, INT8_MIN, INT8_MAX},
    [AS_U8] = {"u8", 1, 0, UINT8_MAX},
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

bool as_dtype_suits_networks(as_dtype dtype) {
    return (as_dtype_is_float(dtype) && dtype != AS_F64) || (as_dtype_is_integer(dtype) && dtype != AS_U64);
}

int64_t as_dtype_lowest(as_dtype dtype) {
    return dtypes[dtype].lowest;
}

int64_t as_dtype_highest(as_dtype dtype) {
    return dtypes[dtype].highest;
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

/* It has no branch, so that a loop of it becomes vector instructions. */
static inline uint16_t narrow_to_f16(float value) {
    float_bits wide = {.value = value};
    int32_t sign = (int32_t)(wide.bits >> 16 & 0x8000);
    wide.bits &= 0x7FFFFFFF;
    int32_t magnitude = (int32_t)wide.bits;
    /* At 0.5 the last bit is worth 2^-24, so this sum rounds to a subnormal. */
    float_bits small = {.value = wide.value + 0.5f};
    int32_t normal = (int32_t)((wide.bits - (112u << 23) + 0xFFF + (wide.bits >> 13 & 1)) >> 13);
    int32_t is_small = -(magnitude < 113 << 23);
    int32_t is_large = -(magnitude >= 0x477FF000); /* 65,520, which rounds to infinity */
    int32_t large = 0x7C00 | (-(magnitude > 0x7F800000) & 0x200);
    return (uint16_t)(sign | (is_small & (int32_t)(small.bits & 0x7FF)) | (is_large & large) |
                      (~(is_small | is_large) & normal));
}

uint16_t as_float_to_f16(float value) {
    return narrow_to_f16(value);
}

void as_floats_to_f16(const float *values, int64_t count, uint16_t *out) {
    enum {
        BLOCK = 8
    };
    int64_t done = 0;
    for (; done + BLOCK <= count; done += BLOCK) {
        for (int i = 0; i < BLOCK; i++) {
            out[done + i] = narrow_to_f16(values[done + i]);
        }
    }
    for (; done < count; done++) {
        out[done] = narrow_to_f16(values[done]);
    }
}

int64_t as_integer_from_double(double value) {
    if (fabs(value) < 0x1p63) {
        return (int64_t)value;
    }
    return isnan(value) ? 0 : value < 0 ? INT64_MIN : INT64_MAX;
}

static double load_float(const void *data, as_dtype dtype, int64_t index) {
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

int64_t as_integer_load(const void *data, as_dtype dtype, int64_t index) {
    switch (dtype) {
    case AS_BOOL:
        return ((const uint8_t *)data)[index] != 0;
    case AS_I8:
        return ((const int8_t *)data)[index];
    case AS_U8:
        return ((const uint8_t *)data)[index];
    case AS_I32:
        return ((const int32_t *)data)[index];
    case AS_U32:
        return ((const uint32_t *)data)[index];
    case AS_I64:
    case AS_U64:
        return ((const int64_t *)data)[index];
    default:
        return as_integer_from_double(load_float(data, dtype, index));
    }
}

void as_integer_store(void *data, as_dtype dtype, int64_t index, int64_t value) {
    switch (as_dtype_bytes(dtype)) {
    case 1:
        ((uint8_t *)data)[index] = (uint8_t)(dtype == AS_BOOL ? value != 0 : value);
        break;
    case 4:
        ((uint32_t *)data)[index] = (uint32_t)value;
        break;
    default:
        ((int64_t *)data)[index] = value;
    }
}

double as_element_load(const void *data, as_dtype dtype, int64_t index) {
    if (dtype == AS_U64) {
        return (double)((const uint64_t *)data)[index];
    }
    return as_dtype_is_integer(dtype) ? (double)as_integer_load(data, dtype, index)
                                      : load_float(data, dtype, index);
}

void as_element_store(void *data, as_dtype dtype, int64_t index, double value) {
    switch (dtype) {
    case AS_F32:
        ((float *)data)[index] = (float)value;
        break;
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
        as_integer_store(data, dtype, index, dtype == AS_BOOL ? value != 0 : as_integer_from_double(value));
    }
}

static const struct {
    int64_t code;
    as_dtype dtype;
} onnx_types[] = {{1, AS_F32},  {2, AS_U8},   {3, AS_I8},   {6, AS_I32},  {7, AS_I64},
                  {9, AS_BOOL}, {10, AS_F16}, {11, AS_F64}, {12, AS_U32}, {16, AS_BF16}};

int64_t as_dtype_to_onnx(as_dtype dtype) {
    for (size_t i = 0; i < AS_COUNT(onnx_types); i++) {
        if (onnx_types[i].dtype == dtype) {
            return onnx_types[i].code;
        }
    }
    return 0;
}

bool as_dtype_from_onnx(int64_t code, as_dtype *out) {
    for (size_t i = 0; i < AS_COUNT(onnx_types); i++) {
        if (onnx_types[i].code == code) {
            *out = onnx_types[i].dtype;
            return true;
        }
    }
    return false;
}
