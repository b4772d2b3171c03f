// The strided operands of a map, as in core/ops/map.h.
#pragma once

#include "layer.cuh"

constexpr int RANK = 6;
enum {
    SLOT_A,
    SLOT_OUT,
    SLOT_SIDE
};
constexpr int SLOT_COUNT = SLOT_SIDE + SIDE_COUNT;
constexpr bool HAS_A = PRESENT_OPERANDS >> OPERAND_A & 1;

// Whether the loops outside this one run just once.
DEVICE constexpr bool is_outermost(int axis) {
    for (int d = 0; d < axis; d++) {
        if (!(FIXED_SIZES >> d & 1) || fixed_size(d) != 1) {
            return false;
        }
    }
    return true;
}

// Where one element is in each operand.
template <typename Index>
struct Place {
    Index at[SLOT_COUNT];
};

template <typename Index, typename Unsigned>
struct Map {
    Unsigned lengths[RANK];
    Place<Index> origin, strides[RANK];
    const TypeA *a;
    TypeOut *out;
    TypeOut2 *out2;
    const TypeSide0 *side0;
    const TypeSide1 *side1;
    const TypeSide2 *side2;
    const TypeSide3 *side3;

    DEVICE explicit Map(const Arguments &arguments)
        : a(arguments.a()), out(arguments.operand<OPERAND_OUT, TypeOut>()),
          out2(arguments.operand<OPERAND_OUT2, TypeOut2>()),
          side0(arguments.operand<OPERAND_SIDE, const TypeSide0>()),
          side1(arguments.operand<OPERAND_SIDE + 1, const TypeSide1>()),
          side2(arguments.operand<OPERAND_SIDE + 2, const TypeSide2>()),
          side3(arguments.operand<OPERAND_SIDE + 3, const TypeSide3>()) {
#pragma unroll
        for (int d = 0; d < RANK; d++) {
            lengths[d] = arguments.size(d);
        }
#pragma unroll
        for (int slot = 0; slot < SLOT_COUNT; slot++) {
            const int first = SIZE_A_OFFSET + slot * (1 + RANK);
            origin.at[slot] = arguments.size(first);
#pragma unroll
            for (int d = 0; d < RANK; d++) {
                strides[d].at[slot] = arguments.size(first + 1 + d);
            }
        }
    }

    // The product of the first AXES lengths.
    template <int AXES>
    DEVICE Unsigned count() const {
        Unsigned product = 1;
#pragma unroll
        for (int d = 0; d < AXES; d++) {
            product *= lengths[d];
        }
        return product;
    }

    DEVICE Place<Index> moved(Place<Index> place, int axis, Index steps) const {
#pragma unroll
        for (int slot = 0; slot < SLOT_COUNT; slot++) {
            place.at[slot] += steps * strides[axis].at[slot];
        }
        return place;
    }

    // `index` counts through the first AXES loops.
    template <int AXES>
    DEVICE Place<Index> locate(Unsigned index) const {
        Place<Index> place = origin;
#pragma unroll
        for (int d = AXES - 1; d >= 0; d--) {
            const Unsigned outer = is_outermost(d) ? 0 : index / lengths[d];
            place = moved(place, d, static_cast<Index>(index - outer * lengths[d]));
            index = outer;
        }
        return place;
    }

    // COUNT neighbours along the last loop.
    template <int SLOT, int COUNT, typename T>
    DEVICE void load(TypeValue (&to)[COUNT], const T *from, const Place<Index> &place) const {
        if constexpr (SLOT < SLOT_COUNT && (SLOT != SLOT_A || HAS_A) && (PACKED >> SLOT & 1)) {
            load_values(to, from + place.at[SLOT]);
        } else {
#pragma unroll
            for (int i = 0; i < COUNT; i++) {
                if constexpr (SLOT < SLOT_COUNT) {
                    const Index at = place.at[SLOT] + i * strides[RANK - 1].at[SLOT];
                    to[i] = SLOT != SLOT_A || HAS_A ? to_value<TypeValue>(from[at]) : to_value<TypeValue>(at);
                } else {
                    to[i] = 0;
                }
            }
        }
    }

    template <int COUNT>
    DEVICE void load_sides(TypeValue (&sides)[4][COUNT], const Place<Index> &place) const {
        load<SLOT_SIDE>(sides[0], side0, place);
        load<SLOT_SIDE + 1>(sides[1], side1, place);
        load<SLOT_SIDE + 2>(sides[2], side2, place);
        load<SLOT_SIDE + 3>(sides[3], side3, place);
    }

    template <int COUNT>
    DEVICE void finish(const TypeValue (&values)[COUNT], const TypeValue (&sides)[4][COUNT], Index at) const {
        TypeValue first[COUNT], second[COUNT];
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            const TypeValue own[4] = {sides[0][i], sides[1][i], sides[2][i], sides[3][i]};
            apply_epilogue(values[i], own, first[i], second[i]);
        }
        store_results(out + at, first);
        if constexpr (HAS_OUT2) {
            store_results(out2 + at, second);
        }
    }
};
