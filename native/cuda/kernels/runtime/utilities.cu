// Making and checking the data of trials. native/device/utilities.h describes the arguments.
#include "element.cuh"
#include "slice.cuh"

// As in as_dtype, where all from I32 on are integers.
enum {
    F32,
    F16,
    BF16,
    F64,
    I32 = 6,
    I64 = 8,
    BOOL = 10
};
constexpr int THREADS = 256;

DEVICE i64 first_index() {
    return static_cast<i64>(blockIdx.x) * THREADS + threadIdx.x;
}

DEVICE i64 index_step() {
    return static_cast<i64>(gridDim.x) * THREADS;
}

DEVICE int integer_bytes(int dtype) {
    return dtype >= BOOL ? 1 : dtype >= I64 ? 8 : 4;
}

DEVICE u64 load_bits(const void *data, int dtype, i64 index) {
    switch (integer_bytes(dtype)) {
    case 1:
        return static_cast<const u8 *>(data)[index];
    case 4:
        return static_cast<const u32 *>(data)[index];
    default:
        return static_cast<const u64 *>(data)[index];
    }
}

DEVICE void store_bits(void *data, int dtype, i64 index, u64 bits) {
    switch (integer_bytes(dtype)) {
    case 1:
        static_cast<u8 *>(data)[index] = static_cast<u8>(bits);
        break;
    case 4:
        static_cast<u32 *>(data)[index] = static_cast<u32>(bits);
        break;
    default:
        static_cast<u64 *>(data)[index] = bits;
    }
}

DEVICE double load(const void *data, int dtype, i64 index) {
    switch (dtype) {
    case F16:
        return to_float(static_cast<const f16 *>(data)[index]);
    case BF16:
        return to_float(static_cast<const bf16 *>(data)[index]);
    case F64:
        return static_cast<const double *>(data)[index];
    default:
        return static_cast<const float *>(data)[index];
    }
}

DEVICE float rounded(float value, int dtype) {
    return dtype == F16    ? to_float(from_float<f16>(value))
           : dtype == BF16 ? to_float(from_float<bf16>(value))
                           : value;
}

DEVICE u64 mix(u64 value) {
    value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9ull;
    value = (value ^ (value >> 27)) * 0x94D049BB133111EBull;
    return value ^ (value >> 31);
}

struct FillRandom {
    void *data;
    i64 count;
    u64 seed;
    int dtype;
    float scale;
    u64 low, high;
};

extern "C" __global__ void fill_random(const FillRandom fill) {
    for (i64 i = first_index(); i < fill.count; i += index_step()) {
        const u64 random = mix(fill.seed + i * 0x9E3779B97F4A7C15ull);
        const int bits = static_cast<int>(random >> 40);
        const float value = fill.scale == 0 ? bits % 5 - 2 : (bits - (1 << 23)) * 0x1p-23f * fill.scale;
        if (fill.dtype >= I32) {
            store_bits(fill.data, fill.dtype, i, fill.low + random % (fill.high - fill.low + 1));
        } else if (fill.dtype == F32) {
            static_cast<float *>(fill.data)[i] = value;
        } else {
            static_cast<u16 *>(fill.data)[i] = fill.dtype == F16 ? pack_f16(value, 0) : pack_bf16(value, 0);
        }
    }
}

struct Difference {
    double squares, reference_squares;
    double largest, largest_reference;
    i64 largest_at, inexact, unwritten;

    DEVICE void add(const Difference &other) {
        squares += other.squares;
        reference_squares += other.reference_squares;
        largest_at = other.largest > largest ? other.largest_at : largest_at;
        largest = greater(largest, other.largest);
        largest_reference = greater(largest_reference, other.largest_reference);
        inexact += other.inexact;
        unwritten += other.unwritten;
    }
};

struct Compare {
    const void *data, *reference;
    Difference *results;
    i64 count, step, reference_step;
    int dtype, reference_dtype;
    Slice slice;
};

DEVICE Difference difference_at(const Compare &arguments, i64 sample) {
    const double infinity = __uint_as_float(0x7F800000);
    const i64 at = sample * arguments.step;
    if (arguments.dtype >= I32) {
        const bool differs =
            load_bits(arguments.data, arguments.dtype, at) !=
            load_bits(arguments.reference, arguments.dtype, sample * arguments.reference_step);
        return {0, 0, differs ? 1.0 : 0.0, 0, at, differs, 0};
    }
    const double got = load(arguments.data, arguments.dtype, arguments.slice.place(at));
    const double want =
        load(arguments.reference, arguments.reference_dtype, sample * arguments.reference_step);
    const double nearest = rounded(want, arguments.dtype);
    if ((got != got && want != want) || (got == nearest && fabs(got) == infinity)) {
        return {};
    }
    const double gap = fabs(got - want) < infinity ? fabs(got - want) : infinity;
    const double size = fabs(want) < infinity ? fabs(want) : 0;
    return {gap * gap, size * size, gap, size, at, got != nearest, 0};
}

extern "C" __global__ void compare(const Compare arguments) {
    __shared__ Difference parts[THREADS];
    Difference own = {};
    for (i64 i = first_index(); i * arguments.step < arguments.count; i += index_step()) {
        own.add(difference_at(arguments, i));
    }
    for (i64 i = first_index(); i < arguments.count && arguments.dtype < I32; i += index_step()) {
        const i64 at = arguments.slice.place(i);
        own.unwritten += arguments.dtype == F32 ? static_cast<const u32 *>(arguments.data)[at] == 0xFFFFFFFF
                                                : static_cast<const u16 *>(arguments.data)[at] == 0xFFFF;
    }
    parts[threadIdx.x] = own;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (int i = 1; i < THREADS; i++) {
            own.add(parts[i]);
        }
        arguments.results[blockIdx.x] = own;
    }
}

struct ReadAll {
    Vector<u32, 4> *data;
    i64 bytes;
};

extern "C" __global__ void read_all(const ReadAll buffer) {
    u32 any = 0;
#pragma unroll 4
    for (i64 i = first_index(); i < buffer.bytes / 16; i += index_step()) {
        const Vector<u32, 4> words = buffer.data[i];
        any |= words.items[0] | words.items[1] | words.items[2] | words.items[3];
    }
    if (any != 0) { // never, but the compiler must keep the loads
        buffer.data[0].items[0] = any;
    }
}
