/* Device memory in stream order. Sessions, the tuner and arrays all take theirs here. */
#ifndef AS_MEMORY_MEMORY_H
#define AS_MEMORY_MEMORY_H

#include "native/device/device.h"

/* Called as a device opens and closes. */
as_status as_memory_open(as_device *device, as_error *error);
void as_memory_close(as_device *device);

/* Aligned to 256 bytes, and usable by work that `stream` gets from now on. 0 bytes still give an address. */
as_status as_memory_allocate(as_device *device, size_t bytes, as_stream stream, void **out, as_error *error);
/* Others may have it once `stream` has done the work that it has now. Accepts NULL. */
void as_memory_release(as_device *device, void *memory, as_stream stream);

#endif
