// The filter gradient of a thin layer, on tensor cores: 16-bit types, at its best in NHWC. See
// thin_filter.cuh.
//
// The rows of A are the slab's target channels, and its columns 16 neighbouring pixels; it comes by ldmatrix.
// The columns of B are all the taps of all source channels. A lane's taps never change, so it gathers B from
// the input tile at offsets that it holds in registers. A team is one or more warps, each with TAP_TILES
// times 8 taps.
//
// Parameters: TAP_TILES, and VECTOR, the target channels of one load: 8 or 1.
#include "ptx_mma.cuh"
#include "thin_filter.cuh"

constexpr int TARGET_TILES = SLAB_TARGETS / 16;

static_assert(SUMS == TARGET_TILES * TAP_TILES * 4 && ROLES % 32 == 0 && ROLES * TEAMS == THREADS &&
                  COLUMNS % 16 == 0,
              "see filter.c");

// A piece of the target with its channels last, which arrives 16 bytes at a time. Rows are padded for
// ldmatrix.
template <int WIDTH>
struct Target {
    alignas(16) Element values[PIXELS][SLAB_TARGETS + 8];

    DEVICE void fill(const FilterLayer &layer, const Slab &slab, const HaloSequence::Origin &origin) {
        layer.for_target_columns<WIDTH, 1>(
            slab, origin, [&](int column, int channel, const Element *top, Index rows) {
#pragma unroll
                for (int i = 0; i < ROWS; i++) {
                    copy_async<16>(&values[i * COLUMNS + column][channel],
                                   layer.sequence.target.below(top, i), i < rows);
                }
            });
    }

    DEVICE void load(u32 (&a)[4], int channel, int pixel) const {
        const int lane = threadIdx.x % 32;
        load_matrices<true>(a, &values[pixel + lane / 16 * 8 + lane % 8][channel + (lane & 8)]);
    }
};

template <>
struct Target<1> : Planes<Element> {
    DEVICE void load(u32 (&a)[4], int channel, int pixel) const {
        const int lane = threadIdx.x % 32;
        load_matrices(a, &values[channel + lane % 16][pixel + lane / 16 * 8]);
    }
};

struct Engine {
    using Source = InputTile<Element, SLAB_SOURCES>;

    using Stage = FilterStage<Target<VECTOR>, Source>;

    int tap_offsets[TAP_TILES];

    DEVICE static WeightPlace place(int role, int sum) {
        const int tap = (role / 32 * TAP_TILES + sum / 4 % TAP_TILES) * 8 + role % 4 * 2 + sum % 2;
        return {sum / (4 * TAP_TILES) * 16 + sum % 4 / 2 * 8 + role % 32 / 4, Tap::numbered(tap)};
    }

    DEVICE Engine() {
        const int role = threadIdx.x % ROLES;
#pragma unroll
        for (int i = 0; i < TAP_TILES; i++) {
            const Tap tap =
                Tap::numbered(lesser((role / 32 * TAP_TILES + i) * 8 + role % 32 / 4, Source::TAPS - 1));
            tap_offsets[i] =
                Source::tap_offset(tap.channel, tap.down, tap.across) + Source::cell_offset(0, role % 4 * 2);
        }
    }

    DEVICE void multiply(float (&sums)[SUMS], const Stage &stage) const {
#pragma unroll 2
        for (u32 pixel = threadIdx.x / ROLES * 16; pixel < PIXELS; pixel += TEAMS * 16) {
            const Element *window =
                &stage.source.values[Source::cell_offset(pixel / COLUMNS, pixel % COLUMNS)];
            u32 b[TAP_TILES][2];
#pragma unroll
            for (int i = 0; i < TAP_TILES * 2; i++) {
                const Element *first = window + tap_offsets[i / 2] + Source::cell_offset(0, i % 2 * 8);
                b[i / 2][i % 2] = pair(first[0], first[Across::STEP]);
            }
#pragma unroll
            for (int tile = 0; tile < TARGET_TILES; tile++) {
                u32 a[4];
                stage.target.load(a, tile * 16, pixel);
#pragma unroll
                for (int i = 0; i < TAP_TILES; i++) {
                    multiply_add_at(sums, (tile * TAP_TILES + i) * 4, a, b[i]);
                }
            }
        }
    }

  private:
    DEVICE static void multiply_add_at(float (&sums)[SUMS], int at, const u32 (&a)[4], const u32 (&b)[2]) {
        float four[4] = {sums[at], sums[at + 1], sums[at + 2], sums[at + 3]};
        multiply_add(four, a, b, Element{});
#pragma unroll
        for (int i = 0; i < 4; i++) {
            sums[at + i] = four[i];
        }
    }
};

KERNEL(THREADS, RESIDENT) thin_filter_mma(const Launch launch) {
    const Arguments arguments(launch);
    sum_parts<Engine>(arguments);
}

KERNEL(ADDING_WARPS * 32) thin_filter_add(const Launch launch) {
    const Arguments arguments(launch);
    add_parts<Engine>(arguments);
}
