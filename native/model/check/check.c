/*
 * Compares a precision with f32. Fusion depends on the precision, so the reference is not the network that
 * f32 would give, but the precision's own with every float stored in f32. The two then have the same layers
 * and tensors, and run side by side, one layer at a time.
 */
#include "native/model/check/check.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/integer.h"
#include "native/api/options.h"
#include "native/model/check/subject.h"
#include "native/model/input_values.h"

/* Rounding alone leaves deep networks well within these. */
#define TOLERANCE_OF_10_BITS 0.02
#define TOLERANCE_OF_BF16 0.1

typedef struct owned_check {
    as_check check; /* first, so that a pointer to it is one to the whole */
    as_arena arena;
} owned_check;

typedef struct checker {
    owned_check *result;
    as_check_subject own, reference;
    const as_network *network; /* the variant that took the call */
    as_comparison *rows;       /* of inputs, layers and outputs */
    int32_t row_count;
    const as_comparison *other_size; /* the first size from data that differs, or NULL */
} checker;

static as_status add_row(checker *state, const char *name, const char *fused, as_error *error) {
    as_comparison *row = &state->rows[state->row_count++];
    row->name = as_arena_string(&state->result->arena, name, strlen(name));
    row->fused = as_arena_string(&state->result->arena, fused, strlen(fused));
    return row->name && row->fused ? AS_OK : as_fail_memory(error);
}

/* Into the last row. */
static as_status compare_tensor(checker *state, int32_t tensor, as_error *error) {
    as_host_tensor own;
    as_host_tensor reference;
    AS_TRY(as_check_subject_read(&state->own, tensor, &own, error));
    AS_TRY(as_check_subject_read(&state->reference, tensor, &reference, error));
    as_compare_tensors(own, reference, as_check_subject_elements(&state->own, tensor),
                       state->result->check.tolerance, &state->rows[state->row_count - 1]);
    return AS_OK;
}

static as_status compare_ports(checker *state, const int32_t *tensors, int32_t count, const char *kind,
                               as_error *error) {
    for (int32_t i = 0; i < count; i++) {
        AS_TRY(add_row(state, state->network->tensors[tensors[i]].name, kind, error));
        AS_TRY(compare_tensor(state, tensors[i], error));
    }
    return AS_OK;
}

static int32_t result_of(const as_layer *layer, int operand) {
    return as_layer_writes(layer, operand) ? layer->operands[operand] : AS_NONE;
}

/* Several layers may each write a part of a tensor. It starts as zeros, so that the parts to come agree. */
static as_status compare_layer(checker *state, int32_t index, bool *is_written, as_error *error) {
    const as_layer *layer = &state->network->layers[index];
    for (int i = 0; i < layer->operand_count; i++) {
        int32_t tensor = result_of(layer, i);
        if (tensor != AS_NONE && !is_written[tensor]) {
            is_written[tensor] = true;
            AS_TRY(as_check_subject_clear(&state->own, tensor, error));
            AS_TRY(as_check_subject_clear(&state->reference, tensor, error));
        }
    }
    AS_TRY(as_stepper_run_through(&state->own.stepper, index, error));
    AS_TRY(as_stepper_run_through(&state->reference.stepper, index, error));
    AS_TRY(add_row(state, layer->name, layer->fused, error));
    for (int i = 0; i < layer->operand_count; i++) {
        AS_TRY(result_of(layer, i) != AS_NONE ? compare_tensor(state, result_of(layer, i), error) : AS_OK);
    }
    return AS_OK;
}

/* The sizes from data that a stage has just found. The reference goes on with the other side's. */
static as_status compare_sizes(checker *state, const as_stage *stage, as_error *error) {
    as_host_tensor own;
    as_host_tensor reference;
    AS_TRY(as_check_subject_read(&state->own, stage->sizes, &own, error));
    AS_TRY(as_check_subject_read(&state->reference, stage->sizes, &reference, error));
    for (int32_t i = 0; i < stage[1].axis_count - stage->axis_count; i++) {
        as_comparison *row = &state->rows[state->row_count];
        AS_TRY(add_row(state, state->network->axes[stage->axis_count + i], "Size", error));
        as_compare_tensors((as_host_tensor){AS_I64, (const int64_t *)own.data + i},
                           (as_host_tensor){AS_I64, (const int64_t *)reference.data + i}, 1, 0, row);
        state->other_size = state->other_size || row->verdict == AS_AGREES ? state->other_size : row;
    }
    return AS_OK;
}

static as_status compare_all(checker *state, as_error *error) {
    const as_network *network = state->network = state->own.stepper.network;
    const as_network *twin = state->reference.stepper.network;
    if (network->layer_count != twin->layer_count || network->tensor_count != twin->tensor_count) {
        return as_fail(
            error, AS_UNSUPPORTED, "precision",
            "at these sizes the model takes another variant in f32, so its layers cannot be compared");
    }
    as_check *check = &state->result->check;
    size_t port_count = (size_t)network->input_count + (size_t)network->output_count;
    state->rows =
        AS_NEW(&state->result->arena, as_comparison, port_count + (size_t)network->layer_count + AS_MAX_AXES);
    bool *is_written = AS_NEW(&state->own.arena, bool, (size_t)network->tensor_count);
    if (!state->rows || !is_written) {
        return as_fail_memory(error);
    }
    AS_TRY(compare_ports(state, network->inputs, network->input_count, "Input", error));
    for (int32_t i = 0; i < as_min(state->own.stepper.layer_count, state->reference.stepper.layer_count);
         i++) {
        const as_stage *stage = &network->stages[network->layers[i].stage];
        AS_TRY(compare_layer(state, i, is_written, error));
        AS_TRY(i + 1 == stage->end && stage->sizes != AS_NONE ? compare_sizes(state, stage, error) : AS_OK);
    }
    check->layers = state->rows;
    check->layer_count = state->row_count;
    check->outputs = state->rows + state->row_count;
    check->output_count = network->output_count;
    return compare_ports(state, network->outputs, network->output_count, "Output", error);
}

static as_status sum_up(const checker *state, as_precision precision, as_error *error) {
    owned_check *result = state->result;
    as_text summary = {0};
    as_judge_check(&result->check, precision, state->other_size, &summary);
    result->check.summary =
        summary.failed ? NULL : as_arena_string(&result->arena, summary.data, summary.bytes);
    as_text_release(&summary);
    return result->check.summary ? AS_OK : as_fail_memory(error);
}

static as_status run_check(checker *state, as_configured_model *configured, const as_check_options *given,
                           as_error *error) {
    as_check_options options = AS_CHECK_OPTIONS_INIT;
    as_precision precision = configured->options.precision;
    AS_TRY(as_options_copy(&options, given, "as_check_options", error));
    if (precision == AS_PRECISION_F32) {
        return as_fail(error, AS_INVALID_ARGUMENT, "precision",
                       "f32 is the reference, so the precision must be tf32, f16 or bf16");
    }
    if (!isfinite(options.tolerance) || options.tolerance < 0) {
        return as_fail(error, AS_INVALID_ARGUMENT, "tolerance",
                       "the tolerance is %g; it must be finite, and above 0", options.tolerance);
    }
    double usual = precision == AS_PRECISION_BF16 ? TOLERANCE_OF_BF16 : TOLERANCE_OF_10_BITS;
    state->result->check.tolerance = options.tolerance > 0 ? options.tolerance : usual;
    AS_TRY(as_check_input_values(&configured->model.graph, options.inputs, options.input_count, "inputs",
                                 error));
    AS_TRY(as_check_subject_start(&state->own, configured, options.inputs, options.input_count, error));
    configured->options.passes.stores_f32 = true;
    state->reference.imposed_axes = state->own.network->data_axis_count > 0 ? state->own.stepper.axes : NULL;
    AS_TRY(as_check_subject_start(&state->reference, configured, options.inputs, options.input_count, error));
    AS_TRY(compare_all(state, error));
    return sum_up(state, precision, error);
}

as_status as_check_model(const as_model *model, const as_model_options *model_options, as_device *device,
                         const as_check_options *options, as_check **out, as_error *error) {
    *out = NULL;
    if (!device) {
        return as_fail(error, AS_INVALID_ARGUMENT, "device", "device must not be NULL");
    }
    checker state = {calloc(1, sizeof(owned_check)), .own.device = device, .reference.device = device};
    if (!state.result) {
        return as_fail_memory(error);
    }
    as_configured_model configured;
    as_status status = as_model_configure(model, model_options, &configured, error);
    if (status == AS_OK) {
        status = run_check(&state, &configured, options, error);
    }
    as_check_subject_release(&state.own);
    as_check_subject_release(&state.reference);
    as_arena_release(&configured.model.arena);
    if (status == AS_OK) {
        *out = &state.result->check;
    } else {
        as_check_destroy(&state.result->check);
    }
    return status;
}

void as_check_destroy(as_check *check) {
    if (check) {
        as_arena_release(&((owned_check *)check)->arena);
        free(check);
    }
}
