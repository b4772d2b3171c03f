/* One call, or one of its stages. */
#include <errno.h>
#include <sys/random.h>

#include "core/network/stages.h"
#include "native/runtime/session/batch.h"

/* Loads the kernels and grows the arena, as a call that the plan does not cover may need. */
static as_status catch_up(as_session *session, const as_route *route, as_stream stream, as_error *error) {
    if (!as_session_is_bound(session, route->schedule)) {
        AS_TRY(as_session_bind(session, route->schedule->id, route->schedule->id + 1, error));
    }
    if (route->fits) {
        return AS_OK;
    }
    as_placement grown;
    AS_TRY(as_dispatch_grow(session->dispatch, route, as_session_arena_cap(session), &grown, error));
    return as_session_replace_arena(session, &grown, route->schedule->stage, stream, error);
}

static as_status join_capture(as_session *session, const as_route *route, as_stream stream, as_error *error) {
    if (!route->fits || !as_session_is_bound(session, route->schedule)) {
        return as_fail(
            error, AS_UNSUPPORTED, "stream",
            "these sizes need kernels or memory that the session lacks, as %s, and it cannot get them while "
            "the stream is being captured; run them once before the capture",
            route->unplanned);
    }
    session->arena_captured = true;
    if (session->counters_are_stale) { /* they stay marked, as the caller's graph may never run */
        AS_TRY(as_session_clear_counters(session, stream, error));
    }
    as_session_fill_table(session);
    as_status status = as_session_launch_plainly(session, route->schedule, stream, error);
    session->counters_are_stale |= status != AS_OK;
    return status;
}

static as_status enqueue(as_session *session, as_route *route, as_stream stream, as_error *error) {
    const as_schedule *schedule = route->schedule;
    AS_TRY(catch_up(session, route, stream, error));
    if (schedule->prefers_cudnn && as_session_run_cudnn(session, schedule, stream)) {
        session->stats.cudnn_calls++;
        return AS_OK;
    }
    if (schedule->prefers_cudnn) {
        route->fallback = session->cudnn_absence ? session->cudnn_absence : "cuDNN's engine refused the call";
    }
    if (session->counters_are_stale) {
        AS_TRY(as_session_clear_counters(session, stream, error));
    }
    AS_TRY(as_session_send_table(session, stream, error));
    as_status status = schedule->graph == AS_NONE
                           ? as_session_launch_plainly(session, schedule, stream, error)
                           : as_session_replay(session, schedule, stream, error);
    session->counters_are_stale = status != AS_OK;
    return status;
}

/* Lets later calls wait for this one. Without the event, the host has to wait for it now. */
static as_status mark_call(as_session *session, as_stream stream, as_error *error) {
    as_device *device = session->device;
    as_error cause;
    if (device->ops->event_record(device, session->last_call, stream, NULL) == AS_OK ||
        device->ops->stream_finish(device, stream, &cause) == AS_OK) {
        return AS_OK;
    }
    session->first->is_lost = true;
    return as_fail(error, AS_DEVICE_LOST, cause.path, "the session is lost: %s", cause.message);
}

void as_session_seed_next_call(as_session *session, uint64_t seed) {
    if (session) {
        session->seed = seed;
        session->has_seed = true;
    }
}

/* A fresh seed comes from the system each time, so that forked processes do not share a sequence. */
as_status as_session_choose_seed(as_session *first, const as_network *variant, bool capturing,
                                 as_error *error) {
    if (!variant->takes_seed || first->has_seed) {
        return AS_OK;
    }
    if (capturing) {
        return as_fail(
            error, AS_UNSUPPORTED, "seed",
            "the model draws random numbers, and each replay of a captured call would repeat them; "
            "give the call a seed if that is what you want");
    }
    if (getentropy(&first->seed, sizeof first->seed) != 0) {
        return as_fail(error, AS_UNAVAILABLE, "seed", "the system gave no seed (error %d); give the call one",
                       errno);
    }
    first->has_seed = true;
    return AS_OK;
}

static as_status submit(as_session *session, as_route *route, as_stream stream, as_error *error) {
    as_device *device = session->device;
    bool capturing;
    AS_TRY(device->ops->stream_is_capturing(device, stream, &capturing, error));
    AS_TRY(as_session_choose_seed(session->first, session->network, capturing, error));
    if (capturing) {
        return join_capture(session, route, stream, error);
    }
    /*
     * The wait is needed even if the stream's handle is the same: handles are reused, and the per-thread
     * default stream has one handle for all threads.
     */
    AS_TRY(device->ops->stream_wait(device, stream, session->last_call, error));
    as_status status = enqueue(session, route, stream, error);
    AS_TRY(mark_call(session, stream, error)); /* a call that failed may have queued work too */
    return status;
}

void as_session_account(as_session *session, const as_route *route, const int64_t *axes) {
    as_session_stats *stats = &session->stats;
    size_t axis_count = (size_t)session->network->axis_count;
    stats->calls++;
    stats->unplanned_calls += route->unplanned != NULL;
    stats->fallback_calls += route->fallback != NULL;
    if (route->unplanned || route->fallback) {
        session->event.what = route->unplanned ? "the cost model chose the kernels" : "a fallback kernel ran";
        session->event.why = route->unplanned ? route->unplanned : route->fallback;
        for (size_t i = 0; i < axis_count; i++) {
            session->event.axes[i] = axes[i];
        }
    }
    if (session->trace_rows < session->options.max_trace_rows && axis_count > 0) {
        int64_t *row = session->trace + session->trace_rows++ * axis_count;
        for (size_t i = 0; i < axis_count; i++) {
            row[i] = as_max(axes[i], 0); /* one from data may be negative, which no range can be */
        }
    }
}

/* Routes the stage anew if a kernel turns out not to compile. */
static as_status route_and_submit(as_session *session, int32_t stage, const int64_t *axes,
                                  const as_batch *batch, as_stream stream, as_route *route, as_error *error) {
    for (;;) {
        session->may_choose_again = false;
        const as_call_ports ports = as_session_ports(session);
        AS_TRY(batch ? as_session_route_batch(session, batch, route, error)
                     : as_dispatch_route_evaluated(session->dispatch, stage, axes,
                                                   as_common_alignment(&ports), route, error));
        as_status status = submit(session, route, stream, error);
        if (!session->may_choose_again || session->first->is_lost) {
            return status;
        }
        as_dispatch_forget(session->dispatch, route->schedule);
    }
}

/* On a GPU, an earlier call may have met a bad index, in whichever variant it took. */
static as_status check_earlier_indices(as_session *first, as_stream stream, as_error *error) {
    for (int32_t i = 0; i < AS_SESSION_SLOTS; i++) {
        AS_TRY(first->variants[i] ? as_index_watch_check(&first->variants[i]->watch, stream, error) : AS_OK);
    }
    return AS_OK;
}

as_status as_session_finish(as_session *session, as_error *error) {
    if (!session) {
        return as_fail(error, AS_INVALID_ARGUMENT, "session", "session is NULL");
    }
    AS_TRY(session->device->ops->event_finish(session->device, session->last_call, error));
    as_status status = AS_OK;
    for (int32_t i = 0; i < AS_SESSION_SLOTS; i++) { /* all flags are lowered, so later calls start clean */
        as_session *variant = session->variants[i];
        if (variant) {
            as_status own = as_index_watch_check_awaited(&variant->watch, status == AS_OK ? error : NULL);
            status = status == AS_OK ? own : status;
        }
    }
    return status;
}

as_status as_session_launch_stage(as_session *session, int32_t stage, const int64_t *axes,
                                  const as_batch *batch, as_stream stream, as_route *route, as_error *error) {
    session->watch.is_muted = session->first->has_made_up_inputs;
    AS_TRY(check_earlier_indices(session->first, stream, error));
    AS_TRY(route_and_submit(session, stage, axes, batch, stream, route, error));
    return as_device_is_gpu(session->device) ? AS_OK : as_index_watch_check(&session->watch, stream, error);
}

as_status as_session_run_stage(as_session *session, int32_t stage, const int64_t *axes, as_stream stream,
                               as_route *route, as_error *error) {
    const as_call_ports ports = as_session_ports(session);
    *route = (as_route){0};
    AS_TRY(as_check_pointers(&ports, stage, error));
    if (stage == as_last_stage(session->network) && !as_has_results(&ports)) {
        return AS_OK;
    }
    return as_session_launch_stage(session, stage, axes, NULL, stream, route, error);
}

as_status as_session_check_call(const as_session *session, const int64_t *axes, const void *const *inputs,
                                void *const *outputs, as_error *error) {
    const char *missing = !session                                         ? "session"
                          : !axes && as_given_axis_count(session->network) ? "axes"
                          : !inputs && session->network->input_count       ? "inputs"
                          : !outputs                                       ? "outputs"
                                                                           : NULL;
    if (missing) {
        return as_fail(error, AS_INVALID_ARGUMENT, missing, "%s is NULL", missing);
    }
    if (session->is_lost) {
        return as_fail(error, AS_DEVICE_LOST, "session",
                       "the session is lost, as the device failed in an earlier call: destroy it");
    }
    return AS_OK;
}

as_status as_session_call(as_session *session, const int64_t *axes, const void *const *inputs,
                          void *const *outputs, as_stream stream, as_error *error) {
    AS_TRY(as_session_check_call(session, axes, inputs, outputs, error));
    if (session->network->data_axis_count > 0) {
        return as_fail(
            error, AS_INVALID_ARGUMENT, "outputs",
            "the network's sizes depend on data, so its outputs need capacities: call as_session_run_sized");
    }
    as_session *taker;
    as_route route;
    AS_TRY(as_session_select(session, axes, &stream, &taker, error));
    const as_call_ports ports = as_session_ports(taker);
    as_set_pointers(&ports, inputs, outputs);
    AS_TRY(as_session_run_stage(taker, 0, axes, stream, &route, error));
    as_session_account(session, &route, axes);
    return AS_OK;
}
