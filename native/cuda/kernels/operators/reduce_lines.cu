// Reduces outer by length by inner where the results are many, as over each pixel's channels.
//
// LANES threads of a warp share a line, and each takes COUNT neighbours at a time. Both are 1 unless inner
// is.
#include "reduce.cuh"

constexpr int TILE_LINES = THREADS / LANES;
static_assert(LANES <= 32 && GROUP == 1);

KERNEL(THREADS) reduce_lines(const Launch launch) {
    const Arguments arguments(launch);
    const Epilogue epilogue(arguments);
    const TypeA *a = arguments.a();
    const TypeB *centers = arguments.b();
    const i64 length = arguments.size(SIZE_LENGTH);
    const i64 inner = arguments.size(SIZE_INNER);
    const i64 lines = arguments.size(SIZE_OUTER) * inner;
    const int lane = threadIdx.x % LANES;
    begin_layer();
    for (i64 tile = arguments.block; tile * TILE_LINES < lines; tile += arguments.blocks) {
        const i64 wanted = tile * TILE_LINES + threadIdx.x / LANES;
        const i64 number = lesser(wanted, lines - 1);
        const TypeA *line = a + number / inner * length * inner + number % inner;
        const TypeValue center = HAS_CENTER ? to_value<TypeValue>(centers[number]) : 0;
        TypeValue total = nothing();
#pragma unroll 4
        for (i64 at = lane * COUNT; at < length; at += LANES * COUNT) {
            TypeValue values[COUNT];
            load_values(values, line + at * inner);
#pragma unroll
            for (int i = 0; i < COUNT; i++) {
                total = join(total, term_of(values[i], center));
            }
        }
#pragma unroll
        for (int distance = LANES / 2; distance > 0; distance /= 2) {
            total = join(total, from_other_lane(total, distance));
        }
        if (lane == 0 && wanted < lines) {
            finish(epilogue, total, length, number, number % inner);
        }
    }
}
