#include "core/model/literal.h"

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

bool as_literal_is_integer(const as_literal *literal) {
    return literal->dtype == AS_I32 || literal->dtype == AS_I64;
}

int64_t as_literal_integer(const as_literal *literal, int64_t index) {
    const char *data = literal->data;
    if (data && literal->dtype == AS_I64) {
        int64_t value;
        memcpy(&value, data + index * 8, sizeof value);
        return value;
    }
    if (data && literal->dtype == AS_I32) {
        int32_t value;
        memcpy(&value, data + index * 4, sizeof value);
        return value;
    }
    double real = as_literal_real(literal, index);
    return real >= 0x1p63 ? INT64_MAX : real > -0x1p63 ? (int64_t)real : INT64_MIN;
}

double as_literal_real(const as_literal *literal, int64_t index) {
    const char *data = literal->data;
    if (!data) {
        return 0.5;
    }
    if (as_literal_is_integer(literal)) {
        return (double)as_literal_integer(literal, index);
    }
    if (literal->dtype == AS_F32) {
        float value;
        memcpy(&value, data + index * 4, sizeof value);
        return value;
    }
    if (literal->dtype == AS_F64) {
        double value;
        memcpy(&value, data + index * 8, sizeof value);
        return value;
    }
    uint16_t bits;
    memcpy(&bits, data + index * 2, sizeof bits);
    return literal->dtype == AS_F16 ? as_f16_to_float(bits) : as_bf16_to_float(bits);
}
