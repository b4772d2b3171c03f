/* Timing the whole network, which settles where independent branches run side by side. */
#include <math.h>

#include "core/network/ragged.h"
#include "native/runtime/session/session.h"
#include "native/runtime/trial/ports.h"
#include "native/runtime/tuner/tuner.h"

typedef struct whole_call {
    as_session *session;
    as_ports *ports; /* for each item */
    as_item *items;
    as_results results; /* which no batch here needs */
    int32_t count, created;
} whole_call;

static as_status run_call(void *context, as_error *error) {
    const whole_call *call = context;
    return call->count > 1
               ? as_ports_run_many(call->ports->lab, call->session, call->items, call->count, error)
               : as_ports_run(call->ports, call->session, call->items->axes, error);
}

static as_status prepare_call(const as_tuner *tuner, whole_call *call, const int64_t *axes, as_error *error) {
    call->count = tuner->network->is_ragged ? (int32_t)axes[as_item_count_axis(tuner->network)] : 1;
    while (call->created < call->count) {
        AS_TRY(as_ports_create(tuner->lab, tuner->model, &call->ports[call->created++], error));
    }
    for (int32_t i = 0; i < call->count; i++) {
        AS_TRY(as_ports_reserve(&call->ports[i], axes, error));
        call->items[i] = as_ports_item(&call->ports[i], axes, &call->results);
    }
    return AS_OK;
}

static as_status time_group(as_tuner *tuner, whole_call *call, int32_t group, double *us, as_error *error) {
    /* A graph with branches takes longer to start, which a queue of calls would hide. */
    const as_stopwatch stopwatch = {.repeats = 15, .budget_us = 30e3, .unqueued = true};
    const as_group_samples *samples = &tuner->plan->samples[group];
    double total_us = 0;
    for (int32_t i = 0; i < samples->count; i++) {
        as_measurement time;
        AS_TRY(prepare_call(tuner, call, samples->axes[i], error));
        AS_TRY(run_call(call, error));
        AS_TRY(as_lab_time(tuner->lab, &(as_runner){run_call, call, 1}, &stopwatch, &time, error));
        total_us += time.us / samples->count;
    }
    *us = round(total_us * 1e3) / 1e3; /* as plans keep their other times */
    return AS_OK;
}

/* Of the variant at hand, which `variant` runs. */
static as_status time_groups(as_tuner *tuner, whole_call *call, const as_session *variant, as_error *error) {
    bool is_serial = variant->branching == AS_BRANCH_NEVER;
    bool wanted =
        is_serial ? !as_network_is_one_layer(tuner->network) : variant->dispatch->order.has_branches;
    for (int32_t group = 0; group < tuner->plan->group_count && wanted; group++) {
        as_group_timing *timing = &tuner->section->group_timings[group];
        double *us = is_serial ? &timing->serial_us : &timing->parallel_us;
        if ((*us == 0 || tuner->progress.timed > 0) && !as_tuner_is_out_of_time(tuner)) {
            AS_TRY(time_group(tuner, call, group, us, error));
        }
    }
    return AS_OK;
}

static as_status time_variants(as_tuner *tuner, as_branching branching, as_error *error) {
    size_t most_items = tuner->network->is_ragged ? AS_MAX_ITEMS : 1;
    whole_call call = {.ports = AS_NEW(&tuner->arena, as_ports, most_items),
                       .items = AS_NEW(&tuner->arena, as_item, most_items)};
    if (!call.ports || !call.items) {
        return as_fail_memory(error);
    }
    as_tuner_turn_to(tuner, 0);
    /* A session changes nothing in the network but its list of resident weights, which a lock guards. */
    as_status status = as_session_open((as_network *)tuner->model, tuner->device, tuner->plan, NULL,
                                       branching, &call.session, error);
    for (int32_t i = 0; i < tuner->variant_count && status == AS_OK; i++) {
        as_tuner_turn_to(tuner, i);
        const as_session *variant = *as_session_slot(call.session, tuner->network);
        if (tuner->section && variant) {
            status = time_groups(tuner, &call, variant, error);
        }
    }
    as_session_destroy(call.session);
    for (int32_t i = 0; i < call.created; i++) {
        as_ports_release(&call.ports[i]);
    }
    return status;
}

bool as_tuner_may_branch(const as_tuner *tuner) {
    return as_device_is_gpu(tuner->device) &&
           (tuner->variant_count > 1 || !as_network_is_one_layer(tuner->variants->network));
}

as_status as_tuner_time_network(as_tuner *tuner, as_error *error) {
    AS_TRY(time_variants(tuner, AS_BRANCH_NEVER, error));
    return as_tuner_may_branch(tuner) ? time_variants(tuner, AS_BRANCH_ALWAYS, error) : AS_OK;
}
