// Batched products of two strided matrices, as in attention; weights go to the convolution kernels instead.
// A block makes a tile of 64 by 64 through shared memory, 4 by 4 in each thread, in f32 with no tensor cores.
#include "epilogue.cuh"

constexpr int THREADS = 256;
constexpr int TILE = 64;
constexpr int DEPTH = 16;
constexpr int OWN = 4;
constexpr int ITEMS = TILE * DEPTH / THREADS;
static_assert(THREADS == 32 * NUM_WARPS);

struct alignas(16) Slab {
    float values[DEPTH][TILE + OWN];
};

// A factor whose sizes start at FIRST. ACROSS and ALONG are its axes that make the result and the sum.
template <typename T, int FIRST, int ACROSS, int ALONG>
struct Factor {
    static constexpr bool PACKED_ALONG =
        (FIXED_SIZES >> (FIRST + 1 + ALONG) & 1) && fixed_size(FIRST + 1 + ALONG) == 1;
    const T *corner;
    i64 across, along, width;
    float held[ITEMS];

    DEVICE Factor(const Arguments &arguments, const T *data, i64 batch, i64 start, i64 length)
        : across(arguments.size(FIRST + 1 + ACROSS)), along(arguments.size(FIRST + 1 + ALONG)),
          width(length - start) {
        corner = data + arguments.size(FIRST) + start * across;
#pragma unroll
        for (int d = 3; d >= 0; d--) {
            corner += batch % arguments.size(d) * arguments.size(FIRST + 1 + d);
            batch /= arguments.size(d);
        }
    }

    DEVICE static int index_across(int item) {
        const int at = item * THREADS + threadIdx.x;
        return PACKED_ALONG ? at / DEPTH : at % TILE;
    }

    DEVICE static int index_along(int item) {
        const int at = item * THREADS + threadIdx.x;
        return PACKED_ALONG ? at % DEPTH : at / TILE;
    }

    DEVICE void fetch(i64 first, i64 k) {
#pragma unroll
        for (int item = 0; item < ITEMS; item++) {
            const i64 step = first + index_along(item);
            const bool valid = index_across(item) < width && step < k;
            held[item] = valid ? to_float(corner[index_across(item) * across + step * along]) : 0.0f;
        }
    }

    DEVICE void put(Slab &slab) const {
#pragma unroll
        for (int item = 0; item < ITEMS; item++) {
            slab.values[index_along(item)][index_across(item)] = held[item];
        }
    }
};

DEVICE void multiply(float (&sums)[OWN][OWN], const Slab &left, const Slab &right, int row, int column) {
#pragma unroll
    for (int step = 0; step < DEPTH; step++) {
        float a[OWN], b[OWN];
        load_floats(a, &left.values[step][row]);
        load_floats(b, &right.values[step][column]);
#pragma unroll
        for (int i = 0; i < OWN * OWN; i++) {
            sums[i / OWN][i % OWN] += a[i / OWN] * b[i % OWN];
        }
    }
}

KERNEL(THREADS) matmul(const Arguments arguments) {
    __shared__ Slab left, right;
    const Epilogue epilogue(arguments);
    const i64 m = arguments.size(SIZE_M);
    const i64 n = arguments.size(SIZE_N);
    const i64 k = arguments.size(SIZE_K);
    const i64 down = ceil_div(m, TILE);
    const i64 across = ceil_div(n, TILE);
    const i64 tiles =
        arguments.size(0) * arguments.size(1) * arguments.size(2) * arguments.size(3) * down * across;
    const int row = threadIdx.x / (TILE / OWN) * OWN;
    const int column = threadIdx.x % (TILE / OWN) * OWN;
    begin_layer();
    for (i64 tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
        const i64 batch = tile / across / down;
        const i64 top = tile / across % down * TILE;
        const i64 start = tile % across * TILE;
        Factor<TypeA, SIZE_A_OFFSET, 4, 5> a(arguments, arguments.a(), batch, top, m);
        Factor<TypeB, SIZE_B_OFFSET, 5, 4> b(arguments, arguments.b(), batch, start, n);
        float sums[OWN][OWN] = {};
        a.fetch(0, k);
        b.fetch(0, k);
        for (i64 first = 0; first < k; first += DEPTH) {
            a.put(left);
            b.put(right);
            __syncthreads();
            a.fetch(first + DEPTH, k);
            b.fetch(first + DEPTH, k);
            multiply(sums, left, right, row, column);
            __syncthreads();
        }
#pragma unroll
        for (int i = 0; i < OWN * OWN; i++) {
            const i64 y = top + row + i / OWN;
            const i64 x = start + column + i % OWN;
            if (y < m && x < n) {
                epilogue.finish_one(sums[i / OWN][i % OWN], (batch * m + y) * n + x, static_cast<int>(x));
            }
        }
    }
}
