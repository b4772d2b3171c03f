// A tile's sums on tensor cores: 16 terms an instruction in f16 and bf16, 8 in tf32. The instruction is
// mma.sync or, if WARPGROUPS, wgmma, which reads b from shared memory itself and runs beside the next copies.
#pragma once

#include "dense_tile.cuh"
#include "ptx_dense.cuh"
#include "ptx_mma.cuh"

// Tensor cores truncate a float to tf32. Growing it first by 3/8 to 3/4 of the last kept place takes the bias
// away in one instruction, changes no value that tf32 holds exactly, and keeps NaN and infinity.
DEVICE u32 unbias_for_tf32(u32 bits) {
    return __float_as_uint(__uint_as_float(bits) * (1.0f + 0.75f / 2048));
}

// B_ROUNDED says that b holds tf32 values already. wgmma truncates b in any case.
template <bool A_K_MAJOR, bool B_K_MAJOR, bool B_ROUNDED>
class MmaSums {
    static constexpr bool TF32 = PRECISION == PRECISION_TF32;
    static constexpr int TERMS = 2 * CHUNK;
    static constexpr int BLOCKS_M = WARP_M / 16;
    static constexpr int BLOCKS_N = WARP_N / 8;
    // ldmatrix cannot transpose 32-bit elements. Where that would be needed, a lane reads two neighbouring
    // lines, and uses them as the two rows of its fragment, which are nominally 8 apart.
    static constexpr bool PAIRED_LINES = TF32 && !A_K_MAJOR;
    static_assert(WARP_M % 16 == 0 && WARP_N % 16 == 0 && DEPTH % TERMS == 0);

    struct Fragments {
        u32 a[BLOCKS_M][4];
        u32 b[BLOCKS_N / 2][4]; // two blocks each
    };

    float sums[BLOCKS_M][4 * BLOCKS_N] = {};

    // Four 8-line matrices. Those of a go down the lines first, those of b along the terms first.
    template <bool LINES_FIRST, typename From>
    DEVICE static void load_square(u32 (&to)[4], const From &from, int line, int term) {
        const int lane = threadIdx.x % 32;
        if constexpr (From::K_MAJOR || !TF32) {
            line += (LINES_FIRST ? lane / 8 % 2 : lane / 16) * 8 + (From::K_MAJOR ? lane % 8 : 0);
            term += (LINES_FIRST ? lane / 16 : lane / 8 % 2) * CHUNK + (From::K_MAJOR ? 0 : lane % 8);
            load_matrices<!From::K_MAJOR>(to, from.at(line, term));
        } else if constexpr (LINES_FIRST) {
#pragma unroll
            for (int half = 0; half < 2; half++) {
                float pair[2];
                load_floats(pair, from.at(line + lane / 4 * 2, term + lane % 4 + 4 * half));
                to[2 * half] = __float_as_uint(pair[0]);
                to[2 * half + 1] = __float_as_uint(pair[1]);
            }
        } else {
#pragma unroll
            for (int i = 0; i < 4; i++) {
                to[i] = __float_as_uint(
                    to_float(*from.at(line + lane / 4 + i / 2 * 8, term + lane % 4 + i % 2 * 4)));
            }
        }
    }

    DEVICE static void load(Fragments &to, const Stage<A_K_MAJOR, B_K_MAJOR> &stage, int term) {
#pragma unroll
        for (int i = 0; i < BLOCKS_M; i++) {
            load_square<true>(to.a[i], stage.a, warp_first_m() + 16 * i, term);
        }
#pragma unroll
        for (int j = 0; j < BLOCKS_N / 2; j++) {
            load_square<false>(to.b[j], stage.b, warp_first_n() + 16 * j, term);
        }
    }

    template <int COUNT>
    DEVICE static void unbias(u32 (&squares)[COUNT][4]) {
#pragma unroll
        for (int i = 0; i < 4 * COUNT; i++) {
            squares[i / 4][i % 4] = unbias_for_tf32(squares[i / 4][i % 4]);
        }
    }

    DEVICE void multiply(Fragments &from) {
        if constexpr (TF32) {
            unbias(from.a);
        }
        if constexpr (TF32 && !B_ROUNDED) {
            unbias(from.b);
        }
#pragma unroll
        for (int i = 0; i < BLOCKS_M; i++) {
#pragma unroll
            for (int step = 0; step < BLOCKS_N; step++) {
                const int j = i % 2 ? BLOCKS_N - 1 - step : step;
                const u32 b[2] = {from.b[j / 2][j % 2 * 2], from.b[j / 2][j % 2 * 2 + 1]};
                multiply_add(reinterpret_cast<float(&)[4]>(sums[i][4 * j]), from.a[i], b, Element{});
            }
        }
    }

    template <typename Meanwhile>
    DEVICE void add_by_warps(const Stage<A_K_MAJOR, B_K_MAJOR> &stage, Meanwhile meanwhile) {
        Fragments fragments[2];
        load(fragments[0], stage, 0);
        meanwhile();
#pragma unroll
        for (int i = 0; i < DEPTH / TERMS; i++) {
            if (i + 1 < DEPTH / TERMS) {
                load(fragments[(i + 1) % 2], stage, (i + 1) * TERMS);
            }
            multiply(fragments[i % 2]);
        }
    }

    DEVICE void pin_sums() {
#pragma unroll
        for (int i = 0; i < BLOCKS_M * 4 * BLOCKS_N; i++) {
            pin(sums[i / (4 * BLOCKS_N)][i % (4 * BLOCKS_N)]);
        }
    }

    template <typename Meanwhile>
    DEVICE void add_by_warpgroups(const Stage<A_K_MAJOR, B_K_MAJOR> &stage, Meanwhile meanwhile) {
        constexpr int SQUARES = DEPTH / TERMS * BLOCKS_M;
        u32 a[SQUARES][4];
#pragma unroll
        for (int i = 0; i < SQUARES; i++) {
            load_square<true>(a[i], stage.a, warp_first_m() + i % BLOCKS_M * 16, i / BLOCKS_M * TERMS);
        }
        if constexpr (TF32) {
            unbias(a);
        }
#pragma unroll
        for (int i = 0; i < 4 * SQUARES; i++) {
            pin(a[i / 4][i % 4]);
        }
        pin_sums();
        begin_products();
#pragma unroll
        for (int i = 0; i < SQUARES; i++) {
            start_register_product<Element>(sums[i % BLOCKS_M], a[i],
                                            stage.b.descriptor(i / BLOCKS_M * TERMS));
        }
        commit_products();
        meanwhile();
        wait_for_products<0>();
        pin_sums();
    }

  public:
    // `meanwhile` runs where the warp would otherwise wait.
    template <typename Meanwhile>
    DEVICE void add(const Stage<A_K_MAJOR, B_K_MAJOR> &stage, Meanwhile meanwhile) {
        if constexpr (WARPGROUPS) {
            add_by_warpgroups(stage, meanwhile);
        } else {
            add_by_warps(stage, meanwhile);
        }
    }

    template <typename To>
    DEVICE void write(To &results) const {
        const int lane = threadIdx.x % 32;
        const int first_m = warp_first_m() + lane / 4 * (PAIRED_LINES ? 2 : 1);
        const int first_n = warp_first_n() + lane % 4 * 2;
#pragma unroll
        for (int block = 0; block < BLOCKS_M * BLOCKS_N; block++) {
            const float *four = &sums[block / BLOCKS_N][block % BLOCKS_N * 4];
            const int m = first_m + block / BLOCKS_N * 16;
            const int n = first_n + block % BLOCKS_N * 8;
#pragma unroll
            for (int half = 0; half < 2; half++) {
                if constexpr (To::ALONG_N) {
                    const float pair[2] = {four[2 * half], four[2 * half + 1]};
                    store_floats(results.at(m + half * (PAIRED_LINES ? 1 : 8), n), pair);
                } else if constexpr (PAIRED_LINES) {
                    const float pair[2] = {four[half], four[half + 2]};
                    store_floats(results.at(m, n + half), pair);
                } else {
                    *results.at(m, n + half) = four[half];
                    *results.at(m + 8, n + half) = four[half + 2];
                }
            }
        }
    }
};
