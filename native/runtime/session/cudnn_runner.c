/* Runs a single convolution on cuDNN, in the groups where one of its engines won. */
#include <stdlib.h>
#include <string.h>

#include "anyshape/memory.h"
#include "core/base/integer.h"
#include "native/cudnn/cudnn_engines.h"
#include "native/runtime/plan_match.h"
#include "native/runtime/session/session.h"
#include "native/system/lock.h"

enum {
    CACHED_PLANS = 256
};

typedef struct as_cudnn_runner {
    as_cudnn *library;
    as_cudnn_cache *plans;
    struct spares *home;
    struct as_cudnn_runner *next;
} as_cudnn_runner;

/*
 * Closing cuDNN waits for the whole device, which breaks any thread's stream capture. So a session that ends
 * leaves its runner with the device, for the next one.
 */
typedef struct spares {
    pthread_mutex_t lock;
    as_cudnn_runner *first;
} spares;

static as_cudnn_runner *take_spare(spares *home) {
    as_lock(&home->lock);
    as_cudnn_runner *runner = home->first;
    home->first = runner ? runner->next : NULL;
    as_unlock(&home->lock);
    return runner;
}

static void put_aside(as_cudnn_runner *runner) {
    spares *home = runner->home;
    as_lock(&home->lock);
    runner->next = home->first;
    home->first = runner;
    as_unlock(&home->lock);
}

static as_status create_spares(as_device *device, void **out, as_error *error) {
    (void)device;
    spares *home = malloc(sizeof *home);
    if (!home) {
        return as_fail_memory(error);
    }
    *home = (spares){.lock = PTHREAD_MUTEX_INITIALIZER};
    *out = home;
    return AS_OK;
}

static void close_spares(void *home) {
    for (as_cudnn_runner *runner = take_spare(home); runner; runner = take_spare(home)) {
        as_cudnn_close(runner->library);
        free(runner);
    }
}

static void destroy_spares(void *home) {
    close_spares(home);
    free(home);
}

static as_status take_runner(as_device *device, as_cudnn_runner **out, as_error *error) {
    static const as_cache_kind kind = {create_spares, close_spares, destroy_spares};
    void *home = NULL;
    AS_TRY(as_device_cache(device, &kind, &home, error));
    *out = take_spare(home);
    if (*out) {
        return AS_OK;
    }
    as_cudnn *library;
    AS_TRY(as_cudnn_open(device, &library, error));
    *out = malloc(sizeof **out);
    if (!*out) {
        as_cudnn_close(library);
        return as_fail_memory(error);
    }
    **out = (as_cudnn_runner){.library = library, .home = home};
    return AS_OK;
}

static const as_cudnn_plan *find_plan(const as_session *session, const as_schedule *schedule) {
    int64_t sizes[AS_MAX_SIZES];
    as_layer_sizes(&session->network->layers[0], session->dispatch->values, sizes);
    as_cudnn_config config = as_cudnn_variant_config(&schedule->cudnn);
    const as_cudnn_plan *plan;
    if (as_cudnn_cache_find(session->cudnn->plans, sizes, &config, &plan, NULL) != AS_OK) {
        return NULL;
    }
    bool unrepeatable = as_cudnn_plan_flags(plan) & AS_CUDNN_NONDETERMINISTIC;
    return unrepeatable && !session->network->layers[0].allow_unrepeatable ? NULL : plan;
}

static as_status open_library(as_session *session, as_error *error) {
    if (!as_device_is_gpu(session->device)) {
        return as_fail(error, AS_UNAVAILABLE, "cudnn", "cuDNN needs a GPU");
    }
    AS_TRY(take_runner(session->device, &session->cudnn, error));
    as_cudnn_runner *runner = session->cudnn;
    AS_TRY(as_plan_match_cudnn(session->dispatch->options.section, as_cudnn_version(runner->library), error));
    return as_cudnn_cache_create(runner->library, &session->network->layers[0], CACHED_PLANS, &runner->plans,
                                 error);
}

/* A lack of memory may pass, so it is no reason to do without cuDNN for the session's whole life. */
static as_status do_without(as_session *session, const as_error *reason, as_error *error) {
    as_session_close_cudnn(session);
    if (reason->status == AS_OUT_OF_MEMORY) {
        return as_fail(error, reason->status, reason->path, "%s", reason->message);
    }
    session->cudnn_absence = as_arena_string(&session->host, reason->message, strlen(reason->message));
    return session->cudnn_absence ? AS_OK : as_fail_memory(error);
}

/*
 * A plan is not trusted: as with our own variants, it may name only what the tuner would have been offered.
 * The dispatch holds the values of the group's first sample.
 */
static as_status admit_engine(const as_session *session, const as_schedule *schedule, as_error *error) {
    const as_layer *layer = &session->network->layers[0];
    int64_t sizes[AS_MAX_SIZES];
    as_layer_sizes(layer, session->dispatch->values, sizes);
    as_cudnn_config config = as_cudnn_variant_config(&schedule->cudnn);
    as_cudnn_choices engines;
    AS_TRY(as_cudnn_list(session->cudnn->library, layer, sizes, &engines, error));
    bool offered = false;
    for (int32_t i = 0; i < engines.count && !offered; i++) {
        offered = memcmp(&engines.items[i].config, &config, sizeof config) == 0;
    }
    free(engines.items);
    if (!offered) {
        return as_fail(
            error, AS_PLAN_MISMATCH, "cudnn",
            "cuDNN does not offer engine %d with the knobs that the plan names for group %d; tune it afresh",
            (int)config.engine, (int)schedule->group);
    }
    /* With only one size, even an engine that compiles for it costs a call nothing. */
    if (as_plan_has_one_size(session->dispatch->options.plan)) {
        as_cudnn_cache_pin(session->cudnn->plans, sizes, &config);
    }
    return AS_OK;
}

static as_status prepare_engine(as_session *session, const as_schedule *schedule, as_error *error) {
    as_dispatch *dispatch = session->dispatch;
    if (!session->cudnn) {
        AS_TRY(open_library(session, error));
    }
    AS_TRY(as_network_evaluate(session->network, dispatch->options.plan->samples[schedule->group].axes[0],
                               dispatch->values, error));
    AS_TRY(admit_engine(session, schedule, error));
    const as_cudnn_plan *plan = find_plan(session, schedule);
    /* A quarter more than at the group's largest sample, as its other shapes need about as much. */
    int64_t *capacity = &dispatch->placement.capacities[as_scratch_slot(session->network, 0)];
    *capacity = as_max(*capacity, plan ? as_cudnn_plan_workspace_bytes(plan) / 4 * 5 + 4 : 0);
    return AS_OK;
}

as_status as_session_open_cudnn(as_session *session, as_error *error) {
    as_dispatch *dispatch = session->dispatch;
    for (int32_t i = 0; i < dispatch->schedule_count && !session->cudnn_absence; i++) {
        const as_schedule *schedule = dispatch->schedules[i];
        as_error reason;
        if (schedule->prefers_cudnn && prepare_engine(session, schedule, &reason) != AS_OK) {
            AS_TRY(do_without(session, &reason, error));
        }
    }
    /* Also when an engine was refused: those before it have raised a capacity. */
    return session->cudnn || session->cudnn_absence
               ? as_placement_arrange(&dispatch->placement, session->network, &dispatch->order, error)
               : AS_OK;
}

bool as_session_run_cudnn(as_session *session, const as_schedule *schedule, as_stream stream) {
    const as_cudnn_plan *plan = session->cudnn ? find_plan(session, schedule) : NULL;
    const as_placement *placement = &session->dispatch->placement;
    int32_t slot = as_scratch_slot(session->network, 0);
    if (!plan || as_cudnn_plan_workspace_bytes(plan) > placement->capacities[slot]) {
        return false;
    }
    as_arguments arguments;
    void *operands[AS_OPERAND_OUT + 1];
    as_session_arguments(session, schedule, 0, &arguments);
    memcpy((void *)operands, &arguments.words[AS_WORD_OPERAND], sizeof operands);
    return as_cudnn_plan_run(plan, operands[AS_OPERAND_A], operands[AS_OPERAND_B], operands[AS_OPERAND_OUT],
                             session->arena + placement->offsets[slot], stream, NULL) == AS_OK;
}

void as_session_close_cudnn(as_session *session) {
    if (session->cudnn) {
        as_cudnn_cache_destroy(session->cudnn->plans);
        session->cudnn->plans = NULL;
        put_aside(session->cudnn);
        session->cudnn = NULL;
    }
}
