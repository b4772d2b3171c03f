/* A session's one block of device memory. */
#include <inttypes.h>

#include "core/network/stages.h"
#include "native/memory/memory.h"
#include "native/runtime/session/batch.h"

static as_status carry_tensors(const as_session *session, const as_placement *placement, int32_t stage,
                               char *arena, as_stream stream, as_error *error) {
    const as_dispatch *dispatch = session->dispatch;
    for (int32_t i = 0; i < session->network->tensor_count; i++) {
        const as_tensor *tensor = &session->network->tensors[i];
        size_t bytes = (size_t)dispatch->placement.capacities[i];
        if (as_is_carried_into(tensor, stage) && bytes > 0) {
            AS_TRY(session->device->ops->copy(session->device, arena + placement->offsets[i],
                                              session->arena + dispatch->placement.offsets[i], bytes,
                                              AS_COPY_ON_DEVICE, stream, error));
        }
    }
    return AS_OK;
}

static as_status allocate(as_session *session, const as_placement *placement, int32_t stage, as_stream stream,
                          void **out, as_error *error) {
    int64_t cap = as_session_arena_cap(session);
    if (placement->total_bytes > cap) {
        int64_t others = (int64_t)as_session_other_arenas(session);
        return as_fail(error, AS_LIMIT_EXCEEDED, "max_arena_bytes",
                       "the arena would need %" PRId64 " bytes, and its cap is %" PRId64,
                       placement->total_bytes + others, cap + others);
    }
    as_device *device = session->device;
    AS_TRY(as_memory_allocate(device, (size_t)placement->total_bytes, stream, out, error));
    as_status status = device->ops->fill(device, *out, 0, (size_t)placement->lasting_bytes, stream, error);
    if (status == AS_OK && stage > 0) {
        status = carry_tensors(session, placement, stage, *out, stream, error);
    }
    if (status == AS_OK && session->arena_captured &&
        !as_arena_grow(&session->host, (void *)&session->retired_arenas, (size_t)session->retired_count,
                       sizeof(void *))) {
        status = as_fail_memory(error);
    }
    if (status != AS_OK) {
        as_memory_release(device, *out, stream);
    }
    return status;
}

as_status as_session_replace_arena(as_session *session, as_placement *placement, int32_t stage,
                                   as_stream stream, as_error *error) {
    void *arena;
    as_placement *present = &session->dispatch->placement;
    as_status status = allocate(session, placement, stage, stream, &arena, error);
    if (placement != present) {
        as_placement_release(status == AS_OK ? present : placement);
    }
    AS_TRY(status);
    *present = *placement;
    if (session->arena_captured) {
        session->retired_arenas[session->retired_count++] = session->arena;
    } else {
        as_memory_release(session->device, session->arena, stream);
    }
    session->arena = arena;
    session->arena_captured = false;
    session->epoch++;
    session->stats.allocations++;
    session->stats.arena_bytes = (uint64_t)present->total_bytes;
    return AS_OK;
}

as_status as_session_clear_counters(as_session *session, as_stream stream, as_error *error) {
    size_t bytes = (size_t)session->dispatch->placement.lasting_bytes;
    return session->device->ops->fill(session->device, session->arena, 0, bytes, stream, error);
}

as_status as_session_routed_bytes(const as_session *session, const as_route *route, uint64_t *bytes,
                                  as_error *error) {
    *bytes = session->stats.arena_bytes;
    if (!route->fits) {
        as_placement grown;
        AS_TRY(as_dispatch_grow(session->dispatch, route, as_session_arena_cap(session), &grown, error));
        *bytes = (uint64_t)grown.total_bytes;
        as_placement_release(&grown);
    }
    *bytes += as_session_other_arenas(session);
    return AS_OK;
}

as_status as_session_call_arena_bytes(as_session *session, const int64_t *axes, uint64_t *bytes,
                                      as_error *error) {
    as_route route;
    AS_TRY(as_session_select(session, axes, NULL, &session, error));
    AS_TRY(as_dispatch_route_evaluated(session->dispatch, 0, axes, AS_FULL_ALIGNMENT_BYTES, &route, error));
    return as_session_routed_bytes(session, &route, bytes, error);
}

as_status as_session_arena_bytes(as_session *session, const int64_t *axes, uint64_t *bytes, as_error *error) {
    if (session && session->network->data_axis_count > 0) {
        return as_fail(
            error, AS_UNSUPPORTED, "session",
            "the arena's size depends on data in this network; the statistics give it after a call");
    }
    if (!session || !bytes || (!axes && session->network->axis_count)) {
        return as_fail(error, AS_INVALID_ARGUMENT, "",
                       "the arena's size needs a session, its axes and `bytes`");
    }
    return as_session_has_ragged_plan(session) ? as_session_item_arena_bytes(session, axes, bytes, error)
                                               : as_session_call_arena_bytes(session, axes, bytes, error);
}
