/* A layer and an engine in cuDNN's terms. Failures are left in the owner's status. */
#ifndef AS_CUDNN_DESCRIBE_H
#define AS_CUDNN_DESCRIBE_H

#include "native/cudnn/descriptors.h"

/* A graph of one operation. A tensor's id is its as_operand plus 1. */
cudnnBackendDescriptor_t as_describe_layer(as_descriptors *owner, cudnnHandle_t handle, const as_layer *layer,
                                           const int64_t *sizes);

/* The finalized engine config. It fails if the engine would lose `precision`. */
cudnnBackendDescriptor_t as_describe_config(as_descriptors *owner, cudnnBackendDescriptor_t graph,
                                            const as_cudnn_config *config, as_precision precision,
                                            uint32_t *flags);

/* As as_cudnn_plan_create, but refuses an engine with any of these flags before its plan is built. */
as_status as_cudnn_plan_build(as_cudnn *cudnn, const as_layer *layer, const int64_t *sizes,
                              const as_cudnn_config *config, uint32_t refused_flags, as_cudnn_plan **out,
                              as_error *error);

#endif
