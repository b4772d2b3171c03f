/*
 * Where a model's form depends on its sizes, as at an If, the import follows one answer and makes it a rule.
 * Each other answer is then tried in its turn, and those that lead to a network become further variants.
 */
#include "core/passes/compile.h"

#include <stdlib.h>

#include "core/import/data_sizes.h"
#include "core/import/import.h"
#include "core/import/onnx.h"

enum {
    MAX_ATTEMPTS = 32,
    MAX_VALUES_OF_ALL_ATTEMPTS = 1 << 18 /* after which no further one is made */
};

typedef struct compiler {
    const as_model *model;
    const as_compile_options *options;
    as_ir *ir;
    uint64_t steering_inputs;
    int32_t data_axis_count;      /* the least that a variant gets */
    uint64_t queue[MAX_ATTEMPTS]; /* of as_decisions.contrary */
    int32_t queued;
    int64_t value_count;
    as_constant_pool pool;
    as_network *first, **end;
    int32_t variant_count;
    bool is_refused; /* so further attempts only look for what else the model lacks */
} compiler;

/* Queues the attempts that decide as this one did up to some point after its last contrary decision. */
static void queue_alternatives(compiler *state, as_decisions made) {
    for (int32_t i = 0; i < made.count && state->queued < MAX_ATTEMPTS; i++) {
        if (made.contrary >> i == 0) {
            state->queue[state->queued++] = made.contrary | (uint64_t)1 << i;
        }
    }
}

static as_status attempt(compiler *state, uint64_t contrary, as_refusals *refusals, as_error *error) {
    as_ir *ir = state->ir;
    as_pass_options passes = state->options->passes;
    passes.print_after = state->first ? NULL : passes.print_after;
    as_ir_start(ir, state->options->precision);
    ir->stream.axis = state->options->stream_axis;
    ir->decisions.contrary = contrary;
    ir->steering_inputs = state->steering_inputs;
    as_import(ir, state->model, refusals);
    as_pad_data_axes(ir, state->data_axis_count);
    as_status status = as_ir_report(ir, error);
    if (status == AS_OK && refusals->count > 0) {
        status = as_refusals_report(refusals, error);
    } else if (status == AS_OK) {
        status = state->is_refused
                     ? AS_UNSUPPORTED
                     : as_run_passes(ir, state->model->name, &passes, &state->pool, state->end, error);
    }
    if (status == AS_OK) {
        state->end = &(*state->end)->next_variant;
        state->variant_count++;
        state->data_axis_count = ir->data_axis_count;
    }
    state->steering_inputs = ir->steering_inputs;
    state->value_count += ir->value_count;
    queue_alternatives(state, ir->decisions);
    as_arena_release(&ir->arena);
    return status;
}

static void clear_refusals(as_refusals *refusals) {
    as_arena_release(&refusals->arena);
    *refusals = (as_refusals){0};
}

/*
 * Typical sizes come first. If those are unsupported, so is the model; if they are invalid, it may still be
 * meant for others. A later attempt that fails leaves its sizes to be refused by a rule of the first variant.
 */
static as_status compile_variants(compiler *state, as_refusals *refusals, as_error *error) {
    state->queued = 0;
    state->end = &state->first;
    as_status first = attempt(state, 0, refusals, error);
    state->is_refused = first == AS_UNSUPPORTED && refusals->count > 0;
    if (first != AS_OK && first != AS_INVALID_MODEL && !state->is_refused) {
        return first;
    }
    int32_t most_variants = state->options->stream_axis ? 1 : AS_MAX_NETWORK_VARIANTS;
    for (int32_t i = 0; i < state->queued && state->variant_count < most_variants &&
                        state->value_count < MAX_VALUES_OF_ALL_ATTEMPTS;
         i++) {
        as_refusals more = {0};
        as_error own;
        as_status status = attempt(state, state->queue[i], &more, &own);
        status = as_refusals_merge(refusals, &more) ? status : as_fail_memory(&own);
        clear_refusals(&more);
        if (status == AS_OUT_OF_MEMORY || status == AS_CANCELLED || status == AS_WRONG_RESULT) {
            return as_fail(error, status, own.path, "%s", own.message);
        }
    }
    if (state->is_refused || (state->model->needs_all_variants && refusals->count > 0)) {
        return as_refusals_report(refusals, error);
    }
    return !state->first                                            ? first
           : state->first->data_axis_count < state->data_axis_count ? AS_CANCELLED
                                                                    : AS_OK;
}

as_status as_compile_model(const as_model *model, const as_compile_options *options, as_network **out,
                           as_error *error) {
    *out = NULL;
    AS_TRY(as_check_precision(options->precision, error));
    if (options->stream_axis && model->keeps_float_types) {
        return as_fail(error, AS_UNSUPPORTED, "stream_axis",
                       "a model that keeps its float types cannot stream");
    }
    as_refusals own = {0};
    as_refusals *refusals = options->refusals ? options->refusals : &own;
    as_ir *ir = malloc(sizeof *ir);
    as_status status = ir ? AS_CANCELLED : as_fail_memory(error);
    /*
     * All variants have the same axes. So it starts all over if an import finds an input to steer the model,
     * or more sizes from data than the variants before it.
     */
    for (compiler state = {0}; status == AS_CANCELLED;) {
        state = (compiler){model, options, ir, .steering_inputs = state.steering_inputs,
                           .data_axis_count = state.data_axis_count};
        clear_refusals(refusals);
        status = compile_variants(&state, refusals, error);
        as_arena_release(&state.pool.arena);
        if (status == AS_OK) {
            *out = state.first;
        } else {
            as_network_free(state.first);
        }
    }
    clear_refusals(&own);
    free(ir);
    return status;
}

as_status as_compile_onnx(const void *data, size_t bytes, const char *name, const as_external_files *files,
                          const as_compile_options *options, as_network **out, as_error *error) {
    *out = NULL;
    as_model model = {.name = name};
    as_status status = as_onnx_read(data, bytes, files, &model, error);
    if (status == AS_OK) {
        status = as_compile_model(&model, options, out, error);
    }
    as_arena_release(&model.arena);
    return status;
}
