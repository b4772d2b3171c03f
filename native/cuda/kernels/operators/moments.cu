// The mean and variance of outer by length by inner along its length, in one pass and one launch.
//
// A block takes a column of LANES * COUNT inner elements, which are whole groups, with its threads spread
// down the length. A thread updates its mean and its sum of squared distances from that after every few rows
// (Welford), and such moments are joined in pairs (Chan), so nothing cancels however far the mean is from 0.
// With a split, blocks leave their moments in the workspace, and the last to arrive joins them, always in the
// same order.
#include "epilogue.cuh"
#include "parts.cuh"

constexpr int THREADS = 32 * NUM_WARPS;
constexpr int ROWS = THREADS / LANES;
constexpr int WIDTH = LANES * COUNT;
constexpr int IN_FLIGHT = 4;
// A thread keeps one set of moments for each PACK of its channels, which are of one group.
constexpr int PACK = gcd(GROUP, COUNT);
constexpr int PACKS = COUNT / PACK;
constexpr int COLUMN_GROUPS = WIDTH / GROUP;
static_assert(ROWS >= 1 && WIDTH % GROUP == 0);

// A team of neighbouring threads joins the moments of a group.
DEVICE constexpr int team_size(int most) {
    return most > 1 && most * COLUMN_GROUPS > THREADS ? team_size(most / 2) : most;
}
constexpr int TEAM = team_size(32);
constexpr int TEAMS_AT_ONCE = THREADS / TEAM;

struct alignas(16) Moments {
    float count, mean, squares, unused;

    DEVICE void join(const Moments &other) {
        const float total = count + other.count;
        const float distance = other.mean - mean;
        const float move = distance * __fdividef(other.count, greater(total, 1.0f));
        squares += other.squares + move * count * distance;
        mean += move;
        count = total;
    }

    // The team's first thread gets the moments of all.
    DEVICE void join_team() {
#pragma unroll
        for (int apart = TEAM / 2; apart > 0; apart /= 2) {
            join({__shfl_xor_sync(~0u, count, apart), __shfl_xor_sync(~0u, mean, apart),
                  __shfl_xor_sync(~0u, squares, apart)});
        }
    }
};

// Each row has a gap, so that a team's threads find their rows in different banks.
struct Shared {
    float means[ROWS][WIDTH / PACK | 1], squares[ROWS][WIDTH / PACK | 1], counts[ROWS];
    bool is_last;
};

// One thread's rows.
struct Running {
    float count = 0, means[PACKS] = {}, squares[PACKS] = {};

    // Takes the first `rows` of the values.
    DEVICE void add(const float (&values)[IN_FLIGHT][COUNT], int rows) {
        const bool is_first = count == 0;
        count += rows * PACK;
        const float share = __fdividef(1.0f, count);
#pragma unroll
        for (int pack = 0; pack < PACKS; pack++) {
            const float origin = is_first ? values[0][pack * PACK] : means[pack];
            float sum = 0, sum_of_squares = 0;
#pragma unroll
            for (int i = 0; i < IN_FLIGHT * PACK; i++) {
                const float distance =
                    i / PACK < rows ? values[i / PACK][pack * PACK + i % PACK] - origin : 0.0f;
                sum += distance;
                sum_of_squares += distance * distance;
            }
            means[pack] = origin + sum * share;
            squares[pack] += sum_of_squares - sum * share * sum;
        }
    }

    DEVICE void add_rows(const TypeA *column, i64 row, i64 end, i64 inner) {
        for (; row < end; row += IN_FLIGHT * ROWS) {
            const int rows = ceil_div(static_cast<int>(lesser(end - row, IN_FLIGHT * ROWS)), ROWS);
            float values[IN_FLIGHT][COUNT];
#pragma unroll
            for (int item = 0; item < IN_FLIGHT; item++) {
                load_floats(values[item], column + (row + (item < rows ? item * ROWS : 0)) * inner);
            }
            add(values, rows);
        }
    }

    DEVICE void share_with_block(Shared &shared) const {
        const int row = threadIdx.x / LANES;
#pragma unroll
        for (int pack = 0; pack < PACKS; pack++) {
            shared.means[row][threadIdx.x % LANES * PACKS + pack] = means[pack];
            shared.squares[row][threadIdx.x % LANES * PACKS + pack] = squares[pack];
        }
        if (threadIdx.x % LANES == 0) {
            shared.counts[row] = count;
        }
    }
};

// For each of a column's groups, joins read(group, i) for i below `count`, and calls take(group, moments) in
// all threads of its team.
template <typename Read, typename Take>
DEVICE void join_groups(int count, Read read, Take take) {
#pragma unroll 1
    for (int first = 0; first < COLUMN_GROUPS; first += TEAMS_AT_ONCE) {
        const int group = first + threadIdx.x / TEAM;
        Moments total = {};
#pragma unroll 4
        for (int i = threadIdx.x % TEAM; i < count; i += TEAM) {
            total.join(read(lesser(group, COLUMN_GROUPS - 1), i));
        }
        total.join_team();
        const int leader = threadIdx.x % 32 / TEAM * TEAM;
        total = {__shfl_sync(~0u, total.count, leader), __shfl_sync(~0u, total.mean, leader),
                 __shfl_sync(~0u, total.squares, leader)};
        if (group < COLUMN_GROUPS) {
            take(group, total);
        }
    }
}

// The team gives each channel from `start` to `end` the group's results. A thread fetches the sides of
// several channels before it stores any, or each fetch would wait for the store before it.
DEVICE void store_group(const Epilogue &epilogue, TypeMean *means, i64 row, i64 start, i64 end, float mean,
                        float variance) {
    constexpr int AT_ONCE = lesser(ceil_div(GROUP, TEAM), 16 / greater(SIDE_COUNT, 1));
    const float variances[1] = {variance};
    for (i64 first = start + threadIdx.x % TEAM; first < end; first += AT_ONCE * TEAM) {
        Sides<1> sides[AT_ONCE];
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            const i64 channel = lesser(first + i * TEAM, end - 1);
            sides[i] = epilogue.fetch<1, false>(row + channel, static_cast<int>(channel));
        }
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            if (first + i * TEAM < end) {
                means[row + first + i * TEAM] = from_float<TypeMean>(mean);
                epilogue.store(variances, sides[i], row + first + i * TEAM);
            }
        }
    }
}

// Whether the other blocks of the column have stored their parts. The last one leaves the counter at 0.
DEVICE bool arrives_last(Shared &shared, u32 *counter, int split) {
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence();
        shared.is_last = atomicInc(counter, split - 1u) == split - 1u;
        __threadfence();
    }
    __syncthreads();
    return shared.is_last;
}

KERNEL(THREADS, THREADS <= 256 ? 3 : 1) moments(const Launch launch) {
    const Arguments arguments(launch);
    __shared__ Shared shared;
    const Epilogue epilogue(arguments);
    const TypeA *a = arguments.a();
    TypeMean *means = arguments.operand<OPERAND_MEAN, TypeMean>();
    const i64 length = arguments.size(SIZE_LENGTH);
    const i64 inner = arguments.size(SIZE_INNER);
    const i64 across = ceil_div(inner, WIDTH);
    const i64 columns = arguments.size(SIZE_OUTER) * across;
    const int split = count_parts<MAX_PARTS>(arguments, columns);
    const i64 part_rows = ceil_div(length, split);
    begin_layer();
    for (i64 tile = arguments.block; tile < columns * split; tile += arguments.blocks) {
        const i64 column = split == 1 ? tile : static_cast<int>(tile) / split;
        const int part = static_cast<int>(tile - column * split);
        const i64 outer = column / across;
        const i64 first = column % across * WIDTH;
        const i64 own = first + threadIdx.x % LANES * COUNT;
        if (threadIdx.x < ROWS * LANES) {
            Running running;
            if (own < inner) {
                running.add_rows(a + outer * length * inner + own, part * part_rows + threadIdx.x / LANES,
                                 lesser((part + 1) * part_rows, length), inner);
            }
            running.share_with_block(shared);
        }
        __syncthreads();

        const auto finish = [&](int group, const Moments &total) {
            const float variance = (total.squares < 0 ? 0.0f : total.squares) / total.count;
            const i64 start = first + group * GROUP;
            store_group(epilogue, means, outer * inner, start, lesser(start + GROUP, inner),
                        variance == variance ? total.mean : variance, variance);
        };
        Moments *parts = arguments.workspace<Moments>() + column * split * COLUMN_GROUPS;
        join_groups(
            ROWS * (GROUP / PACK),
            [&](int group, int i) {
                const int at = group * (GROUP / PACK) + i / ROWS;
                return Moments{shared.counts[i % ROWS], shared.means[i % ROWS][at],
                               shared.squares[i % ROWS][at]};
            },
            [&](int group, const Moments &total) {
                if (split == 1) {
                    finish(group, total);
                } else if (threadIdx.x % TEAM == 0) {
                    parts[group * split + part] = total;
                }
            });
        if (split > 1 && arrives_last(shared, arguments.counters() + column, split)) {
            join_groups(
                split,
                [&](int group, int i) {
                    const Moments *stored = &parts[group * split + i];
                    return Moments{__ldcg(&stored->count), __ldcg(&stored->mean), __ldcg(&stored->squares)};
                },
                finish);
        }
        __syncthreads();
    }
}
