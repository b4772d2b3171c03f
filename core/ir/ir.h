/*
 * The intermediate representation. It has two forms, one after the other:
 *
 *   graph   nodes over typed values, each value made once, with no layout (this file, build.h)
 *   steps   what the layout pass makes of it: layers over strided views of buffers (steps.h)
 *
 * The first fault stays in `fault`. After one, every function is still safe and gives a placeholder, so a
 * caller checks once at the end.
 */
#ifndef AS_IR_IR_H
#define AS_IR_IR_H

#include <stddef.h>

#include "core/ir/literal.h"
#include "core/ir/shape.h"
#include "core/network/network.h"

enum {
    AS_MAX_VALUES = 1 << 19,
    /* Folding and packing may make so many elements for each that the model holds, and so many more. */
    AS_BUDGET_FACTOR = 16,
    AS_BUDGET_BASE = 1 << 24,
    AS_MAX_DECISIONS = 64
};

typedef struct as_ir as_ir;
typedef struct as_ir_node as_ir_node;
typedef struct as_ir_step as_ir_step;

/* The node of the model that something stands for. Messages and the names of layers come from it. */
typedef struct as_origin {
    const char *op, *name;
    as_stream_context context; /* the stream pass gives each node an origin of its own for this */
} as_origin;

typedef enum as_storage {
    AS_STORAGE_CONSTANT, /* on the host, and known now */
    AS_STORAGE_SIZES,    /* on the host, as sizes: floats among them as as_real_encode gives them */
    AS_STORAGE_COUNTER,  /* no memory: element i is i */
    AS_STORAGE_INPUT,
    AS_STORAGE_TEMPORARY,
    AS_STORAGE_OUTPUT
} as_storage;

/* The steps that read a buffer, the latest first. */
typedef struct as_use {
    as_ir_step *step;
    struct as_use *earlier;
} as_use;

/* A packed array. Before the layout pass, only those on the host exist. */
typedef struct as_ir_buffer {
    int32_t id;
    as_storage storage;
    const char *name;
    as_dtype dtype;
    as_shape shape; /* in the order of memory */
    as_size elements;
    as_literal literal; /* a constant's */
    bool is_in_model;   /* the literal's data are the model's own, and were not computed */
    as_size *sizes;     /* those of AS_STORAGE_SIZES */

    as_ir_step *writer; /* the last step that writes it */
    as_use *uses;
    int32_t use_count;
    struct as_ir_buffer *overwrites; /* a buffer whose memory it takes over, or NULL */
    struct as_ir_buffer *nest;       /* a wider buffer of which it is `slice`, or NULL */
    as_slice slice;
    bool is_nest; /* others lie in its memory */
} as_ir_buffer;

/* Element [i, j, ...] is at offset + i * strides[0] + j * strides[1] + ... of the buffer. */
typedef struct as_view {
    as_ir_buffer *buffer;
    AS_SHAPED;
    as_size strides[AS_MAX_RANK], offset;
} as_view;

/* What a dimension is to the layers that use it. A copy puts the channels innermost. */
typedef enum as_role {
    AS_ROLE_PLAIN,
    AS_ROLE_ITEM,
    AS_ROLE_SPATIAL,
    AS_ROLE_CHANNEL
} as_role;

typedef struct as_value {
    int32_t id;
    as_storage storage; /* a constant, an input or a temporary */
    const char *name;
    as_dtype dtype;  /* as the model has it */
    as_dtype stored; /* on the device. The precision pass sets it. */
    AS_SHAPED;
    as_role roles[AS_MAX_RANK];
    as_ir_node *producer; /* of a temporary */
    /*
     * The host knows the elements of a constant, and of a small temporary that follows from sizes. `view`
     * then holds them. After the layout pass, `view` says where any value lies.
     */
    bool known;
    as_view view;
    as_ir_buffer *port;           /* of an input: the caller's memory, which the layout pass sets */
    struct as_value *on_host;     /* its elements as sizes, once the import has had the host read them */
    struct as_value *replacement; /* see as_ir_rewrite */
    const struct as_flow *flow;   /* in the stream pass, if it grows with the streamed axis */
} as_value;

/* Describes some of an operator's attributes, each of which takes eight bytes. */
typedef struct as_op_field {
    const char *name;
    size_t offset_bytes, bytes;
    const char *const *choices; /* if not NULL, the names of the values from 0, up to a NULL */
    bool is_real;               /* doubles, and otherwise sizes */

    /* If the operator has an ONNX form, the field is one number: the node's attribute of that name. */
    bool is_axis; /* of the first input. The importer checks it, and counts a negative one from the end. */
    bool was_attribute; /* older opsets have the input below as the attribute */
    int32_t input;      /* if not 0, the field is this input instead, which the host must know */
    double absent;      /* its default. That of a choice is the first. */
} as_op_field;
#define AS_FIELD(type, member)                                                                               \
    .name = #member, .offset_bytes = offsetof(type, member), .bytes = sizeof(((type *)0)->member)

/* How an operator takes part in the choice between f32 and a 16-bit precision's own type. */
typedef enum as_arithmetic {
    AS_MOVES,            /* each result is one of the operands' elements, or lies between them */
    AS_COMPUTES,         /* in f32, from operands of any float type */
    AS_SUMMARISES,       /* the same, and its results are statistics */
    AS_MULTIPLIES,       /* fast only on the precision's type, but able to take f32 */
    AS_TAKES_ACTIVATIONS /* its operands and results have the precision's type */
} as_arithmetic;

/* The ONNX operator that an operator is, if it needs no translator. Inputs that are fields come last. */
typedef struct as_onnx_form {
    const char *name;
    int32_t required_inputs, most_inputs, outputs;
} as_onnx_form;

/* A kind of node. Each is defined in its own file of core/ops. */
typedef struct as_op {
    const char *name;
    size_t attribute_bytes;
    const as_op_field *fields; /* up to one without a name */
    as_arithmetic arithmetic;
    as_onnx_form onnx;          /* for a row AS_OPERATOR of core/ops/layers.def */
    unsigned coordinate_inputs; /* a bit for each input that holds places, which 16 bits cannot tell apart */
    bool reduces_windows;       /* as a pool does, so a product on its way there may need f32 */
    unsigned wide_inputs; /* a bit for each input that it reads in f32 whatever its arithmetic, as a bias */

    /* Checks the inputs, sets each output's dtype and shape, and requires what it needs of their sizes. */
    void (*infer)(as_ir *ir, const as_ir_node *node);
    /*
     * Sets map[d] to the dimension of that input along which dimension d of the first output runs, or leaves
     * AS_NONE there. NULL: none does.
     */
    void (*dim_map)(as_ir *ir, const as_ir_node *node, int32_t input, int32_t *map);
    /* Sets the roles that its layer gives to its inputs' and outputs' dimensions. May be NULL. */
    void (*assign_roles)(const as_ir_node *node);

    /* An operator that only changes strides has this, and needs neither of the next two. */
    as_view (*view)(as_ir *ir, const as_ir_node *node, as_view input);
    /*
     * All inputs are known, and the outputs have fixed shapes of moderate size. Sets their views, or gives
     * false to leave the work to the device. May be NULL.
     */
    bool (*fold)(as_ir *ir, const as_ir_node *node);
    /* Adds the steps that make the outputs from the inputs' views, and sets the outputs' views. */
    void (*lower)(as_ir *ir, const as_ir_node *node);
    /* Restates a node that reads a flow: see core/ops/flow.h. NULL: a model that has one cannot stream. */
    void (*stream)(as_ir *ir, const as_ir_node *node);
    bool starts_flows; /* `stream` also takes a node that reads none, if its result grows with the axis */
} as_op;

struct as_ir_node {
    const as_op *op;
    const as_origin *origin;
    as_value **inputs; /* NULL for an optional one that is absent */
    as_value **outputs;
    int32_t input_count, output_count;
    const void *attributes;
};

typedef struct as_ir_output {
    const as_origin *origin; /* which has its name */
    as_value *value;
    as_ir_buffer *buffer; /* the layout pass sets it */
} as_ir_output;

/*
 * Where a model's form depends on its sizes, one compilation follows one answer and makes it a rule. A bit is
 * set for each decision, in the order in which they come, that goes against the answer at typical sizes.
 */
typedef struct as_decisions {
    uint64_t contrary;
    int32_t count; /* of those made so far */
} as_decisions;

/* Where the host reads sizes that depend on data. */
typedef struct as_stage_end {
    as_ir_node *node;   /* while the import lasts */
    as_ir_buffer *list; /* the layout pass sets it */
} as_stage_end;

/* The streaming form in the making. */
typedef struct as_ir_stream {
    const char *axis; /* NULL if that form is not wanted */
    int32_t number;
    as_size length;                        /* the axis as the model has it */
    as_size chunk, position, offset, ends; /* the axes of a call */
    int64_t warm_up, period;
    bool reads_offset;
    as_streamed_output *outputs;
    as_value *state;
    as_ir_buffer *next_state;
    as_value **writers; /* of the state, which no other node reads */
    int32_t writer_count;
} as_ir_stream;

struct as_ir {
    as_arena arena;
    as_error fault;
    const as_origin *origin; /* that is being worked on, or NULL */
    as_precision precision;
    as_dtype activation_dtype;
    int64_t element_budget; /* that folding and packing may still make, since a small file can ask for any */
    bool keeps_float_types; /* of inputs and outputs */
    bool verifying;         /* as_require adds nothing */

    as_sizes sizes;
    const char *axes[AS_MAX_AXES];
    as_axis_source axis_sources[AS_MAX_AXES];
    int32_t axis_count;
    int32_t data_axis_count; /* of the last axes, which depend on data */
    as_stage_end stage_ends[AS_MAX_STAGES - 1];
    int32_t stage_end_count;
    uint64_t steering_inputs; /* a bit for each input whose elements are axes */
    as_decisions decisions;
    bool exactness_decided, rounds_whole_reals;      /* see core/ops/whole_reals.h */
    bool broadcast_decided, broadcasts_free_lengths; /* see as_ir_broadcast_together */

    as_ir_stream stream;

    as_value **inputs;
    as_ir_node **nodes; /* each after those that it reads */
    as_ir_output *outputs;
    int32_t input_count, node_count, output_count, value_count;
    int32_t random_streams; /* that nodes have taken */

    bool laid_out;
    int32_t stage;      /* to which new steps belong */
    as_ir_step **steps; /* each after those that it reads, until the fuse pass */
    int32_t step_count, buffer_count;

    as_value placeholder; /* a scalar 0 */
    as_ir_buffer placeholder_buffer, counter;
};

/* The IR points into itself, so it must not move. Release its arena at the end. */
void as_ir_start(as_ir *ir, as_precision precision);
/* The type in which callers give or get an input or output. */
as_dtype as_port_dtype(const as_ir *ir, as_dtype in_model);

static inline bool as_failed(const as_ir *ir) {
    return ir->fault.status != AS_OK;
}
#define as_refuse(ir, status, ...) as_error_keep_first(&(ir)->fault, status, __VA_ARGS__)
#define as_invalid(ir, ...) as_refuse(ir, AS_INVALID_MODEL, __VA_ARGS__)
#define as_unsupported(ir, ...) as_refuse(ir, AS_UNSUPPORTED, __VA_ARGS__)
void as_out_of_memory(as_ir *ir);
/* The fault as callers get it, which names the node. */
as_status as_ir_report(const as_ir *ir, as_error *error);

/* Zeroed, or NULL after a fault. */
void *as_ir_allocate(as_ir *ir, int64_t count, size_t item_bytes);
/* Makes room for one more item in an array, as as_arena_grow does. False after a fault. */
bool as_ir_grow(as_ir *ir, void *items_address, int32_t count, size_t item_bytes);
/* Takes from the budget of elements, or fails. */
bool as_spend(as_ir *ir, int64_t elements);
/* False, with a fault, if the rank is above AS_MAX_RANK. */
bool as_fits_rank(as_ir *ir, int64_t rank);

/* Rules of the current node. */
void as_require_equal(as_ir *ir, as_size wanted, as_size found, const char *text);
void as_require_at_least(as_ir *ir, as_size found, as_size least, const char *text);

/* Whether the condition holds in the variant that is being compiled. `text` explains a call that is refused.
 */
bool as_decide(as_ir *ir, as_size condition, const char *text);
/* A decision that needs no rule of its own: false in the first variant, and true in a later one. */
bool as_decide_freely(as_ir *ir);

#endif
