/* What the files of the CPU device share. */
#ifndef AS_CPU_CPU_DEVICE_H
#define AS_CPU_CPU_DEVICE_H

#include <pthread.h>

#include "native/cpu/kernel.h"
#include "native/cpu/pool.h"
#include "native/device/device.h"

enum {
    AS_CPU_MODULE_BUCKETS = 256
};

typedef struct as_cpu_device {
    as_device base;
    as_pool *threads;
    char name[128];

    pthread_mutex_t launch_lock; /* held while a launch has the threads; guards their scratch */
    char *scratch;
    _Atomic size_t scratch_bytes; /* for each thread. It only grows, and may be read without the lock. */

    pthread_mutex_t modules_lock;
    as_module *modules[AS_CPU_MODULE_BUCKETS];
} as_cpu_device;

/* A kernel of native/device/utilities.h. */
typedef void as_cpu_utility(as_pool *pool, const as_launch *launch);
as_cpu_utility *as_cpu_find_utility(const char *entry);

/* launch.c */
void as_cpu_load_modules(as_device *device, as_module_request *requests, size_t count);
as_status as_cpu_find_kernel(as_device *device, as_module *module, const char *entry, as_kernel **out,
                             as_error *error);
as_status as_cpu_launch(as_device *device, const as_launch *launch, as_stream stream, as_error *error);
void as_cpu_unload_all(as_cpu_device *cpu);

/* graph.c */
as_status as_cpu_graph_create(as_device *device, const as_launch *launches, int32_t launch_count,
                              const as_edge *edges, int32_t edge_count, as_device_graph **out,
                              as_error *error);
as_status as_cpu_graph_update(as_device *device, as_device_graph *graph, int32_t node,
                              const as_launch *launch, as_error *error);
as_status as_cpu_graph_replay(as_device *device, as_device_graph *graph, as_stream stream, as_error *error);
void as_cpu_graph_destroy(as_device *device, as_device_graph *graph);

#endif
