// What every layer's kernel starts from: its constants, its argument and its epilogue.
//
// native/cuda/config.c writes "config.cuh" for each variant, from numbers alone:
//   constexpr int       the operator's attributes and the family's parameters, by name;
//                       NUM_WARPS, NUM_STAGES, LONG_INDICES and PER_ITEM;
//                       PRECISION (an as_precision); SHARED_BYTES, the most that a step asks for;
//                       SIZE_COUNT, and SIZE_<NAME>, the index of each size; SIDE_COUNT
//   types               TypeA, TypeB, TypeOut, TypeOut2, TypeSide0 to TypeSide3;
//                       TypeValue, in which the layer computes: float or Integer
//   extra operands      EXTRA_COUNT slots, and for each that has a name, OPERAND_<NAME> and Type<Name>
//   bits by operand     PRESENT_OPERANDS, CONSTANT_OPERANDS, TABLE_OPERANDS
//   bits by size, side  FIXED_SIZES, TABLE_SIZES, CHANNEL_SIDES, PIXEL_SIDES (by runs of PIXEL_LENGTH)
//   with a seed         SEED_IN_TABLE
//   functions           fixed_size(index), slice_of(operand), and apply_epilogue(value, sides, out, out2)
//
// A kernel is  KERNEL(threads, blocks_per_multiprocessor) name(const Launch launch),  and all its threads
// start with  const Arguments arguments(launch).  It loops over its tiles from arguments.block in steps of
// arguments.blocks, and calls begin_layer() or wait_for_inputs() first. So it also runs ragged batches, where
// those two count only the blocks of its item.
#pragma once

#include "element.cuh"
#include "quick_math.cuh"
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

// As in core/dispatch/arguments.h.
enum {
    ITEM_COUNT,
    ITEM_MOST,
    ITEM_SHARES,
    ITEM_ROW_BYTES,
    ITEM_BLOCK_MULTIPLE,
    ITEM_SCRATCH,
    ITEM_COUNTER_BYTES,
    ITEM_OFFSETS
};

// The device's view of as_arguments (core/dispatch/arguments.h).
struct Launch {
    static constexpr int FIRST_ITEM_WORD = SIZE_COUNT + EXTRA_COUNT;
    u64 operands[OPERAND_EXTRA];
    u64 workspace_address, counters_address, prepared_address;
    i64 split;
    u64 rest[FIRST_ITEM_WORD + (PER_ITEM ? ITEM_OFFSETS + OPERAND_EXTRA + EXTRA_COUNT : 0)];

    DEVICE u64 item_word(int index) const {
        return rest[FIRST_ITEM_WORD + index];
    }
};

DEVICE u64 load_word(u64 address) {
    return __ldg(global_pointer<const u64>(address));
}

// How a ragged launch shares out its blocks, in groups. Each item gets one, and a part of the others.
struct Shares {
    const Launch &launch;
    u32 items, groups, own_group;

    // Rows past the last item exist too, so this load need not wait for their number.
    DEVICE u64 word(u32 item) const {
        const u32 last = launch.item_word(ITEM_MOST) - 1;
        return load_word(launch.item_word(ITEM_SHARES) +
                         lesser(item, last) * launch.item_word(ITEM_ROW_BYTES));
    }

    DEVICE u32 first_group(u32 item, u32 share) const {
        return item + static_cast<u32>(u64{share} * (groups - items) >> 32);
    }

    // Each lane brings an item, in rising order. Gives the lane whose item is the last to start in time.
    DEVICE u32 vote(u32 item, u32 share) const {
        return __popc(__ballot_sync(~0u, item < items && first_group(item, share) <= own_group)) - 1;
    }
};

// What a block works on. In a network an accessor is a load from the table of sizes and pointers, so call
// each once.
struct Arguments {
    const Launch &launch;
    i64 split;
    u32 block = blockIdx.x, blocks = gridDim.x;
    u32 item = 0, item_count = 1;

    DEVICE explicit Arguments(const Launch &given) : launch(given), split(given.split) {
        if constexpr (PER_ITEM) {
            if (launch.item_word(ITEM_MOST) > 0) {
                find_item();
            }
        }
    }

    DEVICE void find_item() {
        const u32 multiple = launch.item_word(ITEM_BLOCK_MULTIPLE);
        const u32 lane = threadIdx.x % 32;
        const Shares shares = {launch, static_cast<u32>(load_word(launch.item_word(ITEM_COUNT))),
                               blocks / multiple, block / multiple};
        if (launch.item_word(ITEM_MOST) > 32) {
            item = 32 * shares.vote(32 * lane, shares.word(32 * lane));
        }
        const u64 word = shares.word(item + lane);
        const u32 owner = shares.vote(item + lane, word);
        const u32 start_share = __shfl_sync(~0u, static_cast<u32>(word), owner);
        const u32 end_share = __shfl_sync(~0u, static_cast<u32>(word >> 32), owner);
        item += owner;
        item_count = shares.items;
        const u32 first = shares.first_group(item, start_share);
        const u32 end = item + 1 == shares.items ? shares.groups : shares.first_group(item + 1, end_share);
        block -= first * multiple;
        blocks = (end - first) * multiple;
    }

    // For a kernel whose block serves several items: the sizes and memory of another.
    DEVICE Arguments of_item(u32 other) const {
        Arguments theirs = *this;
        theirs.item = other;
        return theirs;
    }

    // `address` is that of the first item's word.
    DEVICE u64 read_table(u64 address) const {
        if constexpr (PER_ITEM) {
            address += item * static_cast<u32>(launch.item_word(ITEM_ROW_BYTES));
        }
        return load_word(address);
    }

    // Of this item, within memory that holds all of them.
    template <int WORD>
    DEVICE u64 offset_bytes() const {
        if constexpr (PER_ITEM) {
            return read_table(launch.item_word(WORD));
        } else {
            return 0;
        }
    }

    template <int INDEX>
    DEVICE u64 operand_word() const {
        if constexpr (INDEX < OPERAND_EXTRA) {
            return launch.operands[INDEX];
        } else {
            return launch.rest[SIZE_COUNT + INDEX - OPERAND_EXTRA];
        }
    }

    template <int INDEX, typename T>
    DEVICE T *operand() const {
        if constexpr (TABLE_OPERANDS >> INDEX & 1) {
            return global_pointer<T>(read_table(operand_word<INDEX>()));
        } else if constexpr ((PRESENT_OPERANDS & ~CONSTANT_OPERANDS) >> INDEX & 1) {
            return global_pointer<T>(operand_word<INDEX>() + offset_bytes<ITEM_OFFSETS + INDEX>());
        } else {
            return global_pointer<T>(operand_word<INDEX>());
        }
    }

    // `index` must be known at compile time, once loops are unrolled.
    DEVICE i64 size(int index) const {
        if (FIXED_SIZES >> index & 1) {
            return fixed_size(index);
        }
        return TABLE_SIZES >> index & 1 ? read_table(launch.rest[index]) : launch.rest[index];
    }

    DEVICE const TypeA *a() const {
        return operand<OPERAND_A, const TypeA>();
    }

    DEVICE const TypeB *b() const {
        return operand<OPERAND_B, const TypeB>();
    }

    template <typename T>
    DEVICE T *workspace() const {
        return global_pointer<T>(launch.workspace_address + offset_bytes<ITEM_SCRATCH>());
    }

    template <typename T>
    DEVICE T *prepared() const {
        return global_pointer<T>(launch.prepared_address +
                                 (B_IS_CONSTANT ? 0 : offset_bytes<ITEM_SCRATCH>()));
    }

    DEVICE u32 *counters() const {
        if constexpr (PER_ITEM) {
            return global_pointer<u32>(launch.counters_address + item * launch.item_word(ITEM_COUNTER_BYTES));
        } else {
            return global_pointer<u32>(launch.counters_address);
        }
    }
};

// The usual start of a kernel, after it has read its sizes. Data from an earlier launch must not be read with
// __ldg or through a const __restrict__ pointer: the compiler may move such a load above this wait.
DEVICE void begin_layer() {
    wait_for_inputs();
    let_next_launch_start();
}
