/*
 * Causal decoders cut the ends off a transposed convolution's result. As its padding that costs nothing, and
 * what follows can still join its epilogue.
 */
#include "core/ops/ops.h"
#include "core/passes/passes.h"

typedef struct crop {
    int32_t axis;
    int64_t before, after;
} crop;

/* By value. It has room for the two values that each crop adds. */
static int32_t *count_readers(as_ir *ir) {
    int32_t *readers = as_ir_allocate(ir, ir->value_count + 2 * (int64_t)ir->node_count, sizeof *readers);
    for (int32_t i = 0; readers && i < ir->node_count; i++) {
        for (int32_t j = 0; j < ir->nodes[i]->input_count; j++) {
            readers[ir->nodes[i]->inputs[j] ? ir->nodes[i]->inputs[j]->id : 0]++;
        }
    }
    for (int32_t i = 0; readers && i < ir->output_count; i++) {
        readers[ir->outputs[i].value->id]++;
    }
    return readers;
}

static bool is_crop(as_ir *ir, const as_ir_node *node, crop *out) {
    const as_slicing *slice = as_made_by(node->outputs[0], &as_slice_op);
    if (!slice || slice->step != 1) {
        return false;
    }
    as_sizes *sizes = &ir->sizes;
    as_size end = as_add(sizes, slice->start, slice->length);
    *out = (crop){(int32_t)slice->axis, as_settled(sizes, slice->start),
                  as_settled(sizes, as_sub(sizes, node->inputs[0]->dims[slice->axis], end))};
    return as_is_fixed(out->before) && as_is_fixed(out->after) && as_proves_less(sizes, 0, slice->length);
}

static as_value *crop_conv(as_ir *ir, const as_value *y, crop cut, const int32_t *readers) {
    ir->origin = y->producer ? y->producer->origin : ir->origin;
    return readers[y->id] > 1 ? NULL : as_ir_crop_conv(ir, y, cut.axis, cut.before, cut.after);
}

/* Through a bias or a gain, which is the same all along the axis. */
static as_value *crop_affine(as_ir *ir, const as_value *sum, crop cut, const int32_t *readers) {
    const as_ir_node *node = sum->producer;
    int32_t own = node->inputs[0]->storage == AS_STORAGE_CONSTANT;
    as_value *bias = node->inputs[1 - own];
    int32_t axis = cut.axis - (sum->rank - bias->rank);
    if (readers[sum->id] > 1 || node->inputs[own]->rank != sum->rank ||
        (axis >= 0 && bias->dims[axis] != 1)) {
        return NULL;
    }
    as_value *y = crop_conv(ir, node->inputs[own], cut, readers);
    ir->origin = node->origin;
    return y ? as_ir_apply(ir, node->op, (as_value *[]){y, bias}, 2, node->attributes) : NULL;
}

static as_value *absorb(as_ir *ir, const as_ir_node *node, void *context) {
    int32_t *readers = context;
    crop cut;
    if (!is_crop(ir, node, &cut) || !node->inputs[0]->producer) {
        return NULL;
    }
    const as_value *x = node->inputs[0];
    as_elementwise op = as_operation_of(x);
    as_value *cropped = (op == AS_EW_ADD || op == AS_EW_MUL ? crop_affine : crop_conv)(ir, x, cut, readers);
    if (cropped) {
        readers[cropped->id] = readers[node->outputs[0]->id];
    }
    return cropped;
}

void as_pass_absorb_crops(as_ir *ir) {
    as_ir_rewrite(ir, absorb, count_readers(ir));
    as_pass_prune(ir);
}
