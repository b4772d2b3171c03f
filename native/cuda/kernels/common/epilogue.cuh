// Applies the layer's epilogue to finished sums and stores them.
//
// It takes COUNT results at a time (1, 2, 4 or 8) that are neighbours in memory from element `offset` on.
// They are neighbouring channels from `channel` on if ALONG_CHANNELS, else all of that one channel. For COUNT
// above 1, `offset` (and `channel`, if ALONG_CHANNELS) must be a multiple of COUNT, and the variant must need
// an alignment of 16 bytes. Offsets are those of a packed tensor, also where an operand is a slice.
#pragma once

#include "layer.cuh"

// The side operands' elements for COUNT results. Fetching them well before their use hides their latency.
template <int COUNT>
struct Sides {
    float values[4][COUNT];
};

struct Epilogue {
    TypeOut *out;
    TypeOut2 *out2;
    const TypeSide0 *side0;
    const TypeSide1 *side1;
    const TypeSide2 *side2;
    const TypeSide3 *side3;

    DEVICE explicit Epilogue(const Arguments &arguments)
        : out(arguments.operand<OPERAND_OUT, TypeOut>()), out2(arguments.operand<OPERAND_OUT2, TypeOut2>()),
          side0(arguments.operand<OPERAND_SIDE, const TypeSide0>()),
          side1(arguments.operand<OPERAND_SIDE + 1, const TypeSide1>()),
          side2(arguments.operand<OPERAND_SIDE + 2, const TypeSide2>()),
          side3(arguments.operand<OPERAND_SIDE + 3, const TypeSide3>()) {
    }

    template <int COUNT, bool ALONG_CHANNELS>
    DEVICE Sides<COUNT> fetch(i64 offset, int channel) const {
        Sides<COUNT> sides;
        fetch_side<0, ALONG_CHANNELS>(sides.values[0], side0, offset, channel);
        fetch_side<1, ALONG_CHANNELS>(sides.values[1], side1, offset, channel);
        fetch_side<2, ALONG_CHANNELS>(sides.values[2], side2, offset, channel);
        fetch_side<3, ALONG_CHANNELS>(sides.values[3], side3, offset, channel);
        return sides;
    }

    template <int COUNT>
    DEVICE static void apply(const float (&sums)[COUNT], const Sides<COUNT> &sides, float (&first)[COUNT],
                             float (&second)[COUNT]) {
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            const float own[4] = {sides.values[0][i], sides.values[1][i], sides.values[2][i],
                                  sides.values[3][i]};
            apply_epilogue(sums[i], own, first[i], second[i]);
        }
    }

    template <int COUNT>
    DEVICE void store(const float (&sums)[COUNT], const Sides<COUNT> &sides, i64 offset) const {
        float first[COUNT], second[COUNT];
        apply(sums, sides, first, second);
        store_results(out + slice_of(OPERAND_OUT).place(offset), first);
        if constexpr (HAS_OUT2) {
            store_results(out2 + slice_of(OPERAND_OUT2).place(offset), second);
        }
    }

    template <bool ALONG_CHANNELS, int COUNT>
    DEVICE void finish(const float (&sums)[COUNT], i64 offset, int channel) const {
        store(sums, fetch<COUNT, ALONG_CHANNELS>(offset, channel), offset);
    }

    DEVICE void finish_one(float sum, i64 offset, int channel) const {
        const float sums[1] = {sum};
        finish<false>(sums, offset, channel);
    }

  private:
    template <int SIDE, bool ALONG_CHANNELS, int COUNT, typename T>
    DEVICE static void fetch_side(float (&to)[COUNT], const T *side, i64 offset, int channel) {
        constexpr bool by_channel = CHANNEL_SIDES >> SIDE & 1;
        constexpr bool by_pixel = PIXEL_SIDES >> SIDE & 1;
        if constexpr (SIDE < SIDE_COUNT && !by_pixel && (!by_channel || ALONG_CHANNELS)) {
            load_floats(
                to, side + ((by_channel ? channel : slice_of(OPERAND_SIDE + SIDE).place(offset)) & -COUNT));
        } else {
            const float value =
                SIDE < SIDE_COUNT
                    ? to_float(side[by_pixel ? static_cast<i64>(static_cast<u64>(offset) / PIXEL_LENGTH)
                                             : channel])
                    : 0.0f;
#pragma unroll
            for (int i = 0; i < COUNT; i++) {
                to[i] = value;
            }
        }
    }
};
