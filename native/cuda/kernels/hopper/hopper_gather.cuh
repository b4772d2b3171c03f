// Copies the pixels of a run into the rows of a matrix in shared memory, with zeros for padding.
#pragma once

#include "hopper_sequence.cuh"
#include "hopper_taps.cuh"

// The ROWS rows are dealt out to WARPS warps, 8 at a time. Each lane works out the pixels of a few of its
// warp's rows and shuffles them to the lanes that copy them, so that a copy of 512 bytes costs a warp four or
// five instructions.
template <int ROWS, int WARPS>
class Gather {
    static constexpr int OWN = ceil_div(ROWS, WARPS * 32);

    int warp;
    Position positions[OWN];
    int pixels[OWN];

    // For warp 0, the matrix's row that is the warp's row `index`.
    DEVICE static constexpr int row_of(int index) {
        return index / 8 * (8 * WARPS) + index % 8;
    }

    // Eight channels of a pixel, of which those from `left` on are zeros, as all are if the pixel is
    // negative. What follows a pixel's last channel in memory is never read, so it may be anything.
    template <int PITCH, int PIECE, bool ALL_OR_NONE>
    DEVICE static void copy_vector(u8 *to, const Element *from, int pixel, int left) {
        if constexpr (ALL_OR_NONE && PIECE == VECTOR) {
            copy_indexed_async<PITCH * 2>(to, from, pixel | (left > 0 ? 0 : -1));
        } else {
            const Element *first = from + static_cast<i64>(greater(pixel, 0)) * PITCH;
            const int bytes = pixel < 0 ? 0 : left * 2;
#pragma unroll
            for (int i = 0; i < VECTOR; i += PIECE) {
                copy_async_part<PIECE * 2>(to + i * 2, first + i,
                                           lesser(greater(bytes - i * 2, 0), PIECE * 2));
            }
        }
    }

  public:
    template <typename AnySequence>
    DEVICE Gather(const AnySequence &sequence, u32 run, int warp_among_these) : warp(warp_among_these) {
#pragma unroll
        for (int i = 0; i < OWN; i++) {
            positions[i] = sequence.at(run, warp * 8 + row_of(i * 32 + lane_index()));
        }
    }

    // The rows from `count` on become zeros.
    DEVICE void keep_rows(int count) {
#pragma unroll
        for (int i = 0; i < OWN; i++) {
            if (warp * 8 + row_of(i * 32 + lane_index()) >= count) {
                positions[i].image = 0x7FFFFFFF;
            }
        }
    }

    // Calls visit(position) for those of the first COUNT rows that this lane follows.
    template <int COUNT, typename Visit>
    DEVICE void for_each_position(Visit visit) const {
#pragma unroll
        for (int i = 0; i < OWN; i++) {
            if (warp * 8 + row_of(i * 32 + lane_index()) < COUNT) {
                visit(positions[i]);
            }
        }
    }

    DEVICE void set_window(const Images &images, const Window &window) {
#pragma unroll
        for (int i = 0; i < OWN; i++) {
            const int row = positions[i].row * window.row_stride + window.top;
            const int column =
                source_column(positions[i].column * window.column_stride + window.left, images.w);
            const bool exists =
                (positions[i].image < images.count) & inside(row, images.h) & inside(column, images.w);
            pixels[i] = exists ? (positions[i].image * images.h + row) * images.w + column : -1;
        }
    }

    // Starts the copies of the first COUNT rows, into PANELS matrices of WIDTH channels that follow each
    // other. Together they are chunk number `chunk` of a group's channels. The pixels are PITCH apart, and
    // aligned to PIECE elements.
    template <int WIDTH, int PANELS, int PITCH, int GROUP_CHANNELS, int COUNT = ROWS, int PIECE = VECTOR>
    DEVICE void copy(u8 *matrix, const Element *tensor, int group, int chunk) const {
        using Layout = Swizzled<WIDTH>;
        constexpr int ROWS_PER_COPY = 32 / Layout::VECTORS;
        const int vector = lane_index() % Layout::VECTORS;
        const int lane_row = lane_index() / Layout::VECTORS;
        const int channel = chunk * PANELS * WIDTH + vector * VECTOR;
        const Element *from = tensor + (group * GROUP_CHANNELS + channel);
#pragma unroll
        for (int first = 0; row_of(first) < COUNT; first += ROWS_PER_COPY) {
            const int pixel = __shfl_sync(~0u, pixels[first / 32], first % 32 + lane_row);
            // The swizzle repeats every 8 rows, so the compiler needs only two offsets in registers, and
            // constants for the rest.
            const int base_row = row_of(first / 8 * 8);
            const int own_row = warp * 8 + row_of(first % 8 + lane_row);
            const bool always = (WARPS - 1) * 8 + row_of(first + ROWS_PER_COPY - 1) < COUNT;
            u8 *to = matrix + Layout::offset(own_row, vector) + base_row * Layout::ROW_BYTES;
#pragma unroll
            for (int panel = 0; panel < PANELS; panel++) {
                const bool whole = (panel + 1) * WIDTH <= (GROUP_CHANNELS - 1) % (PANELS * WIDTH) + 1;
                const int left = whole ? VECTOR : GROUP_CHANNELS - (channel + panel * WIDTH);
                if (always || base_row + own_row < COUNT) {
                    copy_vector<PITCH, PIECE, GROUP_CHANNELS % VECTOR == 0>(
                        to + panel * Layout::bytes(COUNT), from + panel * WIDTH, pixel, left);
                }
            }
        }
    }
};
