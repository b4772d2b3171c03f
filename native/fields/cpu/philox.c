/*
 * Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011), in the order in which cuRAND's host API gives it, so
 * that a seed means one sequence on both devices. Words come in fours, dealt in turn from 65,536 lanes.
 */
#include "core/base/dtype.h"
#include "native/fields/cpu/cpu.h"

#define LANES 65536
#define ROUNDS 10

static void philox(uint64_t seed, uint64_t block, uint32_t words[4]) {
    uint64_t counter = block / LANES;
    uint32_t key[] = {(uint32_t)seed, (uint32_t)(seed >> 32)};
    words[0] = (uint32_t)counter;
    words[1] = (uint32_t)(counter >> 32);
    words[2] = (uint32_t)(block % LANES);
    words[3] = 0;
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t first = (uint64_t)0xD2511F53u * words[0];
        uint64_t second = (uint64_t)0xCD9E8D57u * words[2];
        words[0] = (uint32_t)(second >> 32) ^ words[1] ^ key[0];
        words[1] = (uint32_t)second;
        words[2] = (uint32_t)(first >> 32) ^ words[3] ^ key[1];
        words[3] = (uint32_t)first;
        key[0] += 0x9E3779B9u;
        key[1] += 0xBB67AE85u;
    }
}

/* Each is the middle of its interval, rounded to the type: an f32 takes one word, and an f64 two. */
static void four_uniforms(const as_draw *draw, uint64_t group, double numbers[4]) {
    uint32_t words[8];
    if (draw->dtype == AS_F32) {
        philox(draw->seed, group, words);
        for (int i = 0; i < 4; i++) {
            numbers[i] = (float)words[i] * 0x1p-32f + 0x1p-33f;
        }
        return;
    }
    philox(draw->seed, 2 * group, words);
    philox(draw->seed, 2 * group + 1, words + 4);
    for (int i = 0; i < 4; i++) {
        numbers[i] = uniform_of_words(words[2 * i], words[2 * i + 1]);
    }
}

void as_philox_draw(const as_draw *draw) {
    double numbers[4] = {0};
    for (int64_t i = 0; i < draw->count; i++) {
        uint64_t place = draw->offset + (uint64_t)i;
        if (i == 0 || place % 4 == 0) {
            four_uniforms(draw, place / 4, numbers);
            if (draw->distribution == AS_NORMAL) {
                make_normal(numbers);
                make_normal(numbers + 2);
            }
        }
        as_element_store(draw->out, draw->dtype, i, numbers[place % 4]);
    }
}
