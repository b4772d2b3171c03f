// The positions and places of gather and scatter, as core/ops/indexing.h defines them.
#pragma once

#include "index_type.cuh"
#include "wrapping.cuh"

constexpr int THREADS = 32 * NUM_WARPS;
constexpr int LOOPS = 6;

// What elements are on their way to `out`.
template <bool IS_FLOAT>
struct MovedTypes {
    using Value = float;
};

template <>
struct MovedTypes<false> {
    using Value = Integer;
};

using Moved = MovedTypes<is_float<TypeOut>>::Value;

struct Places {
    const TypeIndices *indices;
    u32 *flag;
    Unsigned lengths[LOOPS], strides[LOOPS];
    i64 limits[DEPTH];
    Unsigned step, tuples, vectors;  // a slice has so many vectors of COUNT elements
    i64 position_count, place_count; // 0 if the slices are empty

    DEVICE explicit Places(const Arguments &arguments)
        : indices(arguments.operand<OPERAND_INDICES, const TypeIndices>()),
          flag(reinterpret_cast<u32 *>(arguments.launch.prepared_address)), step(arguments.size(SIZE_STEP)),
          tuples(arguments.size(SIZE_TUPLES)), vectors(arguments.size(SIZE_INNER) / COUNT),
          position_count(vectors > 0), place_count(vectors > 0 ? arguments.size(SIZE_PLACES) : 0) {
#pragma unroll
        for (int d = 0; d < LOOPS; d++) {
            lengths[d] = arguments.size(SIZE_LENGTH0 + d);
            strides[d] = arguments.size(SIZE_STRIDE0 + d);
            position_count *= lengths[d];
        }
#pragma unroll
        for (int j = 0; j < DEPTH; j++) {
            limits[j] = arguments.size(SIZE_LIMIT0 + j);
        }
    }

    // -1 if an index is out of range, which also raises the flag.
    DEVICE i64 find(Unsigned position) const {
        const TypeIndices *tuple = indices + static_cast<i64>(position % tuples) * DEPTH;
        Unsigned place = 0;
#pragma unroll
        for (int j = 0; j < DEPTH; j++) {
            const i64 given = to_integer(tuple[j]).value;
            const i64 index = given < 0 ? given + limits[j] : given;
            if (!inside(index, limits[j])) {
                if (flag) {
                    *static_cast<volatile u32 *>(flag) = 1;
                }
                return -1;
            }
            place = place * static_cast<Unsigned>(limits[j]) + static_cast<Unsigned>(index);
        }
        place *= step;
#pragma unroll
        for (int d = LOOPS - 1; d > 0; d--) {
            place += position % lengths[d] * strides[d];
            position /= lengths[d];
        }
        return place + position * strides[0];
    }
};

// Gives neighbouring threads neighbouring items.
template <typename Work>
DEVICE void for_each_item(const Arguments &arguments, i64 count, Work work) {
    begin_layer();
    const i64 all_threads = static_cast<i64>(arguments.blocks) * THREADS;
    for (i64 item = static_cast<i64>(arguments.block) * THREADS + threadIdx.x; item < count;
         item += all_threads) {
        work(item);
    }
}
