/* A node that repeats an earlier one, with the same inputs and attributes, is replaced by that one. */
#include <string.h>

#include "core/base/hash.h"
#include "core/ir/build.h"
#include "core/ir/host.h"
#include "core/passes/passes.h"

/* Exporters write a scalar anew at each use, so those go by their bits. Any other value goes by its id. */
typedef struct identity {
    int64_t kind, bits;
} identity;

static identity identify(const as_ir *ir, const as_value *value) {
    double scalar;
    if (!value || as_fixed_count(&value->shape) != 1 || !as_value_is_scalar(value, &scalar) ||
        !as_has_data(ir, &value->view)) {
        return (identity){-1, value ? value->id : AS_NONE};
    }
    identity own = {(int64_t)value->dtype * (AS_MAX_RANK + 1) + value->rank, 0};
    if (value->dtype == AS_I64) {
        own.bits = as_literal_integer(&value->view.buffer->literal, value->view.offset);
    } else {
        memcpy(&own.bits, &scalar, sizeof scalar);
    }
    return own;
}

static uint64_t hash_of(const as_ir *ir, const as_ir_node *node) {
    uint64_t hash =
        as_hash_bytes(as_hash_string(0, node->op->name), node->attributes, node->op->attribute_bytes);
    for (int32_t i = 0; i < node->input_count; i++) {
        identity input = identify(ir, node->inputs[i]);
        hash = as_hash_bytes(hash, &input, sizeof input);
    }
    return hash;
}

static bool repeats(const as_ir *ir, const as_ir_node *node, const as_ir_node *earlier) {
    bool same = node->op == earlier->op && node->input_count == earlier->input_count &&
                node->output_count == earlier->output_count &&
                memcmp(node->attributes, earlier->attributes, node->op->attribute_bytes) == 0;
    for (int32_t i = 0; same && i < node->input_count; i++) {
        identity a = identify(ir, node->inputs[i]);
        identity b = identify(ir, earlier->inputs[i]);
        same = a.kind == b.kind && a.bits == b.bits;
    }
    return same;
}

/* `context` maps the hashes of the nodes that were kept to their places. */
static as_value *merge(as_ir *ir, const as_ir_node *node, void *context) {
    uint64_t hash = hash_of(ir, node);
    int32_t place = as_map_get(context, hash);
    if (place == AS_NONE && as_map_reserve(&ir->arena, context, 1)) {
        as_map_put(context, hash, ir->node_count);
    } else if (place == AS_NONE) {
        as_out_of_memory(ir);
    } else if (repeats(ir, node, ir->nodes[place])) {
        for (int32_t i = 1; i < node->output_count; i++) {
            node->outputs[i]->replacement = ir->nodes[place]->outputs[i];
        }
        return ir->nodes[place]->outputs[0];
    }
    return NULL;
}

void as_pass_merge(as_ir *ir) {
    as_ir_rewrite(ir, merge, &(as_map){0});
}
