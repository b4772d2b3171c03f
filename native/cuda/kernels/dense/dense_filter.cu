// Backward filter as an implicit GEMM: the channels of each tap (m) by filters (n), summed over all pixels.
// Any geometry, layout, type and alignment.
//
// There are few tiles and many terms, so the pixels are split between blocks. Each leaves its part in the
// workspace, and dense_join adds the parts in a fixed order and puts them in the filter's layout.
#include "dense_gather.cuh"
#include "dense_product.cuh"

constexpr int TILES_M = ceil_div(R * S * PADDED_C, TILE_M);
constexpr int TILES_N = ceil_div(GROUP_K, TILE_N);
constexpr int TILES = TILES_M * TILES_N * GROUPS;
// The error of a running f32 sum grows with its length, so a part is summed 8,192 pixels at a time.
constexpr int STRETCH_STEPS = 8192 / DEPTH;

using FilterStage = Stage<!CHANNELS_LAST, !CHANNELS_LAST>;
using FilterResults = Results<false>;
using Shared = TileMemory<FilterStage, FilterResults>;
static_assert(sizeof(Shared) <= SHARED_BYTES);

struct Tile {
    int first_column, first_filter, group;

    DEVICE explicit Tile(u32 number)
        : first_column(number % TILES_M * TILE_M), first_filter(number / TILES_M % TILES_N * TILE_N),
          group(GROUPS == 1 ? 0 : number / (TILES_M * TILES_N)) {
    }
};

class Factors {
    FilterStage *const stages;
    const PixelGrid &grid;
    Gather<DEPTH, TILE_M, Source<C>, ForwardWindow> x;
    Gather<DEPTH, TILE_N, Source<K>, NoWindow> dy;

  public:
    DEVICE Factors(Shared &shared, const Source<C> &x_source, const Source<K> &dy_source,
                   const PixelGrid &pixels, const Tile &tile)
        : stages(shared.stages), grid(pixels), x(x_source, forward_window(), tile.group),
          dy(dy_source, {}, tile.group) {
        x.move_to_columns(tile.first_column);
        dy.move_to_columns(tile.first_filter);
    }

    DEVICE void open(Index, Index) const {
    }

    DEVICE void start(int stage, Index step, bool) {
        x.move_to_pixels(grid, step * DEPTH);
        dy.move_to_pixels(grid, step * DEPTH);
        x.start(stages[stage].a);
        dy.start(stages[stage].b);
    }

    DEVICE void await(int) const {
        if constexpr (WARPGROUPS) {
            fence_async_proxy();
        }
    }

    DEVICE void land(int stage) {
        x.land(stages[stage].a);
        dy.land(stages[stage].b);
    }
};

KERNEL(THREADS, RESIDENT) dense_filter(const Launch launch) {
    const Arguments arguments(launch);
    Shared &shared = dynamic_shared<Shared>();
    const ConvSizes<Index> sizes(arguments);
    const Source<C> x = {arguments.a(), sizes.h, sizes.w};
    const Source<K> dy = {arguments.b(), sizes.p, sizes.q};
    const PixelGrid grid(sizes.n, sizes.p, sizes.q);
    const Index steps = ceil_div(grid.count, DEPTH);
    const int parts = part_count(arguments, TILES);
    begin_layer();
    for (u32 item = arguments.block; item < static_cast<u32>(TILES * parts); item += arguments.blocks) {
        Factors factors(shared, x, dy, grid, Tile(item % TILES));
        const Index first = part_start(steps, item / TILES, parts);
        const Index last = part_start(steps, item / TILES + 1, parts);
        for (Index step = first; step == first || step < last; step += STRETCH_STEPS) {
            sum_tile<false>(shared, factors, step, lesser(step + STRETCH_STEPS, last));
            save_part(shared.results, arguments.workspace<float>() + static_cast<i64>(item) * TILE_ELEMENTS,
                      step > first);
        }
    }
}

KERNEL(JOIN_THREADS) dense_join(const Launch launch) {
    const Arguments arguments(launch);
    join_parts<FilterResults>(arguments, TILES, part_count(arguments, TILES), [](i64 number, int m, int n) {
        const Tile tile(number);
        const Tap tap = forward_window().tap(tile.first_column + m);
        const int filter = tile.first_filter + n;
        return Destination{filter_offset(tile.group * GROUP_K + filter, tap.channel, tap.row, tap.column), 0,
                           filter < GROUP_K && tap.channel < GROUP_C};
    });
}
