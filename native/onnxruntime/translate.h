/* From ONNX Runtime's nodes and constants to the builder. */
#ifndef AS_ONNXRUNTIME_TRANSLATE_H
#define AS_ONNXRUNTIME_TRANSLATE_H

#include "native/onnxruntime/graph.h"

typedef struct as_node_name {
    const char *name;
    const as_ort_node *outermost; /* the node itself, or the one whose subgraphs hold it */
} as_node_name;

/* Set the first two, and zero the others. */
typedef struct as_translator {
    const as_ort *ort;
    as_arena *arena;
    uint64_t hash;       /* of what was added, but for the elements of weights */
    as_node_name *names; /* of the nodes that were added, so that a refusal can be traced to one */
    int32_t name_count;
} as_translator;

as_status as_translate_ort_constant(as_translator *translator, as_builder *builder, const as_ort_value *value,
                                    as_error *error);
/* With its subgraphs. If it fails, the error's path is the node's name. */
as_status as_translate_ort_node(as_translator *translator, as_builder *builder, const as_ort_node *node,
                                as_error *error);

#endif
