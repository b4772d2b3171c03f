// How the kernels of batched products cut them into square tiles, as in core/ops/matmul.h.
#pragma once

#include "epilogue.cuh"

// A tile's rows of a, or its columns of b. The factor's sizes start at FIRST, and ACROSS and ALONG are its
// axes that make the result and the sum.
template <typename T, int FIRST, int ACROSS, int ALONG>
struct Lines {
    using Type = T;

    static constexpr bool PACKED_ALONG =
        (FIXED_SIZES >> (FIRST + 1 + ALONG) & 1) && fixed_size(FIRST + 1 + ALONG) == 1;
    const T *corner;
    i64 across, along;
    int width;

    DEVICE Lines(const Arguments &arguments, const T *data, i64 batch, i64 start, int count)
        : across(arguments.size(FIRST + 1 + ACROSS)), along(arguments.size(FIRST + 1 + ALONG)), width(count) {
        corner = data + arguments.size(FIRST) + start * across;
#pragma unroll
        for (int d = 3; d >= 0; d--) {
            corner += batch % arguments.size(d) * arguments.size(FIRST + 1 + d);
            batch /= arguments.size(d);
        }
    }
};

using LinesOfA = Lines<TypeA, SIZE_A_OFFSET, 4, 5>;
using LinesOfB = Lines<TypeB, SIZE_B_OFFSET, 5, 4>;

struct Tile {
    LinesOfA a;
    LinesOfB b;
    i64 offset, left; // of its first result, and that one's column
};

template <int SIDE>
struct Product {
    i64 m, n, k, down, across, tiles;

    DEVICE explicit Product(const Arguments &arguments)
        : m(arguments.size(SIZE_M)), n(arguments.size(SIZE_N)), k(arguments.size(SIZE_K)),
          down(ceil_div(m, SIDE)), across(ceil_div(n, SIDE)),
          tiles(arguments.size(0) * arguments.size(1) * arguments.size(2) * arguments.size(3) * down *
                across) {
    }

    DEVICE Tile tile(const Arguments &arguments, i64 index) const {
        const i64 batch = index / across / down;
        const i64 top = index / across % down * SIDE;
        const i64 left = index % across * SIDE;
        return {LinesOfA(arguments, arguments.a(), batch, top, static_cast<int>(lesser(m - top, SIDE))),
                LinesOfB(arguments, arguments.b(), batch, left, static_cast<int>(lesser(n - left, SIDE))),
                (batch * m + top) * n + left, left};
    }
};
