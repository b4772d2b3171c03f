/* The CUDA device's launches and graphs. */
#include <stdlib.h>

#include "native/cuda/cuda_device.h"

struct as_device_graph {
    CUgraph source; /* kept alive, as graph updates name its nodes */
    CUgraphExec instance;
    CUgraphNode nodes[];
};

static bool can_overlap(const as_cuda_device *cuda, const as_launch *launch) {
    return launch->overlaps && cuda->base.target.arch >= 90;
}

as_status as_cuda_launch(as_device *device, const as_launch *launch, as_stream stream, as_error *error) {
    const as_cuda_device *cuda = as_cuda(device);
    CUlaunchAttribute overlap = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                 .value.programmaticStreamSerializationAllowed = 1};
    CUlaunchConfig config = {
        .gridDimX = launch->grid,
        .gridDimY = 1,
        .gridDimZ = 1,
        .blockDimX = launch->threads,
        .blockDimY = 1,
        .blockDimZ = 1,
        .sharedMemBytes = launch->shared_bytes,
        .hStream = stream,
        .attrs = &overlap,
        .numAttrs = can_overlap(cuda, launch),
    };
    void *arguments[] = {(void *)launch->argument};
    as_thread_state previous = as_cuda_enter_queue(cuda);
    CUresult result = cuda->driver->cuLaunchKernelEx(&config, launch->kernel->function, arguments, NULL);
    return as_cuda_leave(cuda, previous, result, launch->kernel->entry, error);
}

static CUDA_KERNEL_NODE_PARAMS node_parameters(const as_launch *launch) {
    return (CUDA_KERNEL_NODE_PARAMS){
        .func = launch->kernel->function,
        .gridDimX = launch->grid,
        .gridDimY = 1,
        .gridDimZ = 1,
        .blockDimX = launch->threads,
        .blockDimY = 1,
        .blockDimZ = 1,
        .sharedMemBytes = launch->shared_bytes,
        .kernelParams = (void **)&launch->argument,
    };
}

static CUresult build(const as_cuda_device *cuda, as_device_graph *graph, const as_launch *launches,
                      int32_t launch_count, const as_edge *edges, int32_t edge_count) {
    const as_driver *driver = cuda->driver;
    CUresult result = driver->cuGraphCreate(&graph->source, 0);
    for (int32_t i = 0; i < launch_count && result == CUDA_SUCCESS; i++) {
        CUDA_KERNEL_NODE_PARAMS parameters = node_parameters(&launches[i]);
        result = driver->cuGraphAddKernelNode(&graph->nodes[i], graph->source, NULL, 0, &parameters);
    }
    for (int32_t i = 0; i < edge_count && result == CUDA_SUCCESS; i++) {
        CUgraphEdgeData data = {0};
        if (can_overlap(cuda, &launches[edges[i].to])) {
            data.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC;
            data.type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
        }
        result = driver->cuGraphAddDependencies_v2(graph->source, &graph->nodes[edges[i].from],
                                                   &graph->nodes[edges[i].to], &data, 1);
    }
    return result == CUDA_SUCCESS ? driver->cuGraphInstantiateWithFlags(&graph->instance, graph->source, 0)
                                  : result;
}

/* Otherwise the first replay would pay for it. */
static CUresult upload(const as_driver *driver, CUgraphExec instance) {
    CUstream stream;
    CUresult result = driver->cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING);
    if (result == CUDA_SUCCESS) {
        result = driver->cuGraphUpload(instance, stream);
        driver->cuStreamDestroy(stream);
    }
    return result;
}

as_status as_cuda_graph_create(as_device *device, const as_launch *launches, int32_t launch_count,
                               const as_edge *edges, int32_t edge_count, as_device_graph **out,
                               as_error *error) {
    const as_cuda_device *cuda = as_cuda(device);
    as_device_graph *graph = calloc(1, sizeof *graph + sizeof(CUgraphNode) * (size_t)launch_count);
    *out = NULL;
    if (!graph) {
        return as_fail_memory(error);
    }
    as_thread_state previous = as_cuda_enter(cuda);
    CUresult result = build(cuda, graph, launches, launch_count, edges, edge_count);
    if (result == CUDA_SUCCESS) {
        result = upload(cuda->driver, graph->instance);
    }
    if (result == CUDA_SUCCESS) {
        *out = graph;
    } else {
        as_cuda_graph_destroy(device, graph);
    }
    return as_cuda_leave(cuda, previous, result, "instantiating a graph", error);
}

as_status as_cuda_graph_update(as_device *device, as_device_graph *graph, int32_t node,
                               const as_launch *launch, as_error *error) {
    const as_cuda_device *cuda = as_cuda(device);
    CUDA_KERNEL_NODE_PARAMS parameters = node_parameters(launch);
    as_thread_state previous = as_cuda_enter_queue(cuda);
    CUresult result =
        cuda->driver->cuGraphExecKernelNodeSetParams(graph->instance, graph->nodes[node], &parameters);
    return as_cuda_leave(cuda, previous, result, "updating a graph", error);
}

as_status as_cuda_graph_replay(as_device *device, as_device_graph *graph, as_stream stream, as_error *error) {
    const as_cuda_device *cuda = as_cuda(device);
    as_thread_state previous = as_cuda_enter_queue(cuda);
    return as_cuda_leave(cuda, previous, cuda->driver->cuGraphLaunch(graph->instance, stream),
                         "replaying a graph", error);
}

void as_cuda_graph_destroy(as_device *device, as_device_graph *graph) {
    const as_cuda_device *cuda = as_cuda(device);
    if (!graph) {
        return;
    }
    as_thread_state previous = as_cuda_enter(cuda);
    if (graph->instance) {
        cuda->driver->cuGraphExecDestroy(graph->instance);
    }
    if (graph->source) {
        cuda->driver->cuGraphDestroy(graph->source);
    }
    as_cuda_leave(cuda, previous, CUDA_SUCCESS, "", NULL);
    free(graph);
}
