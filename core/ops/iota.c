/* Counting. On the device it is a view of the counter, so it takes no memory until a layer needs that. */
#include "core/ir/host.h"
#include "core/ops/flow.h"
#include "core/ops/ops.h"

static void infer(as_ir *ir, const as_ir_node *node) {
    (void)ir;
    const as_iota *iota = node->attributes;
    node->outputs[0]->dtype = (as_dtype)iota->dtype;
    node->outputs[0]->shape = (as_shape){1, {iota->count}};
}

static bool fold(as_ir *ir, const as_ir_node *node) {
    const as_iota *iota = node->attributes;
    as_value *out = node->outputs[0];
    bool fixed = as_is_fixed(iota->start) && as_is_fixed(iota->step);
    if (!fixed && iota->count > AS_MAX_SIZE_ELEMENTS) {
        return false;
    }
    out->view = as_new_host_buffer(ir, fixed ? AS_STORAGE_CONSTANT : AS_STORAGE_SIZES, out->dtype,
                                   &out->shape, as_plain_order());
    for (int64_t i = 0; i < iota->count && !as_failed(ir); i++) {
        if (fixed) {
            as_host_set_integer(out->view.buffer, i,
                                (int64_t)((uint64_t)iota->start + (uint64_t)i * (uint64_t)iota->step));
        } else {
            out->view.buffer->sizes[i] = as_add(&ir->sizes, iota->start, as_mul(&ir->sizes, iota->step, i));
        }
    }
    return true;
}

static void lower(as_ir *ir, const as_ir_node *node) {
    const as_iota *iota = node->attributes;
    as_value *out = node->outputs[0];
    out->view = (as_view){
        .buffer = &ir->counter, .shape = out->shape, .strides = {iota->step}, .offset = iota->start};
}

/* Positions count on across chunks. */
static void stream(as_ir *ir, const as_ir_node *node) {
    as_sizes *sizes = &ir->sizes;
    as_iota iota = *(const as_iota *)node->attributes;
    const as_pace pace = as_new_pace(ir, 1, iota.count, iota.count);
    iota.start = as_add(sizes, iota.start, as_mul(sizes, iota.step, as_all_columns_before(ir, pace)));
    iota.count = as_new_columns(ir, pace);
    as_stream_node(ir, node, NULL, &iota, iota.count, &(as_flow){.pace = pace, .chunk_pace = pace});
}

const as_op as_iota_op = {
    .name = "iota",
    .attribute_bytes = sizeof(as_iota),
    .fields = (const as_op_field[]){{AS_FIELD(as_iota, start)}, {AS_FIELD(as_iota, step)}, {0}},
    .arithmetic = AS_COMPUTES,
    .infer = infer,
    .fold = fold,
    .lower = lower,
    .stream = stream,
    .starts_flows = true,
};

as_value *as_ir_iota(as_ir *ir, as_dtype dtype, as_size start, as_size step, as_size count) {
    return as_ir_apply(ir, &as_iota_op, NULL, 0, &(as_iota){dtype, start, step, count});
}
