/* Graphs. Of the nodes that may run, the one added last goes first, so that a missing edge shows. */
#include <stdlib.h>

#include "tests/emulator/driver.h"

struct CUgraphNode_st {
    work job;
    size_t index;
};

typedef struct edge {
    size_t from, to;
} edge;

struct CUgraph_st {
    CUgraphNode *nodes;
    edge *edges;
    size_t node_count, edge_count;
};

struct CUgraphExec_st {
    work *jobs; /* by the nodes' indices */
    size_t *order;
    size_t count;
};

static CUresult add_node(CUgraph graph, const work *job, CUgraphNode *out) {
    CUgraphNode *nodes = realloc((void *)graph->nodes, (graph->node_count + 1) * sizeof(CUgraphNode));
    if (!nodes) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    graph->nodes = nodes;
    *out = aligned_alloc(_Alignof(work), sizeof **out);
    if (!*out) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    **out = (struct CUgraphNode_st){*job, graph->node_count};
    nodes[graph->node_count++] = *out;
    return CUDA_SUCCESS;
}

static CUresult add_edge(CUgraph graph, size_t from, size_t to) {
    for (size_t i = 0; i < graph->edge_count; i++) {
        if (graph->edges[i].from == from && graph->edges[i].to == to) {
            return refuse(CUDA_ERROR_INVALID_VALUE, "the edge from node %zu to %zu exists already", from, to);
        }
    }
    edge *edges = realloc(graph->edges, (graph->edge_count + 1) * sizeof *edges);
    if (!edges) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    graph->edges = edges;
    edges[graph->edge_count++] = (edge){from, to};
    return CUDA_SUCCESS;
}

CUresult append_node(CUgraph graph, const work *job) {
    CUgraphNode node;
    const CUresult result = add_node(graph, job, &node);
    return result != CUDA_SUCCESS || node->index == 0 ? result
                                                      : add_edge(graph, node->index - 1, node->index);
}

CUresult cuGraphCreate(CUgraph *graph, unsigned flags) {
    ENTER_DRIVER();
    (void)flags;
    *graph = calloc(1, sizeof **graph);
    emulated_faults.held += *graph != NULL;
    return *graph ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuGraphDestroy(CUgraph graph) {
    ENTER_DESTROYER();
    for (size_t i = 0; i < graph->node_count; i++) {
        free(graph->nodes[i]);
    }
    free((void *)graph->nodes);
    free(graph->edges);
    free(graph);
    emulated_faults.held--;
    return CUDA_SUCCESS;
}

CUresult cuGraphAddKernelNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *before, size_t count,
                              const CUDA_KERNEL_NODE_PARAMS *parameters) {
    ENTER_DRIVER();
    work job;
    CUresult result = describe_launch(parameters, &job);
    if (result == CUDA_SUCCESS) {
        result = add_node(graph, &job, node);
    }
    for (size_t i = 0; i < count && result == CUDA_SUCCESS; i++) {
        result = add_edge(graph, before[i]->index, (*node)->index);
    }
    return result;
}

CUresult cuGraphAddDependencies_v2(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                   const CUgraphEdgeData *data, size_t count) {
    ENTER_DRIVER();
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; i < count && result == CUDA_SUCCESS; i++) {
        result = add_edge(graph, from[i]->index, to[i]->index);
        to[i]->job.kernel.overlaps |= data && data[i].type == CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
    }
    return result;
}

/* `waits` starts as zeros. Returns false if the graph has a cycle. */
static bool sort_nodes(CUgraph graph, size_t *waits, size_t *order) {
    for (size_t i = 0; i < graph->edge_count; i++) {
        waits[graph->edges[i].to]++;
    }
    for (size_t done = 0; done < graph->node_count; done++) {
        size_t end = graph->node_count;
        while (end > 0 && waits[end - 1] != 0) {
            end--;
        }
        if (end == 0) {
            return false;
        }
        order[done] = end - 1;
        waits[end - 1] = SIZE_MAX;
        for (size_t i = 0; i < graph->edge_count; i++) {
            waits[graph->edges[i].to] -= graph->edges[i].from == end - 1;
        }
    }
    return true;
}

static void destroy_instance(CUgraphExec instance) {
    if (instance) {
        free(instance->jobs);
        free(instance->order);
        free(instance);
    }
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *out, CUgraph graph, unsigned long long flags) {
    ENTER_DRIVER();
    (void)flags;
    const size_t count = graph->node_count;
    size_t *waits = calloc(count + 1, sizeof *waits);
    CUgraphExec instance = calloc(1, sizeof *instance);
    if (instance) {
        *instance = (struct CUgraphExec_st){aligned_alloc(_Alignof(work), (count + 1) * sizeof(work)),
                                            calloc(count + 1, sizeof(size_t)), count};
    }
    const bool allocated = waits && instance && instance->jobs && instance->order;
    const bool sorted = allocated && sort_nodes(graph, waits, instance->order);
    free(waits);
    if (!sorted) {
        destroy_instance(instance);
        return allocated ? refuse(CUDA_ERROR_INVALID_VALUE, "a cyclic graph") : CUDA_ERROR_OUT_OF_MEMORY;
    }
    for (size_t i = 0; i < count; i++) {
        instance->jobs[i] = graph->nodes[i]->job;
    }
    *out = instance;
    emulated_faults.held++;
    return CUDA_SUCCESS;
}

CUresult cuGraphUpload(CUgraphExec instance, CUstream stream) {
    ENTER_DRIVER();
    (void)instance;
    (void)stream;
    return CUDA_SUCCESS;
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec instance, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS *parameters) {
    ENTER_DRIVER();
    work job;
    const CUresult result = describe_launch(parameters, &job);
    if (result != CUDA_SUCCESS) {
        return result;
    }
    if (node->index >= instance->count) {
        return refuse(CUDA_ERROR_INVALID_VALUE, "the node is newer than the instance");
    }
    job.kernel.overlaps = node->job.kernel.overlaps;
    instance->jobs[node->index] = job;
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec instance, CUstream stream) {
    CUstreamCaptureStatus status;
    CUresult result = cuStreamIsCapturing(stream, &status);
    if (result == CUDA_SUCCESS && status != CU_STREAM_CAPTURE_STATUS_NONE) {
        return refuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "a graph's launch into a captured stream");
    }
    ENTER_DRIVER();
    for (size_t i = 0; i < instance->count && result == CUDA_SUCCESS; i++) {
        result = run_work(&instance->jobs[instance->order[i]]);
    }
    return result;
}

CUresult cuGraphExecDestroy(CUgraphExec instance) {
    ENTER_DESTROYER();
    destroy_instance(instance);
    emulated_faults.held--;
    return CUDA_SUCCESS;
}
