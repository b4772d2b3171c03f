/*
 * What a graph becomes on its way to a network: steps over strided views of buffers.
 *
 *   lower.c, lower_*.c   turn each node into views, steps or constants, and choose layouts
 *   simplify.c           drops dead steps, folds scales into filters, and stores fewer activations
 *   fuse.c               gathers pointwise steps into the chain of an earlier step
 *   reuse.c              finds the residuals that can be overwritten
 *   emit*.c              write the layers and their weights
 *
 * The first fault stays in the program. After one, every function is still safe and gives a placeholder.
 */
#ifndef AS_MODEL_PROGRAM_H
#define AS_MODEL_PROGRAM_H

#include "core/base/error.h"
#include "core/model/graph.h"
#include "core/ops/conv.h"

enum {
    AS_PROBE_COUNT = 64,
    AS_MAX_LENGTHS = 256,
    AS_MAX_PROGRAM_STEPS = 1 << 16,
    AS_MAX_PROGRAM_EXPRS = 1 << 16,
    AS_MAX_PROGRAM_BUFFERS = 1 << 19,
    AS_MAX_SIZE_ELEMENTS = 1 << 12, /* of a tensor of sizes */
    /* Folding and packing may make so many elements for each that the model holds, and so many more. */
    AS_BUDGET_FACTOR = 16,
    AS_BUDGET_BASE = 1 << 24
};

/* An exact fraction, whose denominator is above 0. */
typedef struct as_number {
    as_expr top, bottom;
} as_number;

typedef enum as_buffer_kind {
    AS_BUFFER_CONSTANT, /* floating-point, known now */
    AS_BUFFER_SIZES,    /* integers, or floats made from sizes: known on the host at each call */
    AS_BUFFER_COUNTER,  /* no memory: element i is i */
    AS_BUFFER_INPUT,
    AS_BUFFER_INTERNAL,
    AS_BUFFER_OUTPUT
} as_buffer_kind;

/* Element [i, j, ...] is at offset + i * strides[0] + j * strides[1] + ... of the buffer. */
typedef struct as_view {
    int32_t buffer, rank;
    as_expr dims[AS_MAX_RANK], strides[AS_MAX_RANK], offset;
} as_view;

/* A view's dimensions, from the outermost in memory to the innermost. */
typedef struct as_order {
    int32_t axes[AS_MAX_RANK];
} as_order;

typedef struct as_program_buffer {
    as_buffer_kind kind;
    const char *name;
    as_dtype dtype; /* of sizes: i64, or f32 if they may be fractions */
    int32_t rank;
    as_expr dims[AS_MAX_RANK], elements;
    as_literal literal; /* a constant's */
    as_number *numbers; /* sizes' */
    int32_t writer;     /* the last step that writes it */
    int32_t use;        /* the last use of it */
    int32_t use_count;
    int32_t replaces; /* a buffer whose tensor it takes over, or AS_NONE */
    int32_t tensor;   /* in the network, once emitted */
    as_view packed;   /* of a constant: the view that `tensor` holds */
} as_program_buffer;

/* The steps that read a buffer, as a list. */
typedef struct as_use {
    int32_t step, previous;
} as_use;

/* One operator with no chain, or, if `op` is a map, one link of a chain. */
typedef struct as_program_step {
    const as_layer_kind *op;
    const as_graph_node *node;
    /* A map's views all have the same dimensions. Those of the others are in the order of memory. */
    as_view operands[2], out;
    int32_t operand_count;
    as_operation link; /* a map's; AS_EW_VALUE copies */
    float undo[2];     /* if not 0, the operand first goes through a leaky ReLU of this slope */
    as_expr sizes[AS_MAX_SIZES / 2];
    int64_t attributes[AS_MAX_ATTRIBUTES];
    int32_t previous_writer; /* of the same buffer */

    /* A convolution's, for each output channel; NULL for 1 and for 0. */
    double *scale, *bias;

    bool live;
    int32_t host;        /* the step whose layer does this one's work */
    int32_t next_member; /* of the same layer */
} as_program_step;

typedef struct as_program {
    as_arena arena;
    as_precision precision;
    as_dtype dtype; /* of activations */
    int32_t opset;
    const as_graph_node *node; /* that is being lowered */
    as_error fault;

    const char *axes[AS_MAX_AXES];
    int32_t axis_count;
    as_exprs exprs;
    as_expr zero, one;
    int64_t size_work; /* the steps of arithmetic on sizes so far, most of which make no new expression */
    as_rule *rules;
    int32_t rule_count;
    as_map known_rules; /* by as_pair_key */
    int64_t **probes;   /* for each expression, its values at AS_PROBE_COUNT sample sizes */
    int32_t probed_count;
    as_map sweeps; /* by as_pair_key: 1 if two expressions agreed over a run of sizes, else 0 */
    int64_t swept_nodes;
    uint64_t valid_probes;           /* a bit for each sample that the rules so far allow */
    as_expr lengths[AS_MAX_LENGTHS]; /* the distinct dimensions so far */
    int32_t length_count;

    as_program_buffer *buffers;
    as_program_step *steps;
    as_use *uses;
    int32_t *outputs; /* buffers */
    int32_t buffer_count, step_count, use_count, output_count;
    int64_t element_budget; /* that folding and packing may still make, since a small file can ask for any */
} as_program;

/* The two buffers that every program starts with. */
enum {
    AS_PLACEHOLDER,
    AS_COUNTER
};

/* program.c: faults, memory, buffers and steps. */

void as_program_start(as_program *program, as_precision precision);
static inline bool as_failed(const as_program *program) {
    return program->fault.status != AS_OK || program->exprs.failed;
}
/* The first keeps its status and text. They give false. */
bool as_refuse(as_program *program, as_status status, const char *format, ...) AS_PRINTF(3, 4);
#define as_invalid(program, ...) (as_refuse(program, AS_INVALID_MODEL, __VA_ARGS__), false)
#define as_unsupported(program, ...) (as_refuse(program, AS_UNSUPPORTED, __VA_ARGS__), false)
bool as_out_of_memory(as_program *program);
/* Zeroed, or NULL after a fault. */
void *as_program_allocate(as_program *program, int64_t count, size_t item_bytes);
/* Takes from the budget, or fails. */
bool as_spend(as_program *program, int64_t elements);
/* Adds a key that is absent, or fails. */
void as_remember(as_program *program, as_map *map, uint64_t key, int32_t value);

static inline as_program_buffer *as_buffer_of(const as_program *program, const as_view *view) {
    return &program->buffers[view->buffer];
}
static inline bool as_on_host(const as_program *program, const as_view *view) {
    return as_buffer_of(program, view)->kind <= AS_BUFFER_SIZES;
}
/* A view of a new buffer, with the dimensions of `shape`, packed in this order. */
as_view as_new_buffer(as_program *program, as_buffer_kind kind, as_dtype dtype, const as_view *shape,
                      as_order order);
as_view as_new_result(as_program *program, const as_view *shape, as_order order);
void as_add_step(as_program *program, const as_program_step *step);
void as_add_use(as_program *program, int32_t buffer, int32_t step);
/* Adds a step to those that a host's layer is named after. */
void as_add_member(as_program *program, int32_t host, int32_t member);

/* pointwise.c: maps. Those of constants are done at once. */

/* The result of a link on one or two views, which are broadcast. */
as_view as_unary(as_program *program, as_operation link, as_view a);
as_view as_binary(as_program *program, as_elementwise op, as_view a, as_view b);
/* Both have the same dimensions. If `to` is on the host, so is `from`. */
void as_copy(as_program *program, as_view to, as_view from);
/* The same elements, packed in this order at the start of a buffer of the program's type; a copy if need be.
 * A constant is left as it is, to be packed when its layer is written. */
as_view as_operand_in(as_program *program, as_view view, as_order order);
/* A new buffer with the same elements: on the host if they are there, and not too many. */
as_view as_copy_of(as_program *program, as_view view, as_order order);

/* sizes.c: expressions and rules. */

as_expr as_size(as_program *program, int64_t value);
as_expr as_sum(as_program *program, as_expr a, as_expr b);
as_expr as_difference(as_program *program, as_expr a, as_expr b);
as_expr as_product(as_program *program, as_expr a, as_expr b);
as_expr as_size_op(as_program *program, as_expr_op op, as_expr a, as_expr b);
as_expr as_size_with(as_program *program, as_expr_op op, as_expr a, int64_t b);
bool as_is(const as_program *program, as_expr expr, int64_t value);
bool as_known(const as_program *program, as_expr expr, int64_t *value);
/* The value at a typical size. */
int64_t as_typical(as_program *program, as_expr expr);
/* Whether two expressions are equal. It is found by sampling, and a rule holds each call to a "yes". */
bool as_same(as_program *program, as_expr a, as_expr b);
/* A constant or an earlier dimension that is as_same, else the expression. */
as_expr as_simplest(as_program *program, as_expr expr);
/* a / b where b divides a and is not 0. The caller adds the rule that the product is a. */
as_expr as_exact_quotient(as_program *program, as_expr a, as_expr b);
void as_note_length(as_program *program, as_expr length);
/* The largest power of two up to `most` that always divides the expression. */
int64_t as_known_factor(const as_program *program, as_expr expr, int64_t most);
/* Rules of the current node. One that no size can meet is a fault. */
void as_require_equal(as_program *program, as_expr wanted, as_expr found, const char *text);
void as_require_at_least(as_program *program, as_expr found, as_expr least, const char *text);

/* view.c: views, none of which moves data. */

as_order as_plain_order(void);
/* Dimension 1 goes last. */
as_order as_channels_last(int32_t rank);
as_order as_order_of(as_program *program, const as_view *view);
/* Moves an axis to a position. */
as_order as_order_move(as_order order, int32_t axis, int32_t position);
int32_t as_order_find(as_order order, int32_t axis);
/* The product of the dimensions from `first` up to `end`. */
as_expr as_span(as_program *program, const as_view *view, int32_t first, int32_t end);
/* The same dimensions and buffer, packed in this order from offset 0. */
as_view as_packed(as_program *program, as_view view, as_order order);
/* At any offset. */
bool as_is_packed(as_program *program, const as_view *view, as_order order);
/* Packed in some order, and all of its buffer. */
bool as_is_whole(as_program *program, const as_view *view);
bool as_same_view(as_program *program, const as_view *a, const as_view *b);
/* Whether a map's operand lies in its buffer exactly as the result does, which is whole. */
bool as_is_aligned(as_program *program, const as_view *operand, const as_view *out);
/* Whether it has just one element for each of the innermost `channels` of the result, from offset 0. */
bool as_is_by_channel(as_program *program, const as_view *operand, const as_view *out, as_expr channels);
/* Dimension d of the result is dimension order.axes[d]. */
as_view as_permute(as_view view, as_order order);
/* Adds a dimension of 1, below AS_MAX_RANK; drops a dimension, keeping its first index. */
as_view as_insert_axis(as_program *program, as_view view, int32_t axis);
as_view as_remove_axis(as_view view, int32_t axis);
as_view as_narrow(as_program *program, as_view view, int32_t axis, as_expr start, as_expr length);
/* Requires a dimension to have this length, and restates the view in its terms. */
as_view as_with_length(as_program *program, as_view view, int32_t axis, as_expr length, const char *text);
/* Widens `shape` to what it and `other` broadcast to. A length that is not fixed is taken not to be 1. */
void as_broadcast_shape(as_program *program, as_view *shape, const as_view *other);
as_view as_broadcast(as_program *program, as_view view, const as_view *shape);
/* Gives `view` the dimensions of `shape`, if strides can. */
bool as_try_reshape(as_program *program, as_view *view, const as_view *shape);
/* The order of the one that a joint result should follow. */
as_order as_joint_order(as_program *program, const as_view *views, int32_t count);

/* host.c: constants and tensors of sizes. */

/* Goes through the elements of a view on the host, in the order of its dimensions. */
typedef struct as_walk {
    int64_t count, at; /* `at` is the current element's place in the buffer */
    int32_t rank;
    int64_t dims[AS_MAX_RANK], strides[AS_MAX_RANK], index[AS_MAX_RANK];
} as_walk;

/* False, with no elements, unless the view is on the host and does not depend on sizes. */
bool as_walk_start(const as_program *program, const as_view *view, as_walk *walk);
static inline void as_walk_next(as_walk *walk) {
    for (int32_t d = walk->rank - 1; d >= 0; d--) {
        walk->at += walk->strides[d];
        if (++walk->index[d] < walk->dims[d]) {
            return;
        }
        walk->at -= walk->strides[d] * walk->dims[d];
        walk->index[d] = 0;
    }
}

as_view as_literal_view(as_program *program, const as_literal *literal, const char *name);
as_view as_scalar(as_program *program, double value);
/* True for a constant whose elements are all one and the same of its buffer. */
bool as_is_scalar(const as_program *program, const as_view *view, float *value);
/* A new constant, or new sizes of `dtype`, with room for its elements. The dimensions must be fixed. */
as_view as_new_constant(as_program *program, const as_view *shape, as_order order);
as_view as_new_sizes(as_program *program, as_dtype dtype, const as_view *shape);
/* Whether a result of this shape, made from `elements` on the host, should be made on the host too. */
bool as_worth_folding(const as_program *program, const as_view *shape, int64_t elements);
void as_copy_on_host(as_program *program, as_view to, as_view from);
/* Element `at` of a host buffer. A float becomes the simplest fraction that rounds to it. */
as_number as_number_at(as_program *program, int32_t buffer, int64_t at);
as_number as_fraction(as_program *program, as_expr top, as_expr bottom);
/* Sizes become a constant, or a tensor on the device if they change. Other views stay as they are. */
as_view as_real(as_program *program, as_view view);

/* The passes after lowering. */

void as_simplify(as_program *program);
bool as_step_is_conv(const as_program_step *step);
as_geometry as_step_geometry(const as_program_step *step);

/* A layer in the making. Views of `sides` have the dimensions of the host's `out`, if that is a map. */
typedef struct as_fusion {
    as_epilogue epilogue;
    as_view a, sides[AS_MAX_SIDES], out;
    int32_t out2; /* a buffer, or AS_NONE */
} as_fusion;

/* Sets each live step's host, and gives each host's fusion, by step. */
as_fusion **as_fuse(as_program *program);
/* Fills the sizes and attributes of a map's layer, with the program's expressions. */
void as_lay_out_map(as_program *program, const as_fusion *fusion, as_layer *layer);
/* Writes a walk's elements, times the scale of `conv` unless that is NULL. False if one is too large. */
bool as_pack_constant(const as_literal *literal, as_walk walk, const as_program_step *conv, as_dtype dtype,
                      void *data);
/* Lets convolutions write over a residual that nothing needs after them: sets their results' `replaces`. */
void as_reuse_residuals(as_program *program, as_fusion *const *fusions);
as_status as_emit(as_program *program, as_fusion *const *fusions, as_network *network, as_error *error);

#endif
