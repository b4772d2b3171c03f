/*
 * gather and scatter, which move slices of `inner` elements of any type between the places of `a` and a list
 * of positions. All operands are packed, and there is no epilogue.
 *
 * The positions are those of six nested loops. Position p reads tuple p % tuples of `indices`, which has
 * `depth` integers. Integer j is below limit j, and counts from there if it is negative. The position's place
 * is
 *
 *     sum of (loop d's counter * stride d)  +  step * (the tuple as one number whose radixes are the limits)
 *
 *   gather    out[p] = a[place]
 *   scatter   out = a, and then for each p in rising order, out[place] = combine(out[place], updates[p]).
 *             Floats combine in f32, and are rounded once.
 *
 * With an index out of range, a gather gives zeros and a scatter skips the update. Both raise the layer's
 * flag.
 */
#ifndef AS_OPS_INDEXING_H
#define AS_OPS_INDEXING_H

#include "core/ir/steps.h"
#include "core/ops/kind.h"
#include "core/ops/ops.h"

extern const as_layer_kind as_gather_layer, as_scatter_layer;

enum {
    AS_OPERAND_INDICES = AS_OPERAND_EXTRA
};

enum {
    AS_INDEXING_LENGTH, /* AS_MAX_RANK of each of these three */
    AS_INDEXING_STRIDE = AS_INDEXING_LENGTH + AS_MAX_RANK,
    AS_INDEXING_LIMIT = AS_INDEXING_STRIDE + AS_MAX_RANK,
    AS_INDEXING_STEP = AS_INDEXING_LIMIT + AS_MAX_RANK,
    AS_INDEXING_TUPLES,
    AS_INDEXING_PLACES,
    AS_INDEXING_INNER,
    AS_INDEXING_SIZE_COUNT
};
#define AS_SIX_NAMES(name) name "0", name "1", name "2", name "3", name "4", name "5"
#define AS_INDEXING_SIZES                                                                                    \
    AS_SIX_NAMES("length"), AS_SIX_NAMES("stride"), AS_SIX_NAMES("limit"), "step", "tuples", "places", "inner"

/* A scatter's mode is an as_scatter_mode, and a gather's is 0. */
enum {
    AS_INDEXING_DEPTH = 1
};

/* The place of a position, or -1 if an index is out of range. `tuple` holds its `depth` indices. */
int64_t as_indexed_place(const int64_t *sizes, int64_t position, const int64_t *tuple, int64_t depth);

/* The hooks of both kinds. */
as_status as_indexing_validate(const as_layer *layer, as_error *error);
double as_indexing_extent(const as_layer *layer, const int64_t *sizes);
void as_indexing_test_inputs(const as_layer *layer, const int64_t *sizes, int operand,
                             as_test_values *values);

/* The graph halves. A node's attributes are an as_indexing, and its first inputs the data and the indices. */

extern const as_op_field as_indexing_fields[];
/* Checks those two inputs, and gives the shape of what a gather takes and of what a scatter puts. */
as_shape as_indexed_shape(as_ir *ir, const as_ir_node *node);
/* A step with its sizes and attributes, and nothing else. */
as_ir_step as_indexing_step(as_ir *ir, const as_ir_node *node);
/* An input as the kernels need it. */
as_view as_indexing_operand(as_ir *ir, const as_value *value);

#endif
