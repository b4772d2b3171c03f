/* Lowering for the layers that work along a run of dimensions. */
#include "core/ops/lowering.h"

as_axis_run as_find_run(const as_ir *ir, const as_view *x, unsigned axis_bits, bool must_be_last) {
    as_axis_run found = {
        .order = as_joint_order(ir, x, 1, as_plain_order()), .first = x->rank, .end = x->rank};
    int32_t next_other = x->rank; /* the first other axis that follows one of them */
    bool apart = false;
    for (int32_t position = 0; position < x->rank; position++) {
        int32_t axis = found.order.axes[position];
        if (x->dims[axis] == 1) {
            continue;
        }
        if (axis_bits >> axis & 1) {
            apart = apart || next_other < x->rank;
            found.first = found.first < position ? found.first : position;
        } else if (found.first < position && next_other == x->rank) {
            next_other = position;
        }
    }
    if (!apart && (!must_be_last || next_other == x->rank)) {
        found.end = next_other;
        return found;
    }
    found.first = x->rank;
    for (int32_t axis = 0; axis < x->rank; axis++) {
        if (axis_bits >> axis & 1) {
            found.order = as_order_move(found.order, axis, x->rank - 1);
            found.first--;
        }
    }
    return found;
}
