/* Finds a kind of layer by the name that plans give it, and an operator by the name that ONNX gives it. */
#include <string.h>

#include "core/base/error.h"
#include "core/ops/ops.h"

#define AS_LAYER_KIND(kind) extern const as_layer_kind kind;
#define AS_OPERATOR(name)                                                                                    \
    extern const as_layer_kind as_##name##_layer;                                                            \
    extern const as_op as_##name##_op;
#include "core/ops/layers.def"
#undef AS_LAYER_KIND
#undef AS_OPERATOR

static const struct {
    const as_layer_kind *kind;
    const as_op *op;
} rows[] = {
#define AS_LAYER_KIND(kind) {&(kind), NULL},
#define AS_OPERATOR(name) {&as_##name##_layer, &as_##name##_op},
#include "core/ops/layers.def"
#undef AS_LAYER_KIND
#undef AS_OPERATOR
};

const as_layer_kind *as_layer_kind_find(const char *name) {
    for (size_t i = 0; i < AS_COUNT(rows); i++) {
        if (strcmp(rows[i].kind->name, name) == 0) {
            return rows[i].kind;
        }
    }
    return NULL;
}

const as_op *as_op_from_onnx(const char *name) {
    for (size_t i = 0; i < AS_COUNT(rows); i++) {
        if (rows[i].op && strcmp(rows[i].op->onnx.name, name) == 0) {
            return rows[i].op;
        }
    }
    return NULL;
}
