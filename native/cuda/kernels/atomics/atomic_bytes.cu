// The calls that see cells as bytes: load, store and compare-and-swap. A thread takes a lane.
#include "atomic_lanes.cuh"

template <int BYTES>
DEVICE void copy_words(u8 *to, const u8 *from, u64 bytes) {
    using Word = Vector<typename UnsignedOf<lesser(BYTES, 8)>::Type, greater(BYTES / 8, 1)>;
    for (u64 i = 0; i < bytes / BYTES; i++) {
        reinterpret_cast<Word *>(to)[i] = from ? reinterpret_cast<const Word *>(from)[i] : Word{};
    }
}

// In the widest words that both sides allow. A null source stands for zeros.
DEVICE void copy_cell(u8 *to, const u8 *from, u64 bytes) {
    const u64 low_bits = reinterpret_cast<u64>(to) | reinterpret_cast<u64>(from) | bytes;
    if (low_bits % 16 == 0) {
        copy_words<16>(to, from, bytes);
    } else if (low_bits % 8 == 0) {
        copy_words<8>(to, from, bytes);
    } else if (low_bits % 4 == 0) {
        copy_words<4>(to, from, bytes);
    } else if (low_bits % 2 == 0) {
        copy_words<2>(to, from, bytes);
    } else {
        copy_words<1>(to, from, bytes);
    }
}

KERNEL(256) atomic_load_lanes(const Call call) {
    call.for_each_lane<u8>([&](u64 lane, const u8 *cell) {
        const u64 offset = lane * call.cell_bytes;
        const u8 *other = call.values != 0 ? global_pointer<const u8>(call.values + offset) : nullptr;
        copy_cell(global_pointer<u8>(call.old + offset), cell ? cell : other, call.cell_bytes);
    });
}

KERNEL(256) atomic_store_lanes(const Call call) {
    call.for_each_lane<u8>([&](u64 lane, u8 *cell) {
        if (cell) {
            copy_cell(cell, global_pointer<const u8>(call.values + lane * call.cell_bytes), call.cell_bytes);
        }
    });
}

template <typename T>
DEVICE void swap_lanes(const Call &call) {
    call.for_each_lane<T>([&](u64 lane, T *cell) {
        const T expected = global_pointer<const T>(call.expected)[lane];
        const T desired = global_pointer<const T>(call.values)[lane];
        const T old = cell ? atomic_compare_swap(cell, expected, desired) : T{};
        if (call.old != 0) {
            global_pointer<T>(call.old)[lane] = old;
        }
    });
}

KERNEL(256) atomic_swap_lanes(const Call call) {
    if (call.cell_bytes == 1) {
        swap_lanes<u8>(call);
    } else if (call.cell_bytes == 2) {
        swap_lanes<u16>(call);
    } else if (call.cell_bytes == 4) {
        swap_lanes<u32>(call);
    } else {
        swap_lanes<u64>(call);
    }
}
