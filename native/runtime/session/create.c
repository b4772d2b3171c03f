/* Creating and destroying a session. */
#include <stdio.h>
#include <stdlib.h>

#include "core/base/integer.h"
#include "core/network/ragged.h"
#include "core/network/variants.h"
#include "native/api/options.h"
#include "native/memory/memory.h"
#include "native/runtime/plan_match.h"
#include "native/runtime/ragged_form.h"
#include "native/runtime/session/batch.h"

enum {
    MAX_GRAPHS = 1 << 16,
    SHORTEST_TABLE_WORDS = 32,
    RAGGED_TABLE_WORDS = 2048 /* enough for a few dozen items */
};

/*
 * Loads the kernel that writes the table. Its argument's length is rounded up by doubling, so that all
 * networks share a few compiled forms.
 */
static as_status load_table_writer(as_session *session, as_error *error) {
    int32_t words = SHORTEST_TABLE_WORDS;
    while (words < (session->network->is_ragged ? RAGGED_TABLE_WORDS : session->dispatch->table_words)) {
        words = (int32_t)as_min(2 * words, AS_MAX_TABLE_WORDS);
    }
    session->table_bytes = (uint32_t)(sizeof(as_write_table) + sizeof(uint64_t) * (size_t)words);
    session->table = as_arena_allocate(&session->host, session->table_bytes, 1);
    if (!session->table) {
        return as_fail_memory(error);
    }
    snprintf(session->table_config, sizeof session->table_config, "constexpr int WORDS = %d;\n", words);
    return as_device_find_kernel(session->device, as_session_table_request(session), "write_table",
                                 &session->table_writer, error);
}

static int32_t variant_index(const as_session *session) {
    const as_session *first = session->first;
    return as_variants_index(session->network->is_ragged ? first->ragged : first->network, session->network);
}

/* Both forms of a variant have the same tensors, and so share their weights. */
static as_status acquire_weights(as_session *session, as_error *error) {
    const as_network *variant = session->first->network;
    for (int32_t i = variant_index(session); i > 0; i--) {
        variant = variant->next_variant;
    }
    return as_residency_acquire(session->first->network, variant, session->device, &session->weights, error);
}

static as_status decide(as_session *session, const as_plan *plan, as_error *error) {
    as_dispatch_options options = {
        .target = session->device->target,
        .max_graphs = (int32_t)as_min(session->options.max_graphs, MAX_GRAPHS),
        .branching = session->branching,
        .barred = &session->barred,
        .compiled = as_session_compiled_kernels(session),
    };
    if (plan) {
        AS_TRY(plan->network->is_ragged ? as_ragged_form(session->network, &session->ragged, error) : AS_OK);
        AS_TRY(as_plan_fit_device(plan, session->ragged ? session->ragged : session->network, session->device,
                                  session->options.accept_foreign_plan, &session->plan, error));
    }
    if (session->network->is_ragged == as_session_has_ragged_plan(session->first)) {
        options.plan = as_plan_of_variant(session->first->plan, variant_index(session));
    }
    options.section = options.plan ? options.plan->devices : NULL;
    AS_TRY(as_dispatch_new(session->network, &options, &session->dispatch, error));
    const as_network *network = session->network;
    session->graphs = AS_NEW(&session->host, as_session_graph, (size_t)session->dispatch->options.max_graphs);
    session->pointers = AS_NEW(&session->host, uint64_t, (size_t)as_first_size_input(network));
    return session->graphs && session->pointers ? AS_OK : as_fail_memory(error);
}

static as_status set_up_common(as_session *session, as_error *error) {
    if (session != session->first) {
        session->stream = session->first->stream;
        session->last_call = session->first->last_call;
        return AS_OK;
    }
    as_device *device = session->device;
    size_t trace_words = (size_t)session->options.max_trace_rows * (size_t)session->network->axis_count;
    session->variants[0] = session;
    session->trace = AS_NEW(&session->host, int64_t, trace_words);
    session->scratch = AS_NEW(&session->host, int64_t, (size_t)as_variants_expr_count(session->network));
    if (!session->trace || !session->scratch) {
        return as_fail_memory(error);
    }
    AS_TRY(device->ops->stream_create(device, &session->stream, error));
    return device->ops->event_create(device, false, &session->last_call, error);
}

/* Graphs are recorded at a group's sample with no pointers: the first call's graph update sets them. */
static as_status instantiate_planned(as_session *session, as_error *error) {
    as_dispatch *dispatch = session->dispatch;
    for (int32_t i = 0; i < dispatch->schedule_count; i++) {
        const as_schedule *schedule = dispatch->schedules[i];
        AS_TRY(session->network->is_ragged ? as_session_reserve_table(session, as_rows_bytes(schedule), error)
                                           : AS_OK);
        if (schedule->graph != AS_NONE && !session->graphs[schedule->graph].handle) {
            const int64_t *axes = dispatch->options.plan->samples[schedule->group].axes[0];
            AS_TRY(as_network_evaluate(session->network, axes, dispatch->values, error));
            as_session_fill_table(session);
            AS_TRY(as_session_instantiate(session, schedule, error));
        }
    }
    return AS_OK;
}

static as_status set_up(as_session *session, const as_plan *plan, as_error *error) {
    as_device *device = session->device;
    AS_TRY(decide(session, plan, error));
    as_dispatch *dispatch = session->dispatch;
    AS_TRY(set_up_common(session, error));
    AS_TRY(as_index_watch_open(&session->watch, device, session->network, error));
    AS_TRY(as_session_open_cudnn(session, error));
    AS_TRY(as_session_replace_arena(session, &dispatch->placement, 0, session->stream, error));
    AS_TRY(acquire_weights(session, error));
    if (session->network->sizes_from_table) {
        AS_TRY(load_table_writer(session, error));
    }
    AS_TRY(as_session_bind(session, 0, dispatch->schedule_count, error));
    AS_TRY(instantiate_planned(session, error));
    return as_device_finish(device, session->stream, error);
}

/* Sets up a copy of `blank`, and starts again without any kernel that turns out not to compile. */
static as_status open_like(as_session blank, const as_plan *plan, as_session **out, as_error *error) {
    for (;;) {
        as_session *session = malloc(sizeof *session);
        if (!session) {
            return as_fail_memory(error);
        }
        *session = blank;
        session->first = blank.first ? blank.first : session;
        as_status status = set_up(session, plan, error);
        if (status == AS_OK) {
            *out = session;
            return AS_OK;
        }
        bool may_choose_again = session->may_choose_again;
        blank.barred = session->barred;
        as_session_destroy(session);
        if (!may_choose_again) {
            return status;
        }
    }
}

as_status as_session_open_variant(as_session *first, as_network *variant, as_session **out, as_error *error) {
    as_session blank = {.first = first,
                        .branching = first->branching,
                        .network = variant,
                        .device = first->device,
                        .options = first->options};
    return open_like(blank, NULL, out, error);
}

static void forget_setting_up(as_session *session) {
    session->stats =
        (as_session_stats){.graphs = session->stats.graphs, .arena_bytes = session->stats.arena_bytes};
}

/* Sets up the further variants that sizes within the plan's ranges reach. */
static as_status finish_opening(as_session *session, const as_plan *plan, as_error *error) {
    forget_setting_up(session);
    if (!plan) {
        return AS_OK;
    }
    as_network *network = session->ragged ? session->ragged : session->network;
    for (int32_t i = 0; network; network = network->next_variant, i++) {
        as_session **variant = as_session_slot(session, network);
        if (!*variant && as_plan_is_reached(as_plan_of_variant(session->plan, i))) {
            AS_TRY(as_session_open_variant(session, network, variant, error));
            forget_setting_up(*variant);
        }
    }
    if (session->ragged) {
        int64_t most_items =
            as_min(session->plan->ranges[as_item_count_axis(session->ragged)].high, AS_MAX_ITEMS);
        AS_TRY(as_session_reserve_items(session, session->ragged, (int32_t)most_items, error));
    }
    return as_session_review_plan(session, plan, error);
}

as_status as_session_open(as_network *network, as_device *device, const as_plan *plan,
                          const as_session_options *options, as_branching branching, as_session **out,
                          as_error *error) {
    *out = NULL;
    if (!network || !device) {
        return as_fail(error, AS_INVALID_ARGUMENT, network ? "device" : "network",
                       "a session needs a network and a device");
    }
    as_session blank = {
        .branching = branching, .network = network, .device = device, .options = AS_SESSION_OPTIONS_INIT};
    AS_TRY(as_options_copy(&blank.options, options, "as_session_options", error));
    AS_TRY(open_like(blank, plan, out, error));
    as_status status = finish_opening(*out, plan, error);
    if (status == AS_OK) {
        status = as_session_review_file(*out, plan, error);
    }
    if (status != AS_OK) {
        as_session_destroy(*out);
        *out = NULL;
    }
    return status;
}

as_status as_session_create(as_network *network, as_device *device, const as_plan *plan,
                            const as_session_options *options, as_session **out, as_error *error) {
    return as_session_open(network, device, plan, options, AS_BRANCH_AS_MEASURED, out, error);
}

static void release(as_session *session) {
    as_device *device = session->device;
    for (int32_t i = 0; session->graphs && i < session->dispatch->graph_count; i++) {
        device->ops->graph_destroy(device, session->graphs[i].handle);
    }
    for (int32_t i = 0; i < session->retired_count; i++) {
        as_memory_release(device, session->retired_arenas[i], session->stream);
    }
    as_memory_release(device, session->arena, session->stream);
    as_index_watch_close(&session->watch);
    as_session_close_cudnn(session);
    as_residency_release(session->weights);
    as_dispatch_free(session->dispatch);
    as_plan_free(session->plan);
    as_item_queue_release(&session->queue);
    as_arena_release(&session->host);
}

void as_session_destroy(as_session *session) {
    if (!session) {
        return;
    }
    as_device *device = session->device;
    if (session->last_call) {
        device->ops->stream_wait(device, session->stream, session->last_call, NULL);
        device->ops->stream_finish(device, session->stream, NULL);
    }
    for (int32_t i = 1; i < AS_SESSION_SLOTS; i++) {
        if (session->variants[i]) {
            release(session->variants[i]);
            free(session->variants[i]);
        }
    }
    release(session);
    if (session == session->first) {
        device->ops->event_destroy(device, session->last_call);
        device->ops->stream_destroy(device, session->stream);
    }
    free(session);
}
