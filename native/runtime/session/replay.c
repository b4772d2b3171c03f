/* A session's graphs: instantiating them, updating what a call changes, and replaying them. */
#include <stdlib.h>
#include <string.h>

#include "native/runtime/session/session.h"

/* Keeps a copy of what the device now has, to compare the next call with. */
static void remember(as_session_graph *graph, const as_schedule *schedule, int32_t node,
                     const as_launch *launch) {
    as_held_launch *kept = &graph->nodes[node];
    void *copy = schedule->nodes[node].layer == AS_NONE ? (void *)graph->table : &kept->arguments;
    memmove(copy, launch->argument, launch->argument_bytes);
    kept->launch = *launch;
    kept->launch.argument = copy;
}

static as_status build_graph(as_session *session, const as_schedule *schedule, as_launch *launches,
                             as_arguments *arguments, as_error *error) {
    as_device *device = session->device;
    as_session_graph *graph = &session->graphs[schedule->graph];
    for (int32_t i = 0; i < schedule->node_count; i++) {
        launches[i] = as_session_launch(session, schedule, i, &arguments[i]);
    }
    as_device_graph *handle;
    AS_TRY(device->ops->graph_create(device, launches, schedule->node_count, schedule->edges,
                                     schedule->edge_count, &handle, error));
    session->stats.instantiations++;
    session->stats.graphs += !graph->handle;
    device->ops->graph_destroy(device, graph->handle);
    graph->handle = handle;
    graph->schedule = schedule;
    graph->epoch = session->epoch;
    for (int32_t i = 0; i < schedule->node_count; i++) {
        remember(graph, schedule, i, &launches[i]);
    }
    return AS_OK;
}

as_status as_session_instantiate(as_session *session, const as_schedule *schedule, as_error *error) {
    as_session_graph *graph = &session->graphs[schedule->graph];
    size_t count = (size_t)schedule->node_count;
    if (!graph->nodes || !graph->table) {
        graph->nodes = AS_NEW(&session->host, as_held_launch, count);
        graph->table = as_arena_allocate(&session->host, session->table_bytes, 1);
    }
    as_launch *launches = calloc(count, sizeof *launches);
    as_arguments *arguments = calloc(count, sizeof *arguments);
    bool enough_memory = graph->nodes && graph->table && launches && arguments;
    as_status status =
        enough_memory ? build_graph(session, schedule, launches, arguments, error) : as_fail_memory(error);
    free(launches);
    free(arguments);
    return status;
}

static bool is_same_launch(const as_launch *a, const as_launch *b) {
    return a->kernel == b->kernel && a->grid == b->grid && a->threads == b->threads &&
           a->shared_bytes == b->shared_bytes && a->argument_bytes == b->argument_bytes &&
           memcmp(a->argument, b->argument, a->argument_bytes) == 0;
}

/* A refusal leaves some nodes updated and others not. Nothing is replayed then, and each node's copy is still
 * true. */
static as_status update_graph(as_session *session, const as_schedule *schedule, as_error *error) {
    as_session_graph *graph = &session->graphs[schedule->graph];
    bool only_table_changes =
        session->network->sizes_from_table && graph->schedule == schedule && graph->epoch == session->epoch;
    graph->schedule = NULL;
    for (int32_t i = 0;
         i < (only_table_changes ? as_first_layer_node(session->network) : schedule->node_count); i++) {
        as_arguments arguments;
        as_launch launch = as_session_launch(session, schedule, i, &arguments);
        if (!is_same_launch(&launch, &graph->nodes[i].launch)) {
            AS_TRY(session->device->ops->graph_update(session->device, graph->handle, i, &launch, error));
            remember(graph, schedule, i, &launch);
            session->stats.patched_nodes++;
        }
    }
    graph->schedule = schedule;
    graph->epoch = session->epoch;
    return AS_OK;
}

as_status as_session_replay(as_session *session, const as_schedule *schedule, as_stream stream,
                            as_error *error) {
    as_session_graph *graph = &session->graphs[schedule->graph];
    if (!graph->handle || update_graph(session, schedule, NULL) != AS_OK) {
        AS_TRY(as_session_instantiate(session, schedule, error));
    }
    return session->device->ops->graph_replay(session->device, graph->handle, stream, error);
}

as_status as_session_launch_plainly(as_session *session, const as_schedule *schedule, as_stream stream,
                                    as_error *error) {
    for (int32_t i = 0; i < schedule->node_count; i++) {
        as_arguments arguments;
        as_launch launch = as_session_launch(session, schedule, i, &arguments);
        AS_TRY(session->device->ops->launch(session->device, &launch, stream, error));
    }
    return AS_OK;
}
