#include "core/passes/users.h"

static void add_user(as_ir *ir, as_usage *usages, const as_ir_buffer *buffer, as_user user) {
    as_user *added = buffer ? as_ir_allocate(ir, 1, sizeof *added) : NULL;
    if (added) {
        as_usage *own = &usages[buffer->id];
        *added = (as_user){user.layer, user.slot, own->users};
        own->users = added;
        own->count++;
    }
}

as_usage *as_list_users(as_ir *ir) {
    as_usage *usages = as_ir_allocate(ir, ir->buffer_count, sizeof *usages);
    for (int32_t index = 0; usages && index < ir->step_count; index++) {
        as_ir_step *layer = ir->steps[index];
        layer->index = index;
        for (int slot = 0; slot < AS_OPERAND_EXTRA; slot++) {
            add_user(ir, usages, as_fused_buffer(layer, (as_operand)slot),
                     (as_user){layer, (as_operand)slot, NULL});
        }
        for (int32_t i = 1; i < layer->operand_count && !layer->kind->is_map; i++) {
            add_user(ir, usages, layer->operands[i].buffer, (as_user){layer, AS_OPERAND_EXTRA, NULL});
        }
        for (int32_t i = 1; i < layer->result_count; i++) {
            add_user(ir, usages, layer->results[i].buffer, (as_user){layer, AS_OPERAND_EXTRA, NULL});
        }
    }
    return as_failed(ir) ? NULL : usages;
}

void as_drop_layers(as_ir *ir, const bool *is_dropped) {
    int32_t kept = 0;
    for (int32_t i = 0; i < ir->step_count && !as_failed(ir); i++) {
        if (!is_dropped[i]) {
            ir->steps[kept++] = ir->steps[i];
        }
    }
    ir->step_count = kept;
}

bool as_is_copy(const as_ir_step *layer) {
    const as_fusion *fusion = layer->fusion;
    return layer->kind->is_map && fusion->epilogue.out == 0 && !fusion->out2 &&
           fusion->a.buffer->storage >= AS_STORAGE_INPUT &&
           fusion->a.buffer->dtype == fusion->out.buffer->dtype;
}
