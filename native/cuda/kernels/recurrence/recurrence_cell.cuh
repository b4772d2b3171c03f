// What the recurrence's kernels share: the equations of one unit, and where an item's data lie.
// core/ops/recurrence.h describes the operands, and has these enumerations under longer names.
#pragma once

#include "layer.cuh"

enum {
    RNN,
    GRU,
    LINEAR_GRU,
    LSTM
};
enum {
    FORWARD,
    REVERSE,
    BOTH
};
enum {
    SIGMOID,
    TANH,
    RELU,
    AFFINE,
    LEAKY_RELU,
    THRESHOLDED_RELU,
    SCALED_TANH,
    HARD_SIGMOID,
    ELU,
    SOFTSIGN,
    SOFTPLUS
};

// The gates, in ONNX's order. The peepholes are those of an LSTM's first three.
enum {
    LSTM_INPUT,
    LSTM_OUTPUT,
    LSTM_FORGET,
    LSTM_CANDIDATE
};
enum {
    GRU_UPDATE,
    GRU_RESET,
    GRU_CANDIDATE
};

constexpr int THREADS = 32 * NUM_WARPS;
constexpr int MAX_GATES = 4;
constexpr int GATES = MODE == LSTM ? 4 : MODE == RNN ? 1 : 3;
constexpr int DIRECTIONS = DIRECTION == BOTH ? 2 : 1;

template <int OPERAND>
constexpr bool HAS = PRESENT_OPERANDS >> OPERAND & 1;

DEVICE float float_attribute(i64 bits) {
    return __uint_as_float(static_cast<u32>(bits));
}

// Each step waits for its activations. The hardware's exponential and reciprocal shorten that wait, and their
// absolute error, a few units in the last place of 1 in f32, is lost in a 16-bit precision.
DEVICE float cell_sigmoid(float x) {
    return PRECISION >= PRECISION_F16 ? quick_sigmoid(x) : 1.0f / (1.0f + expf(-x));
}

DEVICE float cell_tanh(float x) {
    return PRECISION >= PRECISION_F16 ? 2.0f * cell_sigmoid(2.0f * x) - 1.0f : tanhf(x);
}

template <int KIND, i64 ALPHA_BITS, i64 BETA_BITS>
DEVICE float activate(float x) {
    const float alpha = float_attribute(ALPHA_BITS);
    const float beta = float_attribute(BETA_BITS);
    switch (KIND) {
    case SIGMOID:
        return cell_sigmoid(x);
    case TANH:
        return cell_tanh(x);
    case RELU:
        return elementwise_relu<float>(x, x, alpha, beta);
    case AFFINE:
        return alpha * x + beta;
    case LEAKY_RELU:
        return elementwise_leaky_relu<float>(x, x, alpha, beta);
    case THRESHOLDED_RELU:
        return elementwise_thresholded_relu<float>(x, x, alpha, beta);
    case SCALED_TANH:
        return alpha * tanhf(beta * x);
    case HARD_SIGMOID:
        return elementwise_hard_sigmoid<float>(x, x, alpha, beta);
    case ELU:
        return elementwise_elu<float>(x, x, alpha, beta);
    case SOFTSIGN:
        return elementwise_softsign<float>(x, x, alpha, beta);
    default:
        return elementwise_softplus<float>(x, x, alpha, beta);
    }
}

DEVICE float clipped(float x) {
    return CLIP == 0 ? x : elementwise_clip<float>(x, x, -float_attribute(CLIP), float_attribute(CLIP));
}

DEVICE float gate_value(float sum) {
    return activate<F_KIND, F_ALPHA, F_BETA>(clipped(sum));
}

DEVICE float candidate_value(float sum) {
    return activate<G_KIND, G_ALPHA, G_BETA>(clipped(sum));
}

struct State {
    float hidden, cell;
};

// One unit's weights, besides its rows of the matrix.
struct Unit {
    float peepholes[LSTM_CANDIDATE], reset_bias;

    DEVICE float peep(int gate, float sum, float cell) const {
        return HAS<OPERAND_PEEPHOLES> ? sum + peepholes[gate] * cell : sum;
    }

    // `sums` are the recurrent products. For MODE GRU the reset gate has already scaled the candidate's
    // factor.
    DEVICE State advance(State state, const float (&inputs)[MAX_GATES],
                         const float (&sums)[MAX_GATES]) const {
        const auto total = [&](int gate) { return inputs[gate] + sums[gate]; };
        if constexpr (MODE == RNN) {
            return {gate_value(total(0)), 0.0f};
        } else if constexpr (MODE == LSTM) {
            const float input = gate_value(peep(LSTM_INPUT, total(LSTM_INPUT), state.cell));
            const float forget =
                INPUT_FORGET ? 1.0f - input : gate_value(peep(LSTM_FORGET, total(LSTM_FORGET), state.cell));
            const float cell = forget * state.cell + input * candidate_value(total(LSTM_CANDIDATE));
            const float output = gate_value(peep(LSTM_OUTPUT, total(LSTM_OUTPUT), cell));
            return {output * activate<H_KIND, H_ALPHA, H_BETA>(cell), cell};
        } else {
            const float reset = MODE == LINEAR_GRU ? gate_value(total(GRU_RESET)) : 1.0f;
            const float candidate =
                candidate_value(inputs[GRU_CANDIDATE] + reset * (sums[GRU_CANDIDATE] + reset_bias));
            const float update = gate_value(total(GRU_UPDATE));
            return {(1.0f - update) * candidate + update * state.hidden, 0.0f};
        }
    }
};

// One item in one direction.
struct Sequence {
    int direction;
    i64 item, length;
};

struct Operands {
    const Arguments arguments;
    const TypeA *a;
    TypeOut *out;
    i64 steps, batch;

    DEVICE explicit Operands(const Arguments &given)
        : arguments(given), a(given.a()), out(given.operand<OPERAND_OUT, TypeOut>()),
          steps(given.size(SIZE_STEPS)), batch(given.size(SIZE_BATCH)) {
    }

    // An element of an optional operand, or 0.
    template <int OPERAND, typename T>
    DEVICE float optional(i64 index) const {
        if constexpr (HAS<OPERAND>) {
            return to_float(arguments.operand<OPERAND, const T>()[index]);
        } else {
            return 0.0f;
        }
    }

    DEVICE Sequence sequence(int direction, i64 item) const {
        if constexpr (HAS<OPERAND_LENGTHS>) {
            const i64 given = arguments.operand<OPERAND_LENGTHS, const i32>()[item];
            return {direction, item, lesser(greater(given, i64{0}), steps)};
        } else {
            return {direction, item, steps};
        }
    }

    DEVICE Unit unit(int direction, int index) const {
        Unit weights;
#pragma unroll
        for (int gate = 0; gate < LSTM_CANDIDATE; gate++) {
            weights.peepholes[gate] = optional<OPERAND_PEEPHOLES, TypePeepholes>(
                (direction * LSTM_CANDIDATE + gate) * WIDTH + index);
        }
        weights.reset_bias = optional<OPERAND_RESET_BIAS, TypeResetBias>(direction * WIDTH + index);
        return weights;
    }

    // The row of a and of out at this step. Past the item's length, those are the rows of its padding.
    DEVICE i64 row(const Sequence &own, i64 step) const {
        const bool reverses = DIRECTION == REVERSE || (DIRECTION == BOTH && own.direction == 1);
        const i64 time = reverses && step < own.length ? own.length - 1 - step : step;
        return (BATCH_MAJOR ? own.item * steps + time : time * batch + own.item) * DIRECTIONS + own.direction;
    }

    DEVICE i64 state_index(const Sequence &own, int unit) const {
        return (own.direction * batch + own.item) * WIDTH + unit;
    }

    DEVICE State initial_state(const Sequence &own, int unit) const {
        if (HAS<OPERAND_LENGTHS> && own.length == 0) {
            return {};
        }
        return {optional<OPERAND_INITIAL_HIDDEN, TypeInitialHidden>(state_index(own, unit)),
                optional<OPERAND_INITIAL_CELL, TypeInitialCell>(state_index(own, unit))};
    }

    DEVICE void store_final_state(const Sequence &own, int unit, State state) const {
        const i64 index = state_index(own, unit);
        arguments.operand<OPERAND_FINAL_HIDDEN, TypeFinalHidden>()[index] =
            from_float<TypeFinalHidden>(state.hidden);
        if constexpr (HAS<OPERAND_FINAL_CELL>) {
            arguments.operand<OPERAND_FINAL_CELL, TypeFinalCell>()[index] =
                from_float<TypeFinalCell>(state.cell);
        }
    }
};
