/*
 * Networks of many layers: from an ONNX file, or node by node. docs/operators.md is the guide.
 *
 * A network's inputs and outputs have the model's own shapes and axis order. Their type follows the
 * precision, whatever the model says: f32 for f32 and tf32, else f16 or bf16.
 */
#ifndef ANYSHAPE_MODEL_H
#define ANYSHAPE_MODEL_H

#include "anyshape.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Makes a dimension of an input a size that each call gives. Dimensions with one name are one axis. */
typedef struct as_free_axis {
    const char *input; /* NULL: the first */
    int32_t dimension; /* from 0 */
    const char *name;
} as_free_axis;

typedef struct as_model_options {
    uint32_t struct_size;
    as_precision precision;
    const as_free_axis *free_axes; /* besides those that the model names */
    int32_t free_axis_count;
} as_model_options;
#define AS_MODEL_OPTIONS_INIT                                                                                \
    { sizeof(as_model_options), AS_PRECISION_F32, NULL, 0 }

/* External data is read only from inside the model's folder. */
AS_API as_status as_network_from_onnx(const char *path, const as_model_options *options, as_network **out,
                                      as_error *error);

/*
 * The builder takes ONNX's operators, as of opset 25, and makes the network that the same ONNX file would.
 * Values go by name, and a node follows those that it reads. Every call copies what it is given, and a call
 * that is refused adds nothing.
 */
typedef struct as_builder as_builder; /* one thread at a time */

typedef struct as_dimension {
    const char *axis; /* the name of a size that each call gives, or NULL */
    int64_t length;   /* if `axis` is NULL */
} as_dimension;

/* Set one of `integers`, `reals` and `text`. A single number is a list of one. */
typedef struct as_attribute {
    const char *name;
    const int64_t *integers;
    const float *reals;
    int32_t count; /* of either */
    const char *text;
} as_attribute;

typedef struct as_node {
    const char *op;            /* such as "Conv" */
    const char *name;          /* for messages and plans. NULL: that of the first output. */
    const char *const *inputs; /* "" leaves out an optional one */
    int32_t input_count;
    const char *const *outputs;
    int32_t output_count;
    const as_attribute *attributes;
    int32_t attribute_count;
} as_node;

AS_API as_status as_builder_create(const char *name, as_builder **out, as_error *error);
AS_API void as_builder_destroy(as_builder *builder);
AS_API as_status as_builder_add_input(as_builder *builder, const char *name, const as_dimension *dims,
                                      int32_t rank, as_error *error);
/* A packed array of f32, f16, bf16, f64, i32 or i64. */
AS_API as_status as_builder_add_constant(as_builder *builder, const char *name, as_dtype dtype,
                                         const int64_t *dims, int32_t rank, const void *data,
                                         as_error *error);
AS_API as_status as_builder_add_node(as_builder *builder, const as_node *node, as_error *error);
AS_API as_status as_builder_add_output(as_builder *builder, const char *name, as_error *error);
/* Checks the nodes and makes the network, which does not need the builder. It may be called again. */
AS_API as_status as_network_from_builder(const as_builder *builder, const as_model_options *options,
                                         as_network **out, as_error *error);

#ifdef __cplusplus
}
#endif

#endif
