/* Making a trial: its operands and its reference. */
#include "native/runtime/trial/trial.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/dtype.h"
#include "core/base/hash.h"
#include "core/base/integer.h"
#include "core/network/ragged.h"

static as_status fill_operand(as_trial *trial, const as_buffer *buffers, int operand, as_error *error) {
    const as_layer *layer = trial->layer;
    const as_buffer *buffer = &buffers[operand];
    as_dtype dtype = layer->dtypes[operand];
    as_test_values values = {.scale = 1, .low = -100, .high = 100};
    if (layer->op->test_inputs) {
        layer->op->test_inputs(layer, trial->sizes, operand, &values);
    }
    as_fill_random fill = {
        .data = buffer->data,
        .count = (int64_t)(buffer->bytes / as_dtype_bytes(dtype)),
        .seed = as_hash_word(trial->options.seed, (uint64_t)operand),
        .dtype = dtype,
        .scale = trial->options.small_integers ? 0 : values.scale,
        .low = as_clamp(values.low, as_dtype_lowest(dtype), as_dtype_highest(dtype)),
    };
    fill.high = as_clamp(values.high, fill.low, as_dtype_highest(dtype));
    return as_lab_fill(trial->lab, &fill, error);
}

static bool is_also_read(const as_layer *layer, int operand) {
    for (int i = 0; i < AS_OPERAND_COUNT; i++) {
        if (i != operand && layer->operands[i] == layer->operands[operand]) {
            return true;
        }
    }
    return false;
}

as_status as_trial_reset_outputs(as_trial *trial, as_error *error) {
    const as_layer *layer = trial->layer;
    for (int i = 0; i < AS_OPERAND_COUNT; i++) {
        if (layer->operands[i] != AS_NONE && as_layer_writes(layer, i)) {
            AS_TRY(is_also_read(layer, i) ? fill_operand(trial, trial->buffers, as_first_use(layer, i), error)
                                          : as_buffer_fill(trial->lab, &trial->buffers[i], 0xFF, error));
        }
    }
    return AS_OK;
}

static as_status make_operands(as_trial *trial, const as_network *network, const int64_t *values,
                               as_error *error) {
    const as_layer *layer = trial->layer;
    for (int i = 0; i < AS_OPERAND_COUNT; i++) {
        if (layer->operands[i] != AS_NONE && as_first_use(layer, i) == i) {
            size_t element_bytes = as_dtype_bytes(layer->dtypes[i]);
            size_t bytes = (size_t)values[network->tensors[layer->operands[i]].elements] * element_bytes;
            bool is_joined = !layer->per_item && !(layer->constant_operands >> i & 1);
            bytes *= is_joined ? (size_t)as_item_count(network, values) : 1;
            AS_TRY(as_buffer_create(trial->lab, bytes, trial->options.misaligned ? element_bytes : 0,
                                    trial->options.bare, &trial->buffers[i], error));
        }
        trial->operands[i] = trial->buffers[as_first_use(layer, i)].data;
    }
    for (int i = 0; i < AS_OPERAND_COUNT; i++) {
        if (trial->buffers[i].data && !as_layer_writes(layer, i)) {
            AS_TRY(fill_operand(trial, trial->buffers, i, error));
        }
    }
    return as_trial_reset_outputs(trial, error);
}

/* A row of the table has a word for each operand and size, whether or not the layer reads it there. */
static as_status make_table(as_trial *trial, const as_network *network, const int64_t *axes, int64_t *values,
                            as_error *error) {
    const as_layer *layer = trial->layer;
    as_crowd *crowd = &trial->crowd;
    crowd->count = layer->per_item ? (int32_t)as_min(as_item_count(network, values), AS_MAX_ITEMS) : 1;
    size_t bytes = (size_t)crowd->count * AS_TRIAL_ROW_WORDS * sizeof(uint64_t);
    crowd->rows = calloc(1, bytes);
    if (!crowd->rows) {
        return as_fail_memory(error);
    }
    for (int i = 0; i < layer->operand_count; i++) {
        crowd->rows[as_operand_word(layer, i)] = (uintptr_t)trial->operands[i];
    }
    for (int32_t i = 0; i < layer->size_count; i++) {
        crowd->rows[AS_WORD_SIZE + i] = (uint64_t)trial->sizes[i];
    }
    AS_TRY(layer->per_item ? as_crowd_gather(trial->lab, network, layer, axes, values, crowd, error) : AS_OK);
    for (int i = 0; i < layer->operand_count; i++) {
        AS_TRY(crowd->buffers[i].data ? fill_operand(trial, crowd->buffers, i, error) : AS_OK);
    }
    AS_TRY(as_buffer_create(trial->lab, bytes, 0, trial->options.bare, &trial->table, error));
    return as_device_upload(trial->lab->device, trial->table.data, crowd->rows, bytes, trial->lab->stream,
                            error);
}

as_choice as_reference_choice(const as_layer *layer, const as_target *target) {
    as_choice choice = {0};
    if (!as_choose_by_role(layer, target, AS_FAMILY_REFERENCE, &choice)) {
        as_choose_by_role(layer, target, AS_FAMILY_FALLBACK, &choice);
    }
    return choice;
}

/*
 * The distance between the elements that the reference computes. It is a prime, so that the sample meets
 * every channel and column, whatever their number.
 */
static int64_t sampling_step(const as_trial *trial) {
    const as_layer *layer = trial->layer;
    const double most_samples = 1 << 24;
    if (trial->options.reference_flops <= 0 || !layer->op->flops) {
        return 1;
    }
    double outputs = (double)trial->result_elements;
    double wanted =
        fmax(layer->op->flops(layer, trial->sizes) / trial->options.reference_flops, outputs / most_samples);
    int64_t step = (int64_t)ceil(fmin(wanted, outputs / 64));
    if (step <= 1) {
        return 1;
    }
    for (int64_t factor = 2; factor * factor <= step || (int64_t)outputs % step == 0; factor++) {
        if (step % factor == 0) {
            step++;
            factor = 1;
        }
    }
    return step;
}

static as_status keep_outputs(as_trial *trial, as_error *error) {
    as_lab *lab = trial->lab;
    for (int i = 0; i < AS_OPERAND_COUNT; i++) {
        if (!trial->operands[i] || !as_layer_writes(trial->layer, i)) {
            continue;
        }
        const as_buffer *out = &trial->buffers[as_first_use(trial->layer, i)];
        AS_TRY(as_buffer_create(lab, out->bytes, 0, trial->options.bare, &trial->references[i], error));
        AS_TRY(lab->device->ops->copy(lab->device, trial->references[i].data, out->data, out->bytes,
                                      AS_COPY_ON_DEVICE, lab->stream, error));
    }
    return AS_OK;
}

static as_status make_reference(as_trial *trial, as_error *error) {
    as_choice choice = as_reference_choice(trial->layer, trial->problem.target);
    trial->reference_is_float64 = choice.variant.family->role == AS_FAMILY_REFERENCE;
    trial->reference_step = choice.policy.split = trial->reference_is_float64 ? sampling_step(trial) : 1;
    as_runner runner;
    AS_TRY(as_trial_enter(trial, &choice, &runner, error));
    AS_TRY(runner.run(runner.context, error));
    if (trial->reference_is_float64) {
        trial->references[AS_OPERAND_OUT] = trial->candidate.workspace;
        trial->candidate.workspace = (as_buffer){0};
    } else {
        AS_TRY(keep_outputs(trial, error));
    }
    as_trial_withdraw(trial);
    return AS_OK;
}

static as_status set_up(as_trial *trial, const as_network *network, const int64_t *axes, int64_t *values,
                        as_error *error) {
    AS_TRY(as_network_evaluate(network, axes, values, error));
    as_layer_sizes(trial->layer, values, trial->sizes);
    trial->problem = (as_problem){trial->layer, &trial->lab->device->target, trial->sizes};
    trial->given.alignment_bytes = trial->options.misaligned ? 0 : AS_FULL_ALIGNMENT_BYTES;
    trial->given.index = as_layer_index_width(network, trial->layer, values);
    trial->bytes = as_layer_bytes(network, trial->layer, values);
    as_slice slice = trial->layer->slices[AS_OPERAND_OUT];
    int64_t elements = values[network->tensors[trial->layer->operands[AS_OPERAND_OUT]].elements];
    elements *= trial->layer->per_item ? 1 : as_item_count(network, values);
    trial->result_elements = slice.length ? elements / slice.pitch * slice.length : elements;
    AS_TRY(make_operands(trial, network, values, error));
    if (trial->layer->sizes_from_table) {
        AS_TRY(make_table(trial, network, axes, values, error));
    }
    trial->items = 1;
    AS_TRY(make_reference(trial, error));
    trial->items = (int32_t)as_max(trial->crowd.count, 1);
    return AS_OK;
}

as_status as_trial_create(as_lab *lab, const as_network *network, int32_t layer, const int64_t *axes,
                          const as_trial_options *options, as_trial **out, as_error *error) {
    as_trial *trial = calloc(1, sizeof *trial);
    int64_t *values = calloc((size_t)network->exprs.count + 1, sizeof *values);
    as_status status = trial && values ? AS_OK : as_fail_memory(error);
    if (status == AS_OK) {
        trial->lab = lab;
        trial->layer = &network->layers[layer];
        trial->options = *options;
        status = set_up(trial, network, axes, values, error);
    }
    free(values);
    if (status != AS_OK) {
        as_trial_destroy(trial);
        trial = NULL;
    }
    *out = trial;
    return status;
}

void as_trial_destroy(as_trial *trial) {
    if (trial && trial->lab) {
        as_trial_withdraw(trial);
        for (int i = 0; i < AS_OPERAND_COUNT; i++) {
            as_buffer_destroy(trial->lab, &trial->buffers[i]);
            as_buffer_destroy(trial->lab, &trial->references[i]);
        }
        as_buffer_destroy(trial->lab, &trial->table);
        as_crowd_release(trial->lab, &trial->crowd);
    }
    free(trial);
}
