/*
 * The steps of an RNN, a GRU or an LSTM. A thread takes a few items through all steps, with their states in
 * its scratch, so that those items share each weight that it fetches.
 *
 * The prepared weights are f32. Each gate of each direction is cut into panels of a few vectors of units, and
 * a panel has a row for each element of the hidden state.
 */
#include <string.h>

#include "core/families/recurrence/cpu_recurrence.h"
#include "native/cpu/kernel.h"
#include "native/cpu/simd/simd.h"

as_cpu_kernel as_cpu_recurrence_pack, as_cpu_recurrence;

/* The gates, in ONNX's order. The peepholes are those of an LSTM's first three. */
enum {
    LSTM_INPUT,
    LSTM_OUTPUT,
    LSTM_FORGET,
    LSTM_CANDIDATE,
    MAX_GATES
};
enum {
    GRU_UPDATE,
    GRU_RESET,
    GRU_CANDIDATE
};

/* The activations, as ONNX names them. */
enum {
    F,
    G,
    H
};

/* An item's rows in the scratch. */
enum {
    SUMS = 0,
    INPUTS = SUMS + MAX_GATES,
    HIDDEN = INPUTS + MAX_GATES,
    CELL,
    SPARE
};
_Static_assert(SPARE + 1 == AS_CPU_RECURRENCE_ITEM_ROWS, "the recipe reserves an item's rows");

typedef struct worker {
    const as_cpu_call *call;
    const int64_t *attributes;
    const as_simd *simd;
    as_recurrence_shape shape;
    int64_t pitch;
    float *peepholes, *reset_bias, *item_rows;
    int32_t *offsets;
    int64_t direction, first_item, item_count; /* of the tile */
} worker;

static int64_t panel_units(const as_simd *simd, int64_t pitch, int64_t first_unit) {
    return as_min((int64_t)AS_CPU_MAX_VECTORS * simd->lanes, pitch - first_unit);
}

/* A tile is a gate of a direction. */
void as_cpu_recurrence_pack(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    const as_simd *simd = as_simd_best();
    int64_t width = call->layer->attributes[AS_RECURRENCE_WIDTH];
    int64_t pitch = as_cpu_recurrence_pitch(call->layer);
    float *row = (float *)call->prepared + first * width * pitch;
    memset(row, 0, (size_t)((end - first) * width * pitch) * sizeof *row);
    for (int64_t gate = first; gate < end; gate++) {
        for (int64_t unit = 0; unit < pitch; unit += panel_units(simd, pitch, unit)) {
            int64_t units = panel_units(simd, pitch, unit);
            for (int64_t term = 0; term < width; term++, row += units) {
                as_cpu_load(row, call->operands[AS_OPERAND_B], call->layer->dtypes[AS_OPERAND_B],
                            (gate * width + unit) * width + term, width, as_clamp(width - unit, 0, units));
            }
        }
    }
}

static float *row_of(const worker *self, int64_t item, int64_t row) {
    return self->item_rows + (item * AS_CPU_RECURRENCE_ITEM_ROWS + row) * self->pitch;
}

/* Sets a gate's sums, for all items, to its weights times their row `factor`. */
static void multiply(const worker *self, int64_t gate, int64_t factor) {
    int64_t width = self->shape.width;
    int64_t item_pitch = AS_CPU_RECURRENCE_ITEM_ROWS * self->pitch;
    const float *weights = (const float *)self->call->prepared +
                           (self->direction * self->shape.gates + gate) * width * self->pitch;
    int32_t rows[AS_CPU_RECURRENCE_ITEMS];
    for (int64_t item = 0; item < AS_CPU_RECURRENCE_ITEMS; item++) {
        rows[item] = (int32_t)(item * item_pitch);
    }
    as_prefetcher idle[2] = {0};
    as_product product = {.input_tile = row_of(self, 0, factor),
                          .offsets = self->offsets,
                          .depth = width,
                          .rows = rows,
                          .row_count = self->item_count,
                          .result_pitch = item_pitch,
                          .prefetcher = idle};
    for (int64_t unit = 0; unit < self->pitch; unit += product.vectors * self->simd->lanes) {
        product.vectors = panel_units(self->simd, self->pitch, unit) / self->simd->lanes;
        product.panel = weights + unit * width;
        product.results = row_of(self, 0, SUMS + gate) + unit;
        self->simd->along_channels(&product);
    }
}

static void transform(const worker *self, float *row, as_elementwise op, float x, float y) {
    as_simd_apply_row(self->simd, (as_operation){.op = op, .x = x, .y = y}, row, row, row, self->pitch);
}

static void combine(const worker *self, float *to, const float *a, as_elementwise op, const float *b) {
    as_simd_apply_row(self->simd, (as_operation){.op = op}, to, a, b, self->pitch);
}

static void scale_and_shift(const worker *self, float *row, float scale, float shift) {
    for (int64_t i = 0; i < self->pitch; i++) {
        row[i] = scale * row[i] + shift;
    }
}

static void activate(const worker *self, float *row, int64_t which) {
    static const as_elementwise operations[AS_CELL_ACTIVATION_COUNT] = {
        [AS_CELL_SIGMOID] = AS_EW_SIGMOID,
        [AS_CELL_TANH] = AS_EW_TANH,
        [AS_CELL_RELU] = AS_EW_RELU,
        [AS_CELL_LEAKY_RELU] = AS_EW_LEAKY_RELU,
        [AS_CELL_THRESHOLDED_RELU] = AS_EW_THRESHOLDED_RELU,
        [AS_CELL_HARD_SIGMOID] = AS_EW_HARD_SIGMOID,
        [AS_CELL_ELU] = AS_EW_ELU,
        [AS_CELL_SOFTSIGN] = AS_EW_SOFTSIGN,
        [AS_CELL_SOFTPLUS] = AS_EW_SOFTPLUS,
    };
    const int64_t *activation = &self->attributes[AS_RECURRENCE_ACTIVATIONS + 3 * which];
    float alpha = as_attribute_to_float(activation[1]);
    float beta = as_attribute_to_float(activation[2]);
    if (activation[0] == AS_CELL_AFFINE) {
        scale_and_shift(self, row, alpha, beta);
    } else if (activation[0] == AS_CELL_SCALED_TANH) {
        scale_and_shift(self, row, beta, 0);
        transform(self, row, AS_EW_TANH, 0, 0);
        scale_and_shift(self, row, alpha, 0);
    } else {
        transform(self, row, operations[activation[0]], alpha, beta);
    }
}

/* Turns a gate's sums into its values, in place, and gives them. */
static float *finish_gate(const worker *self, int64_t item, int64_t gate, int64_t activation) {
    float *sums = row_of(self, item, SUMS + gate);
    combine(self, sums, sums, AS_EW_ADD, row_of(self, item, INPUTS + gate));
    if (self->call->layer->operands[AS_RECURRENCE_PEEPHOLES] != AS_NONE && gate < LSTM_CANDIDATE) {
        float *spare = row_of(self, item, SPARE);
        combine(self, spare, self->peepholes + gate * self->pitch, AS_EW_MUL, row_of(self, item, CELL));
        combine(self, sums, sums, AS_EW_ADD, spare);
    }
    float clip = as_attribute_to_float(self->attributes[AS_RECURRENCE_CLIP]);
    if (clip > 0) {
        transform(self, sums, AS_EW_CLIP, -clip, clip);
    }
    activate(self, sums, activation);
    return sums;
}

static void copy_row(const worker *self, float *to, const float *from) {
    memcpy(to, from, (size_t)self->pitch * sizeof *to);
}

static void advance_lstm(const worker *self, int64_t item) {
    float *hidden = row_of(self, item, HIDDEN);
    float *cell = row_of(self, item, CELL);
    float *input = finish_gate(self, item, LSTM_INPUT, F);
    float *forget = finish_gate(self, item, LSTM_FORGET, F);
    if (self->attributes[AS_RECURRENCE_INPUT_FORGET]) {
        copy_row(self, forget, input);
        scale_and_shift(self, forget, -1, 1);
    }
    combine(self, input, input, AS_EW_MUL, finish_gate(self, item, LSTM_CANDIDATE, G));
    combine(self, cell, cell, AS_EW_MUL, forget);
    combine(self, cell, cell, AS_EW_ADD, input);
    copy_row(self, hidden, cell);
    activate(self, hidden, H);
    combine(self, hidden, hidden, AS_EW_MUL, finish_gate(self, item, LSTM_OUTPUT, F));
}

static void advance_gru(const worker *self, int64_t item) {
    if (self->attributes[AS_ATTRIBUTE_MODE] == AS_CELL_LINEAR_GRU) {
        float *sums = row_of(self, item, SUMS + GRU_CANDIDATE);
        combine(self, sums, sums, AS_EW_ADD, self->reset_bias);
        combine(self, sums, sums, AS_EW_MUL, finish_gate(self, item, GRU_RESET, F));
    }
    float *hidden = row_of(self, item, HIDDEN);
    const float *candidate = finish_gate(self, item, GRU_CANDIDATE, G);
    float *update = finish_gate(self, item, GRU_UPDATE, F);
    combine(self, hidden, hidden, AS_EW_MUL, update);
    scale_and_shift(self, update, -1, 1);
    combine(self, update, update, AS_EW_MUL, candidate);
    combine(self, hidden, hidden, AS_EW_ADD, update);
}

static void advance(const worker *self, int64_t item) {
    if (self->attributes[AS_ATTRIBUTE_MODE] == AS_CELL_LSTM) {
        advance_lstm(self, item);
    } else if (self->attributes[AS_ATTRIBUTE_MODE] == AS_CELL_RNN) {
        copy_row(self, row_of(self, item, HIDDEN), finish_gate(self, item, 0, F));
    } else {
        advance_gru(self, item);
    }
}

static void multiply_gates(const worker *self) {
    for (int64_t gate = 0; gate < self->shape.gates; gate++) {
        bool resets_first = self->attributes[AS_ATTRIBUTE_MODE] == AS_CELL_GRU && gate == GRU_CANDIDATE;
        for (int64_t item = 0; resets_first && item < self->item_count; item++) {
            const float *reset = finish_gate(self, item, GRU_RESET, F);
            combine(self, row_of(self, item, SPARE), reset, AS_EW_MUL, row_of(self, item, HIDDEN));
        }
        multiply(self, gate, resets_first ? SPARE : HIDDEN);
    }
}

/* Both take an operand as rows of the layer's width, and do nothing if it is absent. */
static void load_row(const worker *self, float *to, int operand, int64_t row) {
    const as_cpu_call *call = self->call;
    if (call->layer->operands[operand] != AS_NONE) {
        as_cpu_load(to, call->operands[operand], call->layer->dtypes[operand], row * self->shape.width, 1,
                    self->shape.width);
    }
}

static void store_row(const worker *self, int operand, int64_t row, const float *from) {
    const as_cpu_call *call = self->call;
    if (call->layer->operands[operand] != AS_NONE) {
        as_cpu_store(call->operands[operand], call->layer->dtypes[operand], row * self->shape.width, 1, from,
                     self->shape.width);
    }
}

static bool has_lengths(const worker *self) {
    return self->call->layer->operands[AS_RECURRENCE_LENGTHS] != AS_NONE;
}

static int64_t length_of(const worker *self, int64_t item) {
    int64_t steps = self->call->sizes[AS_RECURRENCE_STEPS];
    const int32_t *lengths = self->call->operands[AS_RECURRENCE_LENGTHS];
    return has_lengths(self) ? as_clamp(lengths[self->first_item + item], 0, steps) : steps;
}

/* The row of `out` that an item writes at this step. Past its length, those are the rows of its padding. */
static int64_t sequence_row(const worker *self, int64_t item, int64_t step) {
    const int64_t *sizes = self->call->sizes;
    int64_t length = length_of(self, item);
    bool reverses = self->direction == 1 || self->attributes[AS_RECURRENCE_DIRECTION] == AS_DIRECTION_REVERSE;
    int64_t time = reverses && step < length ? length - 1 - step : step;
    int64_t in_batch = self->first_item + item;
    int64_t position = self->attributes[AS_RECURRENCE_BATCH_MAJOR]
                           ? in_batch * sizes[AS_RECURRENCE_STEPS] + time
                           : time * sizes[AS_RECURRENCE_BATCH] + in_batch;
    return position * self->shape.directions + self->direction;
}

static int64_t state_row(const worker *self, int64_t item) {
    return self->direction * self->call->sizes[AS_RECURRENCE_BATCH] + self->first_item + item;
}

static void run_step(const worker *self, int64_t step) {
    bool any_runs = false;
    for (int64_t item = 0; item < self->item_count; item++) {
        any_runs = any_runs || step < length_of(self, item);
        for (int64_t gate = 0; gate < self->shape.gates; gate++) {
            load_row(self, row_of(self, item, INPUTS + gate), AS_OPERAND_A,
                     sequence_row(self, item, step) * self->shape.gates + gate);
        }
    }
    if (any_runs) {
        multiply_gates(self);
    }
    for (int64_t item = 0; item < self->item_count; item++) {
        bool runs = step < length_of(self, item);
        float *result = row_of(self, item, runs ? HIDDEN : SPARE);
        if (runs) {
            advance(self, item);
        } else {
            memset(result, 0, (size_t)self->pitch * sizeof *result);
        }
        store_row(self, AS_OPERAND_OUT, sequence_row(self, item, step), result);
    }
}

static void run_tile(const worker *self) {
    memset(self->peepholes, 0, (size_t)(row_of(self, self->item_count, 0) - self->peepholes) * sizeof(float));
    for (int64_t gate = 0; gate < LSTM_CANDIDATE; gate++) {
        load_row(self, self->peepholes + gate * self->pitch, AS_RECURRENCE_PEEPHOLES,
                 self->direction * LSTM_CANDIDATE + gate);
    }
    load_row(self, self->reset_bias, AS_RECURRENCE_RESET_BIAS, self->direction);
    for (int64_t item = 0; item < self->item_count; item++) {
        if (!has_lengths(self) || length_of(self, item) > 0) {
            load_row(self, row_of(self, item, HIDDEN), AS_RECURRENCE_INITIAL_HIDDEN, state_row(self, item));
            load_row(self, row_of(self, item, CELL), AS_RECURRENCE_INITIAL_CELL, state_row(self, item));
        }
    }
    for (int64_t step = 0; step < self->call->sizes[AS_RECURRENCE_STEPS]; step++) {
        run_step(self, step);
    }
    for (int64_t item = 0; item < self->item_count; item++) {
        store_row(self, AS_RECURRENCE_FINAL_HIDDEN, state_row(self, item), row_of(self, item, HIDDEN));
        store_row(self, AS_RECURRENCE_FINAL_CELL, state_row(self, item), row_of(self, item, CELL));
    }
}

void as_cpu_recurrence(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    int64_t pitch = as_cpu_recurrence_pitch(call->layer);
    float *rows = scratch;
    worker self = {.call = call,
                   .attributes = call->layer->attributes,
                   .simd = as_simd_best(),
                   .shape = as_recurrence_shape_of(call->layer),
                   .pitch = pitch,
                   .offsets = scratch,
                   .peepholes = rows + pitch,
                   .reset_bias = rows + (1 + LSTM_CANDIDATE) * pitch,
                   .item_rows = rows + AS_CPU_RECURRENCE_SHARED_ROWS * pitch};
    for (int32_t term = 0; term < self.shape.width; term++) {
        self.offsets[term] = term;
    }
    int64_t items = call->variant->values[0];
    for (int64_t tile = first; tile < end; tile++) {
        self.direction = tile % self.shape.directions;
        self.first_item = tile / self.shape.directions * items;
        self.item_count = as_min(items, call->sizes[AS_RECURRENCE_BATCH] - self.first_item);
        run_tile(&self);
    }
}
