#include "core/operators/operators.h"

#include <string.h>

#include "core/base/error.h"
#include "core/operators/conv.h"

int64_t as_attribute_from_float(float value) {
    int32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

float as_attribute_to_float(int64_t attribute) {
    int32_t bits = (int32_t)attribute;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static as_interval allowed(const as_layer *layer, int attribute) {
    const as_operator *op = layer->op;
    if (op == &as_map_operator) {
        return attribute == AS_MAP_VECTOR ? (as_interval){1, 8}
                                          : (as_interval){0, (1 << AS_MAP_SLOT_COUNT) - 1};
    }
    if (attribute == AS_ATTRIBUTE_MODE) {
        int last = op == &as_pad      ? AS_PAD_WRAP
                   : op == &as_pool   ? AS_POOL_MEAN_WITH_PADDING
                   : op == &as_resize ? AS_RESIZE_LINEAR
                   : op == &as_reduce ? AS_REDUCE_VARIANCE
                                      : AS_NORMALIZE_SOFTMAX;
        return (as_interval){0, last};
    }
    if (op == &as_pool || op == &as_reduce) {
        return (as_interval){1, op == &as_pool ? AS_MAX_WINDOW : AS_MAX_CHANNELS};
    }
    return (as_interval){INT32_MIN, INT32_MAX};
}

static as_status validate(const as_layer *layer, as_error *error) {
    const as_operator *op = layer->op;
    AS_TRY(as_layer_check_attributes(layer, allowed, error));
    if ((op != &as_map_operator && layer->operands[AS_OPERAND_A] == AS_NONE) ||
        (op == &as_matmul && layer->operands[AS_OPERAND_B] == AS_NONE)) {
        return as_fail(error, AS_INVALID_MODEL, layer->name, "%s: %s lacks an operand", layer->name,
                       op->name);
    }
    return AS_OK;
}

static double matmul_flops(const as_layer *layer, const int64_t *sizes) {
    (void)layer;
    double flops = 2;
    for (int i = 0; i <= AS_MATMUL_K; i++) {
        flops *= (double)sizes[i];
    }
    return flops;
}

#define OPERANDS(b) .operands = {"a", b, "out", "out2", "side0", "side1", "side2", "side3"}
#define STRIDED(name)                                                                                        \
    name "_offset", name "_stride0", name "_stride1", name "_stride2", name "_stride3", name "_stride4",     \
        name "_stride5"
#define PLANE "outer", "h", "w", "inner", "p", "q"

const as_operator as_map_operator = {
    .name = "map",
    OPERANDS(NULL),
    .sizes = {"length0", "length1", "length2", "length3", "length4", "length5", STRIDED("a"), STRIDED("out"),
              STRIDED("side0"), STRIDED("side1"), STRIDED("side2"), STRIDED("side3")},
    .attributes = {"vector", "packed"},
    .validate = validate,
};

const as_operator as_pad = {
    .name = "pad",
    OPERANDS(NULL),
    .sizes = {PLANE, "top", "left"},
    .attributes = {"mode", "value"},
    .validate = validate,
};

const as_operator as_pool = {
    .name = "pool",
    OPERANDS(NULL),
    .sizes = {PLANE, "top", "left", "bottom", "right"},
    .attributes = {"mode", "r", "s", "stride_h", "stride_w", "dilation_h", "dilation_w"},
    .validate = validate,
};

const as_operator as_resize = {
    .name = "resize",
    OPERANDS(NULL),
    .sizes = {PLANE, "step_h", "start_h", "unit_h", "step_w", "start_w", "unit_w"},
    .attributes = {"mode"},
    .validate = validate,
};

const as_operator as_reduce = {
    .name = "reduce",
    OPERANDS("center"),
    .sizes = {"outer", "length", "inner"},
    .attributes = {"mode", "group"},
    .validate = validate,
};

const as_operator as_normalize = {
    .name = "normalize",
    OPERANDS(NULL),
    .sizes = {"rows", "length"},
    .attributes = {"mode", "epsilon"},
    .validate = validate,
};

const as_operator as_matmul = {
    .name = "matmul",
    OPERANDS("b"),
    .sizes = {"batch0", "batch1", "batch2", "batch3", "m", "n", "k", STRIDED("a"), STRIDED("b")},
    .validate = validate,
    .flops = matmul_flops,
};
