// Copies parts of the matrix that an implicit GEMM never stores: a row for each pixel, and a column for each
// channel of each filter tap.
//
// Columns run through BLOCK_C channels, then through the taps, then on to the next channels, up to PADDED_C.
// So the taps of one block follow each other and find their pixels in the L1 cache.
#pragma once

#include "dense_pixels.cuh"
#include "dense_tile.cuh"

// Along one axis, pixel i reads at i * STRIDE + origin + j * STEP for j below `taps`. A count of taps is
// MOST_TAPS or, if UNEVEN, may be one less.
template <int AXIS_STRIDE, int AXIS_STEP, int MOST_TAPS, bool UNEVEN = false>
struct Reach {
    static constexpr int STRIDE = AXIS_STRIDE;
    static constexpr int STEP = AXIS_STEP;

    int origin, taps;

    // Treats `number` as a mixed-radix index whose lowest digit is the tap. Returns that digit and removes
    // it.
    DEVICE int take_tap(u32 &number) const {
        constexpr u32 FEWER = greater(MOST_TAPS - 1, 1);
        const bool fewer = UNEVEN && taps < MOST_TAPS;
        const int tap = fewer ? number % FEWER : number % MOST_TAPS;
        number = fewer ? number / FEWER : number / MOST_TAPS;
        return tap;
    }
};

struct Tap {
    int row, column, channel;
};

template <typename Down, typename Across>
struct Window {
    static constexpr bool PLAIN = false;

    Down down;
    Across across;

    // A column past the last has a channel of PADDED_C or more.
    DEVICE Tap tap(u32 column) const {
        u32 rest = column / BLOCK_C;
        const int tap_column = across.take_tap(rest);
        const int tap_row = down.take_tap(rest);
        return {tap_row, tap_column, static_cast<int>(rest * BLOCK_C + column % BLOCK_C)};
    }

    DEVICE int column_of(const Tap &tap) const {
        const int block = tap.channel / BLOCK_C;
        return ((block * down.taps + tap.row) * across.taps + tap.column) * BLOCK_C + tap.channel % BLOCK_C;
    }

    DEVICE int columns() const {
        return down.taps * across.taps * PADDED_C;
    }
};

using ForwardWindow = Window<Reach<STRIDE_H, DILATION_H, R>, Reach<STRIDE_W, DILATION_W, S>>;

DEVICE ForwardWindow forward_window() {
    return {{-PAD_TOP, R}, {-PAD_LEFT, S}};
}

// Each pixel reads itself, and a column is a channel.
struct NoWindow {
    static constexpr bool PLAIN = true;
};

// A tensor of ALL_CHANNELS, of which one group's are read. Its pixels are PIXEL_PITCH apart.
template <int ALL_CHANNELS, int PIXEL_PITCH = ALL_CHANNELS>
struct Source {
    static constexpr int PITCH = PIXEL_PITCH;
    static constexpr int CHANNELS = ALL_CHANNELS / GROUPS;

    const Element *data;
    Index height, width;
};

// One thread's share of a part of PIXELS by COLUMNS: a few pixels by a few runs. A run is neighbouring
// channels of one tap, so it needs one test of the bounds; in NHWC it is also one copy. If TRANSPOSES, an
// NHWC tensor is copied element by element into the layout that NCHW would give.
template <int PIXELS, int COLUMNS, typename SourceType, typename WindowType, bool TRANSPOSES = false>
class Gather {
    static constexpr bool PLAIN = WindowType::PLAIN;
    static constexpr int CHANNELS = SourceType::CHANNELS;
    static constexpr int VECTOR = CHANNELS_LAST && !TRANSPOSES ? gcd(CHANNELS, CHUNK) : 1;

    // Neighbouring threads take neighbours in memory: columns in NHWC, pixels in NCHW.
    static constexpr int COLUMN_THREADS =
        CHANNELS_LAST ? gcd(COLUMNS / VECTOR, greater(8, THREADS / PIXELS)) : THREADS / gcd(PIXELS, THREADS);
    static constexpr int PIXEL_THREADS = THREADS / COLUMN_THREADS;
    static constexpr int OWN_PIXELS = ceil_div(PIXELS, PIXEL_THREADS);
    static constexpr int OWN_COLUMNS = COLUMNS / COLUMN_THREADS;
    static constexpr int RUN = CHANNELS_LAST ? VECTOR : PLAIN ? OWN_COLUMNS : gcd(BLOCK_C, OWN_COLUMNS);
    static constexpr int OWN_RUNS = OWN_COLUMNS / RUN;
    static constexpr int RUN_STEP = CHANNELS_LAST ? COLUMN_THREADS * RUN : RUN;
    static constexpr bool ONE_TAP = PLAIN || BLOCK_C % COLUMNS == 0;
    static constexpr int COPIES = RUN / VECTOR;
    static constexpr bool WHOLE = CHANNELS % COLUMNS == 0 && (PLAIN || CHANNELS == PADDED_C);
    // cp.async moves 4 bytes at least. Single 16-bit elements are instead loaded into registers, and stored a
    // step later.
    static constexpr int BYTES = VECTOR * sizeof(Element);
    static constexpr bool HELD = BYTES < 4;
    static constexpr int NOWHERE = -(1 << 30);
    static_assert(COLUMNS % COLUMN_THREADS == 0);

    struct Pixel {
        const Element *image; // NCHW only
        Unsigned index;       // of its first tap: in the batch in NHWC, in a plane in NCHW. It may wrap.
        Index row, column;
    };

    struct Run {
        Unsigned index;
        int row, column, channel;
    };

    const SourceType source;
    const WindowType window;
    const Element *const group_data;
    Pixel pixels[OWN_PIXELS];
    Run runs[OWN_RUNS];
    Element held[OWN_PIXELS][OWN_COLUMNS];

    DEVICE static int own_pixel(int i) {
        return (CHANNELS_LAST ? threadIdx.x / COLUMN_THREADS : threadIdx.x % PIXEL_THREADS) +
               i * PIXEL_THREADS;
    }

    DEVICE static int own_column(int j) {
        return (CHANNELS_LAST ? threadIdx.x % COLUMN_THREADS * RUN
                              : threadIdx.x / PIXEL_THREADS * OWN_COLUMNS) +
               j * RUN_STEP;
    }

    DEVICE Index plane() const {
        return source.height * source.width;
    }

    DEVICE Index column_of(const Pixel &pixel, const Run &run) const {
        return source_column(pixel.column + run.column, source.width);
    }

    DEVICE const Element *address(const Pixel &pixel, const Run &run) const {
        const Index moved = PAD_MODE == PAD_ZEROS ? 0 : column_of(pixel, run) - (pixel.column + run.column);
        const Unsigned index = pixel.index + run.index + moved;
        return CHANNELS_LAST ? group_data + run.channel + static_cast<u64>(index) * SourceType::PITCH
                             : pixel.image + (static_cast<i64>(run.channel) * plane() + index);
    }

    // Calls visit(place in the part, address, whether it exists, place in `held`) for each copy.
    template <typename Part, typename Visit>
    DEVICE void for_each_copy(Part &part, Visit visit) {
#pragma unroll
        for (int i = 0; i < OWN_PIXELS; i++) {
            if (PIXELS % PIXEL_THREADS != 0 && own_pixel(i) >= PIXELS) {
                break;
            }
#pragma unroll
            for (int j = 0; j < OWN_RUNS; j++) {
                const Pixel &pixel = pixels[i];
                const Run &run = runs[j];
                const bool within = PLAIN ? pixel.row >= 0
                                          : inside(pixel.row + run.row, source.height) &
                                                inside(column_of(pixel, run), source.width);
                // Within one tap, a pixel's runs lie at fixed distances from its first.
                const Element *from =
                    ONE_TAP && CHANNELS_LAST ? address(pixel, runs[0]) + j * RUN_STEP : address(pixel, run);
#pragma unroll
                for (int e = 0; e < COPIES; e++) {
                    Element *to = CHANNELS_LAST && !TRANSPOSES ? part.cell(own_pixel(i), own_column(j))
                                                               : part.cell(own_column(j) + e, own_pixel(i));
                    const int channel = run.channel + (CHANNELS % RUN == 0 ? 0 : e);
                    visit(to, from + static_cast<i64>(e) * plane(), within & (WHOLE || channel < CHANNELS),
                          held[i][j * RUN + e]);
                }
            }
        }
    }

    DEVICE bool is_misaligned() const {
        return VECTOR > 1 && reinterpret_cast<u64>(source.data) % BYTES != 0;
    }

    template <typename Part>
    DEVICE void copy_singly(Part &part) {
        // NVRTC 13.0 crashes if it has to spill registers around a loop inside a loop of wgmma.
        constexpr int UNROLL = WARPGROUPS ? VECTOR : 1;
#pragma unroll UNROLL
        for (int e = 0; e < VECTOR; e++) {
            for_each_copy(part, [e](Element *to, const auto *from, bool exists, Element &) {
                to[e] = read_if(exists, from + e);
            });
        }
    }

  public:
    DEVICE Gather(const SourceType &from, const WindowType &taps, int group)
        : source(from), window(taps),
          group_data(from.data + static_cast<i64>(group) * CHANNELS * (CHANNELS_LAST ? 1 : plane())) {
    }

    DEVICE void move_to_pixels(const PixelGrid &grid, Index first) {
#pragma unroll
        for (int i = 0; i < OWN_PIXELS; i++) {
            const Index number = first + own_pixel(i);
            PixelGrid::Point at = grid.point(number);
            if constexpr (!PLAIN) {
                at.row = at.row * window.down.STRIDE + window.down.origin;
                at.column = at.column * window.across.STRIDE + window.across.origin;
            }
            const Unsigned line =
                (CHANNELS_LAST ? static_cast<Unsigned>(at.image) * source.height : 0) + at.row;
            pixels[i].image = group_data + static_cast<i64>(at.image) * plane() * SourceType::PITCH;
            pixels[i].index = PLAIN && CHANNELS_LAST ? number : line * source.width + at.column;
            pixels[i].row = number >= grid.count ? NOWHERE : PLAIN ? 0 : at.row;
            pixels[i].column = at.column;
        }
    }

    // `first` is a multiple of COLUMNS.
    DEVICE void move_to_columns(int first) {
#pragma unroll
        for (int j = 0; j < OWN_RUNS; j++) {
            if constexpr (PLAIN) {
                runs[j] = {0, 0, 0, first + own_column(j)};
            } else {
                const Tap tap = window.tap(first + (ONE_TAP ? 0 : own_column(j)));
                const int row = tap.row * window.down.STEP;
                const int column = tap.column * window.across.STEP;
                runs[j] = {static_cast<Unsigned>(row) * source.width + column, row, column,
                           tap.channel + (ONE_TAP ? own_column(j) : 0)};
            }
        }
    }

    template <typename Part>
    DEVICE void start(Part &part) {
        if (is_misaligned()) {
            return;
        }
        for_each_copy(part, [](Element *to, const auto *from, bool exists, Element &waiting) {
            if constexpr (HELD) {
                waiting = read_if(exists, from);
            } else {
                copy_async<BYTES, !PLAIN && (R * S > 1)>(to, from, exists);
            }
        });
    }

    // Completes the copies that cp.async could not make. Call it after each start(), as late as possible, so
    // that the loads have time to arrive.
    template <typename Part>
    DEVICE void land(Part &part) {
        if constexpr (HELD) {
            for_each_copy(part, [](Element *to, const Element *, bool, Element &waiting) { *to = waiting; });
        } else if (is_misaligned()) {
            copy_singly(part);
        }
    }
};
