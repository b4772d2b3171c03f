// Finds a pixel from its number without a division.
#pragma once

#include "conv.cuh"

// Divides numbers from 0 to 2^31 - 1 by one multiplication. It is quicker than a Divider, and slower to set
// up.
struct Divisor {
    int value;
    u32 shift, factor;

    DEVICE explicit Divisor(int divisor)
        : value(greater(divisor, 1)), shift(32 - __clz(value - 1)),
          factor(static_cast<u32>((1ull << (31 + shift)) / static_cast<u32>(value)) + 1) {
    }

    DEVICE int quotient(int number) const {
        return __umulhi(2u * number, factor) >> shift;
    }
};

// The pixels of a batch, numbered image by image and row by row.
struct PixelGrid {
    struct Point {
        int image, row, column;
    };

    Divisor rows, columns;
    int count;

    DEVICE PixelGrid(int images, int row_count, int column_count)
        : rows(row_count), columns(column_count), count(images * row_count * column_count) {
    }

    DEVICE Point point(int pixel) const {
        const int line = columns.quotient(pixel);
        const int image = rows.quotient(line);
        return {image, line - image * rows.value, pixel - line * columns.value};
    }
};

// Where an element is in a tensor of ALL_CHANNELS, whose images have `plane` pixels.
template <int ALL_CHANNELS>
DEVICE i64 element_offset(int image, int channel, int pixel, int plane) {
    const i64 before = static_cast<i64>(image) * plane;
    return CHANNELS_LAST ? (before + pixel) * ALL_CHANNELS + channel
                         : before * ALL_CHANNELS + pixel + static_cast<i64>(channel) * plane;
}
