/* A layer that is being fused: a root step, and the maps that have joined its epilogue so far. */
#ifndef AS_PASSES_GROUP_H
#define AS_PASSES_GROUP_H

#include "core/ir/steps.h"

/* A step of the layer, and the operation of the epilogue that holds its result. */
typedef struct as_fused_member {
    as_ir_step *step;
    int32_t operation;
    int32_t outside_uses;
} as_fused_member;

typedef struct as_fused_group {
    as_ir *ir;
    const int32_t *unfused_writers; /* by buffer: its writers that are in no layer yet */
    as_ir_step *root;
    as_fusion fusion;
    int32_t side_operations[AS_MAX_SIDES];
    as_fused_member members[AS_MAX_OPERATIONS];
    int32_t member_count, feeder_count;
} as_fused_group;

void as_group_start(as_fused_group *group, as_ir *ir, const int32_t *unfused_writers, as_ir_step *root);
/* Appends a map that reads one of the group's results. After false the group is spoilt. */
bool as_group_add(as_fused_group *group, as_ir_step *map);
/* Whether one layer can store all the results that are needed elsewhere. */
bool as_group_fits(const as_fused_group *group);
/* Sets the fusion's results. */
void as_group_choose_results(as_fused_group *group);
/* A map whose result is only copied, to another layout or into a Concat, writes it there itself. */
void as_group_absorb_copy(as_fused_group *group);

/* The map of the same size that alone reads a map's result, or NULL. */
as_ir_step *as_only_reader(as_ir *ir, const as_ir_step *step);

#endif
