// Walks outer by length by inner where the lines are many and short, as each pixel's channels are.
//
// LANES threads of a warp share a line, and each takes COUNT neighbours at a time. Both are 1 unless inner
// is.
#pragma once

#include "lanes.cuh"

constexpr int TILE_LINES = THREADS / LANES;
static_assert(LANES <= 32 && GROUP == 1);

struct ShortLine {
    const TypeA *first;
    i64 length, inner, number, channel;
    bool stores; // in one thread of each line

    // Joins term(x) over the line. All threads of the warp call it.
    template <typename Join, typename Term>
    DEVICE TypeValue fold(TypeValue total, Join join, Term term) const {
#pragma unroll 4
        for (i64 at = threadIdx.x % LANES * COUNT; at < length; at += LANES * COUNT) {
            TypeValue values[COUNT];
            load_values(values, first + at * inner);
#pragma unroll
            for (int i = 0; i < COUNT; i++) {
                total = join(total, term(values[i]));
            }
        }
#pragma unroll
        for (int distance = LANES / 2; distance > 0; distance /= 2) {
            total = join(total, from_other_lane(total, distance));
        }
        return total;
    }
};

template <typename Visit>
DEVICE void for_each_short_line(const Arguments &arguments, Visit visit) {
    const TypeA *a = arguments.a();
    const i64 length = arguments.size(SIZE_LENGTH);
    const i64 inner = arguments.size(SIZE_INNER);
    const i64 lines = arguments.size(SIZE_OUTER) * inner;
    begin_layer();
    for (i64 tile = arguments.block; tile * TILE_LINES < lines; tile += arguments.blocks) {
        const i64 wanted = tile * TILE_LINES + threadIdx.x / LANES;
        const i64 number = lesser(wanted, lines - 1);
        const i64 channel = number % inner;
        visit(ShortLine{a + number / inner * length * inner + channel, length, inner, number, channel,
                        threadIdx.x % LANES == 0 && wanted < lines});
    }
}
