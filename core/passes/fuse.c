/*
 * Each step that is not yet in a layer becomes the root of one, and takes in the maps that follow from its
 * result for as long as the epilogue has room and at most two results are needed elsewhere. Afterwards the
 * steps are the roots, in the order in which they run.
 *
 * Steps are taken by depth, so a sum of two branches joins the deeper one and the other can run beside it. A
 * map that only feeds another waits for it, and joins whichever layer takes that one.
 */
#include <stdlib.h>

#include "core/base/integer.h"
#include "core/passes/group.h"
#include "core/passes/passes.h"

enum {
    MAX_TRIES = 96
};

typedef struct ranked_step {
    int32_t depth, step;
} ranked_step;

typedef struct fuser {
    as_ir *ir;
    ranked_step *order;
    int32_t *position;        /* by step, in `order` */
    int32_t *unfused_writers; /* by buffer */
} fuser;

static int compare_ranks(const void *left, const void *right) {
    const ranked_step *a = left;
    const ranked_step *b = right;
    return a->depth != b->depth ? a->depth - b->depth : a->step - b->step;
}

static int32_t buffer_id(const as_view *view) {
    return view->buffer ? view->buffer->id : 0;
}

static void rank_steps(const fuser *state, int32_t *buffer_depths) {
    as_ir *ir = state->ir;
    for (int32_t i = 0; i < ir->step_count; i++) {
        const as_ir_step *step = ir->steps[i];
        int32_t depth = 0;
        for (int32_t j = 0; j < step->operand_count; j++) {
            depth = (int32_t)as_max(depth, buffer_depths[buffer_id(&step->operands[j])]);
        }
        state->order[i] = (ranked_step){depth + !step->kind->is_map, i};
        for (int32_t j = 0; j < step->result_count; j++) {
            const as_ir_buffer *result = step->results[j].buffer;
            if (result) {
                buffer_depths[result->id] = (int32_t)as_max(buffer_depths[result->id], state->order[i].depth);
                state->unfused_writers[result->id]++;
            }
        }
    }
    for (int32_t i = ir->step_count - 1; i >= 0; i--) {
        const as_ir_step *reader = as_only_reader(ir, ir->steps[i]);
        state->order[i].depth = state->order[reader ? reader->index : i].depth;
    }
    qsort(state->order, (size_t)ir->step_count, sizeof *state->order, compare_ranks);
    for (int32_t i = 0; i < ir->step_count; i++) {
        state->position[state->order[i].step] = i;
    }
}

/* The first reader of the group's results that stands after this position, or NULL. */
static as_ir_step *next_reader(const fuser *state, const as_fused_group *group, int32_t *position) {
    int32_t first = state->ir->step_count;
    for (int32_t i = 0; i < group->member_count; i++) {
        for (const as_use *use = group->members[i].step->results[0].buffer->uses; use; use = use->earlier) {
            int32_t at = state->position[use->step->index];
            first = at > *position && at < first ? at : first;
        }
    }
    *position = first;
    return first < state->ir->step_count ? state->ir->steps[state->order[first].step] : NULL;
}

/* More results may be needed on the way than at the end, so it goes on and keeps the last group that fits. */
static void grow(const fuser *state, as_fused_group *best) {
    as_fused_group current = *best;
    int32_t position = state->position[best->root->index];
    for (int tries = 0; tries < MAX_TRIES; tries++) {
        as_ir_step *step = next_reader(state, &current, &position);
        if (!step) {
            return;
        }
        as_fused_group trial = current;
        if (as_group_add(&trial, step)) {
            current = trial;
            *best = as_group_fits(&current) ? current : *best;
        }
    }
}

static void fuse_from(const fuser *state, as_ir_step *root) {
    as_ir *ir = state->ir;
    ir->origin = root->origin;
    as_fused_group group;
    as_group_start(&group, ir, state->unfused_writers, root);
    bool can_grow = root->kind->has_epilogue && as_writes_whole(ir, root);
    if (can_grow) {
        grow(state, &group);
    }
    as_group_choose_results(&group);
    if (can_grow) {
        as_group_absorb_copy(&group);
    }
    root->root = root;
    for (int32_t i = 0; i < group.member_count; i++) {
        as_ir_step *member = group.members[i].step;
        for (int32_t j = 0; j < member->result_count; j++) {
            state->unfused_writers[buffer_id(&member->results[j])] -= member->results[j].buffer != NULL;
        }
        if (member != root) {
            as_add_member(root, member);
        }
    }
    root->fusion = as_ir_allocate(ir, 1, sizeof *root->fusion);
    if (root->fusion) {
        *root->fusion = group.fusion;
    }
}

/* A root that must run before this one and is not placed yet, or NULL. */
static as_ir_step *find_missing(const as_ir_step *root, const bool *placed, as_ir_step **unchecked_writers) {
    const as_fusion *fusion = root->fusion;
    for (int32_t i = 0; i < root->operand_count + fusion->epilogue.side_count; i++) {
        const as_view *view =
            i < root->operand_count ? &root->operands[i] : &fusion->sides[i - root->operand_count];
        for (as_ir_step **writer = &unchecked_writers[buffer_id(view)]; *writer;
             *writer = (*writer)->results[0].buffer == view->buffer ? (*writer)->earlier_writer : NULL) {
            if (!placed[(*writer)->root->index]) {
                return (*writer)->root;
            }
        }
    }
    return NULL;
}

/* Keeps to the model's order as far as fusion allows, since its author's order tends to free memory early. */
static void order_roots(as_ir *ir) {
    as_ir_step **ordered = as_ir_allocate(ir, ir->step_count, sizeof(as_ir_step *));
    as_ir_step **waiting = as_ir_allocate(ir, ir->step_count, sizeof(as_ir_step *));
    as_ir_step **unchecked_writers = as_ir_allocate(ir, ir->buffer_count, sizeof(as_ir_step *));
    bool *placed = as_ir_allocate(ir, ir->step_count, sizeof *placed);
    if (!placed) {
        return;
    }
    for (int32_t i = 0; i < ir->step_count; i++) {
        for (int32_t j = 0; j < ir->steps[i]->result_count; j++) {
            const as_ir_buffer *result = ir->steps[i]->results[j].buffer;
            unchecked_writers[result ? result->id : 0] = result ? result->writer : NULL;
        }
    }
    int32_t ordered_count = 0;
    for (int32_t i = 0; i < ir->step_count; i++) {
        int32_t count = 0;
        if (ir->steps[i]->fusion && !placed[i]) {
            waiting[count++] = ir->steps[i];
        }
        while (count > 0) {
            as_ir_step *missing = find_missing(waiting[count - 1], placed, unchecked_writers);
            if (missing) {
                waiting[count++] = missing;
            } else {
                ordered[ordered_count++] = waiting[--count];
                placed[waiting[count]->index] = true;
            }
        }
    }
    ir->steps = ordered;
    ir->step_count = ordered_count;
}

void as_pass_fuse(as_ir *ir) {
    const fuser state = {
        .ir = ir,
        .order = as_ir_allocate(ir, ir->step_count, sizeof *state.order),
        .position = as_ir_allocate(ir, ir->step_count, sizeof *state.position),
        .unfused_writers = as_ir_allocate(ir, ir->buffer_count, sizeof *state.unfused_writers),
    };
    int32_t *buffer_depths = as_ir_allocate(ir, ir->buffer_count, sizeof *buffer_depths);
    if (as_failed(ir)) {
        return;
    }
    rank_steps(&state, buffer_depths);
    for (int32_t i = 0; i < ir->step_count && !as_failed(ir); i++) {
        as_ir_step *step = ir->steps[state.order[i].step];
        if (!step->root) {
            fuse_from(&state, step);
        }
    }
    order_roots(ir);
}
