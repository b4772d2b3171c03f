/* What the operators' `lower` functions share, and what the passes over steps need of them. */
#ifndef AS_OPS_LOWERING_H
#define AS_OPS_LOWERING_H

#include "core/ir/steps.h"

/* map.c */

/* Adds a step that converts as as_ir_cast does. Both views have the same shape. */
void as_add_copy(as_ir *ir, as_view to, as_view from, bool only_moves);
/* Adds a step for an operation on one or two views of the same shape, and gives its result. */
as_view as_add_map(as_ir *ir, as_operation operation, const as_view *operands, int32_t count, as_dtype dtype,
                   as_order order);
/* The same elements in a buffer of their own. Those who need the same copy share it. */
as_view as_copy_of(as_ir *ir, as_view view, as_dtype dtype, as_order order);
/* Such a copy in the view's own type and order, if a layer has needed one: only that can be a side of any
 * layer. */
as_view as_packed_if_copied(as_ir *ir, as_view view);
/*
 * The elements packed in this order at the start of a buffer, as most layers need their operands: a copy if
 * need be. A constant is left as it is, to be packed when its layer is written.
 */
as_view as_operand_in(as_ir *ir, as_view view, as_order order);
/* The same, in the precision's own type. */
as_view as_activation_in(as_ir *ir, as_view view, as_order order);
/* The value's view, unless that is of the counter, which only a copy can read. */
as_view as_view_in_memory(as_ir *ir, const as_value *value);
/* The operation that wraps an integer to a type of under 64 bits. False for other types. */
bool as_wrap_for(as_dtype dtype, as_operation *out);

/* elementwise.c: a constant laid out in this order, but for what it repeats. Other views stay as they are. */
as_view as_constant_in(as_ir *ir, as_view view, as_order order);

/* A copy of runs of neighbours. `vector` always divides all but the rows. */
typedef struct as_row_copy {
    as_size rows, length, from, from_pitch, to, to_pitch;
    int64_t vector;
} as_row_copy;
/* Whether a layer that is a copy is such a one. */
bool as_copies_rows(as_ir *ir, const as_ir_step *copy, as_row_copy *out);

/* join.c */

/* The layer that does the work of those copies, which copy rows to one buffer. */
as_ir_step *as_join_copies(as_ir *ir, as_ir_step *const *copies, int32_t count);

/* conv.c */

struct as_geometry;
/* `x` and `filter` are in the order of memory. */
void as_add_conv(as_ir *ir, const struct as_geometry *geometry, const as_size *sizes, as_view x,
                 as_view filter, as_view out);
/* False unless the step is a convolution. */
bool as_step_geometry(const as_ir_step *step, struct as_geometry *out);
void as_set_step_geometry(as_ir_step *step, const struct as_geometry *geometry);

/* plane.c */

/* One or two axes that a layer changes, and their new lengths. With one, axes[0] is AS_NONE. */
typedef struct as_plane {
    int32_t axes[2];
    as_size lengths[2];
} as_plane;

/* The `slice_length` of their steps. */
int64_t as_plane_slice_length(const as_ir_step *step, as_operand operand);
/* Takes the last two axes off a set of them. */
as_plane as_next_plane(unsigned *axis_bits, const as_size *lengths);
/* Sets the step's operand, result and common sizes, and adds it. It keeps the layout that x has. */
as_view as_add_plane_step(as_ir *ir, as_ir_step *step, as_view x, as_plane changed, const as_value *result);

/* reduce.c */

/* Gives the step its operands, results and sizes from a node whose attributes are an as_reduction, and adds
 * it. */
void as_add_reduction_step(as_ir *ir, const as_ir_node *node, as_ir_step step);

/* resize.c */

struct as_resampling;
/* For the `infer` of a node whose attributes start with an as_resampling. */
void as_infer_resampling(as_ir *ir, const as_ir_node *node);
/* Sets the step's sizes that say where the samples of the changed axes lie. */
void as_place_samples(as_ir *ir, as_ir_step *step, const struct as_resampling *resampling, as_plane changed);

/* runs.c */

/* Some axes of a tensor, side by side in memory from position `first` up to `end`. */
typedef struct as_axis_run {
    as_order order;
    int32_t first, end;
} as_axis_run;

/* Keeps the order that x has if it will do, and otherwise puts the axes last. */
as_axis_run as_find_run(const as_ir *ir, const as_view *x, unsigned axis_bits, bool must_be_last);
/*
 * Adds the step of a layer that works along one axis of the node's first input, and makes all its outputs.
 * It sets the first three sizes: outer, length and inner.
 */
void as_add_line_step(as_ir *ir, const as_ir_node *node, int32_t axis, as_ir_step step);

#endif
