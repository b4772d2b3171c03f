/* One call into the library: its device and stream, and the state that the library keeps for that device. */
#ifndef AS_FIELDS_CALL_H
#define AS_FIELDS_CALL_H

#include <pthread.h>

#include "anyshape/fields.h"
#include "native/arrays/array.h"
#include "native/device/device.h"

#define AS_MAX_IDLE_RESOURCES 32
#define AS_KERNEL_SLOTS 16

struct as_generator {
    pthread_mutex_t lock;
    as_device *device;
    bool is_default;
    uint64_t seed, offset;
};

typedef struct as_context {
    as_device *device;
    as_generator generator;
    _Atomic(as_kernel *) kernels[AS_KERNEL_SLOTS]; /* of cuda/backend.c, as they are loaded */
    pthread_mutex_t lock;                          /* for the list below */
    struct as_resource *idle;                      /* the last used first */
} as_context;

typedef struct as_call {
    as_device *device;
    as_stream stream;
    as_error *error;
    as_context *context;
    const struct as_backend *backend;
} as_call;

as_status as_context_get(as_device *device, as_context **out, as_error *error);
/* Seeds it from the operating system. */
as_status as_generator_init(as_generator *generator, as_device *device, as_error *error);

/* `first` settles the device. It is checked like any other array, under `name`. */
as_status as_call_begin(as_call *call, const as_array *first, const char *name, as_stream stream,
                        as_error *error);
/* That the array is there, on the call's device, and real or complex. */
as_status as_call_check(const as_call *call, const as_array *array, const char *name);
/* That the array is of this type and these dimensions. */
as_status as_call_expect(const as_call *call, const as_array *array, const char *name, as_dtype dtype,
                         int32_t rank, const int64_t *dims);
as_status as_check_bundle(const as_bundle *bundle, as_bundle_kind kind, const char *name, as_error *error);
bool as_arrays_overlap(const as_array *a, const as_array *b);

/* A view of scratch memory, without a reference count: only for the library's own use. */
as_array as_view(const as_call *call, as_dtype dtype, int64_t count, void *data);

/*
 * Returns the status of `attempt`, which is made again after reclaiming if it may have run out of memory.
 * NVIDIA's libraries often report that as an internal error. A failed attempt must leave its inputs intact.
 */
#define AS_RETURN_RETRYING(call, attempt)                                                                    \
    do {                                                                                                     \
        as_status first_status = (attempt);                                                                  \
        if (first_status != AS_OUT_OF_MEMORY && first_status != AS_DEVICE_ERROR) {                           \
            return first_status;                                                                             \
        }                                                                                                    \
        as_device_reclaim((call)->device);                                                                   \
        return (attempt);                                                                                    \
    } while (0)

#endif
