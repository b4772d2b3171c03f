// Layer norm and softmax over packed rows. MODE is an as_normalize_mode.
//
// LANES threads share a row: part of a warp, a warp, or the block. They pass over it three times, for its
// center, its spread and the result, and only the first pass goes to memory. With a split, a block takes
// a part of a row, and normalize_measure has left the center and spread of each in the workspace.
#include "epilogue.cuh"
#include "parts.cuh"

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

// All threads of the block call it.
template <bool MAXIMUM>
DEVICE float join_lanes(float total) {
    __shared__ float by_warp[NUM_WARPS];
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

// Joins term(x) over the row.
template <bool MAXIMUM, typename Term>
DEVICE float join_row(const TypeA *row, i64 length, Term term) {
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
    return join_lanes<MAXIMUM>(total);
}

// The maximum and the sum of exponentials, or the mean and the sum of squares about it.
struct Statistics {
    float center, spread;
};

DEVICE Statistics measure(const TypeA *row, i64 length) {
    const float joined = join_row<MODE == SOFTMAX>(row, length, [](float x) { return x; });
    const float center = MODE == SOFTMAX ? joined : joined / static_cast<float>(length);
    return {center, join_row<false>(row, length, [&](float x) {
                return MODE == SOFTMAX ? exponential(x - center) : (x - center) * (x - center);
            })};
}

// Only a row that has a whole block is cut. Its last parts may be empty.
struct Cut {
    i64 rows, length;
    int parts;
    i64 part_length;

    DEVICE Cut(const Arguments &arguments, bool has_split)
        : rows(arguments.size(SIZE_ROWS)), length(arguments.size(SIZE_LENGTH)),
          parts(ROWS == 1 && has_split ? count_parts(arguments, rows) : 1),
          part_length(parts == 1 ? length : round_up(ceil_div(length, parts), LANES * COUNT)) {
    }

    DEVICE i64 length_of(int part) const {
        return lesser(length - part * part_length, part_length);
    }

    template <bool MAXIMUM, typename Term>
    DEVICE float join_parts(const Statistics *by_part, Term term) const {
        float total = MAXIMUM ? negative_infinity() : 0.0f;
        for (int part = threadIdx.x; part < parts && length_of(part) > 0; part += THREADS) {
            total = join<MAXIMUM>(total, term(by_part[part], static_cast<float>(length_of(part))));
        }
        return join_lanes<MAXIMUM>(total);
    }

    // In a softmax, a part that is all masked has a spread of NaN, and adds nothing.
    DEVICE Statistics of_row(const Statistics *by_part) const {
        const float center = join_parts<MODE == SOFTMAX>(by_part, [&](Statistics part, float count) {
            return MODE == SOFTMAX ? part.center : part.center * (count / static_cast<float>(length));
        });
        return {center, join_parts<false>(by_part, [&](Statistics part, float count) {
                    const float apart = part.center - center;
                    return MODE == STANDARD                     ? part.spread + count * apart * apart
                           : part.center == negative_infinity() ? 0.0f
                                                                : part.spread * exponential(apart);
                })};
    }
};

KERNEL(THREADS) normalize_measure(const Launch launch) {
    const Arguments arguments(launch);
    const TypeA *a = arguments.a();
    const Cut cut(arguments, true);
    begin_layer();
    for (int index = arguments.block; cut.parts > 1 && index < cut.rows * cut.parts;
         index += arguments.blocks) {
        const int part = index % cut.parts;
        const Statistics own =
            measure(a + index / cut.parts * cut.length + part * cut.part_length, cut.length_of(part));
        if (threadIdx.x == 0) {
            arguments.workspace<Statistics>()[index] = own;
        }
    }
}

DEVICE void write_rows(const Arguments &arguments, bool has_split) {
    const Epilogue epilogue(arguments);
    const TypeA *a = arguments.a();
    const Cut cut(arguments, has_split);
    const bool is_cut = cut.parts > 1;
    const float count = static_cast<float>(cut.length);
    begin_layer();
    for (i64 index = i64{arguments.block} * ROWS; index < cut.rows * cut.parts;
         index += i64{arguments.blocks} * ROWS) {
        const i64 row = is_cut ? static_cast<int>(index) / cut.parts : index + threadIdx.x / LANES;
        const int part = is_cut ? static_cast<int>(index) % cut.parts : 0;
        const i64 start = lesser(row, cut.rows - 1) * cut.length;
        const auto [center, spread] = is_cut ? cut.of_row(arguments.workspace<Statistics>() + row * cut.parts)
                                             : measure(a + start, cut.length);
        const float scale =
            1 /
            (MODE == SOFTMAX ? spread : sqrtf(spread / count + __uint_as_float(static_cast<u32>(EPSILON))));
        const i64 first = part * cut.part_length;
        const i64 end = is_cut ? first + cut.length_of(part) : cut.length;
        for (i64 at = first + threadIdx.x % LANES * COUNT; at < end && row < cut.rows; at += LANES * COUNT) {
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

KERNEL(THREADS) normalize(const Launch launch) {
    write_rows(Arguments(launch), false);
}

KERNEL(THREADS) normalize_parts(const Launch launch) {
    write_rows(Arguments(launch), true);
}
