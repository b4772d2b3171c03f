#include <string.h>

#include "core/base/error.h"
#include "core/operators/conv.h"
#include "core/operators/operators.h"

static const as_operator *const operators[] = {
    &as_conv_forward,
    &as_conv_backward_data,
    &as_conv_backward_filter,
    &as_map_operator,
    &as_pad,
    &as_pool,
    &as_resize,
    &as_reduce,
    &as_normalize,
    &as_matmul,
};

const as_operator *as_operator_find(const char *name) {
    for (size_t i = 0; i < AS_COUNT(operators); i++) {
        if (strcmp(operators[i]->name, name) == 0) {
            return operators[i];
        }
    }
    return NULL;
}
