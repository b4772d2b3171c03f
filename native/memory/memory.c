#include "native/memory/memory.h"

as_status as_memory_open(as_device *device, as_error *error) {
    (void)error;
    device->pool = NULL;
    return AS_OK;
}

void as_memory_close(as_device *device) {
    device->pool = NULL;
}

as_status as_memory_allocate(as_device *device, size_t bytes, as_stream stream, void **out, as_error *error) {
    (void)stream;
    return device->ops->allocate(device, bytes ? bytes : 1, out, error);
}

void as_memory_release(as_device *device, void *memory, as_stream stream) {
    (void)stream;
    device->ops->release(device, memory);
}
