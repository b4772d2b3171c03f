/*
 * A network as it runs: layers in order, after folding and fusion, over tensors whose sizes are expressions.
 * A single convolution is a network of one layer. A plan stores all of this except the constants' data.
 */
#ifndef AS_NETWORK_NETWORK_H
#define AS_NETWORK_NETWORK_H

#include "anyshape/types.h"
#include "core/base/arena.h"
#include "core/network/epilogue.h"
#include "core/network/slice.h"
#include "core/network/streaming.h"
#include "core/sizes/expr.h"

enum {
    AS_MAX_AXES = 16,
    AS_MAX_NETWORK_VARIANTS = 8,
    AS_MAX_STAGES = 12,
    AS_MAX_SIZES = 48,
    AS_MAX_ATTRIBUTES = 20,
    AS_MAX_LAYERS = 1 << 15,
    AS_MAX_TENSORS = 1 << 17
};
#define AS_MAX_TENSOR_BYTES ((int64_t)1 << 42)

/* The slots of a layer's operands. A layer leaves out (AS_NONE) those that it does not use. */
typedef enum as_operand {
    AS_OPERAND_A,
    AS_OPERAND_B,
    AS_OPERAND_OUT,
    AS_OPERAND_OUT2, /* a second result of the epilogue, laid out as the first */
    AS_OPERAND_SIDE, /* the first of the epilogue's AS_MAX_SIDES */
    AS_OPERAND_EXTRA = AS_OPERAND_SIDE + AS_MAX_SIDES, /* from here on, a slot means what its kind says */
    AS_OPERAND_COUNT = 16
} as_operand;

typedef enum as_tensor_kind {
    AS_TENSOR_INPUT,    /* the caller's */
    AS_TENSOR_OUTPUT,   /* the caller's; later layers may read it */
    AS_TENSOR_CONSTANT, /* weights */
    AS_TENSOR_INTERNAL  /* in the session's arena; several layers may each write a part */
} as_tensor_kind;

/* A packed array. Layers may see it through other shapes, which their sizes and attributes give. */
typedef struct as_tensor {
    const char *name;
    as_tensor_kind kind;
    as_dtype dtype;
    int32_t rank;
    as_expr dims[AS_MAX_RANK]; /* in the order of memory */
    as_expr elements;          /* their product; as_network_finish sets it */
    const void *data;          /* a constant's, on the host; NULL in a network read from a plan */

    int32_t first_stage, last_stage; /* in which layers use it; as_network_finish sets them */
} as_tensor;

/* Half of what an int holds, which leaves kernels room for halos and for rounding up to tiles. */
#define AS_NARROW_ELEMENTS ((int64_t)1 << 30)

typedef enum as_index_width {
    AS_INDEX_64,        /* any size */
    AS_INDEX_32_PIXELS, /* convolutions: n*h*w, n*p*q and the filter's elements are below 2^30 */
    AS_INDEX_32_IMAGE,  /* and so are the elements of each image */
    AS_INDEX_32_TENSOR  /* each operand is below 2^30 elements */
} as_index_width;

/* The random values that a trial gives an operand. Both kinds are uniform. */
typedef struct as_test_values {
    float scale;       /* floats lie within plus and minus this */
    int64_t low, high; /* integers lie in this range, as far as their type reaches */
} as_test_values;

typedef struct as_layer as_layer;

/* One row for each kind of layer. Names are lower case; kernels get them in upper case. */
typedef struct as_layer_kind {
    const char *name;
    const char *operands[AS_OPERAND_COUNT];    /* with `sizes`, the keys that an update plan may set */
    const char *sizes[AS_MAX_SIZES];           /* run-time arguments, up to the first NULL */
    const char *attributes[AS_MAX_ATTRIBUTES]; /* compile-time constants, up to the first NULL */
    uint32_t extra_results;  /* a bit (1 << slot) for each slot from AS_OPERAND_EXTRA on that it writes */
    uint32_t shared_results; /* those of them that no layer reads, and of which others write other parts */
    uint32_t optional_attributes; /* a bit for each that a plan leaves out if it is 0, as older plans do */
    bool computes_in_integers;    /* its epilogue runs in 64-bit integers, not in f32 */
    bool follows_indices; /* its kernels raise a flag if one is out of range: see AS_WORD_INDEX_FLAG */
    bool takes_seed;      /* see AS_WORD_SEED */
    /* Refuses attributes and types that no network builder makes, since a plan file may hold anything. */
    as_status (*validate)(const as_layer *layer, as_error *error);
    /* Arithmetic by the direct method; NULL if the layer only moves data. */
    double (*flops)(const as_layer *layer, const int64_t *sizes);
    /* The bytes that it adds to a stream's state, before alignment. May be NULL. */
    double (*state_bytes)(const as_layer *layer, const int64_t *sizes);
    /*
     * The elements of the largest array that the sizes describe, counted as by as_extent_elements. The tools
     * refuse a plan in which that is too many for a family's arithmetic.
     */
    double (*extent)(const as_layer *layer, const int64_t *sizes);
    /*
     * The narrowest indices that kernels may use. `is_narrow` says that each operand has fewer than
     * AS_NARROW_ELEMENTS. If NULL, that alone decides between 32 and 64 bits.
     */
    as_index_width (*index_width)(const as_layer *layer, const int64_t *sizes, bool is_narrow);
    /* Changes an operand's values in trials where the defaults would be invalid, as for indices. May be NULL.
     */
    void (*test_inputs)(const as_layer *layer, const int64_t *sizes, int operand, as_test_values *values);
    /*
     * If the layer treats all pixels alike, and its pixels are whole multiples of 16 bytes, this changes its
     * sizes to one row that holds those of so many items: see ragged.h. Otherwise false. May be NULL.
     */
    bool (*join)(as_exprs *exprs, as_expr item_count, as_layer *layer);
} as_layer_kind;

struct as_layer {
    const char *name;
    const char *fused; /* for people: the model's operators that became this layer, such as "Conv+Relu" */
    const as_layer_kind *op;
    as_precision precision;
    int32_t operands[AS_OPERAND_COUNT]; /* tensors */
    as_slice slices[AS_OPERAND_EXTRA];  /* of those tensors, where its step takes them: see as_step_kind */
    as_expr sizes[AS_MAX_SIZES];
    int64_t attributes[AS_MAX_ATTRIBUTES]; /* a float is stored as its 32 bits */
    as_epilogue epilogue;
    as_stream_context context;
    bool allow_unrepeatable; /* the caller waives equal bits from run to run, so sums may use float atomics */
    bool per_item;           /* see ragged.h */
    bool has_whole_operands; /* proved, for a kind that can join: it covers each tensor. No plan holds it. */

    /* as_network_finish sets the rest, so that a layer alone says all that its kernels depend on. */
    int32_t size_count, attribute_count;
    int32_t operand_count; /* slots, up to the last that its kind names, and at least AS_OPERAND_EXTRA */
    as_dtype dtypes[AS_OPERAND_COUNT];
    uint32_t caller_operands;    /* a bit for each operand that is an input or output of the network */
    uint32_t constant_operands;  /* a bit for each that is a constant */
    uint64_t fixed_mask;         /* a bit for each size that is the same on every call */
    int64_t fixed[AS_MAX_SIZES]; /* those sizes; 0 for the others */
    bool sizes_from_table;       /* the network's */
    /*
     * Other layers run just before it, so its input is in the cache and its launch overlaps theirs. Cost
     * models and the tuner assume so. A layer that runs alone finds the cache cold.
     */
    bool cache_is_warm;
    int32_t stage;
    int32_t twin; /* the first layer that poses the same problem, whose timings this one shares */
};

static inline bool as_layer_writes(const as_layer *layer, int operand) {
    return operand == AS_OPERAND_OUT || operand == AS_OPERAND_OUT2 || layer->op->extra_results >> operand & 1;
}

static inline bool as_layer_states_attribute(const as_layer *layer, int attribute) {
    return layer->attributes[attribute] != 0 || !(layer->op->optional_attributes >> attribute & 1);
}

static inline as_slice as_layer_slice(const as_layer *layer, int operand) {
    return operand < AS_OPERAND_EXTRA ? layer->slices[operand] : (as_slice){0};
}

/* A bit for each operand that is a slice. */
static inline uint32_t as_sliced_operands(const as_layer *layer) {
    uint32_t bits = 0;
    for (int i = 0; i < AS_OPERAND_EXTRA; i++) {
        bits |= (uint32_t)(layer->slices[i].length != 0) << i;
    }
    return bits;
}

/* Something that the sizes of a call must satisfy: left == right, or left <= right. */
typedef struct as_rule {
    const char *layer; /* the name of the layer or node that needs it */
    const char *text;  /* "the padded input must be at least as high as the filter" */
    bool equal;
    as_expr left, right;
} as_rule;

/* An axis is usually the length of an input. No plan file holds this. */
typedef struct as_axis_source {
    bool is_element;        /* of a small integer input on which the model branches */
    int32_t input, element; /* the input's place among the inputs, and the element's in the packed array */
    bool is_count;          /* it depends on data, and counts some of the elements of a tensor */
} as_axis_source;

/* Layers that run as one graph: see stages.h. */
typedef struct as_stage {
    int32_t first, end; /* layers */
    int32_t axis_count; /* so many are known while it runs */
    int32_t sizes;      /* the tensor in which it leaves the next axes; AS_NONE in the last stage */
} as_stage;

typedef struct as_network {
    as_arena arena; /* holds all of it */
    const char *name;
    as_precision precision;
    const char *axes[AS_MAX_AXES];
    as_axis_source axis_sources[AS_MAX_AXES];
    int32_t axis_count;
    int32_t data_axis_count; /* so many of the last axes depend on data, in this variant or in another */
    as_exprs exprs;
    /* In a network that was read from a plan, how many expressions follow those that the file lists. */
    int32_t unlisted_expr_count;
    as_tensor *tensors;
    int32_t tensor_count;
    as_layer *layers;
    int32_t layer_count;
    as_rule *rules;
    int32_t rule_count;
    as_stage stages[AS_MAX_STAGES];
    int32_t stage_count; /* at least 1 */
    /*
     * The same model for sizes that this network's rules refuse, such as the other branch of an If, or NULL.
     * It has the same axes, inputs and outputs' names, may point to this one's constants, and is freed with
     * it.
     */
    struct as_network *next_variant;
    const as_streaming *streaming; /* NULL unless it is a streaming form */

    bool is_ragged;     /* see ragged.h */
    uint16_t size_axes; /* if so: a bit for each axis of an item that is a length which the caller gives */

    /* as_network_finish sets the rest. */
    as_expr item_count;        /* in a ragged network: that axis */
    int32_t *inputs, *outputs; /* tensors of those kinds, in order */
    int32_t input_count, output_count;
    int32_t *distinct_shapes; /* one tensor for each shape and type */
    int32_t distinct_shape_count;
    int32_t checked_shape_count; /* a call must check the first so many; the others are fixed and valid */
    as_expr *checked_sizes;      /* their dimensions and elements, each once */
    int32_t checked_size_count;
    uint8_t *expr_stages; /* by expression: the first stage that knows it */
    /*
     * Kernels read the sizes and the caller's pointers from a table on the device, so a call updates only
     * the graph node that writes the table. Otherwise they are arguments, and a call updates every node.
     */
    bool sizes_from_table;
    bool takes_seed;      /* one of its layers does */
    uint64_t fingerprint; /* of this compiled form, without names or weights. No file holds it. */

    struct as_weight_store *stores; /* in the first variant: the runtime's copies of constants on devices */
    struct as_network *ragged;      /* in the first variant: its ragged form, once the runtime has made it */
    /* In the first variant, if it can be saved: what it was compiled from. Freeing the network calls the
     * hook. */
    struct as_model_source *source;
    void (*release_source)(struct as_model_source *source);
} as_network;

/* Such a network tunes in seconds, has no time but its layer's, and may run on a vendor's library. */
static inline bool as_network_is_one_layer(const as_network *network) {
    return network->layer_count == 1 && !network->is_ragged;
}

/* NULL if there is no such kind of layer. */
const as_layer_kind *as_layer_kind_find(const char *name);

as_status as_check_precision(as_precision precision, as_error *error);

/* Building. The adders copy names, cutting those that no caller looks up. On failure the network can only be
 * freed. */
as_status as_network_new(const char *name, as_precision precision, as_network **out, as_error *error);
as_status as_network_add_axis(as_network *network, const char *name, as_expr *out, as_error *error);
as_status as_network_add_tensor(as_network *network, const as_tensor *tensor, int32_t *out, as_error *error);
as_status as_network_add_layer(as_network *network, const as_layer *layer, as_error *error);
as_status as_network_add_rule(as_network *network, const as_rule *rule, as_error *error);
/* A layer of `op` with no operands. */
as_layer as_layer_blank(const as_layer_kind *op, as_precision precision);
/* Checks every index, epilogue and attribute, and sets the derived fields. The network is then read-only. */
as_status as_network_finish(as_network *network, as_error *error);
/* The same where each tensor's `elements` is set already. It adds no expression. */
as_status as_network_finish_counted(as_network *network, as_error *error);
void as_network_free(as_network *network); /* accepts NULL */

/*
 * Fills values[network->exprs.count] for one call. AS_INVALID_SIZE names the input, the nearest sizes that
 * work, and the rule or tensor that these break. That takes a search, which conditions.h spares code that
 * tries many sizes. After AS_OK no dimension is negative and no tensor passes AS_MAX_TENSOR_BYTES.
 */
as_status as_network_evaluate(const as_network *network, const int64_t *axes, int64_t *values,
                              as_error *error);

/* AS_NONE, with an AS_INVALID_ARGUMENT that lists the axes, if there is none of that name. */
int32_t as_network_find_axis(const as_network *network, const char *name, as_error *error);

/* A hash of all that a layer's kernels are specialised for. */
uint64_t as_layer_kernel_hash(const as_layer *layer);
/* Whether all of that is equal, which equal hashes do not prove. */
bool as_layers_share_kernels(const as_layer *a, const as_layer *b);
/* Picks a layer's sizes[layer->size_count] out of the evaluated values. */
void as_layer_sizes(const as_layer *layer, const int64_t *values, int64_t *sizes);
/* 0 if the layer only moves data. */
double as_layer_flops(const as_layer *layer, const int64_t *values);
/* The bytes of a layer's operands, each counted once: the least that it moves. */
double as_layer_bytes(const as_network *network, const as_layer *layer, const int64_t *values);

#endif
