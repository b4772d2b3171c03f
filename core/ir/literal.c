#include "core/ir/literal.h"

#include <math.h>
#include <string.h>

#include "core/base/dtype.h"
#include "core/base/integer.h"
#include "core/network/network.h"

bool as_literal_set_shape(as_literal *literal, const int64_t *dims, int32_t rank) {
    int64_t span = 1; /* counts an empty dimension as 1, so that no stride can overflow either */
    literal->rank = rank;
    literal->count = 1;
    for (int32_t d = 0; d < rank; d++) {
        if (dims[d] < 0 || !as_checked_mul(span, as_max(dims[d], 1), &span) ||
            span > AS_MAX_TENSOR_BYTES / 8) {
            return false;
        }
        literal->dims[d] = dims[d];
        literal->count *= dims[d];
    }
    return true;
}

/* Copies the element, since a file does not align it. */
#define ELEMENT(type, literal, index)                                                                        \
    (*(type *)memcpy(&(type){0}, (const char *)(literal)->data + (index) * (int64_t)sizeof(type),            \
                     sizeof(type)))

int64_t as_literal_integer(const as_literal *literal, int64_t index) {
    if (!literal->data || as_dtype_is_float(literal->dtype)) {
        double real = as_literal_real(literal, index);
        return isnan(real) ? 0 : real >= 0x1p63 ? INT64_MAX : real > -0x1p63 ? (int64_t)real : INT64_MIN;
    }
    switch (literal->dtype) {
    case AS_I64:
        return ELEMENT(int64_t, literal, index);
    case AS_I32:
        return ELEMENT(int32_t, literal, index);
    case AS_U32:
        return ELEMENT(uint32_t, literal, index);
    case AS_I8:
        return ELEMENT(int8_t, literal, index);
    case AS_U8:
        return ELEMENT(uint8_t, literal, index);
    default:
        return ELEMENT(uint8_t, literal, index) != 0;
    }
}

double as_literal_real(const as_literal *literal, int64_t index) {
    if (!literal->data) {
        return 0.5;
    }
    switch (literal->dtype) {
    case AS_F32:
        return ELEMENT(float, literal, index);
    case AS_F64:
        return ELEMENT(double, literal, index);
    case AS_F16:
        return as_f16_to_float(ELEMENT(uint16_t, literal, index));
    case AS_BF16:
        return as_bf16_to_float(ELEMENT(uint16_t, literal, index));
    default:
        return (double)as_literal_integer(literal, index);
    }
}
