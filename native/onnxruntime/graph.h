/* One of ONNX Runtime's graphs, as numbered nodes and values. It points into that graph. */
#ifndef AS_ONNXRUNTIME_GRAPH_H
#define AS_ONNXRUNTIME_GRAPH_H

#include "native/onnxruntime/ort.h"

#define AS_UNKNOWN_RANK (-1)

typedef struct as_ort_shape {
    int32_t rank; /* or AS_UNKNOWN_RANK */
    as_dimension dims[AS_MAX_RANK];
} as_ort_shape;

typedef struct as_ort_value {
    const char *name;
    const OrtValueInfo *info;
    int32_t producer; /* or AS_NO_INDEX */
    bool is_constant, is_output;
    bool is_supported; /* a tensor of a type and a rank that anyshape has */
    as_dtype dtype;
    as_ort_shape shape; /* as the file declares it, or ONNX Runtime infers it */
} as_ort_value;

/* Places among the graph's values. */
typedef struct as_ort_indices {
    int32_t *items;
    int32_t count;
} as_ort_indices;

typedef struct as_ort_node {
    const OrtNode *handle;
    const char *op, *name; /* as the builder takes them */
    bool is_assigned;      /* to a provider already */
    as_ort_indices reads;  /* its inputs, and from `input_count` on what its subgraphs read */
    as_ort_indices writes;
    int32_t input_count;
} as_ort_node;

typedef struct as_ort_graph {
    int32_t opset;
    as_ort_node *nodes; /* each after those that it reads */
    as_ort_value *values;
    int32_t node_count, value_count;
} as_ort_graph;

as_status as_read_ort_graph(const as_ort *ort, const OrtGraph *handle, as_arena *arena, as_ort_graph *out,
                            as_error *error);

#endif
