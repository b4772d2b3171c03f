// Reduces outer by length by inner along its length.
//
// A block takes a column of LANES * COUNT inner elements, with its threads spread down the length. A narrow
// column gives a global pool at batch 1 enough blocks without a second launch. With a split, or with groups,
// blocks leave their sums in the workspace, by outer, part and inner, and reduce_parts joins them.
#include "reduce.cuh"

constexpr int ROWS = THREADS / LANES;
constexpr int WIDTH = LANES * COUNT;
constexpr int IN_FLIGHT = 4;
static_assert(LANES <= 32 && WIDTH <= THREADS);

// Over the lanes of a warp that are a multiple of APART from each other.
template <int APART>
DEVICE TypeValue join_lanes(TypeValue value) {
#pragma unroll
    for (int distance = 16; distance >= APART; distance /= 2) {
        value = join(value, from_other_lane(value, distance));
    }
    return value;
}

DEVICE void add_rows(TypeValue (&sums)[COUNT], const TypeA *column, const TypeValue (&center)[COUNT], i64 row,
                     i64 end, i64 inner) {
    for (; row < end; row += IN_FLIGHT * ROWS) {
        TypeValue values[IN_FLIGHT][COUNT];
#pragma unroll
        for (int item = 0; item < IN_FLIGHT; item++) {
            load_values(values[item], column + (row + item * ROWS < end ? row + item * ROWS : row) * inner);
        }
#pragma unroll
        for (int item = 0; item < IN_FLIGHT; item++) {
#pragma unroll
            for (int i = 0; i < COUNT; i++) {
                const TypeValue term = term_of(values[item][i], center[i]);
                sums[i] = row + item * ROWS < end ? join(sums[i], term) : sums[i];
            }
        }
    }
}

KERNEL(THREADS) reduce(const Launch launch) {
    const Arguments arguments(launch);
    __shared__ TypeValue by_warp[NUM_WARPS][WIDTH];
    const Epilogue epilogue(arguments);
    const TypeA *a = arguments.a();
    const TypeB *centers = arguments.b();
    const i64 length = arguments.size(SIZE_LENGTH);
    const i64 inner = arguments.size(SIZE_INNER);
    const i64 split = arguments.split;
    const i64 columns = ceil_div(inner, WIDTH);
    const i64 tiles = arguments.size(SIZE_OUTER) * split * columns;
    const i64 part_rows = ceil_div(length, split);
    const int lane = threadIdx.x % LANES;
    begin_layer();
    for (i64 tile = arguments.block; tile < tiles; tile += arguments.blocks) {
        const i64 first = tile % columns * WIDTH;
        const i64 outer = tile / columns / split;
        const i64 start = tile / columns % split * part_rows;
        const i64 own = first + lane * COUNT;
        TypeValue sums[COUNT], center[COUNT];
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            sums[i] = nothing();
            center[i] = HAS_CENTER && own < inner ? to_value<TypeValue>(centers[outer * inner + own + i]) : 0;
        }
        if (own < inner) {
            add_rows(sums, a + outer * length * inner + own, center, start + threadIdx.x / LANES,
                     lesser(start + part_rows, length), inner);
        }
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            sums[i] = join_lanes<LANES>(sums[i]);
            if (threadIdx.x % 32 < LANES) {
                by_warp[threadIdx.x / 32][lane * COUNT + i] = sums[i];
            }
        }
        __syncthreads();
        const i64 channel = first + threadIdx.x;
        if (threadIdx.x < WIDTH && channel < inner) {
            TypeValue total = nothing();
#pragma unroll
            for (int warp = 0; warp < NUM_WARPS; warp++) {
                total = join(total, by_warp[warp][threadIdx.x]);
            }
            if (GROUP == 1 && split == 1) {
                finish(epilogue, total, length, outer * inner + channel, channel);
            } else {
                arguments.workspace<TypeValue>()[tile / columns * inner + channel] = total;
            }
        }
        __syncthreads();
    }
}

// A warp for each group.
KERNEL(THREADS) reduce_parts(const Launch launch) {
    const Arguments arguments(launch);
    const Epilogue epilogue(arguments);
    const i64 length = arguments.size(SIZE_LENGTH);
    const i64 inner = arguments.size(SIZE_INNER);
    const i64 groups = inner / GROUP;
    const i64 total_groups = arguments.size(SIZE_OUTER) * groups;
    const int lane = threadIdx.x % 32;
    begin_layer();
    for (i64 group = i64{arguments.block} * NUM_WARPS + threadIdx.x / 32; group < total_groups;
         group += i64{arguments.blocks} * NUM_WARPS) {
        const i64 outer = group / groups;
        const i64 first = group % groups * GROUP;
        const TypeValue *parts = arguments.workspace<TypeValue>() + outer * arguments.split * inner + first;
        TypeValue total = nothing();
#pragma unroll 4
        for (i64 i = lane; i < arguments.split * GROUP; i += 32) {
            total = join(total, parts[i / GROUP * inner + i % GROUP]);
        }
        total = join_lanes<1>(total);
        for (int i = lane; i < GROUP; i += 32) {
            finish(epilogue, total, length, outer * inner + first + i, first + i);
        }
    }
}
