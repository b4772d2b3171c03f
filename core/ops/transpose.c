#include "core/ir/view.h"
#include "core/ops/flow.h"
#include "core/ops/ops.h"

typedef struct attributes {
    as_size axes[AS_MAX_RANK];
} attributes;

static as_order order_of(const attributes *own) {
    as_order order;
    for (int32_t d = 0; d < AS_MAX_RANK; d++) {
        order.axes[d] = (int32_t)own->axes[d];
    }
    return order;
}

static as_view view(as_ir *ir, const as_ir_node *node, as_view input) {
    (void)ir;
    return as_permute(input, order_of(node->attributes));
}

static void infer(as_ir *ir, const as_ir_node *node) {
    node->outputs[0]->dtype = node->inputs[0]->dtype;
    node->outputs[0]->shape = view(ir, node, (as_view){.shape = node->inputs[0]->shape}).shape;
}

static void dim_map(as_ir *ir, const as_ir_node *node, int32_t input, int32_t *map) {
    (void)ir;
    const attributes *own = node->attributes;
    for (int32_t d = 0; d < node->inputs[input]->rank; d++) {
        map[d] = (int32_t)own->axes[d];
    }
}

static const as_op transpose_op = {
    .name = "transpose",
    .attribute_bytes = sizeof(attributes),
    .fields = (const as_op_field[]){{AS_FIELD(attributes, axes)}, {0}},
    .arithmetic = AS_MOVES,
    .infer = infer,
    .dim_map = dim_map,
    .view = view,
    .stream = as_stream_by_column,
};

as_value *as_ir_transpose(as_ir *ir, as_value *x, as_order order) {
    attributes own;
    bool moves = false;
    for (int32_t d = 0; d < AS_MAX_RANK; d++) {
        own.axes[d] = d < x->rank ? order.axes[d] : d;
        moves = moves || own.axes[d] != d;
    }
    return moves ? as_ir_apply(ir, &transpose_op, &x, 1, &own) : x;
}

bool as_transpose_order(const as_value *value, as_order *out) {
    const attributes *own = as_made_by(value, &transpose_op);
    *out = own ? order_of(own) : as_plain_order();
    return own != NULL;
}
