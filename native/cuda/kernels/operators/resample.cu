// Cubic and antialiased resizing of two dimensions. Positions are exact fractions, and weights are made as
// they are needed, so no table depends on the sizes.
#include "filters.cuh"

// Along one axis, the filter is at `index + fraction`.
struct Footprint {
    i64 index, length;
    float fraction, scale;

    DEVICE float weight(i64 tap) const {
        if (EXCLUDE_OUTSIDE && !inside(index + tap, length)) {
            return 0.0f;
        }
        return filter_weight((static_cast<float>(tap) - fraction) * scale,
                             __uint_as_float(static_cast<u32>(CUBIC_A)));
    }

    DEVICE Index source(i64 tap) const {
        return static_cast<Index>(lesser(greater(index + tap, 0), length - 1));
    }
};

// The taps go from 1 - reach to reach.
struct Axis {
    i64 step, start, unit;
    float scale;
    i64 reach;

    DEVICE Axis(i64 step, i64 start, i64 unit, i64 wide, i64 narrow)
        : step(step), start(start), unit(unit),
          scale(fminf(static_cast<float>(narrow) / static_cast<float>(wide), 1.0f)),
          reach(static_cast<i64>(ceilf(MODE / scale))) {
    }

    DEVICE Footprint footprint(Index output, Index length) const {
        const i64 position = output * step + start;
        const i64 index = floor_div(position, unit);
        return {index, length, static_cast<float>(position - index * unit) / static_cast<float>(unit), scale};
    }
};

// A filter that is not widened has a REACH that is known, and otherwise 0. Its loops then unroll, so that all
// loads are in flight at once, and the rows share the columns' weights.
template <int REACH>
struct Filter {
    static constexpr int UNROLLED = REACH ? 2 * REACH : 1;
    const Plane &plane;
    Footprint y, x;
    i64 rows_reach = REACH, columns_reach = REACH;

    // Adds the weighted sum of one row to `values`, and gives the sum of the weights.
    DEVICE float add_row(float (&values)[COUNT], Index row) const {
        float total = 0;
#pragma unroll UNROLLED
        for (i64 tap = 1 - columns_reach; tap <= columns_reach; tap++) {
            const float weight = x.weight(tap);
            float pixel[COUNT];
            plane.load(pixel, row, x.source(tap));
            add_weighted(values, pixel, weight);
            total += weight;
        }
        return total;
    }

    DEVICE void apply(float (&values)[COUNT]) const {
        float sums[COUNT] = {};
        float total = 0;
#pragma unroll UNROLLED
        for (i64 tap = 1 - rows_reach; tap <= rows_reach; tap++) {
            const float weight = y.weight(tap);
            if (REACH || weight != 0) {
                float line[COUNT] = {};
                total += weight * add_row(line, y.source(tap));
                add_weighted(sums, line, weight);
            }
        }
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            values[i] = total != 0 ? sums[i] / total : sums[i];
        }
    }
};

KERNEL(THREADS) resample(const Launch launch) {
    const Arguments arguments(launch);
    const Axis rows(arguments.size(SIZE_STEP_H), arguments.size(SIZE_START_H), arguments.size(SIZE_UNIT_H),
                    arguments.size(SIZE_WIDE_H), arguments.size(SIZE_NARROW_H));
    const Axis columns(arguments.size(SIZE_STEP_W), arguments.size(SIZE_START_W), arguments.size(SIZE_UNIT_W),
                       arguments.size(SIZE_WIDE_W), arguments.size(SIZE_NARROW_W));
    for_each_pixel(arguments, [&](const Plane &plane, Index row, Index column, float(&values)[COUNT]) {
        const Footprint y = rows.footprint(row, plane.h);
        const Footprint x = columns.footprint(column, plane.w);
        if (rows.reach == MODE && columns.reach == MODE && plane.h > 1) {
            Filter<MODE>{plane, y, x}.apply(values);
        } else {
            Filter<0>{plane, y, x, rows.reach, columns.reach}.apply(values);
        }
    });
}
