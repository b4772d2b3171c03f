// The steps of an RNN, a GRU or an LSTM of any width and type. A block takes one item in one direction
// through all steps, so no block waits for another.
//
// A thread sums a row of the weights, which are prepared as [directions, width, gates * width] so that a warp
// reads them side by side. The states and sums lie in the workspace. Each step reads all weights from the
// cache.
#include "recurrence_cell.cuh"

constexpr int ROWS = GATES * WIDTH;

// A tile is a column of a direction's weights.
KERNEL(THREADS) recurrence_pack(const Launch launch) {
    const Arguments arguments(launch);
    const TypeB *weights = arguments.b();
    TypeB *packed = arguments.prepared<TypeB>();
    begin_layer();
    for (i64 tile = arguments.block; tile < DIRECTIONS * WIDTH; tile += arguments.blocks) {
        for (int row = threadIdx.x; row < ROWS; row += THREADS) {
            packed[tile * ROWS + row] = weights[(tile / WIDTH * ROWS + row) * WIDTH + tile % WIDTH];
        }
    }
}

// A tile's part of the workspace.
struct Scratch {
    float hidden[WIDTH], cell[WIDTH], sums[ROWS];
};

// Sets the sums of the rows from `first` up to `end`, for the whole block to read.
DEVICE void multiply(float *sums, const TypeB *weights, const float *factor, int first, int end) {
    for (int row = first + threadIdx.x; row < end; row += THREADS) {
        float sum = 0.0f;
#pragma unroll 16
        for (int term = 0; term < WIDTH; term++) {
            sum += to_float(weights[i64{term} * ROWS + row]) * factor[term];
        }
        sums[row] = sum;
    }
    __syncthreads();
}

DEVICE void multiply_gates(Scratch &scratch, const TypeB *weights, const TypeA *inputs) {
    constexpr int PLAIN_ROWS = MODE == GRU ? GRU_CANDIDATE * WIDTH : ROWS;
    multiply(scratch.sums, weights, scratch.hidden, 0, PLAIN_ROWS);
    if constexpr (MODE == GRU) {
        // A GRU has no cell state, so that place is free for the candidate's factor.
        for (int unit = threadIdx.x; unit < WIDTH; unit += THREADS) {
            const int row = GRU_RESET * WIDTH + unit;
            scratch.cell[unit] = gate_value(to_float(inputs[row]) + scratch.sums[row]) * scratch.hidden[unit];
        }
        __syncthreads();
        multiply(scratch.sums, weights, scratch.cell, PLAIN_ROWS, ROWS);
    }
}

DEVICE void run_step(const Operands &operands, const Sequence &own, Scratch &scratch, const TypeB *weights,
                     i64 row) {
    const TypeA *products = operands.a + row * ROWS;
    multiply_gates(scratch, weights, products);
    for (int unit = threadIdx.x; unit < WIDTH; unit += THREADS) {
        float inputs[MAX_GATES] = {};
        float sums[MAX_GATES] = {};
#pragma unroll
        for (int gate = 0; gate < GATES; gate++) {
            inputs[gate] = to_float(products[gate * WIDTH + unit]);
            sums[gate] = scratch.sums[gate * WIDTH + unit];
        }
        const State state = operands.unit(own.direction, unit)
                                .advance({scratch.hidden[unit], scratch.cell[unit]}, inputs, sums);
        scratch.hidden[unit] = state.hidden;
        scratch.cell[unit] = state.cell;
        operands.out[row * WIDTH + unit] = from_float<TypeOut>(state.hidden);
    }
    __syncthreads();
}

KERNEL(THREADS) recurrence(const Launch launch) {
    const Arguments arguments(launch);
    const Operands operands(arguments);
    begin_layer();
    for (i64 tile = arguments.block; tile < operands.batch * DIRECTIONS; tile += arguments.blocks) {
        const Sequence own = operands.sequence(tile % DIRECTIONS, tile / DIRECTIONS);
        const TypeB *weights = arguments.prepared<const TypeB>() + i64{own.direction} * ROWS * WIDTH;
        Scratch &scratch = arguments.workspace<Scratch>()[tile];
        for (int unit = threadIdx.x; unit < WIDTH; unit += THREADS) {
            const State state = operands.initial_state(own, unit);
            scratch.hidden[unit] = state.hidden;
            scratch.cell[unit] = state.cell;
        }
        __syncthreads();
        for (i64 step = 0; step < own.length; step++) {
            run_step(operands, own, scratch, weights, operands.row(own, step));
        }
        for (int unit = threadIdx.x; unit < WIDTH; unit += THREADS) {
            operands.store_final_state(own, unit, {scratch.hidden[unit], scratch.cell[unit]});
            for (i64 step = own.length; step < operands.steps; step++) {
                operands.out[operands.row(own, step) * WIDTH + unit] = from_float<TypeOut>(0.0f);
            }
        }
    }
}
