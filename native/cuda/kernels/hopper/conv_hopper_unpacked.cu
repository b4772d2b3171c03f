// The convolution of hopper_data.cuh, on a filter whose channels c lie side by side.
//
// It gathers the weights from the filter itself, which saves the launch that would pack them. A block of
// weights has a row for each k, cut into matrices of WIDTH channels c. Forward, that is what packing gives.
// In backward data the rows are the terms of the sum, and the tensor cores transpose the block as they read
// it.
#include "hopper_data.cuh"

class UnpackedWeights {
    static constexpr int CHUNK_CHANNELS = PANELS * PANEL_CHANNELS;
    static constexpr int ROWS = PASS == FORWARD ? TILE_CHANNELS : CHUNK_CHANNELS;
    static constexpr int COLUMNS = PASS == FORWARD ? CHUNK_CHANNELS : TILE_CHANNELS;
    static constexpr int WIDTH = PASS == FORWARD ? PANEL_CHANNELS : gcd(TILE_CHANNELS, 64);
    using Layout = Swizzled<WIDTH>;
    static constexpr u32 K_STRIDE = R * S * GROUP_C;
    static constexpr int MATRIX_BYTES = Layout::bytes(ROWS);
    static_assert(COLUMNS / WIDTH * MATRIX_BYTES == BLOCK_BYTES);

    const Element *filter;
    u32 own_row, vector;

    // Both orders of the rows only permute bits, so this may be applied separately to a lane's first row and
    // to its offset from there.
    DEVICE static constexpr u32 k_of_row(u32 row) {
        return PASS == FORWARD ? column_of_channel(row) : row;
    }

  public:
    static constexpr int LANES = 32;
    static constexpr bool TRANSPOSED = PASS != FORWARD;

    DEVICE explicit UnpackedWeights(const Arguments &arguments)
        : filter(arguments.b()), own_row(lane_index() / Layout::VECTORS),
          vector(lane_index() % Layout::VECTORS) {
        wait_for_inputs();
    }

    DEVICE void load(u8 *to, Barrier *full, const Tile &tile, u32 block) const {
        constexpr int ROWS_PER_COPY = 32 / Layout::VECTORS;
        static_assert(ROWS % ROWS_PER_COPY == 0);
        const int result = tile.channel_tile % GROUP_TILES * TILE_CHANNELS;
        const int source = block % CHUNKS * CHUNK_CHANNELS;
        const int k = (PASS == FORWARD ? result : source) + k_of_row(own_row);
        const int c = (PASS == FORWARD ? source : result) + vector * VECTOR;
        const Element *from =
            filter + ((tile.group() * GROUP_K + k) * K_STRIDE + block / CHUNKS * GROUP_C + c);
#pragma unroll
        for (int row = 0; row < ROWS; row += ROWS_PER_COPY) {
            // The swizzle repeats every 8 rows, so the compiler needs only two offsets in registers, and
            // constants for the rest.
            u8 *line = to + Layout::offset(own_row + row % 8, vector) + row / 8 * 8 * Layout::ROW_BYTES;
#pragma unroll
            for (int column = 0; column < COLUMNS; column += WIDTH) {
                const bool exists = (GROUP_K % ROWS == 0 || k + k_of_row(row) < GROUP_K) &&
                                    (GROUP_C % COLUMNS == 0 || c + column < GROUP_C);
                copy_async<16>(line + column / WIDTH * MATRIX_BYTES,
                               from + (k_of_row(row) * K_STRIDE + column), exists);
            }
        }
        barrier_arrive_after_copies(full);
    }

    DEVICE static u64 descriptor(u32 address, int channel) {
        return TRANSPOSED ? Layout::descriptor(address, channel * Layout::ROW_BYTES, MATRIX_BYTES)
                          : Layout::descriptor(address, panel_offset(channel, BLOCK_BYTES));
    }
};

KERNEL(THREADS, BLOCKS_PER_UNIT) conv_hopper_unpacked(const Launch launch) {
    const Arguments arguments(launch);
    convolve<UnpackedWeights>(arguments);
}
