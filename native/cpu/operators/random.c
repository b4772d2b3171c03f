/* Random numbers. A tile is a run of elements. */
#include "core/ops/random.h"

#include <math.h>

#include "core/families/operators/cpu_operators.h"
#include "core/ops/ops.h"
#include "native/cpu/kernel.h"

as_cpu_kernel as_cpu_random_numbers;

_Static_assert(AS_CPU_RUN % AS_RANDOM_BLOCK == 0, "a run is whole blocks");

static void draw_uniform(float *out, uint64_t seed, uint64_t block, uint32_t stream) {
    uint32_t words[] = {(uint32_t)block, (uint32_t)(block >> 32), stream, 0};
    uint32_t key[] = {(uint32_t)seed, (uint32_t)(seed >> 32)};
    for (int round = 0; round < 10; round++) {
        uint64_t first = (uint64_t)words[0] * 0xD2511F53U;
        uint64_t second = (uint64_t)words[2] * 0xCD9E8D57U;
        words[0] = (uint32_t)(second >> 32) ^ words[1] ^ key[0];
        words[1] = (uint32_t)second;
        words[2] = (uint32_t)(first >> 32) ^ words[3] ^ key[1];
        words[3] = (uint32_t)first;
        key[0] += 0x9E3779B9U;
        key[1] += 0xBB67AE85U;
    }
    for (int i = 0; i < AS_RANDOM_BLOCK; i++) {
        out[i] = (float)(words[i] >> 8) * 0x1p-24f;
    }
}

static void make_normal(float *pair) {
    float radius = sqrtf(-2 * logf(1 - pair[0]));
    float angle = 6.28318531f * (pair[1] - 0.5f);
    pair[0] = radius * cosf(angle);
    pair[1] = radius * sinf(angle);
}

void as_cpu_random_numbers(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    const as_layer *layer = call->layer;
    for (int64_t at = first * AS_CPU_RUN; at < end * AS_CPU_RUN; at += AS_CPU_RUN) {
        int64_t count = as_min(call->sizes[AS_RANDOM_LENGTH] - at, AS_CPU_RUN);
        float values[AS_CPU_RUN];
        for (int64_t i = 0; i < count; i += AS_RANDOM_BLOCK) {
            draw_uniform(values + i, call->seed, (uint64_t)(at + i) / AS_RANDOM_BLOCK,
                         (uint32_t)layer->attributes[AS_RANDOM_STREAM]);
            if (layer->attributes[AS_ATTRIBUTE_MODE] == AS_NORMAL) {
                make_normal(values + i);
                make_normal(values + i + 2);
            }
        }
        as_cpu_store(call->operands[AS_OPERAND_OUT], layer->dtypes[AS_OPERAND_OUT], at, 1, values, count);
    }
}
