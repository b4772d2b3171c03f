// What every layer's kernel starts from: its constants, its argument and its epilogue.
//
// native/cuda/config.c writes "config.cuh" for each variant, from numbers alone:
//   constexpr int       the operator's attributes and the family's parameters, by name;
//                       NUM_WARPS and NUM_STAGES;
//                       PRECISION (an as_precision); SHARED_BYTES, the most that a step asks for;
//                       SIZE_COUNT, and SIZE_<NAME>, the index of each size; SIDE_COUNT
//   types               TypeA, TypeB, TypeOut, TypeOut2, TypeSide0 to TypeSide3;
//                       TypeValue, in which the layer computes: float or Integer
//   extra operands      EXTRA_COUNT slots, and for each that has a name, OPERAND_<NAME> and Type<Name>
//   bits by operand     PRESENT_OPERANDS, CONSTANT_OPERANDS, TABLE_OPERANDS
//   bits by size, side  FIXED_SIZES, TABLE_SIZES, CHANNEL_SIDES
//   with a seed         SEED_IN_TABLE
//   functions           fixed_size(index), slice_of(operand), and apply_epilogue(value, sides, out, out2)
//
// A kernel is  KERNEL(threads, blocks_per_multiprocessor) name(const Arguments arguments).  It loops over its
// tiles from blockIdx.x in steps of gridDim.x, and calls begin_layer() or wait_for_inputs() first.
#pragma once

#include "element.cuh"
#include "elementwise.cuh"
#include "slice.cuh"

#include "config.cuh"

#define KERNEL(...) extern "C" __global__ void __launch_bounds__(__VA_ARGS__)

enum {
    PRECISION_F32,
    PRECISION_TF32,
    PRECISION_F16,
    PRECISION_BF16
};
enum {
    OPERAND_A,
    OPERAND_B,
    OPERAND_OUT,
    OPERAND_OUT2,
    OPERAND_SIDE,
    OPERAND_EXTRA = OPERAND_SIDE + 4
};

constexpr bool HAS_OUT2 = PRESENT_OPERANDS >> OPERAND_OUT2 & 1;
// Constant weights, as b or prepared, may be read before wait_for_inputs(), since no earlier launch writes
// them.
constexpr bool B_IS_CONSTANT = CONSTANT_OPERANDS >> OPERAND_B & 1;

// The device's view of as_arguments (core/dispatch/arguments.h). In a network an accessor is a load from the
// table of sizes and pointers, so call each once.
struct Arguments {
    u64 operands[OPERAND_EXTRA];
    u64 workspace_address, counters_address, prepared_address;
    i64 split;
    u64 sizes_and_extras[SIZE_COUNT + EXTRA_COUNT];

    template <int INDEX>
    DEVICE u64 operand_word() const {
        if constexpr (INDEX < OPERAND_EXTRA) {
            return operands[INDEX];
        } else {
            return sizes_and_extras[SIZE_COUNT + INDEX - OPERAND_EXTRA];
        }
    }

    template <int INDEX, typename T>
    DEVICE T *operand() const {
        constexpr bool in_table = TABLE_OPERANDS >> INDEX & 1;
        return global_pointer<T>(in_table ? __ldg(global_pointer<const u64>(operand_word<INDEX>()))
                                          : operand_word<INDEX>());
    }

    // `index` must be known at compile time, once loops are unrolled.
    DEVICE i64 size(int index) const {
        if (FIXED_SIZES >> index & 1) {
            return fixed_size(index);
        }
        return TABLE_SIZES >> index & 1 ? __ldg(global_pointer<const u64>(sizes_and_extras[index]))
                                        : sizes_and_extras[index];
    }

    DEVICE const TypeA *a() const {
        return operand<OPERAND_A, const TypeA>();
    }

    DEVICE const TypeB *b() const {
        return operand<OPERAND_B, const TypeB>();
    }

    template <typename T>
    DEVICE T *workspace() const {
        return global_pointer<T>(workspace_address);
    }

    template <typename T>
    DEVICE T *prepared() const {
        return global_pointer<T>(prepared_address);
    }

    DEVICE u32 *counters() const {
        return global_pointer<u32>(counters_address);
    }
};

// The usual start of a kernel, after it has read its sizes. Data from an earlier launch must not be read with
// __ldg or through a const __restrict__ pointer: the compiler may move such a load above this wait.
DEVICE void begin_layer() {
    wait_for_inputs();
    let_next_launch_start();
}
