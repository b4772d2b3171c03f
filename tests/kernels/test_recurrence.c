/* Each variant of the recurrence against float64. tests/model/test_recurrence.py holds the importer to ONNX.
 */
#include <math.h>
#include <stdlib.h>

#include "core/base/dtype.h"
#include "core/base/integer.h"
#include "core/ops/recurrence.h"
#include "tests/support/layers.h"
#include "tests/support/targets.h"

enum {
    MAX_WIDTH = 1100,
    MAX_GATES = 4
};

typedef struct recurrence_case {
    as_cell cell;
    as_precision precision;
    int64_t width, steps, batch;
    as_direction direction;
    bool batch_major, input_forget;
    bool full;     /* with all optional operands, a clip, and other activations than the usual ones */
    bool gpu_only; /* too slow for the emulator */
} recurrence_case;

typedef struct problem {
    const recurrence_case *test;
    as_network *network;
    const as_layer *layer;
    int64_t counts[AS_OPERAND_COUNT];
    void *operands[AS_OPERAND_COUNT];
    double *wanted[AS_OPERAND_COUNT];
} problem;

static const float clip = 1.25F;

static void count_elements(const recurrence_case *test, int64_t *counts) {
    int64_t units = as_direction_count(test->direction) * test->width;
    int64_t gates = as_cell_gates(test->cell);
    bool is_lstm = test->cell == AS_CELL_LSTM;
    counts[AS_OPERAND_OUT] = test->steps * test->batch * units;
    counts[AS_OPERAND_A] = counts[AS_OPERAND_OUT] * gates;
    counts[AS_OPERAND_B] = units * gates * test->width;
    counts[AS_RECURRENCE_FINAL_HIDDEN] = test->batch * units;
    counts[AS_RECURRENCE_FINAL_CELL] = is_lstm ? test->batch * units : 0;
    if (test->full) {
        counts[AS_RECURRENCE_LENGTHS] = test->batch;
        counts[AS_RECURRENCE_INITIAL_HIDDEN] = counts[AS_RECURRENCE_FINAL_HIDDEN];
        counts[AS_RECURRENCE_INITIAL_CELL] = counts[AS_RECURRENCE_FINAL_CELL];
        counts[AS_RECURRENCE_PEEPHOLES] = is_lstm ? 3 * units : 0;
        counts[AS_RECURRENCE_RESET_BIAS] = test->cell == AS_CELL_LINEAR_GRU ? units : 0;
    }
}

static void set_attributes(const recurrence_case *test, int64_t *attributes) {
    attributes[AS_ATTRIBUTE_MODE] = test->cell;
    attributes[AS_RECURRENCE_WIDTH] = test->width;
    attributes[AS_RECURRENCE_DIRECTION] = test->direction;
    attributes[AS_RECURRENCE_BATCH_MAJOR] = test->batch_major;
    attributes[AS_RECURRENCE_INPUT_FORGET] = test->input_forget;
    attributes[AS_RECURRENCE_CLIP] = as_attribute_from_float(test->full ? clip : 0);
    const as_cell_activation usual[] = {AS_CELL_SIGMOID, AS_CELL_TANH, AS_CELL_TANH};
    const as_cell_activation others[] = {AS_CELL_HARD_SIGMOID, AS_CELL_SCALED_TANH, AS_CELL_SOFTSIGN};
    for (int i = 0; i < AS_CELL_ACTIVATIONS; i++) {
        int64_t *activation = &attributes[AS_RECURRENCE_ACTIVATIONS + 3 * i];
        activation[0] = test->full ? others[i] : usual[i];
        activation[1] = as_attribute_from_float(0.75F);
        activation[2] = as_attribute_from_float(0.5F);
    }
}

static double operand_at(const problem *p, int operand, int64_t index) {
    return p->counts[operand] ? as_element_load(p->operands[operand], p->layer->dtypes[operand], index) : 0;
}

/* ONNX's f, g or h. */
static double activate(const problem *p, int which, double x) {
    if (!p->test->full) {
        return which == 0 ? 1 / (1 + exp(-x)) : tanh(x);
    }
    double clipped = fmin(fmax(x, -clip), clip);
    return which == 0   ? fmin(fmax(0.75 * clipped + 0.5, 0), 1)
           : which == 1 ? 0.75 * tanh(0.5 * clipped)
                        : x / (1 + fabs(x));
}

static void multiply(const problem *p, int64_t direction, int64_t gate, const double *factor, double *sums) {
    int64_t width = p->test->width;
    for (int64_t unit = 0; unit < width; unit++) {
        int64_t row = (direction * as_cell_gates(p->test->cell) + gate) * width + unit;
        sums[unit] = 0;
        for (int64_t term = 0; term < width; term++) {
            sums[unit] += operand_at(p, AS_OPERAND_B, row * width + term) * factor[term];
        }
    }
}

static void reference_step(const problem *p, int64_t direction, int64_t row, double *hidden, double *cell) {
    const recurrence_case *test = p->test;
    int64_t width = test->width;
    int64_t gates = as_cell_gates(test->cell);
    double sums[MAX_GATES][MAX_WIDTH] = {0};
    double inputs[MAX_GATES][MAX_WIDTH] = {0};
    for (int64_t gate = 0; gate < gates; gate++) {
        multiply(p, direction, gate, hidden, sums[gate]);
        for (int64_t u = 0; u < width; u++) {
            inputs[gate][u] = operand_at(p, AS_OPERAND_A, (row * gates + gate) * width + u);
        }
    }
    if (test->cell == AS_CELL_GRU) {
        for (int64_t u = 0; u < width; u++) {
            cell[u] = hidden[u] * activate(p, 0, inputs[1][u] + sums[1][u]);
        }
        multiply(p, direction, 2, cell, sums[2]);
    }
    for (int64_t u = 0; u < width; u++) {
        double totals[MAX_GATES];
        double peepholes[3];
        for (int64_t gate = 0; gate < MAX_GATES; gate++) {
            totals[gate] = inputs[gate][u] + sums[gate][u];
        }
        for (int64_t gate = 0; gate < 3; gate++) {
            peepholes[gate] = operand_at(p, AS_RECURRENCE_PEEPHOLES, (direction * 3 + gate) * width + u);
        }
        double first = activate(p, 0, totals[0] + peepholes[0] * cell[u]);
        if (test->cell == AS_CELL_LSTM) {
            double forget =
                test->input_forget ? 1 - first : activate(p, 0, totals[2] + peepholes[2] * cell[u]);
            cell[u] = forget * cell[u] + first * activate(p, 1, totals[3]);
            hidden[u] = activate(p, 0, totals[1] + peepholes[1] * cell[u]) * activate(p, 2, cell[u]);
        } else if (test->cell == AS_CELL_RNN) {
            hidden[u] = first;
        } else {
            double reset = test->cell == AS_CELL_GRU ? 1 : activate(p, 0, totals[1]);
            double product = sums[2][u] + operand_at(p, AS_RECURRENCE_RESET_BIAS, direction * width + u);
            hidden[u] = (1 - first) * activate(p, 1, inputs[2][u] + reset * product) + first * hidden[u];
        }
    }
}

static void reference_sequence(const problem *p, int64_t direction, int64_t item) {
    const recurrence_case *test = p->test;
    int64_t length = test->full
                         ? as_clamp((int64_t)operand_at(p, AS_RECURRENCE_LENGTHS, item), 0, test->steps)
                         : test->steps;
    int64_t state = (direction * test->batch + item) * test->width;
    double *hidden = p->wanted[AS_RECURRENCE_FINAL_HIDDEN] + state;
    double *cell = p->wanted[AS_RECURRENCE_FINAL_CELL] + state;
    for (int64_t u = 0; u < test->width && length > 0; u++) {
        hidden[u] = operand_at(p, AS_RECURRENCE_INITIAL_HIDDEN, state + u);
        cell[u] = operand_at(p, AS_RECURRENCE_INITIAL_CELL, state + u);
    }
    for (int64_t step = 0; step < length; step++) {
        int64_t time = direction == 1 || test->direction == AS_DIRECTION_REVERSE ? length - 1 - step : step;
        int64_t position = test->batch_major ? item * test->steps + time : time * test->batch + item;
        int64_t row = position * as_direction_count(test->direction) + direction;
        reference_step(p, direction, row, hidden, cell);
        for (int64_t u = 0; u < test->width; u++) {
            p->wanted[AS_OPERAND_OUT][row * test->width + u] = hidden[u];
        }
    }
}

/* Lengths include those outside the range from 0 to the steps. */
static void fill_operand(const problem *p, int operand, uint64_t *random) {
    const int64_t steps = p->test->steps;
    const int64_t lengths[] = {steps - 1, INT32_MAX, 0, 1, INT32_MIN, steps, steps + 1};
    double scale = operand == AS_OPERAND_B ? 1.5 / sqrt((double)p->test->width) : 1;
    for (int64_t i = 0; i < p->counts[operand]; i++) {
        double value = operand == AS_RECURRENCE_LENGTHS
                           ? (double)lengths[(size_t)i % AS_COUNT(lengths)]
                           : scale * (double)check_random(random, -999, 999) / 999;
        as_element_store(p->operands[operand], p->layer->dtypes[operand], i, value);
    }
}

static problem new_problem(const recurrence_case *test) {
    problem p = {.test = test, .network = new_network()};
    as_layer layer =
        layer_with_sizes(p.network, &as_recurrence_layer, (int64_t[]){test->steps, test->batch}, 2);
    layer.precision = p.network->precision = test->precision;
    set_attributes(test, layer.attributes);
    count_elements(test, p.counts);
    for (int i = 0; i < AS_OPERAND_COUNT; i++) {
        bool is_parameter = i == AS_RECURRENCE_PEEPHOLES || i == AS_RECURRENCE_RESET_BIAS;
        as_dtype floats = is_parameter ? AS_F32 : as_precision_dtype(test->precision);
        if (p.counts[i] > 0 || i <= AS_OPERAND_OUT) {
            add_port(p.network, &layer, i, i == AS_RECURRENCE_LENGTHS ? AS_I32 : floats, p.counts[i]);
        }
    }
    p.layer = &finish_with(p.network, &layer)->layers[0];
    uint64_t random = 1;
    for (int i = 0; i < AS_OPERAND_COUNT; i++) {
        p.operands[i] = calloc((size_t)p.counts[i] + 1, sizeof(float));
        p.wanted[i] =
            calloc((size_t)as_max(p.counts[i], p.counts[AS_RECURRENCE_FINAL_HIDDEN]), sizeof(double));
        CHECK(p.operands[i] && p.wanted[i]);
        fill_operand(&p, i, &random);
    }
    for (int64_t i = 0; i < as_direction_count(test->direction) * test->batch; i++) {
        reference_sequence(&p, i / test->batch, i % test->batch);
    }
    return p;
}

static void check_choice(const problem *p, const as_choice *choice) {
    char name[256];
    as_choice_describe(choice, name, sizeof name);
    run_choice(p->network, choice, p->operands);
    for (int operand = 0; operand < AS_OPERAND_COUNT; operand++) {
        check_context("cell %d of width %d, operand %d, %s", p->test->cell, (int)p->test->width, operand,
                      name);
        for (int64_t i = 0; as_layer_writes(p->layer, operand) && i < p->counts[operand]; i++) {
            CHECK_NEAR(operand_at(p, operand, i), p->wanted[operand][i],
                       as_precision_tolerance(p->test->precision));
        }
    }
}

/* With the shapes of real layers, so that a kernel whose weights overflow its registers is found. */
static void compile_variants(const as_layer *layer, int architecture) {
    as_target target = test_cuda_target(architecture);
    for (int32_t f = 0; f < as_family_count(); f++) {
        as_variants variants;
        as_family_variants(as_family_at(f), layer, &target, &variants);
        check_variants_compile(layer, &variants, &target);
    }
}

static void check_cases(const recurrence_case *cases, size_t count) {
    bool is_thorough = getenv("ANYSHAPE_ALL_VARIANTS") != NULL;
    for (size_t i = 0; i < count; i++) {
        if (cases[i].gpu_only && test_device_is_emulated() && !is_thorough) {
            continue;
        }
        problem p = new_problem(&cases[i]);
        as_choices choices;
        list_choices(p.layer, &choices);
        CHECK(choices.count > 0);
        for (int32_t c = 0; c < choices.count; c++) {
            check_choice(&p, &choices.items[c]);
        }
        if (!as_device_is_gpu(test_device()) && is_thorough) {
            compile_variants(p.layer, 80);
            compile_variants(p.layer, 90);
        }
        for (int operand = 0; operand < AS_OPERAND_COUNT; operand++) {
            free(p.operands[operand]);
            free(p.wanted[operand]);
        }
        as_network_free(p.network);
    }
}

#define F32 AS_PRECISION_F32
#define F16 AS_PRECISION_F16
#define BF16 AS_PRECISION_BF16

TEST(cells_in_f32) {
    static const recurrence_case cases[] = {
        {AS_CELL_LSTM, F32, 19, 5, 7, AS_DIRECTION_BOTH, .full = true},
        {AS_CELL_GRU, F32, 70, 4, 5, AS_DIRECTION_REVERSE, .batch_major = true, .full = true},
        {AS_CELL_LINEAR_GRU, F32, 16, 6, 3, AS_DIRECTION_BOTH, .full = true, .gpu_only = true},
        {AS_CELL_RNN, F32, 1, 3, 2, .gpu_only = true},
        {AS_CELL_LSTM, F32, 270, 3, 1, .input_forget = true, .gpu_only = true},
        {AS_CELL_LSTM, F32, 8, 0, 2, .gpu_only = true},
    };
    check_cases(cases, AS_COUNT(cases));
}

TEST(cells_in_16_bits) {
    static const recurrence_case cases[] = {
        {AS_CELL_LSTM, F16, 43, 4, 11, AS_DIRECTION_BOTH, .full = true},
        {AS_CELL_LINEAR_GRU, BF16, 32, 5, 9, AS_DIRECTION_BOTH, .batch_major = true, .full = true,
         .gpu_only = true},
        {AS_CELL_RNN, F16, 100, 4, 3, AS_DIRECTION_REVERSE, .gpu_only = true},
        {AS_CELL_GRU, F16, 24, 3, 2, .gpu_only = true},
        {AS_CELL_LSTM, F16, 8, 0, 2, .gpu_only = true},
    };
    check_cases(cases, AS_COUNT(cases));
}

TEST(wide_layers) {
    static const recurrence_case cases[] = {
        {AS_CELL_LSTM, F16, 128, 20, 2, .gpu_only = true},
        {AS_CELL_LSTM, F16, 256, 5, 2, AS_DIRECTION_BOTH, .gpu_only = true},
        {AS_CELL_LSTM, F16, 512, 4, 2, .gpu_only = true},
        {AS_CELL_LINEAR_GRU, F16, 400, 3, 2, .full = true, .gpu_only = true},
        {AS_CELL_RNN, BF16, 600, 2, 1, .gpu_only = true},
        /* More weights than a cluster holds, and in the last two more than a thread's registers do. */
        {AS_CELL_LSTM, F16, 768, 12, 35, .gpu_only = true},
        {AS_CELL_LSTM, F16, MAX_WIDTH, 3, 9, AS_DIRECTION_BOTH, .full = true, .gpu_only = true},
        {AS_CELL_GRU, F32, 700, 6, 19, .full = true, .gpu_only = true},
    };
    check_cases(cases, AS_COUNT(cases));
}
