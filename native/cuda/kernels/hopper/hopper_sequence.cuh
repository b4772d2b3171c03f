// How the Hopper convolutions number their pixels.
#pragma once

#include "conv.cuh"
#include "divider.cuh"
#include "hopper_pipeline.cuh"

struct Position {
    int image, row, column;
};

// Images of `rows` lines of `columns` pixels, numbered as one sequence with GAP unused positions after each
// line, and cut into runs of RUN positions. The gap is what lets a filter tap be a plain shift of the run.
template <int RUN, int GAP>
struct Sequence {
    static_assert(RUN <= 256 && GAP <= RUN, "or the arithmetic below could pass 32 bits");
    Divider rows, pitch;
    u32 runs;

    DEVICE Sequence(int images, int row_count, int columns) : rows(row_count), pitch(columns + GAP) {
        const i64 lines = static_cast<i64>(images) * row_count;
        runs = lines > 0 && columns > 0 ? ceil_div(lines * pitch.divisor - GAP, RUN) : 0;
    }

    // The number of a position can pass 2^31, so this divides it in two parts.
    DEVICE Position at(u32 run, int index) const {
        Position position;
        int rest;
        const int whole = pitch.divide(run, rest);
        const int line = whole * RUN + pitch.divide(static_cast<u32>(rest) * RUN + index, position.column);
        position.image = rows.divide(line, position.row);
        return position;
    }
};
