// Layer norm and softmax over packed rows. MODE is an as_normalize_mode.
//
// LANES threads share a row: part of a warp, a warp, or the block. They pass over it three times, for its
// center, its spread and the result, and only the first pass goes to memory.
#include "epilogue.cuh"

enum {
    STANDARD,
    SOFTMAX
};
constexpr int THREADS = 32 * NUM_WARPS;
constexpr int ROWS = THREADS / LANES;
static_assert(LANES <= 32 || LANES == THREADS);

DEVICE float exponential(float a) {
    return sizeof(TypeOut) == 2 && !HAS_OUT2 ? quick_exp(a) : expf(a);
}

template <bool MAXIMUM>
DEVICE float join(float a, float b) {
    return MAXIMUM ? elementwise_max(a, b, 0.0f, 0.0f) : a + b;
}

// Joins term(x) over the row. All threads of the block call it.
template <bool MAXIMUM, typename Term>
DEVICE float join_row(const TypeA *row, i64 length, Term term) {
    __shared__ float by_warp[NUM_WARPS];
    float total = MAXIMUM ? negative_infinity() : 0.0f;
#pragma unroll 4
    for (i64 at = threadIdx.x % LANES * COUNT; at < length; at += LANES * COUNT) {
        float values[COUNT];
        load_floats(values, row + at);
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            total = join<MAXIMUM>(total, term(values[i]));
        }
    }
#pragma unroll
    for (int distance = lesser(LANES, 32) / 2; distance > 0; distance /= 2) {
        total = join<MAXIMUM>(total, __shfl_xor_sync(~0u, total, distance));
    }
    if constexpr (LANES > 32) {
        if (threadIdx.x % 32 == 0) {
            by_warp[threadIdx.x / 32] = total;
        }
        __syncthreads();
        total = by_warp[0];
#pragma unroll
        for (int warp = 1; warp < NUM_WARPS; warp++) {
            total = join<MAXIMUM>(total, by_warp[warp]);
        }
        __syncthreads();
    }
    return total;
}

KERNEL(THREADS) normalize(const Launch launch) {
    const Arguments arguments(launch);
    const Epilogue epilogue(arguments);
    const TypeA *a = arguments.a();
    const i64 rows = arguments.size(SIZE_ROWS);
    const i64 length = arguments.size(SIZE_LENGTH);
    const float count = static_cast<float>(length);
    begin_layer();
    for (i64 first = i64{arguments.block} * ROWS; first < rows; first += i64{arguments.blocks} * ROWS) {
        const i64 row = first + threadIdx.x / LANES;
        const i64 start = lesser(row, rows - 1) * length;
        const float joined = join_row<MODE == SOFTMAX>(a + start, length, [](float x) { return x; });
        const float center = MODE == SOFTMAX ? joined : joined / count;
        const float spread = join_row<false>(a + start, length, [&](float x) {
            return MODE == SOFTMAX ? exponential(x - center) : (x - center) * (x - center);
        });
        const float scale =
            1 /
            (MODE == SOFTMAX ? spread : sqrtf(spread / count + __uint_as_float(static_cast<u32>(EPSILON))));
        for (i64 at = threadIdx.x % LANES * COUNT; at < length && row < rows; at += LANES * COUNT) {
            float values[COUNT];
            load_floats(values, a + start + at);
#pragma unroll
            for (int i = 0; i < COUNT; i++) {
                values[i] = (MODE == SOFTMAX ? exponential(values[i] - center) : values[i] - center) * scale;
            }
            epilogue.finish<true>(values, start + at, static_cast<int>(at));
        }
    }
}
