/* A model as its author wrote it: ONNX's operators over named values. A file or the builder fills it. */
#ifndef AS_MODEL_GRAPH_H
#define AS_MODEL_GRAPH_H

#include "core/model/literal.h"
#include "core/network/network.h"

enum {
    AS_MAX_NODES = 1 << 18,      /* also of constants, inputs and outputs */
    AS_MAX_NODE_PARTS = 1 << 20, /* the inputs, outputs and attributes of all nodes together */
    AS_MAX_NAME_BYTES = 1 << 14,
    AS_MAX_AXIS_NAME_BYTES = 48
};

/* ONNX's numbers for element types, which tensors and Cast use. */
typedef enum as_onnx_type {
    AS_ONNX_F32 = 1,
    AS_ONNX_I32 = 6,
    AS_ONNX_I64 = 7,
    AS_ONNX_BOOL = 9,
    AS_ONNX_F16 = 10,
    AS_ONNX_F64 = 11,
    AS_ONNX_BF16 = 16
} as_onnx_type;

static inline bool as_is_float_type(int64_t type) {
    return type == AS_ONNX_F32 || type == AS_ONNX_F16 || type == AS_ONNX_F64 || type == AS_ONNX_BF16;
}

typedef struct as_graph_attribute {
    const char *name;
    const char *text;   /* NULL unless it is a string */
    as_literal numbers; /* otherwise */
} as_graph_attribute;

/*
 * The branches of an If are flattened. Their nodes come before it, and count only if their branch and those
 * around it are taken. The If reads its condition, then the results of "then", then those of "else".
 */
typedef struct as_branch {
    const char *condition;
    bool taken_if;
    int32_t index; /* among the graph's branches */
    const struct as_branch *outer;
} as_branch;

typedef struct as_graph_node {
    const char *op, *name;
    const char **inputs, **outputs; /* "" for one that is left out */
    int32_t input_count, output_count;
    as_graph_attribute *attributes;
    int32_t attribute_count;
    const as_branch *branch; /* NULL outside any If */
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
    int32_t part_count, branch_count;
} as_graph;

/* A terminated copy, in which bytes that are not printable UTF-8 are written as \xNN. */
as_status as_graph_copy_name(as_graph *graph, const char *text, size_t bytes, const char **out,
                             as_error *error);
/* AS_LIMIT_EXCEEDED unless a further node with so many inputs, outputs and attributes is within the limit. */
as_status as_graph_check_parts(const as_graph *graph, int64_t count, as_error *error);

/* What these point to must last as long as the graph. On failure nothing is added. */
as_status as_graph_add_input(as_graph *graph, const as_graph_input *input, as_error *error);
as_status as_graph_add_constant(as_graph *graph, const as_graph_constant *constant, as_error *error);
as_status as_graph_add_node(as_graph *graph, const as_graph_node *node, as_error *error);
as_status as_graph_add_output(as_graph *graph, const char *name, as_error *error);

/* The command line, traces and buckets all spell axes, so their names are like those of C. */
bool as_is_axis_name(const char *name);

/* Infers shapes, folds, fuses and lays out. The network is finished, and does not point into the graph. */
as_status as_graph_lower(const as_graph *graph, as_precision precision, as_network **out, as_error *error);

#endif
