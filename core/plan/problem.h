/*
 * A layer's problem is all that its time depends on, and nothing of where it stands in a network or of how
 * its sizes are written. Timings pass from one network to another by it.
 */
#ifndef AS_PLAN_PROBLEM_H
#define AS_PLAN_PROBLEM_H

#include "core/plan/plan.h"

/*
 * A hash of the operator, its attributes, the operands' types, the epilogue, and what kernels are specialised
 * for. It leaves out the epilogue's constants, which may be weights, and the order of its operations.
 */
uint64_t as_problem_form(const as_layer *layer);

/*
 * For each group and then each layer, a hash of the form and of the layer's sizes at the group's samples; 0
 * in a group without samples. Two problems with one hash would only share timings, which any plan may get
 * wrong.
 */
as_status as_problem_keys(as_arena *arena, const as_plan *plan, const uint64_t **out, as_error *error);

#endif
