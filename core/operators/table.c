#include <string.h>

#include "core/base/error.h"
#include "core/operators/conv.h"

#define AS_OPERATOR(name) extern const as_operator as_##name;
#include "core/operators/operators.def"
#undef AS_OPERATOR

static const as_operator *const operators[] = {
    &as_conv_forward,
    &as_conv_backward_data,
    &as_conv_backward_filter,
#define AS_OPERATOR(name) &as_##name,
#include "core/operators/operators.def"
#undef AS_OPERATOR
};

const as_operator *as_operator_find(const char *name) {
    for (size_t i = 0; i < AS_COUNT(operators); i++) {
        if (strcmp(operators[i]->name, name) == 0) {
            return operators[i];
        }
    }
    return NULL;
}
