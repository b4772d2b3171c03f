// Kernels that work along the lines of [outer][length][inner]. LANES threads share a line, and a tile is the
// lines of one block. Neighbouring threads take neighbouring lines, unless a line's own elements are
// neighbours. With a split, a block takes one part of a tile's lines.
#pragma once

#include "parts.cuh"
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
    int part, parts;
    i64 first, end; // the part's elements

    // A value for each part, in the workspace.
    template <typename T>
    DEVICE T *by_part(const Arguments &arguments) const {
        return arguments.workspace<T>() + number * parts;
    }
};

enum Visit {
    EACH_PART,
    EACH_PART_IF_CUT,
    EACH_LINE_IF_CUT
};

// All threads of a block call `work` together, so it may have barriers.
template <Visit VISIT, typename Work>
DEVICE void visit_lines(const Arguments &arguments, Work work) {
    const i64 length = arguments.size(SIZE_LENGTH);
    const i64 inner = arguments.size(SIZE_INNER);
    const i64 lines = length > 0 ? arguments.size(SIZE_OUTER) * inner : 0;
    const i64 tiles = ceil_div(lines, TILE_LINES);
    const int parts = count_parts(arguments, tiles);
    const int visits = VISIT != EACH_PART && parts == 1 ? 0 : VISIT == EACH_LINE_IF_CUT ? 1 : parts;
    const i64 part_length = parts == 1 ? length : round_up(ceil_div(length, parts), LANES);
    const bool is_packed = fixed_size(SIZE_INNER) == 1;
    const int lane = is_packed ? threadIdx.x % LANES : threadIdx.x / TILE_LINES;
    const int own_line = is_packed ? threadIdx.x / LANES : threadIdx.x % TILE_LINES;
    begin_layer();
    for (i64 index = arguments.block; index < tiles * visits; index += arguments.blocks) {
        const i64 number = (visits == 1 ? index : static_cast<int>(index) / visits) * TILE_LINES + own_line;
        const int part = visits == 1 ? 0 : static_cast<int>(index) % visits;
        work(Line{number, number / inner * length * inner + number % inner, inner, length, number < lines,
                  lane, is_packed ? 1 : TILE_LINES, part, parts, part * part_length,
                  lesser((part + 1) * part_length, length)});
    }
}
