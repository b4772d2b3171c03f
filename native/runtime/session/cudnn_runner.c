/* Runs a single convolution on cuDNN, in the groups where one of its engines won. */
#include <stdlib.h>
#include <string.h>

#include "core/base/integer.h"
#include "native/cudnn/cudnn_engines.h"
#include "native/runtime/session/session.h"

enum {
    CACHED_PLANS = 256
};

typedef struct as_cudnn_runner {
    as_cudnn *library;
    as_cudnn_cache *plans;
} as_cudnn_runner;

static const as_cudnn_plan *find_plan(const as_session *session, const as_schedule *schedule) {
    int64_t sizes[AS_MAX_SIZES];
    as_layer_sizes(&session->network->layers[0], session->dispatch->values, sizes);
    as_cudnn_config config = as_cudnn_variant_config(&schedule->cudnn);
    const as_cudnn_plan *plan;
    if (session->device->ops->bind(session->device, NULL) != AS_OK ||
        as_cudnn_cache_find(session->cudnn->plans, sizes, &config, &plan, NULL) != AS_OK) {
        return NULL;
    }
    bool unrepeatable = as_cudnn_plan_flags(plan) & AS_CUDNN_NONDETERMINISTIC;
    return unrepeatable && !session->network->layers[0].allow_unrepeatable ? NULL : plan;
}

/* Engine numbers hold for one version only. */
static bool open_library(as_session *session) {
    as_cudnn_runner *runner = session->cudnn = calloc(1, sizeof *runner);
    return runner && session->device->ops->bind(session->device, NULL) == AS_OK &&
           as_cudnn_open(&runner->library, NULL) == AS_OK &&
           strcmp(as_cudnn_version(runner->library), session->dispatch->options.section->identity.cudnn) ==
               0 &&
           as_cudnn_cache_create(runner->library, &session->network->layers[0], CACHED_PLANS, &runner->plans,
                                 NULL) == AS_OK;
}

/* With only one size, even an engine that compiles for it costs a call nothing. */
static void pin_plan(const as_session *session, const as_schedule *schedule) {
    int64_t sizes[AS_MAX_SIZES];
    as_layer_sizes(&session->network->layers[0], session->dispatch->values, sizes);
    as_cudnn_config config = as_cudnn_variant_config(&schedule->cudnn);
    as_cudnn_cache_pin(session->cudnn->plans, sizes, &config);
}

void as_session_open_cudnn(as_session *session) {
    as_dispatch *dispatch = session->dispatch;
    for (int32_t i = 0; i < dispatch->schedule_count && as_device_is_gpu(session->device); i++) {
        const as_schedule *schedule = dispatch->schedules[i];
        if (!schedule->prefers_cudnn) {
            continue;
        }
        if (!session->cudnn && !open_library(session)) {
            as_session_close_cudnn(session);
            return;
        }

        as_network_evaluate(session->network, dispatch->options.plan->samples[schedule->group].axes[0],
                            dispatch->values, NULL);
        if (as_plan_has_one_size(dispatch->options.plan)) {
            pin_plan(session, schedule);
        }
        const as_cudnn_plan *plan = find_plan(session, schedule);
        /* A quarter more than at the group's largest sample, as its other shapes need about as much. */
        int64_t *capacity = &dispatch->placement.capacities[as_scratch_slot(session->network, 0)];
        *capacity = as_max(*capacity, plan ? as_cudnn_plan_workspace_bytes(plan) / 4 * 5 + 4 : 0);
    }
}

bool as_session_run_cudnn(as_session *session, const as_schedule *schedule, as_stream stream) {
    const as_cudnn_plan *plan =
        session->cudnn && schedule->prefers_cudnn ? find_plan(session, schedule) : NULL;
    const as_placement *placement = &session->dispatch->placement;
    int32_t slot = as_scratch_slot(session->network, 0);
    if (!plan || as_cudnn_plan_workspace_bytes(plan) > placement->capacities[slot]) {
        return false;
    }
    as_arguments arguments;
    void *operands[AS_OPERAND_COUNT];
    as_session_arguments(session, schedule, 0, &arguments);
    memcpy((void *)operands, &arguments.words[AS_WORD_OPERAND], sizeof operands);
    return as_cudnn_plan_run(plan, operands[AS_OPERAND_A], operands[AS_OPERAND_B], operands[AS_OPERAND_OUT],
                             session->arena + placement->offsets[slot], stream, NULL) == AS_OK;
}

void as_session_close_cudnn(as_session *session) {
    if (session->cudnn) {
        as_cudnn_cache_destroy(session->cudnn->plans);
        as_cudnn_close(session->cudnn->library);
        free(session->cudnn);
        session->cudnn = NULL;
    }
}
