/*
 * Networks of many layers: from an ONNX file, or node by node. docs/operators.md is the guide.
 *
 * A network's inputs and outputs have the model's own shapes and axis order. Those of a float type follow the
 * precision, whichever float type the model names: f32 for f32 and tf32, else f16 or bf16. Those of an
 * integer type or bool keep that type in every precision. See also as_builder_keep_float_types.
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

/*
 * The value of an input: a packed array on the host. It is converted to the input's type, from any float type
 * to a float, and from any integer type or bool to one that holds its values. A value of rank 0 also serves
 * an input of one element, and may be an integer where that is a float.
 */
typedef struct as_input_value {
    const char *name;
    as_dtype dtype; /* f16, bf16, f32, f64, bool, i8, u8, i32, u32 or i64 */
    int32_t rank;
    int64_t dims[AS_MAX_RANK];
    const void *data;
} as_input_value;

typedef struct as_model_options {
    uint32_t struct_size;
    as_precision precision;
    const as_free_axis *free_axes; /* besides those that the model names */
    int32_t free_axis_count;
    const as_input_value *pins; /* inputs that become constants, and are no inputs of the network */
    int32_t pin_count;
    const char
        *stream_axis; /* if not NULL, the network takes this axis in chunks: see anyshape/streaming.h */
    bool
        drops_model; /* saves the memory of a copy, but the network cannot be saved or give streaming forms */
} as_model_options;
#define AS_MODEL_OPTIONS_INIT                                                                                \
    { sizeof(as_model_options), AS_PRECISION_F32, NULL, 0, NULL, 0, NULL, false }

/* External data is read only from inside the model's folder. */
AS_API as_status as_network_from_onnx(const char *path, const as_model_options *options, as_network **out,
                                      as_error *error);
/* The same from a file's contents, which the network does not point into. External data is refused. */
AS_API as_status as_network_from_onnx_bytes(const void *data, size_t bytes, const as_model_options *options,
                                            as_network **out, as_error *error);

/* A check runs a model in a precision and in f32, and compares what each layer writes. */
typedef struct as_check_options {
    uint32_t struct_size;
    const as_input_value *inputs; /* one for each input that is not pinned */
    int32_t input_count;
    double tolerance; /* the error past which a result departs. 0: 0.02, or 0.1 in bf16. */
} as_check_options;
#define AS_CHECK_OPTIONS_INIT                                                                                \
    { sizeof(as_check_options), NULL, 0, 0 }

typedef enum as_agreement {
    AS_AGREES,
    AS_DEPARTS,
    AS_OVERFLOWS
} as_agreement;

/* An input, the results of a layer or an output, beside the same in f32. */
typedef struct as_comparison {
    const char *name;
    const char *fused; /* a layer's operators, such as "Conv+Relu", or "Input", "Size" or "Output" */
    as_agreement verdict;
    double
        error; /* ||own - f32's|| / ||f32's||, which may be infinite. For integers, the share that differs. */
    double largest;      /* the largest finite magnitude in f32 */
    int64_t overflows;   /* elements that are infinite or NaN, and finite in f32 */
    int64_t nans_in_f32; /* elements that are NaN there already */
} as_comparison;

/* Read-only. All that it points to lasts until as_check_destroy. */
typedef struct as_check {
    bool passes;         /* the outputs agree and hold no NaN, sizes are equal, and nothing overflows */
    const char *summary; /* for people */
    double tolerance;
    const as_comparison *first;  /* the first of `layers` that overflows or departs, or NULL */
    const as_comparison *layers; /* the inputs, then the layers in the order in which they run */
    int32_t layer_count;
    const as_comparison *outputs;
    int32_t output_count;
} as_check;

/* The precision is that of `model_options`, and not f32. A check that does not pass still gives AS_OK. */
AS_API as_status as_check_onnx(const char *path, const as_model_options *model_options, as_device *device,
                               const as_check_options *options, as_check **out, as_error *error);
AS_API as_status as_check_onnx_bytes(const void *data, size_t bytes, const as_model_options *model_options,
                                     as_device *device, const as_check_options *options, as_check **out,
                                     as_error *error);
AS_API void as_check_destroy(as_check *check); /* accepts NULL */
AS_API const char *as_agreement_name(as_agreement verdict);

/*
 * The builder takes ONNX's operators, and makes the network that the same ONNX file would.
 * Values go by name, and a node follows those that it reads. Every call copies what it is given, and a call
 * that is refused adds nothing.
 */
typedef struct as_builder as_builder; /* one thread at a time */

typedef struct as_dimension {
    const char *axis; /* the name of a size that each call gives, as in a file; "" for one without; or NULL */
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
    const char *op;   /* such as "Conv", or with another domain before it, "com.microsoft.FusedConv" */
    const char *name; /* for messages and plans. NULL: that of the first output. */
    const char *const *inputs; /* "" leaves out an optional one */
    int32_t input_count;
    const char *const *outputs;
    int32_t output_count;
    const as_attribute *attributes;
    int32_t attribute_count;
} as_node;

/*
 * Whether `op`, spelled as in as_node, is an operator of anyshape. A node may still be refused for its inputs
 * or attributes: the path of as_network_from_builder's error is then the name of the first such node.
 */
AS_API bool as_builder_knows_operator(const char *op);

AS_API as_status as_builder_create(const char *name, as_builder **out, as_error *error);
AS_API void as_builder_destroy(as_builder *builder);
/* The version of ONNX's operators, from 7 to 27, for all nodes and subgraphs. It is 25 at first. */
AS_API as_status as_builder_set_opset(as_builder *builder, int32_t opset, as_error *error);
/* Inputs and outputs of f32, f16 and bf16 then have that type in every precision. The network converts them.
 */
AS_API as_status as_builder_keep_float_types(as_builder *builder, as_error *error);
/* An unsupported node in a branch that only some sizes take then refuses the model, and not just those sizes.
 */
AS_API as_status as_builder_require_all_variants(as_builder *builder, as_error *error);
/* An input of floats. */
AS_API as_status as_builder_add_input(as_builder *builder, const char *name, const as_dimension *dims,
                                      int32_t rank, as_error *error);
/* An input of any type that as_input_value lists. */
AS_API as_status as_builder_add_typed_input(as_builder *builder, const char *name, as_dtype dtype,
                                            const as_dimension *dims, int32_t rank, as_error *error);
/* Gives an input, counted from 0, other dimensions for the networks that are made from now on. */
AS_API as_status as_builder_reshape_input(as_builder *builder, int32_t input, const as_dimension *dims,
                                          int32_t rank, as_error *error);
/* A packed array of any of those types. */
AS_API as_status as_builder_add_constant(as_builder *builder, const char *name, as_dtype dtype,
                                         const int64_t *dims, int32_t rank, const void *data,
                                         as_error *error);
AS_API as_status as_builder_add_node(as_builder *builder, const as_node *node, as_error *error);
/* These three give the node that was added last one more attribute, of a kind that as_attribute cannot hold.
 */
AS_API as_status as_builder_add_tensor_attribute(as_builder *builder, const char *name, as_dtype dtype,
                                                 const int64_t *dims, int32_t rank, const void *data,
                                                 as_error *error);
AS_API as_status as_builder_add_texts_attribute(as_builder *builder, const char *name,
                                                const char *const *texts, int32_t count, as_error *error);
/* A subgraph, such as a branch of If. Its nodes and outputs may read the names of the graphs around it. */
AS_API as_status as_builder_add_graph_attribute(as_builder *builder, const char *name,
                                                const as_builder *graph, as_error *error);
AS_API as_status as_builder_add_output(as_builder *builder, const char *name, as_error *error);
/* Checks the nodes and makes the network, which does not need the builder. It may be called again. */
AS_API as_status as_network_from_builder(const as_builder *builder, const as_model_options *options,
                                         as_network **out, as_error *error);

#ifdef __cplusplus
}
#endif

#endif
