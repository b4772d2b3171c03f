// Finds a pixel from its number without a division.
#pragma once

#include "conv.cuh"
#include "divider.cuh"

// Divides numbers from 0 to 2^31 - 1 by one multiplication. It is quicker than a Divider, and slower to set
// up.
struct Divisor {
    int divisor;
    u32 shift, factor;

    DEVICE explicit Divisor(int value)
        : divisor(greater(value, 1)), shift(32 - __clz(divisor - 1)),
          factor(static_cast<u32>((1ull << (31 + shift)) / static_cast<u32>(divisor)) + 1) {
    }

    DEVICE int quotient(int number) const {
        return __umulhi(2u * number, factor) >> shift;
    }
};

// The pixels of a batch, numbered image by image and row by row.
struct PixelGrid {
    struct Point {
        Index image, row, column;
    };

    Choice<LONG_INDICES, Divider, Divisor>::Type rows, columns;
    Index count;

    DEVICE PixelGrid(Index images, Index row_count, Index column_count)
        : rows(row_count), columns(column_count), count(images * row_count * column_count) {
    }

    DEVICE Point point(Index pixel) const {
        const Index line = columns.quotient(pixel);
        const Index image = rows.quotient(line);
        return {image, line - image * static_cast<Index>(rows.divisor),
                pixel - line * static_cast<Index>(columns.divisor)};
    }
};

// Where an element is in a tensor of ALL_CHANNELS, whose images have `plane` pixels.
template <int ALL_CHANNELS>
DEVICE i64 element_offset(Index image, int channel, Index pixel, Index plane) {
    const i64 before = static_cast<i64>(image) * plane;
    return CHANNELS_LAST ? (before + pixel) * ALL_CHANNELS + channel
                         : before * ALL_CHANNELS + pixel + static_cast<i64>(channel) * plane;
}
