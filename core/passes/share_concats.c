/*
 * Gives a Concat fewer and longer parts. One that starts with all the parts of an earlier one, as in a dense
 * block, takes that one as its first part, and neighbouring slices of a value become one. The nest pass can
 * then put each part inside the next, so that nothing is copied.
 */
#include <string.h>

#include "core/base/hash.h"
#include "core/ops/ops.h"
#include "core/passes/passes.h"

/* A Concat as the model has it, and the value that now stands for it. */
typedef struct known_concat {
    as_value *const *parts;
    int32_t count, axis;
    as_value *value;
} known_concat;

typedef struct history {
    known_concat *concats;
    int32_t count;
    as_map places; /* in `concats`, by the hash of the axis and the parts */
} history;

static uint64_t hash_part(uint64_t hash, const as_value *part) {
    return as_hash_word(hash, (uint64_t)part->id);
}

/* The earlier Concat that has the most of this one's first parts, and no others. Also gives this one's hash.
 */
static const known_concat *find_start(const history *past, const known_concat *own, uint64_t *hash) {
    const known_concat *longest = NULL;
    *hash = (uint64_t)own->axis;
    for (int32_t count = 1; count <= own->count; count++) {
        *hash = hash_part(*hash, own->parts[count - 1]);
        int32_t place = as_map_get(&past->places, *hash);
        if (place != AS_NONE && past->concats[place].count == count) {
            longest = &past->concats[place];
        }
    }
    bool is_same = longest && longest->axis == own->axis &&
                   memcmp((const void *)longest->parts, (const void *)own->parts,
                          (size_t)longest->count * sizeof(as_value *)) == 0;
    return is_same ? longest : NULL;
}

static const as_slicing *run_along(const as_value *value, int32_t axis) {
    const as_slicing *slice = as_made_by(value, &as_slice_op);
    return slice && slice->axis == axis && slice->step == 1 ? slice : NULL;
}

/* The slice that covers both, or NULL unless the second follows the first in the same value. */
static as_value *join_slices(as_ir *ir, const as_value *first, const as_value *second, int32_t axis) {
    const as_slicing *a = run_along(first, axis);
    const as_slicing *b = run_along(second, axis);
    if (!a || !b || first->producer->inputs[0] != second->producer->inputs[0] ||
        !as_proves_equal(&ir->sizes, as_add(&ir->sizes, a->start, a->length), b->start)) {
        return NULL;
    }
    return as_ir_slice(ir, first->producer->inputs[0], axis, a->start,
                       as_add(&ir->sizes, a->length, b->length), 1);
}

/* NULL if it keeps its parts. */
static as_value *with_fewer_parts(as_ir *ir, const known_concat *own, const known_concat *start) {
    as_value **parts = as_ir_allocate(ir, own->count, sizeof(as_value *));
    if (!parts) {
        return NULL;
    }
    int32_t count = 1;
    parts[0] = start ? start->value : own->parts[0];
    for (int32_t i = start ? start->count : 1; i < own->count; i++) {
        as_value *joined = join_slices(ir, parts[count - 1], own->parts[i], own->axis);
        count += !joined;
        parts[count - 1] = joined ? joined : own->parts[i];
    }
    return count < own->count ? as_ir_concat(ir, parts, count, own->axis) : NULL;
}

static as_value *share(as_ir *ir, const as_ir_node *node, void *context) {
    history *past = context;
    const as_joining *joining = as_made_by(node->outputs[0], &as_concat_op);
    if (!joining || node->outputs[0]->known) {
        return NULL;
    }
    known_concat own = {node->inputs, node->input_count, (int32_t)joining->axis, NULL};
    uint64_t hash;
    as_value *shorter = with_fewer_parts(ir, &own, find_start(past, &own, &hash));
    own.value = shorter ? shorter : node->outputs[0];
    if (!as_map_reserve(&ir->arena, &past->places, 1)) {
        as_out_of_memory(ir);
    } else if (as_map_get(&past->places, hash) == AS_NONE) {
        as_map_put(&past->places, hash, past->count);
        past->concats[past->count++] = own;
    }
    return shorter;
}

void as_pass_share_concats(as_ir *ir) {
    history past = {.concats = as_ir_allocate(ir, ir->node_count, sizeof *past.concats)};
    if (!as_failed(ir)) {
        as_ir_rewrite(ir, share, &past);
        as_pass_prune(ir);
    }
}
