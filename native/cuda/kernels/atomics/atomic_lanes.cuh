// The argument of the kernels behind anyshape/atomics.h, and how a lane finds its cell.
//
// native/atomics/cuda_calls.c writes "config.cuh": the types Cell and Index, REDUCE_OP, and the flags
// BY_ADDRESS and MASKED.
#pragma once

#include "atomic_cell.cuh"

#include "config.cuh"

#define KERNEL(...) extern "C" __global__ void __launch_bounds__(__VA_ARGS__)

// As as_memory_order and as_lane_fault.
enum {
    ORDER_ACQ_REL,
    ORDER_ACQUIRE,
    ORDER_RELEASE,
    ORDER_RELAXED
};
enum {
    FAULT_INDEX = 1,
    FAULT_NULL,
    FAULT_ALIGNMENT
};

// A lane's index, or its address, and its mask. They are fetched apart from their use, so that several loads
// can be in flight.
struct Lane {
    Index index;
    u8 mask;
};

// As kernel_argument in cuda_calls.c.
struct Call {
    u64 count, indices, mask, base, length, status;
    u64 values, expected, old, cell_bytes;
    u64 op, order;
    u64 copies; // of each cell, in shared memory
    u64 window; // cells that one sweep over the lanes updates

    DEVICE Lane fetch(u64 lane) const {
        return {load_once(global_pointer<const Index>(indices) + lane),
                MASKED ? load_once(global_pointer<const u8>(mask) + lane) : u8{1}};
    }

    // False for a lane that is masked off, or bad. The status word records the lowest bad lane, as an atomic
    // maximum of the lane's complement.
    DEVICE bool admit(const Lane &found, u64 lane, u32 alignment) const {
        const u64 index = found.index;
        const u32 address_fault = index == 0 ? FAULT_NULL : index % alignment != 0 ? FAULT_ALIGNMENT : 0;
        const u32 fault = BY_ADDRESS ? address_fault : index >= length ? FAULT_INDEX : 0;
        if (found.mask != 0 && fault != 0 && status != 0) {
            atomic_update<ATOMIC_UMAX>(global_pointer<u64>(status), ~lane << 2 | fault);
        }
        return found.mask != 0 && fault == 0;
    }

    template <typename T>
    DEVICE T *cell(u64 index, u64 bytes = sizeof(T)) const {
        // Indexing a pointer keeps it known as global, which a sum of integers does not.
        return BY_ADDRESS ? global_pointer<T>(index)
                          : reinterpret_cast<T *>(global_pointer<u8>(base) + index * bytes);
    }

    // visit(lane, cell) gets null for a lane that must touch no cell.
    template <typename T, typename Visit>
    DEVICE void for_each_lane(Visit visit) const {
        if (order == ORDER_ACQ_REL || order == ORDER_RELEASE) {
            fence_acquire_release();
        }
        for (u64 lane = u64{blockIdx.x} * blockDim.x + threadIdx.x; lane < count;
             lane += u64{gridDim.x} * blockDim.x) {
            const Lane found = fetch(lane);
            visit(lane, admit(found, lane, sizeof(T)) ? cell<T>(found.index, cell_bytes) : nullptr);
        }
        if (order == ORDER_ACQ_REL || order == ORDER_ACQUIRE) {
            fence_acquire_release();
        }
    }
};

template <int OP_, typename T>
struct Operation {
    static constexpr int OP = OP_;
    using Type = T;
};

// Calls run(Operation) once, for the call's operation, which the host has checked against Cell. Not for XCHG.
template <typename T = Cell, typename Run>
DEVICE void dispatch(u64 op, Run run) {
    if constexpr (sizeof(T) == 2) {
        run(Operation<ATOMIC_FADD, T>{});
    } else if (op == ATOMIC_MAX || op == ATOMIC_UMAX) {
        run(Operation<ATOMIC_MAX, T>{});
    } else if (op == ATOMIC_MIN || op == ATOMIC_UMIN) {
        run(Operation<ATOMIC_MIN, T>{});
    } else if constexpr (IS_WIDE_FLOAT<T>) {
        run(Operation<ATOMIC_FADD, T>{});
    } else if (op == ATOMIC_ADD) {
        run(Operation<ATOMIC_ADD, Bits<T>>{});
    } else if (op == ATOMIC_AND) {
        run(Operation<ATOMIC_AND, Bits<T>>{});
    } else if (op == ATOMIC_OR) {
        run(Operation<ATOMIC_OR, Bits<T>>{});
    } else {
        run(Operation<ATOMIC_XOR, Bits<T>>{});
    }
}
