// What the kernels of attention share: the operands of one tile, as in core/ops/attention.h, and the running
// softmax of a row.
#pragma once

#include "layer.cuh"

constexpr bool HAS_BIAS = PRESENT_OPERANDS >> OPERAND_BIAS & 1;
constexpr bool HAS_KEEP = PRESENT_OPERANDS >> OPERAND_KEEP & 1;
constexpr bool HIDES_FULLY = static_cast<u32>(FILL) == 0xFF800000; // minus infinity
// Then products stay unscaled, and Softmax folds the scale into its own factor.
constexpr bool SCALES_LATE = !HAS_BIAS && (HIDES_FULLY || (!HAS_KEEP && !BANDED));
constexpr int SLICES = ceil_div(VALUE_HEAD, COLUMNS);
enum {
    GUARD_NONE,
    GUARD_EMPTY,
    GUARD_NAN
};

// One head's matrix in an operand.
template <typename T, typename Index>
struct Matrix {
    T *start;
    Index row_stride, column_stride;

    DEVICE T *row(Index index) const {
        return start + index * row_stride;
    }
};

template <typename Index>
struct Range {
    Index first, end;
};

// Tiles go by slices of the values' columns, then by runs of TILE_QUERIES queries, then by heads, so that
// blocks that run together read the same keys.
template <typename Index, int TILE_QUERIES>
struct Tile {
    Index queries, keys, first_query;
    Index band_first, band_end; // of key - query
    int first_column;
    Index batch[3];
    Matrix<const TypeA, Index> q, k, v;
    Matrix<TypeA, Index> out;
    Matrix<const TypeBias, Index> bias;
    Matrix<const TypeKeep, Index> keep;

    DEVICE static u64 count(const Arguments &arguments) {
        const u64 heads = arguments.size(0) * arguments.size(1) * arguments.size(2);
        return heads * ceil_div(arguments.size(SIZE_QUERIES), TILE_QUERIES) * SLICES;
    }

    DEVICE Tile(const Arguments &arguments, Index number)
        : queries(arguments.size(SIZE_QUERIES)), keys(arguments.size(SIZE_KEYS)),
          band_first(arguments.size(SIZE_BAND_FIRST) - queries),
          band_end(arguments.size(SIZE_BAND_END) - queries), first_column(number % SLICES * COLUMNS) {
        const Index runs = ceil_div(queries, TILE_QUERIES);
        first_query = number / SLICES % runs * TILE_QUERIES;
        number = number / SLICES / runs;
#pragma unroll
        for (int d = 2; d >= 0; d--) {
            const Index length = arguments.size(d);
            batch[d] = number % length;
            number /= length;
        }
        locate<OPERAND_A, SIZE_Q_OFFSET>(q, arguments);
        locate<OPERAND_B, SIZE_K_OFFSET>(k, arguments);
        locate<OPERAND_V, SIZE_V_OFFSET>(v, arguments);
        locate<OPERAND_OUT, SIZE_OUT_OFFSET>(out, arguments);
        locate<OPERAND_BIAS, SIZE_BIAS_OFFSET>(bias, arguments);
        locate<OPERAND_KEEP, SIZE_KEEP_OFFSET>(keep, arguments);
    }

    template <int OPERAND, int AT, typename T>
    DEVICE void locate(Matrix<T, Index> &matrix, const Arguments &arguments) const {
        if constexpr (PRESENT_OPERANDS >> OPERAND & 1) {
            Index offset = arguments.size(AT);
#pragma unroll
            for (int d = 0; d < 3; d++) {
                offset += batch[d] * static_cast<Index>(arguments.size(AT + 1 + d));
            }
            matrix = {arguments.operand<OPERAND, T>() + offset, static_cast<Index>(arguments.size(AT + 4)),
                      static_cast<Index>(arguments.size(AT + 5))};
        }
    }

    DEVICE Range<Index> band_of(Index query) const {
        return {greater(query + band_first, Index{0}), lesser(query + band_end, keys)};
    }

    // The steps of KEYS keys that can change the tile's results.
    DEVICE Range<Index> steps() const {
        if constexpr (SKIPS) {
            const Range<Index> top = band_of(first_query);
            const Range<Index> bottom = band_of(lesser(first_query + TILE_QUERIES, queries) - 1);
            if (HIDES_FULLY || (top.first < top.end && bottom.first < bottom.end)) {
                const Index first = top.first / KEYS;
                return {first, top.first < bottom.end ? ceil_div(bottom.end, KEYS) : first};
            }
        }
        return {0, ceil_div(keys, KEYS)};
    }

    // Whether all keys of the step exist, and are in the band of each query.
    DEVICE bool is_inner(Index step) const {
        const Index first = step * KEYS;
        return first + KEYS <= keys && (!BANDED || (first - first_query - (TILE_QUERIES - 1) >= band_first &&
                                                    first + KEYS - first_query <= band_end));
    }

    // The score, from the product of a query and a key that both exist.
    template <bool IN_BAND>
    DEVICE float score(float product, Index query, Index key) const {
        bool visible = IN_BAND || !BANDED || (key - query >= band_first && key - query < band_end);
        if constexpr (HAS_KEEP) {
            visible &= keep.row(query)[key * keep.column_stride] != TypeKeep{};
        }
        if constexpr (!SCALES_LATE) {
            product *= __int_as_float(SCALE);
        }
        if (!visible) {
            product = (REPLACES || HIDES_FULLY ? 0.0f : product) + __int_as_float(FILL);
        }
        if constexpr (HAS_BIAS) {
            product += __int_as_float(BIAS_SCALE) * to_float(bias.row(query)[key * bias.column_stride]);
        }
        return product;
    }
};

// A row's largest score so far, and the sum of this thread's weights relative to that.
struct Softmax {
    float largest = negative_infinity(), sum = 0.0f;
    float shift = 0.0f;

    // A mask may add the lowest float, which would overflow if it were scaled before the largest is taken
    // off.
    DEVICE float weight(float score) const {
        if constexpr (!SCALES_LATE) {
            return fast_exp2((score - shift) * LOG2_E);
        } else {
            const float factor = __int_as_float(SCALE) * LOG2_E;
            return fast_exp2(fmaf(score, factor, -shift * factor));
        }
    }

    // Takes in a step's largest score, and gives the factor for what has been summed before.
    DEVICE float advance(float step_largest) {
        const float before = largest;
        largest = fmaxf(largest, step_largest);
        // While all scores are minus infinity, taking that off would give NaN.
        shift = largest == negative_infinity() ? 0.0f : largest;
        const float kept = before == largest ? 1.0f : weight(before);
        sum *= kept;
        return kept;
    }
};

// A result, from its weighted sum of values and the whole row's sum of weights.
struct Divisor {
    float inverse;
    bool gives_zero;

    DEVICE Divisor(float sum, bool has_keys)
        : inverse(1.0f / sum), gives_zero(!(sum > 0.0f) && (GUARD == GUARD_NAN || !has_keys ||
                                                            (GUARD == GUARD_EMPTY && sum == 0.0f))) {
    }

    DEVICE float operator()(float weighted) const {
        return gives_zero ? 0.0f : weighted * inverse;
    }
};

// Over the LANES neighbouring lanes that share a row.
template <int LANES>
DEVICE float largest_of_row(float value) {
#pragma unroll
    for (int distance = 1; distance < LANES; distance *= 2) {
        value = fmaxf(value, __shfl_xor_sync(0xFFFFFFFFu, value, distance));
    }
    return value;
}

template <int LANES>
DEVICE float sum_of_row(float value) {
#pragma unroll
    for (int distance = 1; distance < LANES; distance *= 2) {
        value += __shfl_xor_sync(0xFFFFFFFFu, value, distance);
    }
    return value;
}
