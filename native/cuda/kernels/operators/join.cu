// Several copies of rows into one tensor, as in core/ops/join.h. The parts' tiles follow each other. A thread
// takes ITEMS vectors of one part, and starts all its loads before its first store.
#include "index_type.cuh"

constexpr int THREADS = 32 * NUM_WARPS;
constexpr int PARTS = 8;
constexpr int PART_SIZES = SIZE_ROWS1 - SIZE_ROWS0;

DEVICE constexpr int vector_of(int part) {
    const int vectors[PARTS] = {VECTOR0, VECTOR1, VECTOR2, VECTOR3, VECTOR4, VECTOR5, VECTOR6, VECTOR7};
    return lesser(vectors[part], MOST);
}

// Elements move as plain bits, in the widest words that a vector fills.
template <int BYTES>
struct Bits {
    using Type = Vector<u32, BYTES / 4>;
};
template <>
struct Bits<2> {
    using Type = u16;
};
template <>
struct Bits<1> {
    using Type = u8;
};

// The parts from PART on.
template <int PART, int SLOT = (PART < 2 ? PART : OPERAND_EXTRA + PART - 2),
          bool EXISTS = (PART < PARTS && (PRESENT_OPERANDS >> SLOT & 1))>
struct Parts {
    static constexpr int COUNT = vector_of(PART);
    using Run = typename Bits<COUNT * sizeof(TypeOut)>::Type;

    const TypeOut *from;
    TypeOut *to;
    Unsigned row_runs, runs;
    Index from_pitch, to_pitch;
    Parts<PART + 1> later;

    DEVICE static i64 size(const Arguments &arguments, int index) {
        return arguments.size(PART * PART_SIZES + index);
    }

    DEVICE Parts(const Arguments &arguments, TypeOut *out)
        : from(arguments.operand<SLOT, const TypeOut>() + size(arguments, SIZE_FROM0)),
          to(out + size(arguments, SIZE_TO0)), row_runs(size(arguments, SIZE_LENGTH0) / COUNT),
          runs(size(arguments, SIZE_ROWS0) * row_runs), from_pitch(size(arguments, SIZE_FROM_PITCH0)),
          to_pitch(size(arguments, SIZE_TO_PITCH0)), later(arguments, out) {
    }

    // False if there is no such tile.
    DEVICE bool copy(u64 tile) const {
        const Unsigned tiles = ceil_div(runs, static_cast<Unsigned>(THREADS * ITEMS));
        if (tile >= tiles) {
            return later.copy(tile - tiles);
        }
        const Unsigned first = static_cast<Unsigned>(tile) * (THREADS * ITEMS) + threadIdx.x;
        Run values[ITEMS];
        Index targets[ITEMS];
#pragma unroll
        for (int item = 0; item < ITEMS; item++) {
            const Unsigned run = lesser(first + item * THREADS, runs - 1);
            const Index row = run / row_runs;
            const Index column = (run - row * row_runs) * COUNT;
            values[item] = *reinterpret_cast<const Run *>(from + (row * from_pitch + column));
            targets[item] = row * to_pitch + column;
        }
#pragma unroll
        for (int item = 0; item < ITEMS; item++) {
            if (first + item * THREADS < runs) {
                store(to + targets[item], values[item]);
            }
        }
        return true;
    }

    DEVICE static void store(TypeOut *place, const Run &run) {
        if constexpr (sizeof(Run) >= 8) {
            store_words(place, run.items);
        } else {
            *reinterpret_cast<Run *>(place) = run;
        }
    }
};

template <int PART, int SLOT>
struct Parts<PART, SLOT, false> {
    DEVICE Parts(const Arguments &, TypeOut *) {
    }

    DEVICE bool copy(u64) const {
        return false;
    }
};

KERNEL(THREADS, 1) join(const Launch launch) {
    const Arguments arguments(launch);
    const Parts<0> parts(arguments, arguments.operand<OPERAND_OUT, TypeOut>());
    begin_layer();
    u64 tile = arguments.block;
    while (parts.copy(tile)) {
        tile += arguments.blocks;
    }
}
