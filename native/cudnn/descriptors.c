#include "native/cudnn/descriptors.h"

#include "core/base/integer.h"

cudnnBackendDescriptor_t as_descriptor_new(as_descriptors *owner, cudnnBackendDescriptorType_t type) {
    cudnnBackendDescriptor_t descriptor = NULL;
    if (owner->status == CUDNN_STATUS_SUCCESS) {
        owner->status = owner->count == AS_CUDNN_MAX_DESCRIPTORS
                            ? CUDNN_STATUS_NOT_SUPPORTED
                            : owner->cudnn->cudnnBackendCreateDescriptor(type, &descriptor);
    }
    if (owner->status == CUDNN_STATUS_SUCCESS) {
        owner->items[owner->count++] = descriptor;
    }
    return descriptor;
}

void as_descriptor_set(as_descriptors *owner, cudnnBackendDescriptor_t descriptor,
                       cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, int64_t count,
                       const void *values) {
    if (owner->status == CUDNN_STATUS_SUCCESS) {
        owner->status = owner->cudnn->cudnnBackendSetAttribute(descriptor, name, type, count, values);
    }
}

void as_descriptor_set_integer(as_descriptors *owner, cudnnBackendDescriptor_t descriptor,
                               cudnnBackendAttributeName_t name, int64_t value) {
    as_descriptor_set(owner, descriptor, name, CUDNN_TYPE_INT64, 1, &value);
}

void as_descriptor_link(as_descriptors *owner, cudnnBackendDescriptor_t descriptor,
                        cudnnBackendAttributeName_t name, cudnnBackendDescriptor_t other) {
    as_descriptor_set(owner, descriptor, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, (const void *)&other);
}

void as_descriptor_finalize(as_descriptors *owner, cudnnBackendDescriptor_t descriptor) {
    if (owner->status == CUDNN_STATUS_SUCCESS) {
        owner->status = owner->cudnn->cudnnBackendFinalize(descriptor);
    }
}

int64_t as_descriptor_get(as_descriptors *owner, cudnnBackendDescriptor_t descriptor,
                          cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                          int64_t capacity, void *values) {
    int64_t count = 0;
    if (owner->status == CUDNN_STATUS_SUCCESS) {
        owner->status =
            owner->cudnn->cudnnBackendGetAttribute(descriptor, name, type, capacity, &count, values);
    }
    if (owner->status != CUDNN_STATUS_SUCCESS) {
        return 0;
    }
    return capacity > 0 ? as_min(count, capacity) : count;
}

int64_t as_descriptor_get_integer(as_descriptors *owner, cudnnBackendDescriptor_t descriptor,
                                  cudnnBackendAttributeName_t name) {
    int64_t value = 0;
    as_descriptor_get(owner, descriptor, name, CUDNN_TYPE_INT64, 1, &value);
    return value;
}

void as_descriptors_destroy(as_descriptors *owner) {
    while (owner->count > 0) {
        owner->cudnn->cudnnBackendDestroyDescriptor(owner->items[--owner->count]);
    }
}
