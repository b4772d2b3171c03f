/* A model as its author wrote it: ONNX's operators over named values. A file or the builder fills it. */
#ifndef AS_MODEL_GRAPH_H
#define AS_MODEL_GRAPH_H

#include "core/network/network.h"

enum {
    AS_MAX_NODES = 1 << 18, /* also of constants, inputs and outputs, and of one node's parts */
    AS_MAX_AXIS_NAME_BYTES = 48
};

/* Little-endian and packed, at any alignment. */
typedef struct as_literal {
    as_dtype dtype; /* f32, f16, bf16, f64, i32 or i64 */
    int32_t rank;
    int64_t dims[AS_MAX_RANK];
    int64_t count;
    const void *data;    /* NULL if it is in a file that was not read */
    const char *refusal; /* if not NULL, why no node can use it, such as "holds strings" */
} as_literal;

typedef struct as_graph_attribute {
    const char *name;
    const char *text;   /* NULL unless it is a string */
    as_literal numbers; /* otherwise */
} as_graph_attribute;

typedef struct as_graph_node {
    const char *op, *name;
    const char **inputs, **outputs; /* "" for one that is left out */
    int32_t input_count, output_count;
    as_graph_attribute *attributes;
    int32_t attribute_count;
    /*
     * The branches of an If are flattened. Their nodes come before it, and count only if the value named
     * `condition` equals `branch`. The If reads its condition, then the results of "then", then of "else".
     */
    const char *condition;
    bool branch;
} as_graph_node;

typedef struct as_graph_constant {
    const char *name;
    as_literal literal;
} as_graph_constant;

typedef struct as_graph_input {
    const char *name;
    int32_t rank;
    const char *axes[AS_MAX_RANK]; /* NULL where the length is fixed; "" where it is free but has no name */
    int64_t lengths[AS_MAX_RANK];
    const char *refusal; /* as in as_literal */
} as_graph_input;

/* Zeroed, it is empty. Release its arena. */
typedef struct as_graph {
    as_arena arena;
    const char *name;
    int32_t opset;
    as_graph_input *inputs;
    as_graph_constant *constants;
    as_graph_node *nodes;
    const char **outputs;
    int32_t input_count, constant_count, node_count, output_count;
} as_graph;

/* Sets rank, dims and count. False if a length is negative, or the lengths are too large together. */
bool as_literal_set_shape(as_literal *literal, const int64_t *dims, int32_t rank);
/* Elements of any type, converted. An unknown one reads as 0.5, which no rewrite treats specially. */
double as_literal_real(const as_literal *literal, int64_t index);
int64_t as_literal_integer(const as_literal *literal, int64_t index);
bool as_literal_is_integer(const as_literal *literal);

/* The command line, traces and buckets all spell axes, so their names are like those of C. */
bool as_is_axis_name(const char *name);

/* Infers shapes, folds, fuses and lays out. The network is finished, and does not point into the graph. */
as_status as_graph_lower(const as_graph *graph, as_precision precision, as_network **out, as_error *error);

#endif
