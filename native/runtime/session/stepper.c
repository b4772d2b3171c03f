#include "native/runtime/session/stepper.h"

#include "native/runtime/session/session.h"

void as_stepper_impose_sizes(as_session *session) {
    session->has_made_up_inputs = true;
}

as_status as_stepper_start(as_session *session, as_stepper *out, as_error *error) {
    as_session *taker = session->last_sized.taker;
    *out = (as_stepper){taker, taker->network, session->last_sized.axes, taker->dispatch->values,
                        .layer_count = 0};
    for (int32_t stage = 0; stage < taker->network->stage_count; stage++) {
        as_route route;
        AS_TRY(as_dispatch_route_evaluated(taker->dispatch, stage, out->axes, AS_FULL_ALIGNMENT_BYTES, &route,
                                           error));
        if (!route.fits || !as_session_is_bound(taker, route.schedule)) {
            break;
        }
        out->schedules[stage] = route.schedule;
        out->layer_count = taker->network->stages[stage].end;
    }
    return AS_OK;
}

as_status as_stepper_run_through(as_stepper *stepper, int32_t layer, as_error *error) {
    if (stepper->network->layers[layer].stage > stepper->stage) {
        stepper->stage++;
        stepper->node = 0;
    }
    const as_schedule *schedule = stepper->schedules[stepper->stage];
    as_device *device = stepper->session->device;
    for (; stepper->node < schedule->node_count && schedule->nodes[stepper->node].layer <= layer;
         stepper->node++) {
        as_arguments arguments;
        as_launch launch = as_session_launch(stepper->session, schedule, stepper->node, &arguments);
        launch.overlaps = false; /* what comes before it in the stream is no longer its predecessor */
        AS_TRY(device->ops->launch(device, &launch, NULL, error));
    }
    return AS_OK;
}

void *as_stepper_tensor(const as_stepper *stepper, int32_t tensor) {
    const as_session *session = stepper->session;
    const as_network *network = stepper->network;
    for (int32_t port = 0; port < as_first_size_input(network); port++) {
        int32_t inputs = network->input_count;
        if (tensor == (port < inputs ? network->inputs[port] : network->outputs[port - inputs])) {
            /* NOLINTNEXTLINE(performance-no-int-to-ptr): a session keeps pointers as words */
            return (void *)(uintptr_t)session->pointers[port];
        }
    }
    return session->arena + session->dispatch->placement.offsets[tensor];
}
