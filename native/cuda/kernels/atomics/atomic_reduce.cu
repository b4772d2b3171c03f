// Scatter-reduce without old values. Atomic updates of one address are serialised, so the aim is to make few
// of them.
//
// Few cells: each block keeps `copies` accumulators of each cell in shared memory, up to one for every
// thread, and updates the cell once at its end. Many cells: lanes of a warp that share a cell combine their
// values first. If the cells are a few times larger than the L2 cache, the lanes are read several times, each
// for a window of cells that stays in it.
#include "atomic_lanes.cuh"

constexpr int THREADS = 1024;
constexpr int BATCH = 8; // lanes that a thread has in flight
constexpr u32 WHOLE_WARP = ~0u;
constexpr u64 NO_CELL = ~u64{0};

template <typename T>
DEVICE auto widen(T value) {
    if constexpr (sizeof(T) == 2) {
        return to_float(value);
    } else {
        return value;
    }
}

template <typename T>
using Wide = decltype(widen(T{}));

// The value that changes no cell.
template <int OP, typename T>
DEVICE T identity() {
    constexpr Bits<T> ONES = ~Bits<T>{0};
    constexpr Bits<T> SIGN = ONES - ONES / 2;
    constexpr Bits<T> INFINITE =
        sizeof(T) == 4 ? Bits<T>{0xff} << 23 : static_cast<Bits<T>>(u64{0x7ff} << 52);
    constexpr Bits<T> GREATEST = IS_WIDE_FLOAT<T> ? INFINITE : same_type<T, Bits<T>> ? ONES : ONES / 2;
    constexpr Bits<T> LEAST = IS_WIDE_FLOAT<T> ? SIGN | INFINITE : ~GREATEST;
    constexpr Bits<T> BITS = OP == ATOMIC_MAX    ? LEAST
                             : OP == ATOMIC_MIN  ? GREATEST
                             : OP == ATOMIC_AND  ? ONES
                             : OP == ATOMIC_FADD ? SIGN
                                                 : 0;
    return bit_cast<T>(BITS);
}

template <int OP, typename T>
DEVICE void update_cell(T *cell, Wide<T> value) {
    if constexpr (sizeof(T) == 2) {
        atomic_update<OP>(cell, from_float<T>(value));
    } else if constexpr (IS_WIDE_FLOAT<T> && OP != ATOMIC_FADD) {
        // An extreme only moves one way, so a value that would not change it now never will.
        const T seen = *const_cast<volatile T *>(cell);
        if (bit_cast<Bits<T>>(combine<OP>(seen, value)) != bit_cast<Bits<T>>(seen)) {
            atomic_update<OP>(cell, value);
        }
    } else {
        atomic_update<OP>(cell, value);
    }
}

// May combine the values of the warp's threads that have the same key. True in those that are left with a
// value. It uses pointer jumping: each thread points at the next with its key, and each round doubles the
// distance.
template <int OP, typename Key, typename T>
DEVICE bool combine_in_warp(Key key, bool takes_part, T &value) {
    // __match_any_sync is slow, so it runs only on a sign of contention: two neighbouring threads with the
    // same key.
    const bool as_neighbour = __shfl_xor_sync(WHOLE_WARP, key, 1) == key;
    if (!__any_sync(WHOLE_WARP, takes_part && as_neighbour)) {
        return takes_part;
    }
    const u32 thread = threadIdx.x % 32;
    const u32 peers = __match_any_sync(WHOLE_WARP, key);
    int next = takes_part ? __ffs(peers & ~1u << thread) - 1 : -1;
    while (__any_sync(WHOLE_WARP, next >= 0)) {
        const T other = __shfl_sync(WHOLE_WARP, value, next & 31);
        const int after = __shfl_sync(WHOLE_WARP, next, next & 31);
        if (next >= 0) {
            value = combine<OP>(value, other);
            next = after;
        }
    }
    return takes_part && __ffs(peers) - 1 == static_cast<int>(thread);
}

// Whole warps call visit(index or address, value), with NO_CELL for a lane that must touch none.
template <typename T, typename Visit>
DEVICE void for_each_value(const Call &call, Visit visit) {
    for (u64 first = u64{blockIdx.x} * (THREADS * BATCH); first < call.count;
         first += u64{gridDim.x} * (THREADS * BATCH)) {
        const u32 last = lesser(call.count - first, u64{THREADS * BATCH}) - 1;
        Lane lanes[BATCH];
        Bits<T> values[BATCH];
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            const u64 lane = first + lesser(i * THREADS + threadIdx.x, last);
            lanes[i] = call.fetch(lane);
            values[i] = load_once(global_pointer<const Bits<T>>(call.values) + lane);
        }
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            const u32 place = i * THREADS + threadIdx.x;
            const bool admitted = place <= last && call.admit(lanes[i], first + place, sizeof(T));
            visit(admitted ? static_cast<u64>(lanes[i].index) : NO_CELL, widen(bit_cast<T>(values[i])));
        }
    }
}

// Folds the copies of each cell into the first, by halves.
template <int OP, typename Sum>
DEVICE void fold_copies(Sum *sums, u32 cells, u32 copies) {
    for (u32 half = copies / 2; half > 0; half /= 2) {
        __syncthreads();
        for (u32 i = threadIdx.x; i < cells * half; i += THREADS) {
            Sum *sum = sums + i / half * copies + i % half;
            *sum = combine<OP>(*sum, sum[half]);
        }
    }
    __syncthreads();
}

template <int OP, typename T>
DEVICE void reduce_in_shared(const Call &call) {
    using Sum = Wide<T>;
    Sum *sums = &dynamic_shared<Sum>();
    const u32 cells = call.length;
    const u32 copies = call.copies;
    for (u32 i = threadIdx.x; i < cells * copies; i += THREADS) {
        sums[i] = identity<OP, Sum>();
    }
    __syncthreads();
    for_each_value<T>(call, [&](u64 index, Sum value) {
        const u32 cell = static_cast<u32>(index);
        bool updates = index != NO_CELL;
        if (copies < 32) {
            updates = combine_in_warp<OP>(cell, updates, value);
        }
        if (updates) {
            update_cell<OP>(sums + cell * copies + (threadIdx.x & (copies - 1)), value);
        }
    });
    fold_copies<OP>(sums, cells, copies);
    for (u32 cell = threadIdx.x; cell < cells; cell += THREADS) {
        const Sum sum = sums[cell * copies];
        if (bit_cast<Bits<Sum>>(sum) != bit_cast<Bits<Sum>>(identity<OP, Sum>())) {
            update_cell<OP>(call.cell<T>(cell), sum);
        }
    }
}

template <int OP, typename T>
DEVICE void reduce_in_global(const Call &call) {
    u64 start = 0;
    do {
        for_each_value<T>(call, [&](u64 index, Wide<T> value) {
            const bool takes_part = index != NO_CELL && (BY_ADDRESS || index - start < call.window);
            if (combine_in_warp<OP>(takes_part ? index : NO_CELL, takes_part, value)) {
                update_cell<OP>(call.cell<T>(index), value);
            }
        });
        start += call.window;
    } while (!BY_ADDRESS && start < call.length);
}

KERNEL(THREADS, 1) atomic_reduce_few(const Call call) {
    dispatch(REDUCE_OP, [&](auto operation) {
        reduce_in_shared<operation.OP, typename decltype(operation)::Type>(call);
    });
}

KERNEL(THREADS, 1) atomic_reduce_many(const Call call) {
    dispatch(REDUCE_OP, [&](auto operation) {
        reduce_in_global<operation.OP, typename decltype(operation)::Type>(call);
    });
}
