/*
 * A model as its author wrote it: ONNX's operators over named values. A file or the builder fills it.
 * Saved sessions store it, so native/saved/write_model.c must write every field, and onnx.c read it back.
 */
#ifndef AS_IMPORT_MODEL_H
#define AS_IMPORT_MODEL_H

#include "core/base/arena.h"
#include "core/base/dtype.h"
#include "core/ir/literal.h"

enum {
    AS_MAX_NODES = 1 << 18,      /* also of constants, inputs, outputs and functions, each over all graphs */
    AS_MAX_NODE_PARTS = 1 << 20, /* the inputs, outputs and attributes of all nodes together */
    AS_MAX_NAME_BYTES = 1 << 14,
    AS_MAX_AXIS_NAME_BYTES = 48,
    AS_MAX_GRAPH_DEPTH = 8,
    AS_FIRST_OPSET = 7,
    AS_LAST_OPSET = 27
};

#define AS_TYPES_IN_WORDS "f16, bf16, f32, f64, bool, i8, u8, i32, u32 or i64"

typedef struct as_model_graph as_model_graph;

typedef struct as_model_attribute {
    const char *name;
    const char *text;   /* NULL unless it is a string */
    const char **texts; /* NULL unless it is a list of strings */
    int32_t text_count;
    const as_model_graph *graph; /* NULL unless it is a graph */
    const char *reference;       /* NULL unless it stands for this attribute of the function's caller */
    as_literal numbers;          /* otherwise */
} as_model_attribute;

typedef struct as_model_node {
    const char *op; /* outside ONNX's own domain, such as "com.microsoft.FusedConv" */
    const char *name;
    const char **inputs, **outputs; /* "" for one that is left out */
    int32_t input_count, output_count;
    as_model_attribute *attributes;
    int32_t attribute_count;
} as_model_node;

typedef struct as_model_constant {
    const char *name;
    as_literal literal;
} as_model_constant;

typedef struct as_model_input {
    const char *name;
    as_dtype dtype;
    int32_t rank;
    const char *axes[AS_MAX_RANK]; /* NULL where the length is fixed; "" where it is free but has no name */
    int64_t lengths[AS_MAX_RANK];
    const char *refusal; /* as in as_literal */
} as_model_input;

/* Its nodes may be in any order. One that is an attribute may read the names of the graphs around it. */
struct as_model_graph {
    as_model_input *inputs; /* one that a constant names is that constant */
    as_model_constant *constants;
    as_model_node *nodes;
    const char **outputs;
    int32_t input_count, constant_count, node_count, output_count;
};

typedef struct as_model_function {
    const char *op; /* as its callers name it */
    int32_t opset;
    as_model_graph body;    /* of whose inputs only the names count */
    as_model_node defaults; /* holds the attributes that a caller may leave out */
} as_model_function;

typedef struct as_model_totals {
    int32_t inputs, constants, nodes, outputs, parts;
    int64_t elements; /* of constants and attributes */
} as_model_totals;

/* Zeroed, it is empty. Release its arena. */
typedef struct as_model {
    as_arena arena;
    const char *name;
    int32_t opset;
    bool keeps_float_types;  /* of inputs and outputs, which otherwise follow the precision */
    bool needs_all_variants; /* so a node that only some sizes reach must be supported too */
    as_model_graph graph;
    as_model_function *functions;
    int32_t function_count;
    as_model_totals totals;
} as_model;

/* A terminated copy, in which bytes that are not printable UTF-8 are written as \xNN. */
as_status as_model_copy_name(as_model *model, const char *text, size_t bytes, const char **out,
                             as_error *error);
/* AS_LIMIT_EXCEEDED unless a further node with so many inputs, outputs and attributes is within the limit. */
as_status as_model_check_parts(const as_model *model, int64_t count, as_error *error);

/* What these point to must last as long as the model. On failure nothing is added. */
as_status as_model_add_input(as_model *model, as_model_graph *graph, const as_model_input *input,
                             as_error *error);
as_status as_model_add_constant(as_model *model, as_model_graph *graph, const as_model_constant *constant,
                                as_error *error);
as_status as_model_add_node(as_model *model, as_model_graph *graph, const as_model_node *node,
                            as_error *error);
as_status as_model_add_output(as_model *model, as_model_graph *graph, const char *name, as_error *error);
as_status as_model_add_function(as_model *model, const as_model_function *function, as_error *error);

/* NULL if the node has none of that name. */
const as_model_attribute *as_model_find_attribute(const as_model_node *node, const char *name);

/* The command line, traces and buckets all spell axes, so their names are like those of C. */
bool as_is_axis_name(const char *name);

#endif
