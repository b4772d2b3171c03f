// A map whose `a` runs along the last loop but one, while `out` runs along the last: a change of layout. A
// block transposes a tile of ROWS by COLUMNS in shared memory, so that both sides move whole sectors. A short
// loop, such as three colours, makes the tile as narrow as itself and the other side longer.
#include "index_type.cuh"
#include "map.cuh"

constexpr int THREADS = 32 * NUM_WARPS;
constexpr int ITEMS = ceil_div(ROWS * COLUMNS, THREADS);

KERNEL(THREADS, 3) map_transpose(const Launch launch) {
    const Arguments arguments(launch);
    __shared__ TypeValue transposed[COLUMNS][ROWS | 1];
    const Map<Index, Unsigned> map(arguments);
    const Index rows = map.lengths[4];
    const Index columns = map.lengths[5];
    const Unsigned down = ceil_div(rows, ROWS);
    const Unsigned across = ceil_div(columns, COLUMNS);
    const Unsigned tiles = map.count<4>() * down * across;
    begin_layer();
    for (Unsigned tile = arguments.block; tile < tiles; tile += arguments.blocks) {
        const Index left = tile % across * COLUMNS;
        const Index top = tile / across % down * ROWS;
        const Place<Index> corner =
            map.moved(map.moved(map.locate<4>(tile / across / down), 4, top), 5, left);
        TypeValue values[ITEMS];
#pragma unroll
        for (int item = 0; item < ITEMS; item++) {
            const int at = item * THREADS + threadIdx.x;
            const Index row = lesser(at % ROWS, rows - 1 - top);
            const Index column = lesser(at / ROWS, columns - 1 - left);
            values[item] =
                to_value<TypeValue>(map.a[map.moved(map.moved(corner, 4, row), 5, column).at[SLOT_A]]);
        }
#pragma unroll
        for (int item = 0; item < ITEMS; item++) {
            const int at = item * THREADS + threadIdx.x;
            if (at < ROWS * COLUMNS) {
                transposed[at / ROWS][at % ROWS] = values[item];
            }
        }
        __syncthreads();
#pragma unroll
        for (int item = 0; item < ITEMS; item++) {
            const int at = item * THREADS + threadIdx.x;
            const int row = at / COLUMNS;
            const int column = at % COLUMNS;
            if (row < lesser(ROWS, rows - top) && column < columns - left) {
                const Place<Index> place = map.moved(map.moved(corner, 4, row), 5, column);
                const TypeValue value[1] = {transposed[column][row]};
                TypeValue sides[4][1];
                map.load_sides(sides, place);
                map.finish(value, sides, place.at[SLOT_OUT]);
            }
        }
        __syncthreads();
    }
}
