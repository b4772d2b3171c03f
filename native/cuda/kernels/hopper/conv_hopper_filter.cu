// The dense backward-filter pass in f16 and bf16, channels last, by wgmma on sm_90a.
//
// Layout. The pixels of dy are one sequence, with a gap of HALO zeros after each line, cut into runs of RUN.
// A stage holds one run: SLABS slabs of 64 channels of dy, and TILE_PATCHES input tiles of x, each CHUNK
// channels of the RUN + HALO pixels that up to PATCH_TAPS taps of one filter row read. A tile is the sum of
// their products over every split-th run. With a split, tiles go to the workspace as they lie in registers,
// and conv_hopper_filter_join adds them in a fixed order.
//
// Limits. Both channel counts of a group are multiples of 8, and operands are aligned to 16 bytes. An Inf or
// NaN in x can meet a zero of the gap, and so reach the other taps of its filter row and channel.
//
// Why it is fast. The tensor cores transpose both operands as they read them, and one product covers all taps
// of an input tile: its descriptor says that the next CHUNK columns begin a few rows further down the same
// input tile.
#include "hopper_gather.cuh"

using Slab = Swizzled<64>;
using InputTile = Swizzled<CHUNK>;

constexpr int CHUNKS = ceil_div(GROUP_C, CHUNK);
constexpr int COLUMN_TILES = ceil_div(SEGMENTS * CHUNKS, TILE_PATCHES);
constexpr int FILTER_TILES = ceil_div(GROUP_K, SLABS * 64);
constexpr int TILES = GROUPS * FILTER_TILES * COLUMN_TILES;
constexpr int INPUT_TILE_BYTES = InputTile::bytes(RUN + HALO);

// A consumer multiplies one slab by OWN_INPUT_TILES input tiles: in one product if each has a single tap.
constexpr int OWN_INPUT_TILES = TILE_PATCHES * SLABS / CONSUMERS;
constexpr int PRODUCTS = PATCH_TAPS == 1 ? 1 : OWN_INPUT_TILES;
constexpr int WIDTH = OWN_INPUT_TILES * PATCH_TAPS * CHUNK / PRODUCTS;
constexpr int NEXT_COLUMNS_BYTES = PATCH_TAPS == 1 ? INPUT_TILE_BYTES : Across::SHIFT * InputTile::ROW_BYTES;
using Sums = float[PRODUCTS][WIDTH / 2];
using Budget = Registers<PRODUCTS * WIDTH / 2 + 64>;

constexpr int THREAD_FRAGMENTS = PRODUCTS * WIDTH / 8;
constexpr int TILE_FRAGMENTS = CONSUMER_WARPS * THREAD_FRAGMENTS * 32;

struct Stage {
    u8 slabs[SLABS][RUN * Slab::ROW_BYTES];
    u8 input_tiles[TILE_PATCHES][INPUT_TILE_BYTES];
};

struct Shared {
    Stage stages[NUM_STAGES];
    Ring<NUM_STAGES> ring;
};
static_assert(sizeof(Shared) <= SHARED_BYTES);

struct Tile {
    int group, first_slab, first_input_tile;

    DEVICE explicit Tile(int index)
        : group(index / (FILTER_TILES * COLUMN_TILES)),
          first_slab(index / COLUMN_TILES % FILTER_TILES * SLABS),
          first_input_tile(index % COLUMN_TILES * TILE_PATCHES) {
    }
};

struct Work {
    Images x, dy;
    Sequence<RUN, HALO> sequence;
    u32 split;
    u64 count; // of parts of tiles; the tile runs fastest, so that neighbouring blocks read the same pixels

    DEVICE Work(const ConvSizes<int> &sizes, u32 parts)
        : x{sizes.n, sizes.h, sizes.w}, dy{sizes.n, sizes.p, sizes.q}, sequence(sizes.n, sizes.p, sizes.q),
          split(parts), count(static_cast<u64>(parts) * TILES) {
    }
};

DEVICE void produce(const Arguments &arguments, const Work &work, Shared &shared, int warp) {
    const Element *x = arguments.a();
    const Element *dy = arguments.b();
    Cursor<NUM_STAGES> cursor;
    wait_for_inputs();
    for (u64 index = arguments.block; index < work.count; index += arguments.blocks) {
        const Tile tile(index % TILES);
#pragma unroll 1
        for (u32 run = index / TILES; run < work.sequence.runs; run += work.split) {
            Gather<RUN + HALO, PRODUCER_WARPS> rows(work.sequence, run, warp);
            Stage &stage = shared.stages[cursor.slot];
            rows.set_window(work.dy, Window{1, 1, 0, 0});
            shared.ring.wait_until_empty(cursor);
#pragma unroll
            for (int slab = 0; slab < SLABS; slab++) {
                const int chunk = tile.first_slab + slab;
                if (chunk * 64 < GROUP_K) {
                    rows.copy<64, 1, K, GROUP_K, RUN>(stage.slabs[slab], dy, tile.group, chunk);
                }
            }
#pragma unroll
            for (int i = 0; i < TILE_PATCHES; i++) {
                const Segment segment((tile.first_input_tile + i) / CHUNKS, 0);
                if (segment.taps > 0) {
                    rows.set_window(work.x, segment.window(0));
                    rows.copy<CHUNK, 1, C, GROUP_C>(stage.input_tiles[i], x, tile.group,
                                                    (tile.first_input_tile + i) % CHUNKS);
                }
            }
            barrier_arrive_after_copies(&shared.ring.full[cursor.slot]);
            cursor.advance();
        }
    }
    commit_copies();
    wait_for_copies<0>();
}

// Stores the COUNT channels from a consumer's `column` on, of which each of `fragments` holds two, as far as
// they lie within the filter.
template <int COUNT>
DEVICE void store_channels(const Epilogue &epilogue, const Tile &tile, int warp, int column,
                           const Fragment *fragments) {
    const int input_tile =
        tile.first_input_tile + warp / 4 / SLABS * OWN_INPUT_TILES + column / (PATCH_TAPS * CHUNK);
    const Segment segment(input_tile / CHUNKS, 0);
    const int step = column / CHUNK % PATCH_TAPS;
    const int c = input_tile % CHUNKS * CHUNK + column % CHUNK;
    const int first_k = (tile.first_slab + warp / 4 % SLABS) * 64 + warp % 4 * 16 + lane_index() / 4;
#pragma unroll
    for (int half = 0; half < 2; half++) {
        const int k = first_k + half * 8;
        if (step < segment.taps && c < GROUP_C && k < GROUP_K) {
            float sums[COUNT];
#pragma unroll
            for (int i = 0; i < COUNT; i++) {
                sums[i] = fragments[i / 2].items[half * 2 + i % 2];
            }
            const i64 offset = filter_offset(tile.group * GROUP_K + k, c, segment.r, segment.s(step));
            if constexpr (filter_offset(0, 1, 0, 0) == 1) {
                epilogue.finish<true>(sums, offset, 0);
            } else {
#pragma unroll
                for (int i = 0; i < COUNT; i++) {
                    epilogue.finish_one(sums[i], offset + i * filter_offset(0, 1, 0, 0), 0);
                }
            }
        }
    }
}

// Stores accumulator fragment number `index` of a consumer thread.
DEVICE void store_fragment(const Epilogue &epilogue, const Tile &tile, int warp, int index,
                           const Fragment &fragment) {
    store_channels<2>(epilogue, tile, warp, index * 8 + lane_index() % 4 * 2, &fragment);
}

DEVICE void multiply_stage(Sums &sums, const Stage &stage, int consumer) {
    const u32 a = shared_address(stage.slabs[consumer % SLABS]);
    const u32 b = shared_address(stage.input_tiles[consumer / SLABS * OWN_INPUT_TILES]);
    begin_products();
#pragma unroll
    for (int row = 0; row < RUN; row += 16) {
#pragma unroll
        for (int i = 0; i < PRODUCTS; i++) {
            start_product<Element, true, true>(
                sums[i], Slab::descriptor(a, row * Slab::ROW_BYTES),
                InputTile::descriptor(b, i * INPUT_TILE_BYTES + row * InputTile::ROW_BYTES,
                                      NEXT_COLUMNS_BYTES));
        }
    }
    commit_products();
}

DEVICE Fragment fragment_of(const Sums &sums, int index) {
    return fragment_at(&sums[index / (WIDTH / 8)][index % (WIDTH / 8) * 4]);
}

// Lanes first exchange their sums by shuffles, so that each stores 8 neighbouring channels at once and no
// sector is written in halves.
DEVICE void store_tile(const Epilogue &epilogue, const Tile &tile, int warp, const Sums &sums) {
    static_assert(CHUNK % 32 == 0);
#pragma unroll
    for (int i = 0; i < THREAD_FRAGMENTS; i += 4) {
        Fragment fragments[4] = {fragment_of(sums, i), fragment_of(sums, i + 1), fragment_of(sums, i + 2),
                                 fragment_of(sums, i + 3)};
        transpose(fragments);
        store_channels<8>(epilogue, tile, warp, i * 8 + lane_index() % 4 * 8, fragments);
    }
}

DEVICE void consume(const Arguments &arguments, const Work &work, Shared &shared, int warp) {
    const Epilogue epilogue(arguments);
    Cursor<NUM_STAGES> cursor;
    begin_layer();
    for (u64 index = arguments.block; index < work.count; index += arguments.blocks) {
        Sums sums;
        clear(sums);
        int spent = -1;
#pragma unroll 1
        for (u32 run = index / TILES; run < work.sequence.runs; run += work.split) {
            shared.ring.wait_until_full(cursor);
            multiply_stage(sums, shared.stages[cursor.slot], warp / 4);
            wait_for_products<1>();
            shared.ring.release(spent);
            spent = cursor.slot;
            cursor.advance();
        }
        wait_for_sums(sums);
        shared.ring.release(spent);
        if (work.split == 1) {
            store_tile(epilogue, Tile(index), warp, sums);
        } else {
            Fragment *part = arguments.workspace<Fragment>() + index * TILE_FRAGMENTS +
                             warp * THREAD_FRAGMENTS * 32 + lane_index();
#pragma unroll
            for (int i = 0; i < THREAD_FRAGMENTS; i++) {
                part[i * 32] = fragment_of(sums, i);
            }
        }
    }
}

KERNEL(THREADS, BLOCKS_PER_UNIT) conv_hopper_filter(const Launch launch) {
    const Arguments arguments(launch);
    Shared &shared = dynamic_shared<Shared>();
    const ConvSizes<int> sizes(arguments);
    shared.ring.init(0, PRODUCER_WARPS * 32, CONSUMER_WARPS);
    __syncthreads();
    const Work work(sizes, arguments.split);
    const int warp = warp_index();
    if (warp < CONSUMER_WARPS) {
        Budget::become_consumer();
        consume(arguments, work, shared, warp);
    } else {
        Budget::become_producer();
        produce(arguments, work, shared, warp - CONSUMER_WARPS);
    }
}

constexpr int JOIN_WARPS = 8;

DEVICE void add(Fragment &sum, const Fragment &term) {
#pragma unroll
    for (int i = 0; i < 4; i++) {
        sum.items[i] += term.items[i];
    }
}

// Adds the parts in a fixed order. A row is one accumulator fragment of each of a warp's 32 lanes. Where
// there are many parts, a team of warps shares those of one row.
KERNEL(JOIN_WARPS * 32) conv_hopper_filter_join(const Launch launch) {
    const Arguments arguments(launch);
    constexpr int TILE_ROWS = TILE_FRAGMENTS / 32;
    constexpr int ROWS = TILES * TILE_ROWS;
    static_assert(TILE_ROWS % JOIN_WARPS == 0);
    auto &warp_sums = dynamic_shared<Fragment[JOIN_WARPS][32]>();
    const Epilogue epilogue(arguments);
    const int split = arguments.split;
    const int team = split > 32 ? 8 : split > 16 ? 4 : split > 8 ? 2 : 1;
    const int warp = threadIdx.x / 32;
    begin_layer();
    for (int first = arguments.block * (JOIN_WARPS / team); first < ROWS;
         first += arguments.blocks * (JOIN_WARPS / team)) {
        const int row = first + warp / team;
        const Fragment *parts =
            arguments.workspace<const Fragment>() + static_cast<i64>(row) * 32 + lane_index();
        Fragment sum = {};
#pragma unroll 1
        for (int part = warp % team; part < split; part += 8 * team) {
            Fragment terms[8] = {};
#pragma unroll
            for (int i = 0; i < 8; i++) {
                if (part + i * team < split) {
                    terms[i] = parts[static_cast<i64>(part + i * team) * ROWS * 32];
                }
            }
#pragma unroll
            for (int i = 0; i < 8; i++) {
                add(sum, terms[i]);
            }
        }
        warp_sums[warp][lane_index()] = sum;
        __syncthreads();
        if (warp % team == 0) {
            for (int other = 1; other < team; other++) {
                add(sum, warp_sums[warp + other][lane_index()]);
            }
            store_fragment(epilogue, Tile(row / TILE_ROWS), row % TILE_ROWS / THREAD_FRAGMENTS,
                           row % THREAD_FRAGMENTS, sum);
        }
        __syncthreads();
    }
}
