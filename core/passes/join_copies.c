/* The copies that are left of a Concat become one layer, in the place of the last. */
#include "core/ops/join.h"
#include "core/ops/lowering.h"
#include "core/passes/passes.h"
#include "core/passes/users.h"

static bool can_join(as_ir *ir, const as_ir_step *layer) {
    as_row_copy unused;
    return as_is_copy(layer) && as_copies_rows(ir, layer, &unused);
}

/* The copies are the latest first. */
static void join(as_ir *ir, as_ir_step *const *copies, int32_t count, bool *is_dropped) {
    for (int32_t i = 1; i < count; i++) {
        is_dropped[copies[i]->index] = true;
    }
    if (count > 1) {
        ir->steps[copies[0]->index] = as_join_copies(ir, copies, count);
    }
}

static void join_writers(as_ir *ir, const as_usage *usage, bool *is_dropped) {
    as_ir_step *copies[AS_MAX_JOINED];
    int32_t count = 0;
    for (const as_user *user = usage->users; user && !as_failed(ir); user = user->next) {
        ir->origin = user->layer->origin;
        if (user->slot != AS_OPERAND_OUT || !can_join(ir, user->layer)) {
            continue;
        }
        if (count == AS_MAX_JOINED || (count > 0 && copies[0]->stage != user->layer->stage)) {
            join(ir, copies, count, is_dropped);
            count = 0;
        }
        copies[count++] = user->layer;
    }
    join(ir, copies, count, is_dropped);
}

void as_pass_join_copies(as_ir *ir) {
    const as_usage *usages = as_list_users(ir);
    bool *is_dropped = as_ir_allocate(ir, ir->step_count, sizeof *is_dropped);
    for (int32_t id = 0; id < ir->buffer_count && !as_failed(ir); id++) {
        join_writers(ir, &usages[id], is_dropped);
    }
    as_drop_layers(ir, is_dropped);
}
