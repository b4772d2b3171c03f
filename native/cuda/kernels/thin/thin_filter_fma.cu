// The filter gradient of a thin layer, by FMA: any type and layout, at its best in f32. See thin_filter.cuh.
//
// A line is one filter row of one source channel. A role is ROLE_TARGETS target channels by ROLE_LINES lines
// by ROLE_TAPS filter columns. It takes four neighbouring pixels at a time, whose windows overlap, so that
// all its loads are 16 bytes wide and one of them feeds some 20 products. Neighbouring lanes differ in their
// lines, and share the target's values by broadcast.
#include "thin_filter.cuh"

constexpr int LINES = SLAB_SOURCES * R;
constexpr int LINE_ROLES = ceil_div(LINES, ROLE_LINES);
constexpr int TAP_ROLES = ceil_div(S, ROLE_TAPS);
constexpr int TARGET_ROLES = SLAB_TARGETS / ROLE_TARGETS;

static_assert(ROLES == LINE_ROLES * TAP_ROLES * TARGET_ROLES &&
                  SUMS == ROLE_TARGETS * ROLE_LINES * ROLE_TAPS && (TAP_ROLES == 1 || ROLE_TAPS % 4 == 0) &&
                  PATCH_PITCH % 4 == 0,
              "see filter.c");

static_assert((COLUMNS - 1) * Across::STEP + (TAP_ROLES * ROLE_TAPS - 1) * Across::GAP < PATCH_PITCH,
              "every role reads inside the input tile");

struct Engine {
    using Source = InputTile<float, SLAB_SOURCES>;

    using Stage = FilterStage<Planes<float>, Source>;

    int first_target;
    int line_offsets[ROLE_LINES];

    // Neighbouring roles take interleaved channels and lines, which keeps neighbouring lanes in different
    // banks.
    DEVICE static WeightPlace place(int role, int sum) {
        const int line = sum / ROLE_TAPS % ROLE_LINES * LINE_ROLES + role % LINE_ROLES;
        const int across = role / LINE_ROLES % TAP_ROLES * ROLE_TAPS + sum % ROLE_TAPS;
        const int target = sum / (ROLE_TAPS * ROLE_LINES) * TARGET_ROLES + role / (LINE_ROLES * TAP_ROLES);
        return {target, {line / R, line % R, across}};
    }

    DEVICE Engine() : first_target(place(threadIdx.x % ROLES, 0).target_channel) {
#pragma unroll
        for (int i = 0; i < ROLE_LINES; i++) {
            const Tap tap = place(threadIdx.x % ROLES, i * ROLE_TAPS).tap;
            line_offsets[i] = Source::tap_offset(lesser(tap.channel, SLAB_SOURCES - 1), tap.down, tap.across);
        }
    }

    DEVICE void multiply(float (&sums)[SUMS], const Stage &stage) const {
        if (threadIdx.x >= ROLES * TEAMS) {
            return;
        }
#pragma unroll 1
        for (u32 pixel = threadIdx.x / ROLES * 4; pixel < PIXELS; pixel += TEAMS * 4) {
            float targets[ROLE_TARGETS][4];
#pragma unroll
            for (int i = 0; i < ROLE_TARGETS; i++) {
                load_floats(targets[i], &stage.target.values[first_target + i * TARGET_ROLES][pixel]);
            }
            const float *window = &stage.source.values[Source::cell_offset(pixel / COLUMNS, pixel % COLUMNS)];
#pragma unroll
            for (int line = 0; line < ROLE_LINES; line++) {
                multiply_line(sums, targets, window + line_offsets[line], line);
            }
        }
    }

  private:
    DEVICE static void multiply_line(float (&sums)[SUMS], const float (&targets)[ROLE_TARGETS][4],
                                     const float *from, int line) {
        constexpr int QUADS = (3 * Across::STEP + (ROLE_TAPS - 1) * Across::GAP) / 4 + 1;
        float quads[QUADS][4]; // those that a dilation skips are never loaded
#pragma unroll
        for (int i = 0; i < QUADS; i++) {
            load_floats(quads[i], from + 4 * i);
        }
#pragma unroll
        for (int i = 0; i < 4 * ROLE_TAPS; i++) {
            const int pixel = i / ROLE_TAPS;
            const int tap = i % ROLE_TAPS;
            const int at = pixel * Across::STEP + tap * Across::GAP;
#pragma unroll
            for (int target = 0; target < ROLE_TARGETS; target++) {
                sums[(target * ROLE_LINES + line) * ROLE_TAPS + tap] +=
                    targets[target][pixel] * quads[at / 4][at % 4];
            }
        }
    }
};

KERNEL(THREADS, RESIDENT) thin_filter_fma(const Launch launch) {
    const Arguments arguments(launch);
    sum_parts<Engine>(arguments);
}

KERNEL(ADDING_WARPS * 32) thin_filter_add(const Launch launch) {
    const Arguments arguments(launch);
    add_parts<Engine>(arguments);
}
