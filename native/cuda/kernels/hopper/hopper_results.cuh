// conv_hopper's epilogue: fetching the side operands, applying the element-wise operations, and storing.
#pragma once

#include "hopper_join.cuh"

// Otherwise a pixel's last vector is short, and the others may not be aligned.
constexpr bool WHOLE_VECTORS = GROUP_RESULTS % VECTOR == 0;

// Where a channel of a pixel is in a result or a full side.
template <int OPERAND>
DEVICE i64 result_offset(int pixel, int channel) {
    constexpr Slice SLICE = slice_of(OPERAND);
    return static_cast<i64>(pixel) * SLICE.pitch_or(RESULT_CHANNELS) + (channel + SLICE.start);
}

struct Batch {
    int pixels[2]; // -1 where there is none
    int channel;
    bool exists;

    DEVICE bool has(int half) const {
        return exists && pixels[half] >= 0;
    }

    template <int OPERAND>
    DEVICE i64 offset(int half) const {
        return result_offset<OPERAND>(pixels[half], channel);
    }

    template <int OPERAND, typename T>
    DEVICE void store(T *tensor, const float (&values)[VECTOR], int half) const {
        constexpr int ALIGNMENT = slice_of(OPERAND).alignment(RESULT_CHANNELS);
        T *to = tensor + offset<OPERAND>(half);
        if (WHOLE_VECTORS || (ALIGNMENT == VECTOR && channel + VECTOR <= RESULT_CHANNELS)) {
            store_results(to, values);
            return;
        }
        constexpr int PIECE = gcd(ALIGNMENT, RESULT_CHANNELS);
#pragma unroll
        for (int first = 0; first < VECTOR; first += PIECE) {
            float piece[PIECE];
#pragma unroll
            for (int i = 0; i < PIECE; i++) {
                piece[i] = values[first + i];
            }
            if (channel + first < RESULT_CHANNELS) {
                store_results(to + first, piece);
            }
        }
    }
};

// A batch of one side, as it is in memory. Converting it at once would make the thread wait for the load.
template <int SIDE, typename T>
struct RawSide {
    static constexpr bool BY_CHANNEL = CHANNEL_SIDES >> SIDE & 1;
    static constexpr bool BY_PIXEL = PIXEL_SIDES >> SIDE & 1;
    static constexpr int COUNT = SIDE >= SIDE_COUNT ? 0 : BY_CHANNEL ? 1 : 2;
    static constexpr int WORDS = BY_PIXEL ? 1 : VECTOR * sizeof(T) / 4;
    static constexpr int ITEMS = BY_PIXEL ? 1 : VECTOR;
    static constexpr int REGISTERS = COUNT * WORDS;
    using Words = Vector<u32, WORDS>;
    Words halves[2];

    DEVICE static void fetch_singly(Words &to, const T *from, int count) {
#pragma unroll
        for (int i = 0; i < ITEMS; i++) {
            if constexpr (sizeof(T) == 4) {
                to.items[i] = __float_as_uint(read_if(i < count, from + i));
            } else {
                to.items[i / 2] |= static_cast<u32>(read_if(i < count, from + i).bits) << (i % 2 * 16);
            }
        }
    }

    DEVICE void fetch(const T *side, const Batch &batch) {
#pragma unroll
        for (int half = 0; half < COUNT; half++) {
            halves[half] = Words{};
            if (BY_CHANNEL ? batch.exists : batch.has(half)) {
                const T *from = side + (BY_CHANNEL ? batch.channel : batch.offset<OPERAND_SIDE + SIDE>(half));
                if constexpr (BY_PIXEL) {
                    fetch_singly(halves[half], side + batch.pixels[half], 1);
                } else if constexpr (WHOLE_VECTORS) {
                    halves[half] = *reinterpret_cast<const Words *>(from);
                } else {
                    fetch_singly(halves[half], from, RESULT_CHANNELS - batch.channel);
                }
            }
        }
    }

    DEVICE void convert(float (&to)[VECTOR], int half) const {
        const u32 *words = halves[BY_CHANNEL ? 0 : half].items;
#pragma unroll
        for (int i = 0; i < VECTOR; i++) {
            if constexpr (COUNT == 0) {
                to[i] = 0.0f;
            } else if constexpr (sizeof(T) == 4) {
                to[i] = __uint_as_float(words[i % ITEMS]);
            } else {
                to[i] = to_float(T{static_cast<u16>(words[i % ITEMS / 2] >> (i % ITEMS % 2 * 16))});
            }
        }
    }
};

struct RawSides {
    RawSide<0, TypeSide0> side0;
    RawSide<1, TypeSide1> side1;
    RawSide<2, TypeSide2> side2;
    RawSide<3, TypeSide3> side3;
    static constexpr int REGISTERS = decltype(side0)::REGISTERS + decltype(side1)::REGISTERS +
                                     decltype(side2)::REGISTERS + decltype(side3)::REGISTERS;

    DEVICE void fetch(const Epilogue &epilogue, const Batch &batch) {
        side0.fetch(epilogue.side0, batch);
        side1.fetch(epilogue.side1, batch);
        side2.fetch(epilogue.side2, batch);
        side3.fetch(epilogue.side3, batch);
    }

    DEVICE Sides<VECTOR> convert(int half) const {
        Sides<VECTOR> sides;
        side0.convert(sides.values[0], half);
        side1.convert(sides.values[1], half);
        side2.convert(sides.values[2], half);
        side3.convert(sides.values[3], half);
        return sides;
    }
};

constexpr int BASE_REGISTERS = BATCHES * BATCH_SUMS + 48;
using Budget = Registers<BASE_REGISTERS + BATCHES * RawSides::REGISTERS>;

// The producer warps run whole tiles ahead of the consumers, so they prefetch a pixel's side operands into
// the L2 cache in time for the epilogue.
template <int SIDE, typename T>
DEVICE void prefetch_side(const T *side, const Tile &tile, int pixel) {
    if constexpr (RawSide<SIDE, T>::COUNT == 2 && !RawSide<SIDE, T>::BY_PIXEL) {
        const int in_group = tile.channel_tile % GROUP_TILES * TILE_CHANNELS;
        const T *first =
            side + result_offset<OPERAND_SIDE + SIDE>(pixel, 0) + tile.group() * GROUP_RESULTS + in_group;
#pragma unroll
        for (int channel = 0; channel < TILE_CHANNELS; channel += 32) {
            if (pixel >= 0 && in_group + channel < GROUP_RESULTS) {
                prefetch_to_l2(first + channel);
            }
        }
    }
}

DEVICE void prefetch_sides(const Epilogue &epilogue, const Tile &tile, int pixel) {
    prefetch_side<0>(epilogue.side0, tile, pixel);
    prefetch_side<1>(epilogue.side1, tile, pixel);
    prefetch_side<2>(epilogue.side2, tile, pixel);
    prefetch_side<3>(epilogue.side3, tile, pixel);
}

// One thread's share of a tile's results. As many sides as spare registers hold are fetched before the
// products start, and the rest that far ahead of their use.
class Results {
    static constexpr int SPARE_REGISTERS = Budget::CONSUMER - BASE_REGISTERS;
    static constexpr int AHEAD =
        greater(lesser(SPARE_REGISTERS / greater(RawSides::REGISTERS, 1), BATCHES), 1);

    int pixels[SLABS][2];
    int first_channel, channels_left;
    RawSides sides[AHEAD];

    DEVICE Batch batch(int index) const {
        const int slab = index / SLAB_BATCHES;
        const int step = index % SLAB_BATCHES * 32;
        return {{pixels[slab][0], pixels[slab][1]},
                first_channel + step,
                GROUP_RESULTS % TILE_CHANNELS == 0 || step < channels_left};
    }

  public:
    DEVICE Results(const Tiling &tiling, const Tile &tile, int warp) {
        const int first_row = warp / 4 * SLABS * 64 + warp % 4 * 16 + lane_index() / 4;
#pragma unroll
        for (int i = 0; i < SLABS * 2; i++) {
            const int row = first_row + i / 2 * 64 + i % 2 * 8;
            const int pixel = tiling.result_pixel(tile, tiling.sequence.at(tile.first_slab, row));
            pixels[i / 2][i % 2] = tile.has_slab(warp / 4 * SLABS + i / 2) ? pixel : -1;
        }
        const int in_group = tile.channel_tile % GROUP_TILES * TILE_CHANNELS + lane_index() % 4 * VECTOR;
        first_channel = tile.group() * GROUP_RESULTS + in_group;
        channels_left = GROUP_RESULTS - in_group;
    }

    DEVICE void fetch_sides(const Epilogue &epilogue) {
#pragma unroll
        for (int index = 0; index < AHEAD; index++) {
            sides[index].fetch(epilogue, batch(index));
        }
    }

    // Unless the weights came in the order of column_of_channel, lanes must first exchange their sums by
    // shuffles.
    template <bool SHUFFLES>
    DEVICE void store(const Epilogue &epilogue, const Sums &sums) {
#pragma unroll
        for (int index = 0; index < BATCHES; index++) {
            const Batch own = batch(index);
            const float *first = &sums[index / SLAB_BATCHES][index % SLAB_BATCHES * BATCH_SUMS];
            Fragment fragments[4] = {fragment_at(first), fragment_at(first + 4), fragment_at(first + 8),
                                     fragment_at(first + 12)};
            if constexpr (SHUFFLES) {
                transpose(fragments);
            }
#pragma unroll
            for (int half = 0; half < 2; half++) {
                float values[VECTOR];
#pragma unroll
                for (int i = 0; i < VECTOR; i++) {
                    values[i] = fragments[i / 2].items[half * 2 + i % 2];
                }
                if (own.has(half)) {
                    float results[VECTOR], second[VECTOR];
                    Epilogue::apply(values, sides[index % AHEAD].convert(half), results, second);
                    own.store<OPERAND_OUT>(epilogue.out, results, half);
                    if constexpr (HAS_OUT2) {
                        own.store<OPERAND_OUT2>(epilogue.out2, second, half);
                    }
                }
            }
            if (index + AHEAD < BATCHES) {
                sides[index % AHEAD].fetch(epilogue, batch(index + AHEAD));
            }
        }
    }
};
