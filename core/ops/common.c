#include "core/ops/common.h"

#include <inttypes.h>

#include "core/base/dtype.h"

bool as_check_float(as_ir *ir, const as_value *value) {
    if (!as_dtype_is_float(value->dtype)) {
        as_unsupported(ir, "it works on floats only, and an input holds %s", as_dtype_name(value->dtype));
    }
    return as_dtype_is_float(value->dtype);
}

bool as_check_rank(as_ir *ir, const as_value *value, int32_t least, int32_t most) {
    if (value->rank < least) {
        as_invalid(ir, "an input has %d dimensions; it needs %d", value->rank, least);
    } else if (value->rank > most) {
        as_unsupported(ir, "an input has %d dimensions, and the most is %d", value->rank, most);
    }
    return value->rank >= least && value->rank <= most;
}

int64_t as_fixed_length(as_ir *ir, const as_value *value, int32_t axis, const char *what) {
    as_size length = as_settled(&ir->sizes, value->dims[axis]);
    if (!as_is_fixed(length)) {
        as_unsupported(ir, "%s must not depend on the sizes", what);
    } else if (length < 1 || length > INT32_MAX) {
        as_invalid(ir, "%s is %" PRId64, what, length);
    }
    return as_failed(ir) ? 1 : length;
}

void as_same_dim_map(as_ir *ir, const as_ir_node *node, int32_t input, int32_t *map) {
    (void)ir;
    for (int32_t d = 0; d < node->inputs[input]->rank; d++) {
        map[d] = d;
    }
}

void as_assign_image_roles(const as_ir_node *node) {
    for (int32_t d = 0; d < node->inputs[0]->rank; d++) {
        as_role role = d == 0 ? AS_ROLE_ITEM : d == 1 ? AS_ROLE_CHANNEL : AS_ROLE_SPATIAL;
        node->inputs[0]->roles[d] = node->outputs[0]->roles[d] = role;
    }
}

as_size as_window_count(as_ir *ir, const as_window *window, int axis, as_size input) {
    static const char *const rules[] = {"the padded input must be at least as high as the window",
                                        "the padded input must be at least as wide as the window"};
    as_sizes *sizes = &ir->sizes;
    as_size padded = as_add(sizes, input, as_add(sizes, window->before[axis], window->after[axis]));
    as_require_at_least(ir, padded, as_window_reach(window, axis), rules[axis]);
    return as_add(
        sizes, as_div_down(sizes, as_sub(sizes, padded, as_window_reach(window, axis)), window->stride[axis]),
        1);
}
