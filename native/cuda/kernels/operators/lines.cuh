// Kernels that work along the lines of [outer][length][inner]. LANES threads share a line, and a tile is the
// lines of one block. Neighbouring threads take neighbouring lines, unless a line's own elements are
// neighbours.
#pragma once

#include "layer.cuh"
#include "wrapping.cuh"

constexpr int THREADS = 32 * NUM_WARPS;
constexpr int TILE_LINES = THREADS / LANES;

struct Line {
    i64 number;
    i64 start, step; // element i is at start + i * step
    i64 length;
    bool exists; // the last tile may have too few lines
    int lane;
    int lane_step; // from this thread to that of the next lane
};

// All threads of a block call `work` together, so it may have barriers.
template <typename Work>
DEVICE void for_each_line(const Arguments &arguments, Work work) {
    const i64 length = arguments.size(SIZE_LENGTH);
    const i64 inner = arguments.size(SIZE_INNER);
    const i64 lines = arguments.size(SIZE_OUTER) * inner;
    const bool is_packed = fixed_size(SIZE_INNER) == 1;
    const int lane = is_packed ? threadIdx.x % LANES : threadIdx.x / TILE_LINES;
    const int own_line = is_packed ? threadIdx.x / LANES : threadIdx.x % TILE_LINES;
    begin_layer();
    for (i64 tile = arguments.block; tile * TILE_LINES < lines; tile += arguments.blocks) {
        const i64 number = tile * TILE_LINES + own_line;
        work(Line{number, number / inner * length * inner + number % inner, inner, length, number < lines,
                  lane, is_packed ? 1 : TILE_LINES});
    }
}
