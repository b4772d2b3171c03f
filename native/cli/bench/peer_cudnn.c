/* cuDNN as the benchmark's peer: every engine and every configuration that its heuristics know. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/integer.h"
#include "core/ops/conv.h"
#include "native/cli/peer.h"
#include "native/cpu/pool.h"

enum {
    QUICK_ENGINES = 4
};

typedef struct peer_state {
    as_cudnn *cudnn;
    as_pool *builders; /* some engines compile for each size */
} peer_state;

typedef struct field {
    const peer_state *state;
    as_trial *trial;
    as_cudnn_choices engines;
    as_cudnn_plan **plans; /* NULL where an engine refuses */
} field;

static void close_peer(void *opaque) {
    peer_state *state = opaque;
    as_pool_destroy(state->builders);
    as_cudnn_close(state->cudnn);
    free(state);
}

static as_status open_peer(as_device *device, void **out, const char **version, as_error *error) {
    peer_state *state = calloc(1, sizeof *state);
    if (!state) {
        return as_fail_memory(error);
    }
    as_status status = as_cudnn_open(device, &state->cudnn, error);
    status = status == AS_OK ? as_pool_create(0, &state->builders, error) : status;
    if (status != AS_OK) {
        close_peer(state);
        return status;
    }
    *version = as_cudnn_version(state->cudnn);
    *out = state;
    return AS_OK;
}

static void build_plans(void *context, int64_t first, int64_t end, int worker) {
    (void)worker;
    field *all = context;
    for (int64_t i = first; i < end; i++) {
        if (as_cudnn_plan_create(all->state->cudnn, all->trial->layer, all->trial->sizes,
                                 &all->engines.items[i].config, &all->plans[i], NULL) != AS_OK) {
            all->plans[i] = NULL;
        }
    }
}

/*
 * On a large layer, some engines take minutes. An engine that is already too slow on a part of the batch is
 * not run on all of it.
 */
static bool loses_on_part(const field *all, int32_t index, const as_timing_rules *rules) {
    const double large_us = 1000;
    const int64_t parts = 16;
    const as_cudnn_choice *engine = &all->engines.items[index];
    int64_t sizes[AS_MAX_SIZES];
    memcpy(sizes, all->trial->sizes, sizeof sizes);
    sizes[AS_CONV_N] /= parts;
    as_cudnn_plan *plan;
    if (rules->stopwatch.give_up_us < large_us || sizes[AS_CONV_N] == 0 ||
        engine->flags & AS_CUDNN_COMPILES ||
        as_cudnn_plan_create(all->state->cudnn, all->trial->layer, sizes, &engine->config, &plan, NULL) !=
            AS_OK) {
        return false;
    }
    as_measurement time;
    bool loses = as_time_cudnn_part(all->trial, plan, rules, &time, NULL) == AS_OK &&
                 time.us > rules->stopwatch.give_up_us;
    as_cudnn_plan_destroy(plan);
    return loses;
}

static as_status time_plans(const field *all, const as_timing_rules *final, cli_peer_result *out,
                            as_error *error) {
    enum {
        OF_ALL,
        OF_READY_MADE
    };
    int32_t best[2] = {AS_NONE, AS_NONE};
    double best_us[2] = {0, 0};
    as_timing_rules rules = *final;
    rules.stopwatch.repeats = 5;
    rules.stopwatch.rested = false;
    as_result result;
    for (int32_t i = 0; i < all->engines.count; i++) {
        rules.stopwatch.give_up_us = 1.3 * best_us[OF_READY_MADE];
        if (all->plans[i] && loses_on_part(all, i, &rules)) {
            out->tried++;
            continue;
        }
        as_status status = all->plans[i] ? as_measure_cudnn(all->trial, all->plans[i], &rules, &result, error)
                                         : AS_UNSUPPORTED;
        if (!as_lab_survived(all->trial->lab, status)) {
            return status;
        }
        out->tried += status == AS_OK || status == AS_WRONG_RESULT;
        out->inaccurate += status == AS_WRONG_RESULT;
        for (int kind = OF_ALL; kind <= OF_READY_MADE && status == AS_OK; kind++) {
            bool eligible = kind == OF_ALL || !(as_cudnn_plan_flags(all->plans[i]) & AS_CUDNN_COMPILES);
            if (eligible && (best[kind] == AS_NONE || result.time.us < best_us[kind])) {
                best[kind] = i;
                best_us[kind] = result.time.us;
            }
        }
    }
    /* The minimum of many noisy times is biased low, so the winner is timed again. */
    if (best[OF_ALL] != AS_NONE) {
        AS_TRY(as_measure_cudnn(all->trial, all->plans[best[OF_ALL]], final, &result, error));
        out->us = out->plan_us = result.time.us;
        out->error = result.verdict.error;
        snprintf(out->engine, sizeof out->engine, "engine %d",
                 all->engines.items[best[OF_ALL]].config.engine);
    }
    if (best[OF_READY_MADE] != AS_NONE && best[OF_READY_MADE] != best[OF_ALL]) {
        AS_TRY(as_measure_cudnn(all->trial, all->plans[best[OF_READY_MADE]], final, &result, error));
    }
    out->varying_plan_us = best[OF_READY_MADE] != AS_NONE ? result.time.us : 0;
    return AS_OK;
}

static as_status measure(void *opaque, as_trial *trial, const as_timing_rules *rules, bool thorough,
                         cli_peer_result *out, as_error *error) {
    field all = {.state = opaque, .trial = trial};
    *out = (cli_peer_result){0};
    AS_TRY(as_device_finish(trial->lab->device, trial->lab->stream, error));
    cli_unlock_device();
    AS_TRY(as_cudnn_list(all.state->cudnn, trial->layer, trial->sizes, &all.engines, error));
    all.engines.count = thorough ? all.engines.count : (int32_t)as_min(all.engines.count, QUICK_ENGINES);
    all.plans = (as_cudnn_plan **)calloc((size_t)all.engines.count + 1, sizeof(as_cudnn_plan *));
    as_status status = all.plans ? AS_OK : as_fail_memory(error);
    if (status == AS_OK) {
        as_pool_run(all.state->builders, all.engines.count, 1, build_plans, &all);
        cli_lock_device();
        status = time_plans(&all, rules, out, error);
        for (int32_t i = 0; i < all.engines.count; i++) {
            as_cudnn_plan_destroy(all.plans[i]);
        }
    }
    free((void *)all.plans);
    free(all.engines.items);
    return status;
}

const cli_peer cli_peer_cudnn = {"cuDNN", open_peer, close_peer, measure};
