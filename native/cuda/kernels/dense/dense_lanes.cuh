// One thread's block of sums in strict f32, up to 8 by 16, and its reads of the factors, all of 16 bytes.
//
// Let lanes that differ in bit 1 read the same a, and those that differ in bit 0 the same b: those are the
// two patterns that shared memory serves for half a warp at once.
#pragma once

#include "element.cuh"

// A lane's lines of one factor, by four terms. LANES lanes share neighbouring lines between them.
template <int LINE_COUNT, int LANES, bool IS_K_MAJOR>
struct LaneLines {
    static constexpr int COUNT = LINE_COUNT;
    static constexpr bool K_MAJOR = IS_K_MAJOR;
    static_assert(COUNT % 4 == 0);

    int first;
    float values[4][COUNT];

    DEVICE LaneLines(int warp_first, int lane) : first(warp_first + (K_MAJOR ? lane : 4 * lane)) {
    }

    DEVICE int line(int i) const {
        return first + (K_MAJOR ? i * LANES : i / 4 * 4 * LANES + i % 4);
    }

    // Line i of a K-major factor, for the four terms from `term` on.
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
            if (K_MAJOR && t == 0) {
                load_line(from, term, i);
            } else if (!K_MAJOR && i % 4 == 0) {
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

template <typename LinesA, typename LinesB>
struct LaneSums {
    LinesA a;
    LinesB b;
    float sums[LinesA::COUNT][LinesB::COUNT] = {};

    DEVICE LaneSums(const LinesA &a_lines, const LinesB &b_lines) : a(a_lines), b(b_lines) {
    }

    DEVICE void add_column(int t, int j) {
#pragma unroll
        for (int i = 0; i < LinesA::COUNT; i++) {
            const int zigzag =
                j % 2 ? LinesA::COUNT - 1 - i : i; // each product shares a factor with the last
            sums[zigzag][j] = fmaf(a.values[t][zigzag], b.values[t][j], sums[zigzag][j]);
        }
    }

    template <typename FactorA, typename FactorB>
    DEVICE void add_four_terms(const FactorA &from_a, const FactorB &from_b, int term) {
        if constexpr (LinesA::K_MAJOR && LinesB::K_MAJOR) {
            a.load_term(from_a, term, 0);
#pragma unroll
            for (int j = 0; j < LinesB::COUNT; j++) {
                b.load_line(from_b, term, j);
#pragma unroll
                for (int t = 0; t < 4; t++) {
                    add_column(t, j);
                }
            }
        } else {
#pragma unroll
            for (int t = 0; t < 4; t++) {
                a.load_term(from_a, term, t);
                b.load_term(from_b, term, t);
#pragma unroll
                for (int j = 0; j < LinesB::COUNT; j++) {
                    add_column(t, j);
                }
            }
        }
    }

    // The lines of a are the m of `results`, and those of b its n.
    template <typename To>
    DEVICE void write(To &results) const {
        constexpr bool FOUR_N = To::ALONG_N && !LinesB::K_MAJOR;
        constexpr bool FOUR_M = !To::ALONG_N && !LinesA::K_MAJOR;
        constexpr int RUN = FOUR_M || FOUR_N ? 4 : 1;
#pragma unroll
        for (int i = 0; i < LinesA::COUNT; i += FOUR_M ? 4 : 1) {
#pragma unroll
            for (int j = 0; j < LinesB::COUNT; j += FOUR_N ? 4 : 1) {
                float run[RUN];
#pragma unroll
                for (int e = 0; e < RUN; e++) {
                    // Adding 0 makes a copy, so the sums need not lie in four consecutive registers for the
                    // vector store. That would put each sum in the same register bank as its factor.
                    run[e] = sums[i + e * FOUR_M][j + e * FOUR_N] + 0.0f;
                }
                store_floats(results.at(a.line(i), b.line(j)), run);
            }
        }
    }
};
