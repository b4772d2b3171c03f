// Backward filter for 3 by 3 filters of stride 1 in strict f32, by winograd.cuh. A tile is 32 channels by 64
// filters, and a step is 8 input tiles; the input tiles are split between blocks as in dense_filter.cu. Any
// layout, padding and alignment.
//
// Limits: pixels are counted in 32 bits, elements in 64.
#include "winograd.cuh"

constexpr int TILES_M = ceil_div(GROUP_C, NARROW);
constexpr int TILES_N = ceil_div(GROUP_K, WIDE);
constexpr int TILES = TILES_M * TILES_N * GROUPS;
// The error of a running f32 sum grows with its length, so a part is summed 2,048 input tiles at a time.
constexpr int STRETCH_STEPS = 2048 / DEPTH;

struct Tile {
    int first_channel, first_filter, group;

    DEVICE explicit Tile(u32 number)
        : first_channel(number % TILES_M * NARROW), first_filter(number / TILES_M % TILES_N * WIDE),
          group(GROUPS == 1 ? 0 : number / (TILES_M * TILES_N)) {
    }
};

struct Factors {
    static constexpr int OWN_FILTERS = WIDE / NARROW;

    const PixelGrid &input_tiles;
    const Tile tile;
    Square<4, C> x;
    Square<2, K> dy;
    float input_tile[4][4];
    float outputs[OWN_FILTERS][2][2];

    DEVICE void copy(Stage &, int) const {
    }

    DEVICE void fetch(int step) {
        const int number = step * DEPTH + own_term();
        const PixelGrid::Point at = input_tiles.point(number);
        x.move_to(at.image, 2 * at.row - PAD_TOP, 2 * at.column - PAD_LEFT, number < input_tiles.count);
        dy.move_to(at.image, 2 * at.row, 2 * at.column, number < input_tiles.count);
        const int channel = tile.first_channel + own_line();
        x.fetch(input_tile, tile.group * GROUP_C + channel, GROUP_C % NARROW == 0 || channel < GROUP_C);
#pragma unroll
        for (int i = 0; i < OWN_FILTERS; i++) {
            const int filter = tile.first_filter + own_line() + i * NARROW;
            dy.fetch(outputs[i], tile.group * GROUP_K + filter, GROUP_K % WIDE == 0 || filter < GROUP_K);
        }
    }

    DEVICE void land(Stage &stage) const {
        transform<InputTransform>(input_tile, [&](int row, int column, float value) {
            stage.narrow[4 * row + column].rows[own_term()][own_line()] = value;
        });
#pragma unroll
        for (int i = 0; i < OWN_FILTERS; i++) {
            transform<OutputAdjoint>(outputs[i], [&](int row, int column, float value) {
                stage.wide[4 * row + column].rows[own_term()][own_line() + i * NARROW] = value;
            });
        }
    }
};

KERNEL(THREADS, 1) winograd_filter(const Launch launch) {
    const Arguments arguments(launch);
    Shared &shared = dynamic_shared<Shared>();
    const ConvSizes<int> sizes(arguments);
    const Square<4, C> x = {arguments.a(), sizes.h, sizes.w};
    const Square<2, K> dy = {arguments.b(), sizes.p, sizes.q};
    const PixelGrid input_tiles(sizes.n, ceil_div(sizes.p, 2), ceil_div(sizes.q, 2));
    const int steps = ceil_div(input_tiles.count, DEPTH);
    const int parts = part_count(arguments, TILES);
    begin_layer();
    for (u32 item = arguments.block; item < static_cast<u32>(TILES * parts); item += arguments.blocks) {
        Factors factors = {input_tiles, Tile(item % TILES), x, dy};
        const int first = part_start(steps, item / TILES, parts);
        const int last = part_start(steps, item / TILES + 1, parts);
        for (int step = first; step == first || step < last; step += STRETCH_STEPS) {
            sum_places(shared, factors, step, lesser(step + STRETCH_STEPS, last));
            transform_sums<FilterAdjoint>(
                shared, [](int channel, int r, int s) { return (3 * r + s) * NARROW + channel; });
            save_part(shared.results, arguments.workspace<float>() + static_cast<i64>(item) * TILE_ELEMENTS,
                      step > first);
        }
    }
}

KERNEL(JOIN_THREADS) dense_join(const Launch launch) {
    const Arguments arguments(launch);
    join_parts<TileResults>(arguments, TILES, part_count(arguments, TILES), [](i64 number, int m, int n) {
        const Tile tile(number);
        const int channel = tile.first_channel + m % NARROW;
        const int filter = tile.first_filter + n;
        return Destination{filter_offset(tile.group * GROUP_K + filter, channel, 0, m / NARROW), 0,
                           filter < GROUP_K && channel < GROUP_C};
    });
}
