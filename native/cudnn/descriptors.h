/* cuDNN's descriptors, built without a check on every line. */
#ifndef AS_CUDNN_DESCRIPTORS_H
#define AS_CUDNN_DESCRIPTORS_H

#include "native/cudnn/library.h"

enum {
    AS_CUDNN_MAX_DESCRIPTORS = 64
};

/* Owns descriptors, which refer to each other and so go together. After a failure its calls do nothing. */
typedef struct as_descriptors {
    as_cudnn *cudnn;
    cudnnStatus_t status; /* the first failure */
    int32_t count;
    cudnnBackendDescriptor_t items[AS_CUDNN_MAX_DESCRIPTORS];
} as_descriptors;

cudnnBackendDescriptor_t as_descriptor_new(as_descriptors *owner, cudnnBackendDescriptorType_t type);
void as_descriptor_set(as_descriptors *owner, cudnnBackendDescriptor_t descriptor,
                       cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, int64_t count,
                       const void *values);
void as_descriptor_set_integer(as_descriptors *owner, cudnnBackendDescriptor_t descriptor,
                               cudnnBackendAttributeName_t name, int64_t value);
void as_descriptor_link(as_descriptors *owner, cudnnBackendDescriptor_t descriptor,
                        cudnnBackendAttributeName_t name, cudnnBackendDescriptor_t other);
void as_descriptor_finalize(as_descriptors *owner, cudnnBackendDescriptor_t descriptor);
/* How many values it wrote; with no capacity, how many there are. */
int64_t as_descriptor_get(as_descriptors *owner, cudnnBackendDescriptor_t descriptor,
                          cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                          int64_t capacity, void *values);
int64_t as_descriptor_get_integer(as_descriptors *owner, cudnnBackendDescriptor_t descriptor,
                                  cudnnBackendAttributeName_t name);
void as_descriptors_destroy(as_descriptors *owner);

#endif
