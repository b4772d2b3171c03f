// An element-wise program over strided operands. A thread takes ITEMS runs of COUNT neighbours, and starts
// all its loads before its first store. Lengths and strides that are fixed fold away, so the usual cases, one
// flat loop or pixels by channels, cost at most one division by a constant.
#include "index_type.cuh"
#include "map.cuh"

constexpr int THREADS = 32 * NUM_WARPS;
static_assert(VECTOR % COUNT == 0);

// In a map without `a`, an offset is the value itself, which may need all 64 bits.
constexpr bool OFFSETS_ARE_VALUES = !HAS_A;
using Offset = Choice<OFFSETS_ARE_VALUES, i64, Index>::Type;

KERNEL(THREADS) map(const Launch launch) {
    const Arguments arguments(launch);
    const Map<Offset, Unsigned> map(arguments);
    const Unsigned runs = map.count<RANK>() / COUNT;
    begin_layer();
    for (u64 tile = arguments.block; tile * (THREADS * ITEMS) < runs; tile += arguments.blocks) {
        const Unsigned first = static_cast<Unsigned>(tile * (THREADS * ITEMS) + threadIdx.x);
        TypeValue values[ITEMS][COUNT], sides[ITEMS][4][COUNT];
        Offset targets[ITEMS];
#pragma unroll
        for (int item = 0; item < ITEMS; item++) {
            const Place<Offset> place = map.locate<RANK>(lesser(first + item * THREADS, runs - 1) * COUNT);
            map.load<SLOT_A>(values[item], map.a, place);
            map.load_sides(sides[item], place);
            targets[item] = place.at[SLOT_OUT];
        }
#pragma unroll
        for (int item = 0; item < ITEMS; item++) {
            if (first + item * THREADS < runs) {
                map.finish(values[item], sides[item], targets[item]);
            }
        }
    }
}
