// A tile's sums in strict f32. A warp is 8 by 4 lanes, and a lane keeps up to 8 by 16 sums in registers.
//
// All reads of shared memory are of 16 bytes. Lanes that differ in bit 1 read the same a, and those that
// differ in bit 0 the same b: the two patterns that the hardware serves for half a warp at once.
#pragma once

#include "dense_tile.cuh"

// A lane's COUNT lines of one factor, by four terms.
template <int COUNT, int LANES, bool DEEP>
struct LaneLines {
    int first;
    float values[4][COUNT];

    DEVICE LaneLines(int warp_first, int lane) : first(warp_first + (DEEP ? lane : 4 * lane)) {
    }

    DEVICE int line(int i) const {
        return first + (DEEP ? i * LANES : i / 4 * 4 * LANES + i % 4);
    }

    // Line i of a deep factor, for the four terms from `term` on.
    template <typename From>
    DEVICE void load_line(const From &from, int term, int i) {
        float four[4];
        load_floats(four, from.at(line(i), term));
#pragma unroll
        for (int t = 0; t < 4; t++) {
            values[t][i] = four[t];
        }
    }

    // Makes values[t] hold term + t. It is called for t from 0 to 3 in turn.
    template <typename From>
    DEVICE void load_term(const From &from, int term, int t) {
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            if (DEEP && t == 0) {
                load_line(from, term, i);
            } else if (!DEEP && i % 4 == 0) {
                float four[4];
                load_floats(four, from.at(line(i), term + t));
#pragma unroll
                for (int j = 0; j < 4; j++) {
                    values[t][i + j] = four[j];
                }
            }
        }
    }
};

template <bool A_DEEP, bool B_DEEP>
class FmaSums {
    static constexpr int LANE_M = WARP_M / 8;
    static constexpr int LANE_N = WARP_N / 4;
    // About 1,024 multiplications in the loop's body keep it in the instruction cache.
    static constexpr int UNROLL = lesser(DEPTH / 4, greater(1, 256 / (LANE_M * LANE_N)));
    static_assert(LANE_M % 4 == 0 && LANE_N % 4 == 0 && DEPTH % 4 == 0);

    LaneLines<LANE_M, 8, A_DEEP> a;
    LaneLines<LANE_N, 4, B_DEEP> b;
    float sums[LANE_M][LANE_N] = {};

    DEVICE void add_column(int t, int j) {
#pragma unroll
        for (int i = 0; i < LANE_M; i++) {
            const int zigzag = j % 2 ? LANE_M - 1 - i : i; // each product shares a factor with the last
            sums[zigzag][j] = fmaf(a.values[t][zigzag], b.values[t][j], sums[zigzag][j]);
        }
    }

    DEVICE void add_four_terms(const Stage<A_DEEP, B_DEEP> &stage, int term) {
        if constexpr (A_DEEP && B_DEEP) {
            a.load_term(stage.a, term, 0);
#pragma unroll
            for (int j = 0; j < LANE_N; j++) {
                b.load_line(stage.b, term, j);
#pragma unroll
                for (int t = 0; t < 4; t++) {
                    add_column(t, j);
                }
            }
        } else {
#pragma unroll
            for (int t = 0; t < 4; t++) {
                a.load_term(stage.a, term, t);
                b.load_term(stage.b, term, t);
#pragma unroll
                for (int j = 0; j < LANE_N; j++) {
                    add_column(t, j);
                }
            }
        }
    }

  public:
    DEVICE FmaSums()
        : a(warp_first_m(), (threadIdx.x & 1) | (threadIdx.x >> 1 & 6)),
          b(warp_first_n(), (threadIdx.x >> 1 & 1) | (threadIdx.x >> 3 & 2)) {
    }

    template <typename Meanwhile>
    DEVICE void add(const Stage<A_DEEP, B_DEEP> &stage, Meanwhile meanwhile) {
        meanwhile();
#pragma unroll UNROLL
        for (int term = 0; term < DEPTH; term += 4) {
            add_four_terms(stage, term);
        }
    }

    template <typename To>
    DEVICE void write(To &results) const {
        constexpr bool FOUR_N = To::ALONG_N && !B_DEEP;
        constexpr bool FOUR_M = !To::ALONG_N && !A_DEEP;
#pragma unroll
        for (int i = 0; i < LANE_M; i += FOUR_M ? 4 : 1) {
#pragma unroll
            for (int j = 0; j < LANE_N; j += FOUR_N ? 4 : 1) {
                float run[FOUR_M || FOUR_N ? 4 : 1];
#pragma unroll
                for (int e = 0; e < (FOUR_M || FOUR_N ? 4 : 1); e++) {
                    run[e] = sums[i + e * FOUR_M][j + e * FOUR_N];
                }
                store_floats(results.at(a.line(i), b.line(j)), run);
            }
        }
    }
};
