/*
 * A stream's residual block reads its input twice: through a window, and delayed for the sum. One splice
 * gives both, from one part of the state. The state is laid out once that is settled.
 */
#include "core/ops/splice.h"
#include "core/passes/passes.h"

void as_pass_join_splices(as_ir *ir) {
    as_ir_step **waiting = as_ir_allocate(ir, ir->buffer_count, sizeof(as_ir_step *)); /* by source */
    for (int32_t i = 0; waiting && i < ir->step_count; i++) {
        as_ir_step *step = ir->steps[i];
        if (as_is_plain_splice(step)) {
            as_ir_step **earlier = &waiting[step->operands[0].buffer->id];
            if (*earlier && as_join_splices(ir, *earlier, step)) {
                as_add_member(*earlier, step);
            }
            *earlier = step->root ? NULL : step;
        }
    }
    as_prune_steps(ir);
    as_place_splices(ir);
}
