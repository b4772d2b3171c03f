/*
 * recurrence: all steps of an RNN, a GRU or an LSTM, with ONNX's equations and order of gates. States and
 * sums are f32. It has no epilogue.
 *
 *   a               [steps, batch, directions, gates * width]   the input's products, with the biases
 *   b               [directions, gates * width, width]          the recurrent weights
 *   out             [steps, batch, directions, width]           the hidden state after each step
 *   lengths         [batch], i32                                optional
 *   initial_hidden  [directions, batch, width]                  optional: 0. So is initial_cell.
 *   peepholes       [directions, 3 * width]                     optional, for an LSTM
 *   reset_bias      [directions, width]                         optional, for AS_CELL_LINEAR_GRU
 *   final_hidden    [directions, batch, width]                  and final_cell, for an LSTM
 *
 * With `batch_major`, the first two dimensions of a and out change places. A length is clamped to the range
 * from 0 to `steps`. Past it `out` is 0, and an item whose length is 0 has final states of 0.
 */
#ifndef AS_OPS_RECURRENCE_H
#define AS_OPS_RECURRENCE_H

#include "core/ir/build.h"
#include "core/ops/kind.h"

extern const as_layer_kind as_recurrence_layer;

enum {
    AS_MAX_RECURRENCE_WIDTH = 1 << 14,
    AS_CELL_ACTIVATIONS = 3 /* ONNX's f, g and h */
};

enum {
    AS_RECURRENCE_LENGTHS = AS_OPERAND_EXTRA,
    AS_RECURRENCE_INITIAL_HIDDEN,
    AS_RECURRENCE_INITIAL_CELL,
    AS_RECURRENCE_PEEPHOLES,
    AS_RECURRENCE_RESET_BIAS,
    AS_RECURRENCE_FINAL_HIDDEN,
    AS_RECURRENCE_FINAL_CELL
};

enum {
    AS_RECURRENCE_STEPS,
    AS_RECURRENCE_BATCH
};

enum {
    AS_RECURRENCE_WIDTH = 1,
    AS_RECURRENCE_DIRECTION,
    AS_RECURRENCE_BATCH_MAJOR,
    AS_RECURRENCE_INPUT_FORGET, /* an LSTM's forget gate is 1 less its input gate */
    AS_RECURRENCE_CLIP,         /* a float that bounds each gate before its activation; 0 for none */
    AS_RECURRENCE_ACTIVATIONS   /* for each: an as_cell_activation, and the floats alpha and beta */
};

/* The layer's mode. */
typedef enum as_cell {
    AS_CELL_RNN,
    AS_CELL_GRU,        /* the reset gate scales the state before the candidate's product */
    AS_CELL_LINEAR_GRU, /* it scales that product, as in PyTorch */
    AS_CELL_LSTM
} as_cell;

typedef enum as_direction {
    AS_DIRECTION_FORWARD,
    AS_DIRECTION_REVERSE,
    AS_DIRECTION_BOTH
} as_direction;

typedef enum as_cell_activation {
    AS_CELL_SIGMOID,
    AS_CELL_TANH,
    AS_CELL_RELU,
    AS_CELL_AFFINE,
    AS_CELL_LEAKY_RELU,
    AS_CELL_THRESHOLDED_RELU,
    AS_CELL_SCALED_TANH,
    AS_CELL_HARD_SIGMOID,
    AS_CELL_ELU,
    AS_CELL_SOFTSIGN,
    AS_CELL_SOFTPLUS,
    AS_CELL_ACTIVATION_COUNT
} as_cell_activation;

static inline int64_t as_cell_gates(int64_t cell) {
    return cell == AS_CELL_LSTM ? 4 : cell == AS_CELL_RNN ? 1 : 3;
}

static inline int64_t as_direction_count(int64_t direction) {
    return direction == AS_DIRECTION_BOTH ? 2 : 1;
}

typedef struct as_recurrence_shape {
    int64_t width, gates, directions;
} as_recurrence_shape;

static inline as_recurrence_shape as_recurrence_shape_of(const as_layer *layer) {
    return (as_recurrence_shape){layer->attributes[AS_RECURRENCE_WIDTH],
                                 as_cell_gates(layer->attributes[AS_ATTRIBUTE_MODE]),
                                 as_direction_count(layer->attributes[AS_RECURRENCE_DIRECTION])};
}

/* Whether one copy of the weights serves all items. In a ragged batch, only constants do. */
static inline bool as_items_share_weights(const as_layer *layer) {
    const int weights[] = {AS_OPERAND_B, AS_RECURRENCE_PEEPHOLES, AS_RECURRENCE_RESET_BIAS};
    bool are_constant = true;
    for (size_t i = 0; i < AS_COUNT(weights); i++) {
        are_constant &= layer->operands[weights[i]] == AS_NONE || layer->constant_operands >> weights[i] & 1;
    }
    return are_constant || !layer->per_item;
}

/* The graph's operator. Its inputs and outputs are the layer's operands, with the steps before the batch. */

typedef struct as_recurrence {
    as_size cell, width, direction, input_forget;
    double clip;
    as_size activations[AS_CELL_ACTIVATIONS];
    double alphas[AS_CELL_ACTIVATIONS], betas[AS_CELL_ACTIVATIONS];
} as_recurrence;

enum {
    AS_RECURRENT_PRODUCTS, /* its last two dimensions are one */
    AS_RECURRENT_WEIGHTS,
    AS_RECURRENT_LENGTHS,
    AS_RECURRENT_HIDDEN,
    AS_RECURRENT_CELL,
    AS_RECURRENT_PEEPHOLES,
    AS_RECURRENT_RESET_BIAS,
    AS_RECURRENT_INPUTS,
    AS_RECURRENT_OUTPUTS = 3
};

/* The caller has checked the inputs' shapes. Only an LSTM sets the last output. */
void as_ir_recurrence(as_ir *ir, as_value *inputs[AS_RECURRENT_INPUTS], const as_recurrence *recurrence,
                      as_value *outputs[AS_RECURRENT_OUTPUTS]);

#endif
