#include "native/cudnn/describe.h"

#include "core/families/dense/cudnn_family.h"
#include "core/ops/conv.h"

/* For each pass: its operation's attributes, and which operands are x, w and y. */
static const struct {
    cudnnBackendDescriptorType_t type;
    cudnnBackendAttributeName_t alpha, beta, convolution, tensors[3];
    as_operand operands[3];
} operations[] = {
    [AS_FORWARD] = {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
                    {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
                     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y},
                    {AS_OPERAND_A, AS_OPERAND_B, AS_OPERAND_OUT}},
    [AS_BACKWARD_DATA] = {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
                          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
                          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA,
                          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
                          {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
                           CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
                           CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY},
                          {AS_OPERAND_OUT, AS_OPERAND_B, AS_OPERAND_A}},
    [AS_BACKWARD_FILTER] = {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
                            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
                            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA,
                            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
                            {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
                             CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
                             CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY},
                            {AS_OPERAND_A, AS_OPERAND_OUT, AS_OPERAND_B}},
};

static void refuse_unless(as_descriptors *owner, bool condition) {
    if (!condition && owner->status == CUDNN_STATUS_SUCCESS) {
        owner->status = CUDNN_STATUS_NOT_SUPPORTED;
    }
}

/* `dims` are in NCHW order for both layouts. */
static cudnnBackendDescriptor_t describe_tensor(as_descriptors *owner, as_operand operand,
                                                as_precision precision, as_layout layout,
                                                const int64_t dims[4]) {
    const int64_t image = dims[1] * dims[2] * dims[3];
    const int64_t strides[2][4] = {
        [AS_NCHW] = {image, dims[2] * dims[3], dims[3], 1},
        [AS_NHWC] = {image, 1, dims[3] * dims[1], dims[1]},
    };
    cudnnDataType_t type = precision == AS_PRECISION_F16    ? CUDNN_DATA_HALF
                           : precision == AS_PRECISION_BF16 ? CUDNN_DATA_BFLOAT16
                                                            : CUDNN_DATA_FLOAT;
    refuse_unless(owner, dims[0] > 0 && image > 0);
    cudnnBackendDescriptor_t tensor = as_descriptor_new(owner, CUDNN_BACKEND_TENSOR_DESCRIPTOR);
    as_descriptor_set(owner, tensor, CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &type);
    as_descriptor_set(owner, tensor, CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, 4, dims);
    as_descriptor_set(owner, tensor, CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, 4, strides[layout]);
    as_descriptor_set_integer(owner, tensor, CUDNN_ATTR_TENSOR_UNIQUE_ID, operand + 1);
    as_descriptor_set_integer(owner, tensor, CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, AS_CUDNN_ALIGNMENT_BYTES);
    as_descriptor_finalize(owner, tensor);
    return tensor;
}

static cudnnBackendDescriptor_t describe_window(as_descriptors *owner, const as_geometry *g,
                                                const int64_t *sizes) {
    const cudnnDataType_t sums = CUDNN_DATA_FLOAT;
    const cudnnConvolutionMode_t mode = CUDNN_CROSS_CORRELATION;
    const int64_t strides[] = {g->stride_h, g->stride_w};
    const int64_t dilations[] = {g->dilation_h, g->dilation_w};
    const int64_t before[] = {g->pad_top, g->pad_left};
    /* Many engines need both sides equal. */
    const int64_t after[] = {
        as_conv_padding_after(sizes[AS_CONV_H], sizes[AS_CONV_P], g->r, g->stride_h, g->dilation_h,
                              g->pad_top),
        as_conv_padding_after(sizes[AS_CONV_W], sizes[AS_CONV_Q], g->s, g->stride_w, g->dilation_w,
                              g->pad_left),
    };
    refuse_unless(owner, before[0] >= 0 && before[1] >= 0 && after[0] >= 0 && after[1] >= 0);
    cudnnBackendDescriptor_t window = as_descriptor_new(owner, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR);
    as_descriptor_set(owner, window, CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &sums);
    as_descriptor_set(owner, window, CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, 1, &mode);
    as_descriptor_set_integer(owner, window, CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, 2);
    as_descriptor_set(owner, window, CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, CUDNN_TYPE_INT64, 2, before);
    as_descriptor_set(owner, window, CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, CUDNN_TYPE_INT64, 2, after);
    as_descriptor_set(owner, window, CUDNN_ATTR_CONVOLUTION_DILATIONS, CUDNN_TYPE_INT64, 2, dilations);
    as_descriptor_set(owner, window, CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, CUDNN_TYPE_INT64, 2, strides);
    as_descriptor_finalize(owner, window);
    return window;
}

static cudnnBackendDescriptor_t describe_operation(as_descriptors *owner, const as_layer *layer,
                                                   const int64_t *sizes) {
    const as_geometry g = as_layer_geometry(layer);
    const float alpha = 1;
    const float beta = 0;
    /* cuDNN takes the number of groups from the channels of x and of w. */
    const int64_t dims[3][4] = {
        {sizes[AS_CONV_N], g.c, sizes[AS_CONV_H], sizes[AS_CONV_W]},
        {g.k, g.c / g.groups, g.r, g.s},
        {sizes[AS_CONV_N], g.k, sizes[AS_CONV_P], sizes[AS_CONV_Q]},
    };
    cudnnBackendDescriptor_t tensors[3];
    for (int i = 0; i < 3; i++) {
        tensors[i] = describe_tensor(owner, operations[g.pass].operands[i], layer->precision,
                                     i == 1 ? g.filter_layout : g.layout, dims[i]);
    }
    cudnnBackendDescriptor_t window = describe_window(owner, &g, sizes);
    cudnnBackendDescriptor_t operation = as_descriptor_new(owner, operations[g.pass].type);
    for (int i = 0; i < 3; i++) {
        as_descriptor_link(owner, operation, operations[g.pass].tensors[i], tensors[i]);
    }
    as_descriptor_link(owner, operation, operations[g.pass].convolution, window);
    as_descriptor_set(owner, operation, operations[g.pass].alpha, CUDNN_TYPE_FLOAT, 1, &alpha);
    as_descriptor_set(owner, operation, operations[g.pass].beta, CUDNN_TYPE_FLOAT, 1, &beta);
    as_descriptor_finalize(owner, operation);
    return operation;
}

cudnnBackendDescriptor_t as_describe_layer(as_descriptors *owner, cudnnHandle_t handle, const as_layer *layer,
                                           const int64_t *sizes) {
    refuse_unless(owner, as_family_kind_index(&as_family_cudnn, layer) != AS_NONE &&
                             layer->epilogue.out == 0 && layer->operands[AS_OPERAND_OUT2] == AS_NONE);
    if (owner->status != CUDNN_STATUS_SUCCESS) {
        return NULL;
    }
    cudnnBackendDescriptor_t operation = describe_operation(owner, layer, sizes);
    cudnnBackendDescriptor_t graph = as_descriptor_new(owner, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
    as_descriptor_link(owner, graph, CUDNN_ATTR_OPERATIONGRAPH_OPS, operation);
    as_descriptor_set(owner, graph, CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, 1,
                      (const void *)&handle);
    as_descriptor_finalize(owner, graph);
    return graph;
}

static uint32_t engine_flags(as_descriptors *owner, cudnnBackendDescriptor_t engine) {
    uint32_t flags = 0;
    cudnnBackendNumericalNote_t numerics[CUDNN_NUMERICAL_NOTE_TYPE_COUNT];
    int64_t count = as_descriptor_get(owner, engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE,
                                      CUDNN_TYPE_NUMERICAL_NOTE, CUDNN_NUMERICAL_NOTE_TYPE_COUNT, numerics);
    for (int64_t i = 0; i < count; i++) {
        flags |= numerics[i] == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC ? AS_CUDNN_NONDETERMINISTIC : 0;
        flags |= numerics[i] == CUDNN_NUMERICAL_NOTE_TENSOR_CORE ? AS_CUDNN_TENSOR_CORES : 0;
        flags |= numerics[i] == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS ? AS_CUDNN_DOWN_CONVERTS : 0;
    }
    cudnnBackendBehaviorNote_t behaviours[CUDNN_BEHAVIOR_NOTE_TYPE_COUNT];
    count = as_descriptor_get(owner, engine, CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE,
                              CUDNN_BEHAVIOR_NOTE_TYPE_COUNT, behaviours);
    for (int64_t i = 0; i < count; i++) {
        flags |= behaviours[i] == CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION ? AS_CUDNN_COMPILES : 0;
    }
    return flags;
}

/* Converting f32 down to f16 would lose tf32's range as well. */
static uint32_t lossy_flags(as_precision precision) {
    if (precision == AS_PRECISION_F32) {
        return AS_CUDNN_TENSOR_CORES | AS_CUDNN_DOWN_CONVERTS;
    }
    return precision == AS_PRECISION_TF32 ? AS_CUDNN_DOWN_CONVERTS : 0;
}

cudnnBackendDescriptor_t as_describe_config(as_descriptors *owner, cudnnBackendDescriptor_t graph,
                                            const as_cudnn_config *config, as_precision precision,
                                            uint32_t *flags) {
    cudnnBackendDescriptor_t engine = as_descriptor_new(owner, CUDNN_BACKEND_ENGINE_DESCRIPTOR);
    as_descriptor_link(owner, engine, CUDNN_ATTR_ENGINE_OPERATION_GRAPH, graph);
    as_descriptor_set_integer(owner, engine, CUDNN_ATTR_ENGINE_GLOBAL_INDEX, config->engine);
    as_descriptor_finalize(owner, engine);
    *flags = engine_flags(owner, engine);
    refuse_unless(owner, (*flags & lossy_flags(precision)) == 0);

    cudnnBackendDescriptor_t knobs[AS_CUDNN_MAX_KNOBS];
    for (int32_t i = 0; i < config->knob_count; i++) {
        cudnnBackendKnobType_t type = (cudnnBackendKnobType_t)config->knobs[i].type;
        knobs[i] = as_descriptor_new(owner, CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR);
        as_descriptor_set(owner, knobs[i], CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE, CUDNN_TYPE_KNOB_TYPE, 1, &type);
        as_descriptor_set_integer(owner, knobs[i], CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE, config->knobs[i].value);
        as_descriptor_finalize(owner, knobs[i]);
    }
    cudnnBackendDescriptor_t result = as_descriptor_new(owner, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
    as_descriptor_link(owner, result, CUDNN_ATTR_ENGINECFG_ENGINE, engine);
    if (config->knob_count > 0) {
        as_descriptor_set(owner, result, CUDNN_ATTR_ENGINECFG_KNOB_CHOICES, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                          config->knob_count, (const void *)knobs);
    }
    as_descriptor_finalize(owner, result);
    return result;
}
