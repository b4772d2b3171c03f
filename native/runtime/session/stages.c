/* A call whose outputs get their memory once their sizes are known, which may take several stages. */
#include "core/network/stages.h"

#include <string.h>

#include "core/network/variants.h"
#include "native/runtime/session/session.h"

typedef struct sized_call {
    const int64_t *given;
    const void *const *inputs;
    const as_results *results;
    as_stream stream;
    int64_t axes[AS_MAX_AXES];
    as_route route;  /* with the first reason that any stage had for being unplanned or falling back */
    bool is_refuted; /* a size from data broke a rule of the variant, so another may take the call */
} sized_call;

static as_status run_stage(as_session *session, int32_t stage, sized_call *call, as_error *error) {
    as_route route;
    AS_TRY(as_session_run_stage(session, stage, call->axes, call->stream, &route, error));
    as_route_add_reasons(&call->route, &route);
    return AS_OK;
}

/* Waits for the stage, and holds what it found to the rules and limits of the next. */
static as_status read_sizes(as_session *session, int32_t stage, sized_call *call, as_error *error) {
    const as_network *network = session->network;
    const as_stage *ended = &network->stages[stage];
    size_t bytes = (size_t)(ended[1].axis_count - ended->axis_count) * sizeof(int64_t);
    const char *list = session->arena + session->dispatch->placement.offsets[ended->sizes];
    AS_TRY(session->device->ops->copy(session->device, call->axes + ended->axis_count, list, bytes,
                                      AS_COPY_TO_HOST, call->stream, error));
    AS_TRY(as_index_watch_check(&session->watch, call->stream, error)); /* before its zeros count as sizes */
    if (session->first->has_made_up_inputs) {
        memcpy(call->axes + ended->axis_count, call->given + ended->axis_count, bytes);
    }
    as_status status = as_stage_evaluate(network, stage + 1, call->axes, session->dispatch->values, error);
    call->is_refuted = status != AS_OK;
    return status;
}

/* The first stage's sizes are in the session's dispatch->values. */
static as_status run_variant(as_session *session, sized_call *call, as_error *error) {
    const as_network *network = session->network;
    const as_call_ports ports = as_session_ports(session);
    as_set_pointers(&ports, call->inputs, NULL);
    for (int32_t stage = 0; stage < as_last_stage(network); stage++) {
        AS_TRY(run_stage(session, stage, call, error));
        AS_TRY(read_sizes(session, stage, call, error));
    }
    AS_TRY(as_take_outputs(&ports, call->results, error));
    return run_stage(session, as_last_stage(network), call, error);
}

static bool may_take(const as_session *session, const as_network *variant, const sized_call *call) {
    return (!session->has_made_up_inputs || as_network_accepts(variant, call->given, session->scratch)) &&
           as_stage_accepts(variant, 0, call->axes, session->scratch);
}

/*
 * A variant's rules on sizes from data can be tested only on the way. If one fails, the call starts again
 * with the next variant: it has written no output yet. If all fail, the first gives the error.
 */
static as_status try_variants(as_session *session, sized_call *call, as_error *error) {
    as_error first_refusal = {0};
    for (as_network *variant = session->network; variant; variant = variant->next_variant) {
        if (!may_take(session, variant, call)) {
            continue;
        }
        as_session *taker;
        as_error own;
        AS_TRY(as_session_of_variant(session, variant, &call->stream, &taker, error));
        call->is_refuted = false;
        as_status status = run_variant(taker, call, &own);
        if (!call->is_refuted) {
            session->last_sized.taker = taker;
            memcpy(session->last_sized.axes, call->axes, sizeof call->axes);
            return status == AS_OK ? AS_OK : as_fail(error, status, own.path, "%s", own.message);
        }
        first_refusal = first_refusal.status == AS_OK ? own : first_refusal;
    }
    if (first_refusal.status == AS_OK) {
        const as_network *none;
        return as_variants_evaluate_given(session->network, call->axes, session->scratch, &none, error);
    }
    return as_fail(error, first_refusal.status, first_refusal.path, "%s", first_refusal.message);
}

static as_status refuse_capture(as_session *session, as_stream stream, as_error *error) {
    bool capturing;
    AS_TRY(session->device->ops->stream_is_capturing(session->device, stream, &capturing, error));
    return capturing ? as_fail(error, AS_UNSUPPORTED, "stream",
                               "the network's sizes depend on data, which the host must read between its "
                               "stages, so a call cannot be captured")
                     : AS_OK;
}

as_status as_session_call_sized(as_session *session, const int64_t *axes, const void *const *inputs,
                                const as_results *results, as_stream stream, as_error *error) {
    AS_TRY(as_check_results(results, error));
    AS_TRY(as_session_check_call(session, axes, inputs, results->pointers, error));
    AS_TRY(session->network->data_axis_count > 0 ? refuse_capture(session, stream, error) : AS_OK);
    sized_call call = {axes, inputs, results, .stream = stream};
    for (int32_t i = 0; i < as_given_axis_count(session->network); i++) {
        call.axes[i] = axes[i];
    }
    AS_TRY(try_variants(session, &call, error));
    as_session_account(session, &call.route, call.axes);
    return AS_OK;
}
