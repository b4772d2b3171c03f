/*
 * oneDNN as the benchmark's peer on the CPU: each of its implementations, in the layout that it chooses and
 * in NHWC, on as many threads as the device has and in memory from the same allocator. Its reorders, of the
 * weights too, are not timed.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/ops/conv.h"
#include "native/cli/bench/onednn.h"
#include "native/cli/peer.h"
#include "native/system/library.h"

enum {
    X,
    W,
    Y,
    TENSORS
};

enum {
    MAX_RANKS = 8
};

typedef struct peer_state {
    as_device *device;
    onednn_functions call;
    onednn_engine *engine;
    onednn_stream *stream;
    char version[48];
} peer_state;

typedef struct tensor {
    int role;
    onednn_layout *given_layout, *asked_layout;
    const onednn_layout *own_layout;
    onednn_memory *given, *own;
    void *given_data, *own_data;
} tensor;

/* One implementation, ready to run on a trial's operands. */
typedef struct attempt {
    const peer_state *state;
    as_trial *trial;
    tensor tensors[TENSORS];
    int result; /* the tensor that the pass writes */
    onednn_choice *forward, *backward;
    onednn_primitive *primitive;
    const char *name;
} attempt;

typedef struct entry {
    bool channels_last;
    int rank; /* in oneDNN's list for that layout */
} entry;

static as_status checked(int code, as_error *error) {
    return code == ONEDNN_SUCCESS ? AS_OK
                                  : as_fail(error, AS_UNSUPPORTED, "oneDNN", "oneDNN gave status %d", code);
}

static void close_peer(void *opaque) {
    peer_state *state = opaque;
    if (state->engine) {
        state->call.stream_destroy(state->stream);
        state->call.engine_destroy(state->engine);
    }
    free(state);
}

static as_status open_library(peer_state *state, as_error *error) {
#define SYMBOL(result, name, ...) {"dnnl_" #name, offsetof(onednn_functions, name)},
    static const as_symbol symbols[] = {ONEDNN_FUNCTIONS(SYMBOL)};
    const char *conda = getenv("CONDA_PREFIX");
    char in_conda[1024];
    snprintf(in_conda, sizeof in_conda, "%s/lib/libdnnl.so.3", conda ? conda : "/usr/local");
    as_library library = {.title = "oneDNN 3 (ANYSHAPE_ONEDNN may name its library)",
                          .variable = "ANYSHAPE_ONEDNN",
                          .files = {"libdnnl.so.3", AS_ONEDNN_LIBRARY, in_conda},
                          .symbols = symbols,
                          .symbol_count = AS_COUNT(symbols)};
    AS_TRY(as_library_open(&library, &state->call, error));

    /* A build on another runtime than OpenMP takes all the CPUs in the affinity mask. */
    void (*set_threads)(int);
    library.symbols = &(as_symbol){"omp_set_num_threads", 0};
    library.symbol_count = 1;
    if (as_library_open(&library, (void *)&set_threads, NULL) == AS_OK) {
        set_threads(state->device->target.units);
    }
    const onednn_version *version = state->call.version();
    snprintf(state->version, sizeof state->version, "%d.%d.%d", version->major, version->minor,
             version->patch);
    if (version->major != 3) {
        return as_fail(error, AS_UNAVAILABLE, "oneDNN", "oneDNN is version %s, not 3", state->version);
    }
    /* An implementation that comes from the cache makes its list start over, which then never ends. */
    AS_TRY(checked(state->call.set_primitive_cache_capacity(0), error));
    AS_TRY(checked(state->call.engine_create(&state->engine, ONEDNN_CPU, 0), error));
    return checked(state->call.stream_create(&state->stream, state->engine, ONEDNN_IN_ORDER), error);
}

static as_status open_peer(as_device *device, void **out, const char **version, as_error *error) {
    peer_state *state = calloc(1, sizeof *state);
    if (!state) {
        return as_fail_memory(error);
    }
    state->device = device;
    as_status status = open_library(state, error);
    if (status != AS_OK) {
        close_peer(state);
        return status;
    }
    *version = state->version;
    *out = state;
    return AS_OK;
}

/*
 * `shape` is outer by channels by rows by columns. Several groups split the outer axis. NULL is any layout.
 */
static as_status describe(const attempt *self, const int64_t shape[4], int64_t groups,
                          const as_layout *layout, onednn_layout **out, as_error *error) {
    const onednn_functions *call = &self->state->call;
    as_dtype dtype = self->trial->layer->dtypes[AS_OPERAND_A];
    int type = dtype == AS_F32 ? ONEDNN_F32 : dtype == AS_F16 ? ONEDNN_F16 : ONEDNN_BF16;
    int skip = groups == 1;
    int64_t dims[ONEDNN_MAX_RANK + 1] = {groups, shape[0] / groups, shape[1], shape[2], shape[3]};
    if (!layout) {
        return checked(call->memory_desc_create_with_tag(out, 5 - skip, dims + skip, type, ONEDNN_ANY_FORMAT),
                       error);
    }
    int64_t whole = shape[1] * shape[2] * shape[3];
    int64_t pixel = *layout == AS_NHWC ? shape[1] : 1;
    int64_t strides[ONEDNN_MAX_RANK + 1] = {
        dims[1] * whole, whole, *layout == AS_NHWC ? 1 : shape[2] * shape[3], shape[3] * pixel, pixel};
    return checked(call->memory_desc_create_with_strides(out, 5 - skip, dims + skip, type, strides + skip),
                   error);
}

static as_status describe_tensors(attempt *self, const as_geometry *g, bool channels_last, as_error *error) {
    static const int roles[TENSORS] = {ONEDNN_SOURCE, ONEDNN_WEIGHTS, ONEDNN_DESTINATION};
    static const as_operand operands[3][TENSORS] = {{AS_OPERAND_A, AS_OPERAND_B, AS_OPERAND_OUT},
                                                    {AS_OPERAND_OUT, AS_OPERAND_B, AS_OPERAND_A},
                                                    {AS_OPERAND_A, AS_OPERAND_OUT, AS_OPERAND_B}};
    static const as_layout nhwc = AS_NHWC;
    const int64_t *sizes = self->trial->sizes;
    const int64_t shapes[TENSORS][4] = {{sizes[AS_CONV_N], g->c, sizes[AS_CONV_H], sizes[AS_CONV_W]},
                                        {g->k, g->c / g->groups, g->r, g->s},
                                        {sizes[AS_CONV_N], g->k, sizes[AS_CONV_P], sizes[AS_CONV_Q]}};
    self->result = g->pass == AS_FORWARD ? Y : g->pass == AS_BACKWARD_DATA ? X : W;
    for (int i = 0; i < TENSORS; i++) {
        tensor *t = &self->tensors[i];
        int64_t groups = i == W ? g->groups : 1;
        t->role = roles[i] + (g->pass != AS_FORWARD && (i == Y || i == self->result) ? ONEDNN_GRADIENT : 0);
        t->given_data = self->trial->operands[operands[g->pass][i]];
        AS_TRY(describe(self, shapes[i], groups, i == W ? &g->filter_layout : &g->layout, &t->given_layout,
                        error));
        AS_TRY(describe(self, shapes[i], groups, i != W && channels_last ? &nhwc : NULL, &t->asked_layout,
                        error));
    }
    return AS_OK;
}

static as_status list_implementations(attempt *self, const as_geometry *g, as_error *error) {
    const onednn_functions *call = &self->state->call;
    onednn_engine *engine = self->state->engine;
    const int64_t *sizes = self->trial->sizes;
    const int64_t strides[ONEDNN_MAX_RANK] = {g->stride_h, g->stride_w};
    const int64_t gaps[ONEDNN_MAX_RANK] = {g->dilation_h - 1, g->dilation_w - 1};
    const int64_t before[ONEDNN_MAX_RANK] = {g->pad_top, g->pad_left};
    const int64_t after[ONEDNN_MAX_RANK] = {as_conv_padding_after(sizes[AS_CONV_H], sizes[AS_CONV_P], g->r,
                                                                  g->stride_h, g->dilation_h, g->pad_top),
                                            as_conv_padding_after(sizes[AS_CONV_W], sizes[AS_CONV_Q], g->s,
                                                                  g->stride_w, g->dilation_w, g->pad_left)};
    const onednn_layout *x = self->tensors[X].asked_layout;
    const onednn_layout *w = self->tensors[W].asked_layout;
    const onednn_layout *y = self->tensors[Y].asked_layout;
    int code = call->convolution_forward_primitive_desc_create(
        &self->forward, engine, g->pass == AS_FORWARD ? ONEDNN_INFERENCE : ONEDNN_TRAINING, ONEDNN_DIRECT, x,
        w, NULL, y, strides, gaps, before, after, NULL);
    if (code == ONEDNN_SUCCESS && g->pass == AS_BACKWARD_DATA) {
        code = call->convolution_backward_data_primitive_desc_create(&self->backward, engine, ONEDNN_DIRECT,
                                                                     x, w, y, strides, gaps, before, after,
                                                                     self->forward, NULL);
    } else if (code == ONEDNN_SUCCESS && g->pass == AS_BACKWARD_FILTER) {
        code = call->convolution_backward_weights_primitive_desc_create(
            &self->backward, engine, ONEDNN_DIRECT, x, w, NULL, y, strides, gaps, before, after,
            self->forward, NULL);
    }
    return checked(code, error);
}

static onednn_choice *choice_of(const attempt *self) {
    return self->backward ? self->backward : self->forward;
}

/* It fails past the end of the list. */
static as_status find_entry(attempt *self, entry wanted, as_error *error) {
    const onednn_functions *call = &self->state->call;
    as_geometry g = as_layer_geometry(self->trial->layer);
    AS_TRY(describe_tensors(self, &g, wanted.channels_last, error));
    AS_TRY(list_implementations(self, &g, error));
    for (int i = 0; i < wanted.rank; i++) {
        AS_TRY(checked(call->primitive_desc_next_impl(choice_of(self)), error));
    }
    return checked(call->primitive_desc_query(choice_of(self), ONEDNN_QUERY_NAME, 0, (void *)&self->name),
                   error);
}

static as_status execute(const peer_state *state, const onednn_primitive *primitive, int count,
                         const onednn_argument *arguments, as_error *error) {
    AS_TRY(checked(state->call.primitive_execute(primitive, state->stream, count, arguments), error));
    return checked(state->call.stream_wait(state->stream), error);
}

static as_status reorder(const peer_state *state, const tensor *t, bool inwards, as_error *error) {
    const onednn_argument arguments[2] = {{inwards ? ONEDNN_SOURCE : ONEDNN_DESTINATION, t->given},
                                          {inwards ? ONEDNN_DESTINATION : ONEDNN_SOURCE, t->own}};
    onednn_choice *choice = NULL;
    onednn_primitive *primitive = NULL;
    int code = state->call.reorder_primitive_desc_create(
        &choice, inwards ? t->given_layout : t->own_layout, state->engine,
        inwards ? t->own_layout : t->given_layout, state->engine, NULL);
    code = code == ONEDNN_SUCCESS ? state->call.primitive_create(&primitive, choice) : code;
    as_status status =
        code == ONEDNN_SUCCESS ? execute(state, primitive, 2, arguments, error) : checked(code, error);
    state->call.primitive_destroy(primitive);
    state->call.primitive_desc_destroy(choice);
    return status;
}

static as_status prepare(attempt *self, as_error *error) {
    const peer_state *state = self->state;
    const onednn_functions *call = &state->call;
    AS_TRY(checked(call->primitive_create(&self->primitive, choice_of(self)), error));
    for (int i = 0; i < TENSORS; i++) {
        tensor *t = &self->tensors[i];
        t->own_layout = call->primitive_desc_query_md(choice_of(self), ONEDNN_QUERY_ARGUMENT, t->role);
        size_t bytes = call->memory_desc_get_size(t->own_layout);
        AS_TRY(state->device->ops->allocate(state->device, bytes, &t->own_data, error));
        AS_TRY(checked(call->memory_create(&t->own, t->own_layout, state->engine, t->own_data), error));
        AS_TRY(checked(call->memory_create(&t->given, t->given_layout, state->engine, t->given_data), error));
        if (i != self->result) {
            AS_TRY(reorder(state, t, true, error));
        }
    }
    return AS_OK;
}

static void release(attempt *self) {
    const onednn_functions *call = &self->state->call;
    call->primitive_destroy(self->primitive);
    for (tensor *t = self->tensors; t < self->tensors + TENSORS; t++) {
        call->memory_destroy(t->own);
        call->memory_destroy(t->given);
        call->memory_desc_destroy(t->given_layout);
        call->memory_desc_destroy(t->asked_layout);
        self->state->device->ops->release(self->state->device, t->own_data);
    }
    call->primitive_desc_destroy(self->backward);
    call->primitive_desc_destroy(self->forward);
}

static as_status convolve(void *context, as_error *error) {
    const attempt *self = context;
    onednn_argument arguments[TENSORS];
    for (int i = 0; i < TENSORS; i++) {
        arguments[i] = (onednn_argument){self->tensors[i].role, self->tensors[i].own};
    }
    return execute(self->state, self->primitive, TENSORS, arguments, error);
}

static as_status convolve_and_reorder(void *context, as_error *error) {
    const attempt *self = context;
    AS_TRY(convolve(context, error));
    return reorder(self->state, &self->tensors[self->result], false, error);
}

static as_status check_and_time(attempt *self, const as_stopwatch *stopwatch, as_result *out,
                                as_error *error) {
    AS_TRY(prepare(self, error));
    AS_TRY(as_trial_check(self->trial, &(as_runner){convolve_and_reorder, self, 1}, &out->verdict, error));
    return as_lab_time(self->trial->lab, &(as_runner){convolve, self, 1}, stopwatch, &out->time, error);
}

/* Times the list for one layout. Its reference code, which comes last, runs only if nothing else has. */
static void run_heats(const attempt *blank, entry next, as_stopwatch stopwatch, bool thorough, entry *best,
                      cli_peer_result *out) {
    stopwatch.repeats = 5;
    for (bool found = true; found && next.rank < (thorough ? MAX_RANKS : 1); next.rank++) {
        attempt self = *blank;
        as_error ignored;
        as_result result;
        found = find_entry(&self, next, &ignored) == AS_OK && (out->us == 0 || !strstr(self.name, "ref"));
        stopwatch.give_up_us = 1.5 * out->us;
        as_status status = found ? check_and_time(&self, &stopwatch, &result, &ignored) : AS_UNSUPPORTED;
        out->tried += status == AS_OK || status == AS_WRONG_RESULT;
        out->inaccurate += status == AS_WRONG_RESULT;
        if (status == AS_OK && (out->us == 0 || result.time.us < out->us)) {
            out->us = result.time.us;
            *best = next;
        }
        release(&self);
    }
}

static as_status measure(void *opaque, as_trial *trial, const as_timing_rules *rules, bool thorough,
                         cli_peer_result *out, as_error *error) {
    *out = (cli_peer_result){0};
    attempt self = {.state = opaque, .trial = trial};
    entry best = {0};
    /* A bare convolution cannot be checked against a layer with an epilogue. */
    for (int channels_last = 0; channels_last < 2 && trial->layer->epilogue.out == 0; channels_last++) {
        run_heats(&self, (entry){channels_last, 0}, rules->stopwatch, thorough, &best, out);
    }
    if (out->us == 0) {
        return AS_OK;
    }
    /* The minimum of many noisy times is biased low, so the winner is timed again. */
    as_result result;
    as_status status = find_entry(&self, best, error);
    status = status == AS_OK ? check_and_time(&self, &rules->stopwatch, &result, error) : status;
    if (status == AS_OK) {
        out->us = result.time.us;
        out->error = result.verdict.error;
        snprintf(out->engine, sizeof out->engine, "%s%s", self.name, best.channels_last ? " in NHWC" : "");
    }
    release(&self);
    return status;
}

const cli_peer cli_peer_onednn = {"oneDNN", open_peer, close_peer, measure};
