/* The CPU device's graphs: recorded launches, each with its own copy of its argument, replayed in order. */
#include <stdlib.h>
#include <string.h>

#include "core/base/integer.h"
#include "native/cpu/cpu_device.h"

struct as_device_graph {
    as_arena arena;
    int32_t count;
    as_launch *launches;
    uint32_t *capacities; /* of the arguments' copies, in bytes */
};

as_status as_cpu_graph_update(as_device *device, as_device_graph *graph, int32_t node,
                              const as_launch *launch, as_error *error) {
    (void)device;
    if (launch->argument_bytes > graph->capacities[node]) {
        return as_fail(error, AS_DEVICE_ERROR, "cpu", "node %d has no room for a longer argument", node);
    }
    void *copy = (void *)graph->launches[node].argument;
    graph->launches[node] = *launch;
    graph->launches[node].argument = memcpy(copy, launch->argument, launch->argument_bytes);
    return AS_OK;
}

static as_status record(as_device *device, as_device_graph *graph, const as_launch *launches,
                        as_error *error) {
    graph->launches = AS_NEW(&graph->arena, as_launch, (size_t)graph->count);
    graph->capacities = AS_NEW(&graph->arena, uint32_t, (size_t)graph->count);
    if (!graph->launches || !graph->capacities) {
        return as_fail_memory(error);
    }
    for (int32_t i = 0; i < graph->count; i++) {
        graph->capacities[i] = (uint32_t)as_max(launches[i].argument_bytes, sizeof(as_arguments));
        graph->launches[i].argument = as_arena_allocate(&graph->arena, graph->capacities[i], 1);
        if (!graph->launches[i].argument) {
            return as_fail_memory(error);
        }
        AS_TRY(as_cpu_graph_update(device, graph, i, &launches[i], error));
    }
    return AS_OK;
}

as_status as_cpu_graph_create(as_device *device, const as_launch *launches, int32_t launch_count,
                              const as_edge *edges, int32_t edge_count, as_device_graph **out,
                              as_error *error) {
    (void)edges, (void)edge_count; /* the launches' order satisfies them */
    as_device_graph *graph = *out = calloc(1, sizeof *graph);
    if (!graph) {
        return as_fail_memory(error);
    }
    graph->count = launch_count;
    as_status status = record(device, graph, launches, error);
    if (status != AS_OK) {
        as_cpu_graph_destroy(device, graph);
        *out = NULL;
    }
    return status;
}

as_status as_cpu_graph_replay(as_device *device, as_device_graph *graph, as_stream stream, as_error *error) {
    for (int32_t i = 0; i < graph->count; i++) {
        AS_TRY(as_cpu_launch(device, &graph->launches[i], stream, error));
    }
    return AS_OK;
}

void as_cpu_graph_destroy(as_device *device, as_device_graph *graph) {
    (void)device;
    if (graph) {
        as_arena_release(&graph->arena);
        free(graph);
    }
}
