/* RNN, GRU and LSTM: one matrix product for the input at all steps, and then the steps. */
#include <inttypes.h>

#include "core/base/dtype.h"
#include "core/import/translators.h"
#include "core/ops/common.h"
#include "core/ops/recurrence.h"

/* The node's inputs. */
enum {
    X,
    W,
    R,
    B,
    SEQUENCE_LENS,
    INITIAL_H,
    INITIAL_C,
    P,
    INPUT_COUNT
};

static const char *const input_names[] = {"X", "W", "R", "B", "sequence_lens", "initial_h", "initial_c", "P"};

/* By as_cell_activation. Each takes so many parameters from the node's lists, alpha first. */
static const struct {
    const char *name;
    int parameters;
    float alpha, beta;
} activations[AS_CELL_ACTIVATION_COUNT] = {
    {"Sigmoid", 0, 0, 0},       {"Tanh", 0, 0, 0},
    {"Relu", 0, 0, 0},          {"Affine", 2, 1, 0},
    {"LeakyRelu", 1, 0.01F, 0}, {"ThresholdedRelu", 1, 1, 0},
    {"ScaledTanh", 2, 1, 1},    {"HardSigmoid", 2, 0.2F, 0.5F},
    {"Elu", 1, 1, 0},           {"Softsign", 0, 0, 0},
    {"Softplus", 0, 0, 0},
};

/* In either case, as ONNX Runtime reads it. `word` has only ASCII letters. */
static bool spells(const char *name, const char *word) {
    while (*word && (*name | ' ') == (*word | ' ')) {
        name++;
        word++;
    }
    return !*name && !*word;
}

static as_size find_activation(as_ir *ir, const char *name) {
    for (as_size i = 0; i < AS_CELL_ACTIVATION_COUNT; i++) {
        if (spells(name, activations[i].name)) {
            return i;
        }
    }
    as_unsupported(ir, "its activation is \"%.40s\"", name);
    return 0;
}

/* The next number of a list that may be absent or used up. */
static double take_parameter(const as_value *list, int64_t *taken, double otherwise) {
    const as_literal *numbers = list ? &list->view.buffer->literal : NULL;
    return numbers && *taken < numbers->count ? as_literal_real(numbers, (*taken)++) : otherwise;
}

/* Sets the activations of each direction. An RNN may name two for one direction, as ONNX's default does. */
static void read_activations(const as_translation *t, as_recurrence *by_direction, int64_t directions) {
    const as_model_attribute *names = as_model_find_attribute(t->node, "activations");
    const as_value *alphas = as_value_attribute(t, "activation_alpha");
    const as_value *betas = as_value_attribute(t, "activation_beta");
    int64_t each = t->variant == AS_CELL_LSTM ? 3 : t->variant == AS_CELL_RNN ? 1 : 2;
    if (names && names->text_count != each * directions && (each > 1 || names->text_count != 2)) {
        as_invalid(t->ir, "the attribute \"activations\" must be a list of %" PRId64 " strings",
                   each * directions);
    }
    int64_t alphas_taken = 0;
    int64_t betas_taken = 0;
    for (int64_t i = 0; i < each * directions && !as_failed(t->ir); i++) {
        as_recurrence *own = &by_direction[i / each];
        int64_t place = i % each;
        as_size usual = place == 0 && each > 1 ? AS_CELL_SIGMOID : AS_CELL_TANH;
        as_size kind = names ? find_activation(t->ir, names->texts[i]) : usual;
        int parameters = activations[kind].parameters;
        own->activations[place] = kind;
        own->alphas[place] =
            take_parameter(parameters > 0 ? alphas : NULL, &alphas_taken, activations[kind].alpha);
        own->betas[place] =
            take_parameter(parameters > 1 ? betas : NULL, &betas_taken, activations[kind].beta);
    }
}

static as_size read_width(const as_translation *t) {
    as_check_rank(t->ir, t->inputs[R], 3, 3);
    int64_t width = as_fixed_length(t->ir, t->inputs[R], 2, "the hidden size");
    int64_t stated = as_integer_attribute(t, "hidden_size", width);
    if (stated != width) {
        as_invalid(t->ir, "hidden_size is %" PRId64 ", but R has %" PRId64 " columns", stated, width);
    } else if (width > AS_MAX_RECURRENCE_WIDTH) {
        as_unsupported(t->ir, "its hidden size is %" PRId64 ", and the most is %d", width,
                       AS_MAX_RECURRENCE_WIDTH);
    }
    return width;
}

/* All but the activations. */
static as_recurrence read_attributes(const as_translation *t) {
    static const char *const directions[] = {"forward", "reverse", "bidirectional", NULL};
    as_recurrence own = {.cell = as_integer_attribute(t, "linear_before_reset", 0) ? AS_CELL_LINEAR_GRU
                                                                                   : t->variant};
    own.width = read_width(t);
    own.direction = as_choice_attribute(t, "direction", directions);
    own.input_forget = as_integer_attribute(t, "input_forget", 0) != 0;
    own.clip = as_real_attribute(t, "clip", 0);
    if (as_has_attribute(t, "clip") && !(own.clip > 0)) {
        as_invalid(t->ir, "clip must be above 0");
    }
    return own;
}

static void check_input(as_ir *ir, const as_value *value, int index, const as_shape *wanted) {
    static const char *const rules[INPUT_COUNT] = {
        [X] = "",
        [W] = "W must be directions by gates times hidden size by input size",
        [R] = "R must be directions by gates times hidden size by hidden size",
        [B] = "B must be directions by twice the gates times hidden size",
        [SEQUENCE_LENS] = "sequence_lens must have a length for each item",
        [INITIAL_H] = "initial_h must have a hidden state for each direction and item",
        [INITIAL_C] = "initial_c must have a cell state for each direction and item",
        [P] = "P must be directions by three times hidden size",
    };
    if (value->rank != wanted->rank) {
        as_invalid(ir, "%s has %d dimensions; it needs %d", input_names[index], value->rank, wanted->rank);
        return;
    }
    if (index != SEQUENCE_LENS) {
        as_check_float(ir, value);
    } else if (value->dtype != AS_I32) {
        as_invalid(ir, "sequence_lens holds %s; it must hold i32", as_dtype_name(value->dtype));
    }
    for (int32_t d = 0; d < wanted->rank; d++) {
        as_require_equal(ir, wanted->dims[d], value->dims[d], rules[index]);
    }
}

static void check_inputs(as_ir *ir, as_value *const *inputs, const as_recurrence *own) {
    const as_value *x = inputs[X];
    as_size directions = as_direction_count(own->direction);
    as_size rows = as_cell_gates(own->cell) * own->width;
    const as_shape wanted[INPUT_COUNT] = {
        [X] = {3, {x->dims[0], x->dims[1], x->dims[2]}},
        [W] = {3, {directions, rows, x->dims[2]}},
        [R] = {3, {directions, rows, own->width}},
        [B] = {2, {directions, 2 * rows}},
        [SEQUENCE_LENS] = {1, {x->dims[1]}},
        [INITIAL_H] = {3, {directions, x->dims[1], own->width}},
        [INITIAL_C] = {3, {directions, x->dims[1], own->width}},
        [P] = {2, {directions, 3 * own->width}},
    };
    for (int i = 0; i < INPUT_COUNT && !as_failed(ir); i++) {
        if (inputs[i]) {
            check_input(ir, inputs[i], i, &wanted[i]);
        }
    }
}

static as_value *swap_axes(as_ir *ir, as_value *x, int32_t first) {
    return as_ir_transpose(ir, x, as_order_move(as_plain_order(), first, first + 1));
}

static as_value *columns(as_ir *ir, as_value *matrix, as_size start, as_size length) {
    return as_ir_slice(ir, matrix, 1, start, length, 1);
}

/* Both biases join the input's product, but for the one that a linear GRU's reset gate scales. */
static as_value *joint_bias(as_ir *ir, as_value *biases, const as_recurrence *own, as_value **reset_bias) {
    as_size rows = as_cell_gates(own->cell) * own->width;
    as_size summed = own->cell == AS_CELL_LINEAR_GRU ? rows - own->width : rows;
    as_value *of_input = columns(ir, biases, 0, summed);
    as_value *bias = as_ir_binary(ir, AS_EW_ADD, of_input, columns(ir, biases, rows, summed));
    if (summed < rows) {
        *reset_bias = columns(ir, biases, rows + summed, own->width);
        bias = as_ir_concat(ir, (as_value *[]){bias, columns(ir, biases, summed, own->width)}, 2, 1);
    }
    return as_ir_reshape(ir, bias, &(as_shape){1, {as_direction_count(own->direction) * rows}});
}

static void add_layer(as_ir *ir, as_value *const *inputs, const as_recurrence *own, as_value **outputs) {
    as_size rows = as_direction_count(own->direction) * as_cell_gates(own->cell) * own->width;
    as_value *weights = as_ir_reshape(ir, inputs[W], &(as_shape){2, {rows, inputs[W]->dims[2]}});
    as_value *products = as_ir_matmul(ir, inputs[X], swap_axes(ir, weights, 0));
    as_value *reset_bias = NULL;
    if (inputs[B]) {
        products = as_ir_binary(ir, AS_EW_ADD, products, joint_bias(ir, inputs[B], own, &reset_bias));
    }
    as_value *operands[] = {products,  inputs[R], inputs[SEQUENCE_LENS], inputs[INITIAL_H], inputs[INITIAL_C],
                            inputs[P], reset_bias};
    as_ir_recurrence(ir, operands, own, outputs);
}

/* A layer has one set of activations, so directions that differ in them get a layer each. */
static void add_two_layers(as_ir *ir, as_value *const *inputs, as_recurrence *by_direction,
                           as_value **outputs) {
    as_value *halves[2][AS_RECURRENT_OUTPUTS] = {0};
    for (int direction = 0; direction < 2; direction++) {
        as_value *own[INPUT_COUNT];
        for (int i = 0; i < INPUT_COUNT; i++) {
            bool is_shared = i == X || i == SEQUENCE_LENS || !inputs[i];
            own[i] = is_shared ? inputs[i] : as_ir_slice(ir, inputs[i], 0, direction, 1, 1);
        }
        by_direction[direction].direction = direction;
        add_layer(ir, own, &by_direction[direction], halves[direction]);
    }
    for (int i = 0; i < AS_RECURRENT_OUTPUTS && halves[0][i]; i++) {
        outputs[i] = as_ir_concat(ir, (as_value *[]){halves[0][i], halves[1][i]}, 2, i == 0 ? 2 : 0);
    }
}

static bool have_same_activations(const as_recurrence *a, const as_recurrence *b) {
    bool same = true;
    for (int i = 0; i < AS_CELL_ACTIVATIONS; i++) {
        same = same && a->activations[i] == b->activations[i] && a->alphas[i] == b->alphas[i] &&
               a->betas[i] == b->betas[i];
    }
    return same;
}

/* The variant is an as_cell. */
void as_translate_recurrence(const as_translation *t) {
    as_ir *ir = t->ir;
    as_recurrence own = read_attributes(t);
    as_recurrence by_direction[] = {own, own};
    read_activations(t, by_direction, as_direction_count(own.direction));
    int64_t layout = as_integer_attribute(t, "layout", 0);
    if (layout != 0 && layout != 1) {
        as_invalid(ir, "layout is %" PRId64 "; it must be 0 or 1", layout);
    }
    as_value *inputs[INPUT_COUNT];
    for (int i = 0; i < INPUT_COUNT; i++) {
        as_value *input = as_input(t, i);
        bool has_batch = input && input->rank == 3 && (i == X || i == INITIAL_H || i == INITIAL_C);
        inputs[i] = layout == 1 && has_batch ? swap_axes(ir, input, 0) : input;
    }
    check_inputs(ir, inputs, &own);
    if (as_failed(ir)) {
        return;
    }
    as_value *outputs[AS_RECURRENT_OUTPUTS] = {0};
    if (own.direction != AS_DIRECTION_BOTH || have_same_activations(&by_direction[0], &by_direction[1])) {
        add_layer(ir, inputs, &by_direction[0], outputs);
    } else {
        add_two_layers(ir, inputs, by_direction, outputs);
    }
    for (int32_t i = 0; i < AS_RECURRENT_OUTPUTS && i < t->node->output_count && outputs[i] && !as_failed(ir);
         i++) {
        as_value *time_major = layout == 0 && i == 0 ? swap_axes(ir, outputs[i], 1) : outputs[i];
        t->outputs[i] = layout == 0 ? time_major : swap_axes(ir, outputs[i], 0);
    }
}
