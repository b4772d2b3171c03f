// Random numbers, as core/ops/random.h defines them. A thread makes the four elements of one counter.
#include "layer.cuh"

enum {
    UNIFORM,
    NORMAL
};

constexpr int THREADS = 32 * NUM_WARPS;
constexpr int BLOCK = 4;

DEVICE void draw_uniform(float (&out)[BLOCK], u64 seed, u64 block) {
    u32 words[BLOCK] = {static_cast<u32>(block), static_cast<u32>(block >> 32), STREAM, 0};
#pragma unroll
    for (u32 round = 0; round < 10; round++) {
        const u64 first = u64{words[0]} * 0xD2511F53u;
        const u64 second = u64{words[2]} * 0xCD9E8D57u;
        words[0] = static_cast<u32>(second >> 32) ^ words[1] ^ (static_cast<u32>(seed) + round * 0x9E3779B9u);
        words[1] = static_cast<u32>(second);
        words[2] =
            static_cast<u32>(first >> 32) ^ words[3] ^ (static_cast<u32>(seed >> 32) + round * 0xBB67AE85u);
        words[3] = static_cast<u32>(first);
    }
#pragma unroll
    for (int i = 0; i < BLOCK; i++) {
        out[i] = static_cast<float>(words[i] >> 8) * 0x1p-24f;
    }
}

DEVICE void make_normal(float &first, float &second) {
    const float radius = sqrtf(-2 * logf(1 - first));
    const float angle = 6.28318531f * (second - 0.5f);
    first = radius * cosf(angle);
    second = radius * sinf(angle);
}

KERNEL(THREADS) random_numbers(const Launch launch) {
    const Arguments arguments(launch);
    const i64 count = arguments.size(SIZE_LENGTH);
    const u64 word = launch.prepared_address;
    const u64 seed = SEED_IN_TABLE ? arguments.read_table(word) : word;
    TypeOut *out = arguments.operand<OPERAND_OUT, TypeOut>();
    const bool is_aligned = reinterpret_cast<u64>(out) % sizeof(Vector<TypeOut, BLOCK>) == 0;
    begin_layer();
    const i64 all_threads = static_cast<i64>(arguments.blocks) * THREADS;
    for (i64 block = static_cast<i64>(arguments.block) * THREADS + threadIdx.x; block * BLOCK < count;
         block += all_threads) {
        float values[BLOCK];
        draw_uniform(values, seed, block);
        if (MODE == NORMAL) {
            make_normal(values[0], values[1]);
            make_normal(values[2], values[3]);
        }
        const i64 left = count - block * BLOCK;
        if (is_aligned && left >= BLOCK) {
            store_results(out + block * BLOCK, values);
            continue;
        }
#pragma unroll
        for (int i = 0; i < BLOCK; i++) {
            if (i < left) {
                out[block * BLOCK + i] = from_float<TypeOut>(values[i]);
            }
        }
    }
}
