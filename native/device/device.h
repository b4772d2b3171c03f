/* What the runtime needs of a device. The CPU and CUDA devices both implement it, and take the same path. */
#ifndef AS_DEVICE_DEVICE_H
#define AS_DEVICE_DEVICE_H

#include "anyshape.h"
#include "core/dispatch/arguments.h"
#include "core/dispatch/schedule.h"
#include "native/device/kernel_store.h"

typedef struct as_module as_module; /* compiled kernels; the device owns them until it closes */
typedef struct as_kernel as_kernel;
typedef struct as_device_graph as_device_graph;
typedef struct as_event as_event;

/* The path of an error that is the compiler's and not the kernel's, such as a kill. Nothing may store it. */
#define AS_COMPILER_FAULT "compiler"

/* Either a layer's variant, or a source file: any on CUDA, and AS_UTILITIES on the CPU too. */
typedef struct as_module_request {
    const as_layer *layer;
    const as_variant *variant;

    const char *source_name; /* an embedded file, such as "atomics.cu" */
    const char *source_text; /* instead of an embedded file; it may include the embedded headers */
    const char *config;      /* the text of "config.cuh", or NULL */

    const as_kernel_store *saved; /* may be NULL: machine code to take in place of compiling */
    /*
     * May be NULL: an atomic counter, by which another thread follows a long load. The device raises it once
     * it is through with the request, and may skip a request whose counter the other thread has raised.
     */
    int64_t *settled;

    as_module *module; /* the results: NULL and the reason, if it failed */
    as_error error;
} as_module_request;

/* A kernel takes one argument, by value. For a layer's kernels it is an as_arguments. */
typedef struct as_launch {
    as_kernel *kernel;
    uint32_t grid, threads, shared_bytes;
    const void *argument;
    uint32_t argument_bytes;
    bool overlaps; /* may start while the launch before it runs: the kernel calls wait_for_inputs() */
} as_launch;

typedef enum as_copy_kind {
    AS_COPY_TO_DEVICE, /* the source may be reused when the call returns */
    AS_COPY_TO_HOST,   /* waits until the data have arrived */
    AS_COPY_ON_DEVICE
} as_copy_kind;

/* What a thread had before it entered a device. */
typedef struct as_thread_state {
    void *context;
    int32_t capture_mode;
    bool has_capture_mode; /* false if the mode was left alone */
} as_thread_state;

/* All may be called from any thread, and leave its CUDA context as it was. Destroyers accept NULL. */
typedef struct as_device_ops {
    void (*close)(as_device *device);
    /*
     * Bracket calls of vendor libraries; no other call needs them. In between, the device's CUDA context is
     * current, and allocating, freeing or waiting does not break a stream capture of any thread.
     */
    as_thread_state (*enter)(as_device *device);
    void (*leave)(as_device *device, as_thread_state earlier);

    /* Straight from the system, aligned to 256 bytes; release waits for the device. See also memory.h. */
    as_status (*allocate)(as_device *device, size_t bytes, void **out, as_error *error);
    void (*release)(as_device *device, void *memory);
    /* Memory of the host that kernels can write at the same address, so that reading it needs no wait. */
    as_status (*allocate_mapped)(as_device *device, size_t bytes, void **out, as_error *error);
    void (*release_mapped)(as_device *device, void *memory);
    as_status (*copy)(as_device *device, void *to, const void *from, size_t bytes, as_copy_kind kind,
                      as_stream stream, as_error *error);
    as_status (*fill)(as_device *device, void *to, uint8_t byte, size_t bytes, as_stream stream,
                      as_error *error);

    as_status (*stream_create)(as_device *device, as_stream *out, as_error *error);
    void (*stream_destroy)(as_device *device, as_stream stream);
    as_status (*stream_finish)(as_device *device, as_stream stream, as_error *error);
    as_status (*stream_is_capturing)(as_device *device, as_stream stream, bool *out, as_error *error);
    as_status (*stream_wait)(as_device *device, as_stream stream, as_event *event, as_error *error);

    as_status (*event_create)(as_device *device, bool timed, as_event **out, as_error *error);
    void (*event_destroy)(as_device *device, as_event *event);
    as_status (*event_record)(as_device *device, as_event *event, as_stream stream, as_error *error);
    as_status (*event_finish)(as_device *device, as_event *event, as_error *error);
    /* Waits for `end`. */
    as_status (*event_elapsed)(as_device *device, as_event *start, as_event *end, double *us,
                               as_error *error);

    /* Finds each in memory or on disk, or compiles it, in parallel. Each request reports for itself. */
    void (*load)(as_device *device, as_module_request *requests, size_t count);
    /* These two are NULL on a device whose kernels are part of the library. */
    bool (*is_saved)(as_device *device, const as_module_request *request);
    /* Adds the requests' machine code to the store. What is neither saved nor cached is compiled again. */
    as_status (*gather)(as_device *device, as_module_request *requests, size_t count, as_kernel_store *out,
                        as_error *error);
    as_status (*kernel)(as_device *device, as_module *module, const char *entry, as_kernel **out,
                        as_error *error);
    as_status (*launch)(as_device *device, const as_launch *launch, as_stream stream, as_error *error);

    /* An update affects later replays only. One that is refused leaves the node as it was. */
    as_status (*graph_create)(as_device *device, const as_launch *launches, int32_t launch_count,
                              const as_edge *edges, int32_t edge_count, as_device_graph **out,
                              as_error *error);
    as_status (*graph_update)(as_device *device, as_device_graph *graph, int32_t node,
                              const as_launch *launch, as_error *error);
    as_status (*graph_replay)(as_device *device, as_device_graph *graph, as_stream stream, as_error *error);
    void (*graph_destroy)(as_device *device, as_device_graph *graph);
} as_device_ops;

struct as_device {
    const as_device_ops *ops;
    as_target target;
    as_identity identity;
    bool lacks_compiler; /* so it runs only saved kernels */
    int32_t ordinal;     /* the N of "cuda:N" */
    int64_t memory_bytes;
    const char *package_folders;    /* of as_device_options, or NULL */
    int64_t compilations;           /* modules that were in no cache; a counter of native/atomics/lane.h */
    struct as_memory_pool *pool;    /* see native/memory/memory.h */
    struct as_index_watch *watches; /* see index_watch.h */
};

/* Each fills in all but the pool. */
as_status as_cpu_open(const as_device_options *options, as_device **out, as_error *error);
as_status as_cuda_open(int32_t ordinal, const as_device_options *options, as_device **out, as_error *error);

/* The GPUs that the driver sees, usable or not. */
int32_t as_cuda_count(void);
/* Whether NVIDIA's kernel driver offers a GPU, for when the CUDA driver cannot be asked. */
bool as_machine_has_gpu(void);

/* Loads one request and finds one of its kernels. */
as_status as_device_find_kernel(as_device *device, as_module_request request, const char *entry,
                                as_kernel **out, as_error *error);

#endif
