/* For the passes after `fuse`, whose steps are layers. A buffer's own list of uses is of the steps before it.
 */
#ifndef AS_PASSES_USERS_H
#define AS_PASSES_USERS_H

#include "core/ir/steps.h"

/* A layer that reads or writes a buffer. The slot is AS_OPERAND_EXTRA for any that as_fused_buffer does not
 * know. */
typedef struct as_user {
    as_ir_step *layer;
    as_operand slot;
    struct as_user *next;
} as_user;

typedef struct as_usage {
    as_user *users; /* the latest first */
    int32_t count;
} as_usage;

static inline bool as_user_writes(const as_user *user) {
    return user->slot == AS_OPERAND_OUT || user->slot == AS_OPERAND_OUT2;
}

/* By buffer, or NULL after a fault. It also numbers the layers. */
as_usage *as_list_users(as_ir *ir);
/* `is_dropped` is by layer. */
void as_drop_layers(as_ir *ir, const bool *is_dropped);
/* Whether the layer only moves elements, from an input or from another layer's result. */
bool as_is_copy(const as_ir_step *layer);

#endif
