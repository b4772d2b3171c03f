#include "core/ops/recurrence.h"

#include <math.h>

#include "core/base/dtype.h"
#include "core/base/error.h"
#include "core/ir/host.h"
#include "core/ops/flow.h"
#include "core/ops/lowering.h"
#include "core/ops/ops.h"
#include "core/ops/splice.h"

static as_interval allowed(const as_layer *layer, int attribute) {
    (void)layer;
    switch (attribute) {
    case AS_ATTRIBUTE_MODE:
        return (as_interval){0, AS_CELL_LSTM};
    case AS_RECURRENCE_WIDTH:
        return (as_interval){1, AS_MAX_RECURRENCE_WIDTH};
    case AS_RECURRENCE_DIRECTION:
        return (as_interval){0, AS_DIRECTION_BOTH};
    case AS_RECURRENCE_BATCH_MAJOR:
    case AS_RECURRENCE_INPUT_FORGET:
        return (as_interval){0, 1};
    case AS_RECURRENCE_CLIP:
        return (as_interval){0, as_attribute_from_float(INFINITY)};
    default:
        return (attribute - AS_RECURRENCE_ACTIVATIONS) % 3 == 0
                   ? (as_interval){0, AS_CELL_ACTIVATION_COUNT - 1}
                   : (as_interval){INT32_MIN, INT32_MAX};
    }
}

static bool is_i32(as_dtype dtype) {
    return dtype == AS_I32;
}

static as_status validate(const as_layer *layer, as_error *error) {
    AS_TRY(as_layer_check_attributes(layer, allowed, error));
    AS_TRY(as_layer_check_present(layer, AS_OPERAND_A, error));
    AS_TRY(as_layer_check_present(layer, AS_OPERAND_B, error));
    AS_TRY(as_layer_check_present(layer, AS_RECURRENCE_FINAL_HIDDEN, error));
    if (layer->attributes[AS_ATTRIBUTE_MODE] == AS_CELL_LSTM) {
        AS_TRY(as_layer_check_present(layer, AS_RECURRENCE_FINAL_CELL, error));
    }
    for (int i = 0; i < AS_OPERAND_COUNT; i++) {
        if (i != AS_RECURRENCE_LENGTHS) {
            AS_TRY(as_layer_check_type(layer, i, as_dtype_is_float, "f32, f16 or bf16", error));
        }
    }
    return as_layer_check_type(layer, AS_RECURRENCE_LENGTHS, is_i32, "i32", error);
}

static double gate_rows(const as_layer *layer) {
    as_recurrence_shape shape = as_recurrence_shape_of(layer);
    return (double)(shape.directions * shape.gates * shape.width);
}

static double flops(const as_layer *layer, const int64_t *sizes) {
    return 2 * (double)sizes[AS_RECURRENCE_STEPS] * (double)sizes[AS_RECURRENCE_BATCH] * gate_rows(layer) *
           (double)layer->attributes[AS_RECURRENCE_WIDTH];
}

static double extent(const as_layer *layer, const int64_t *sizes) {
    return as_extent_elements(sizes, 0, AS_RECURRENCE_BATCH + 1) * gate_rows(layer);
}

/* With larger weights the steps would be chaotic, and two right kernels would drift apart. */
static void test_inputs(const as_layer *layer, const int64_t *sizes, int operand, as_test_values *values) {
    float width = (float)layer->attributes[AS_RECURRENCE_WIDTH];
    values->scale = operand == AS_OPERAND_B ? 0.5F / sqrtf(width) : 0.5F;
    values->low = sizes[AS_RECURRENCE_STEPS] / 2;
    values->high = sizes[AS_RECURRENCE_STEPS];
}

const as_layer_kind as_recurrence_layer = {
    .name = "recurrence",
    .operands = {"a", "b", "out", [AS_OPERAND_EXTRA] = "lengths", "initial_hidden", "initial_cell",
                 "peepholes", "reset_bias", "final_hidden", "final_cell"},
    .sizes = {"steps", "batch"},
    .attributes = {"mode", "width", "direction", "batch_major", "input_forget", "clip", "f_kind", "f_alpha",
                   "f_beta", "g_kind", "g_alpha", "g_beta", "h_kind", "h_alpha", "h_beta"},
    .extra_results = 1U << AS_RECURRENCE_FINAL_HIDDEN | 1U << AS_RECURRENCE_FINAL_CELL,
    .validate = validate,
    .flops = flops,
    .extent = extent,
    .test_inputs = test_inputs,
};

/* The graph's operator. */

static const as_step_kind recurrence_step = {&as_recurrence_layer, .stores_only_activations = true};

static void infer(as_ir *ir, const as_ir_node *node) {
    (void)ir;
    const as_recurrence *own = node->attributes;
    const as_value *products = node->inputs[AS_RECURRENT_PRODUCTS];
    as_size directions = as_direction_count(own->direction);
    const as_shape sequence = {4, {products->dims[0], products->dims[1], directions, own->width}};
    const as_shape state = {3, {directions, products->dims[1], own->width}};
    for (int32_t i = 0; i < node->output_count; i++) {
        node->outputs[i]->dtype = products->dtype;
        node->outputs[i]->shape = i == 0 ? sequence : state;
    }
}

/* Exporters spell out initial states of 0, which an absent operand gives without a launch to fill it. */
static as_view optional_operand(as_ir *ir, const as_value *value, bool is_state) {
    double scalar = 1;
    if (!value || (is_state && as_is_scalar(&value->view, &scalar) && scalar == 0)) {
        return (as_view){0};
    }
    return as_operand_in(ir, value->view, as_plain_order());
}

static void set_attributes(const as_recurrence *own, bool batch_major, int64_t *attributes) {
    attributes[AS_ATTRIBUTE_MODE] = own->cell;
    attributes[AS_RECURRENCE_WIDTH] = own->width;
    attributes[AS_RECURRENCE_DIRECTION] = own->direction;
    attributes[AS_RECURRENCE_BATCH_MAJOR] = batch_major;
    attributes[AS_RECURRENCE_INPUT_FORGET] = own->input_forget;
    attributes[AS_RECURRENCE_CLIP] = as_attribute_from_float((float)own->clip);
    for (int i = 0; i < AS_CELL_ACTIVATIONS; i++) {
        int64_t *activation = &attributes[AS_RECURRENCE_ACTIVATIONS + 3 * i];
        activation[0] = own->activations[i];
        activation[1] = as_attribute_from_float((float)own->alphas[i]);
        activation[2] = as_attribute_from_float((float)own->betas[i]);
    }
}

/* The steps and the batch stay in the order in which the products lie, so neither layout needs a copy. */
static void lower(as_ir *ir, const as_ir_node *node) {
    const as_value *products = node->inputs[AS_RECURRENT_PRODUCTS];
    as_order given = as_order_of(ir, &products->view);
    bool batch_major = as_order_find(given, 1) < as_order_find(given, 0);
    as_order order = as_order_move(as_plain_order(), 0, batch_major);

    as_view operands[AS_RECURRENT_INPUTS];
    operands[AS_RECURRENT_PRODUCTS] = as_permute(as_activation_in(ir, products->view, order), order);
    operands[AS_RECURRENT_WEIGHTS] =
        as_activation_in(ir, node->inputs[AS_RECURRENT_WEIGHTS]->view, as_plain_order());
    for (int i = AS_RECURRENT_LENGTHS; i < AS_RECURRENT_INPUTS; i++) {
        operands[i] =
            optional_operand(ir, node->inputs[i], i == AS_RECURRENT_HIDDEN || i == AS_RECURRENT_CELL);
    }
    as_view results[AS_RECURRENT_OUTPUTS];
    for (int32_t i = 0; i < node->output_count; i++) {
        as_value *output = node->outputs[i];
        output->view =
            as_new_temporary(ir, output->stored, &output->shape, i == 0 ? order : as_plain_order());
        results[i] = output->view;
    }
    as_ir_step step = {
        &recurrence_step,    operands,           results,
        AS_RECURRENT_INPUTS, node->output_count, .sizes = {products->dims[0], products->dims[1]}};
    set_attributes(node->attributes, batch_major, step.attributes);
    as_add_step(ir, &step);
}

/* A state is the model's own until the first step, and then what the last call with a step has left. */
static as_value *recall_state(as_ir *ir, as_value *initial, const as_shape *shape, as_size has_stepped,
                              as_state_slot *slot) {
    initial = as_ir_expand(ir, initial ? initial : as_ir_scalar(ir, AS_F32, 0), shape);
    return as_ir_splice(ir, initial,
                        &(as_splicing){.length = 1,
                                       .count = 1,
                                       .start = as_mul(&ir->sizes, has_stepped, -1),
                                       .low = -1,
                                       .high = 1,
                                       .kept = 1,
                                       .slot = slot});
}

static void keep_state(as_ir *ir, as_value *final, as_size steps, as_state_slot *slot) {
    as_ir_stream *stream = &ir->stream;
    as_value *writer = as_ir_splice(
        ir, final, &(as_splicing){.length = as_is_less(&ir->sizes, 0, steps), .kept = 1, .slot = slot});
    if (as_ir_grow(ir, (void *)&stream->writers, stream->writer_count, sizeof(as_value *))) {
        stream->writers[stream->writer_count++] = writer;
    }
}

static void stream(as_ir *ir, const as_ir_node *node) {
    const as_recurrence *own = node->attributes;
    if (own->direction != AS_DIRECTION_FORWARD) {
        as_cannot_stream(ir, "it runs backwards");
    } else if (node->inputs[AS_RECURRENT_LENGTHS]) {
        as_cannot_stream(ir, "it takes the lengths of whole sequences");
    } else if (as_only_first_flows(ir, node) && node->inputs[0]->flow->dimension != 0) {
        as_cannot_stream(ir, "its steps do not run along %s", ir->stream.axis);
    }
    int32_t state_count = node->output_count - 1;
    as_state_slot *slots = as_ir_allocate(ir, state_count, sizeof *slots);
    if (as_failed(ir)) {
        return;
    }
    as_flow x = as_trimmed(ir, node->inputs[0]->flow);
    as_size has_stepped = as_is_less(&ir->sizes, 0, as_columns_before(ir, x.pace));
    as_size steps = as_new_columns(ir, x.pace);
    as_value *inputs[AS_RECURRENT_INPUTS] = {x.chunk};
    for (int i = 1; i < AS_RECURRENT_INPUTS; i++) {
        int state = i - AS_RECURRENT_HIDDEN;
        inputs[i] =
            state >= 0 && state < state_count
                ? recall_state(ir, node->inputs[i], &node->outputs[1]->shape, has_stepped, &slots[state])
                : node->inputs[i];
    }
    x.look_back = INFINITY;
    const as_ir_node *added = as_stream_node(ir, node, inputs, own, steps, &x);
    for (int32_t i = 0; added && i < state_count; i++) {
        keep_state(ir, added->outputs[i + 1], steps, &slots[i]);
    }
}

static const char *const cell_names[] = {"rnn", "gru", "linear_gru", "lstm", NULL};
static const char *const direction_names[] = {"forward", "reverse", "both", NULL};

static const as_op recurrence_op = {
    .name = "recurrence",
    .attribute_bytes = sizeof(as_recurrence),
    .fields = (const as_op_field[]){{AS_FIELD(as_recurrence, cell), .choices = cell_names},
                                    {AS_FIELD(as_recurrence, width)},
                                    {AS_FIELD(as_recurrence, direction), .choices = direction_names},
                                    {AS_FIELD(as_recurrence, input_forget)},
                                    {AS_FIELD(as_recurrence, clip), .is_real = true},
                                    {AS_FIELD(as_recurrence, activations)},
                                    {AS_FIELD(as_recurrence, alphas), .is_real = true},
                                    {AS_FIELD(as_recurrence, betas), .is_real = true},
                                    {0}},
    .arithmetic = AS_TAKES_ACTIVATIONS,
    .infer = infer,
    .lower = lower,
    .stream = stream,
};

void as_ir_recurrence(as_ir *ir, as_value *inputs[AS_RECURRENT_INPUTS], const as_recurrence *recurrence,
                      as_value *outputs[AS_RECURRENT_OUTPUTS]) {
    int32_t output_count = recurrence->cell == AS_CELL_LSTM ? 3 : 2;
    as_ir_add(ir, &(as_ir_node){&recurrence_op, NULL, inputs, outputs, AS_RECURRENT_INPUTS, output_count,
                                recurrence});
}
