/* Loading, storing, and the fused chain on the CPU. */
#include "core/base/dtype.h"
#include "core/base/integer.h"
#include "native/cpu/kernel.h"

enum {
    BATCH = 256
};

void as_cpu_load(float *to, const void *from, as_dtype dtype, int64_t offset, int64_t step, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        to[i] = (float)as_element_load(from, dtype, offset + i * step);
    }
}

void as_cpu_store(void *to, as_dtype dtype, int64_t offset, int64_t step, const float *from, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        as_element_store(to, dtype, offset + i * step, from[i]);
    }
}

void as_cpu_chain(const as_chain *chain, float *values, const float *const *sides, float *second,
                  int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        double own[AS_MAX_SIDES];
        double results[2];
        for (int32_t side = 0; side < chain->side_count; side++) {
            own[side] = sides[side][i];
        }
        as_chain_apply(chain, values[i], own, results);
        values[i] = (float)results[0];
        if (second) {
            second[i] = (float)results[1];
        }
    }
}

void as_cpu_finish(const as_cpu_call *call, float *values, int64_t count, int64_t offset, int64_t offset_step,
                   int64_t channel, int64_t channel_step) {
    const as_layer *layer = call->layer;
    float sides[AS_MAX_SIDES][BATCH];
    float second[BATCH];
    const float *const side_rows[AS_MAX_SIDES] = {sides[0], sides[1], sides[2], sides[3]};
    for (int64_t done = 0; done < count; done += BATCH) {
        int64_t length = as_min(BATCH, count - done);
        int64_t at = offset + done * offset_step;
        for (int32_t side = 0; side < layer->chain.side_count; side++) {
            bool by_channel = layer->chain.sides[side] == AS_SIDE_CHANNEL;
            as_cpu_load(sides[side], call->operands[AS_OPERAND_SIDE + side],
                        layer->dtypes[AS_OPERAND_SIDE + side],
                        by_channel ? channel + done * channel_step : at,
                        by_channel ? channel_step : offset_step, length);
        }
        as_cpu_chain(&layer->chain, values + done, side_rows, second, length);
        as_cpu_store(call->operands[AS_OPERAND_OUT], layer->dtypes[AS_OPERAND_OUT], at, offset_step,
                     values + done, length);
        if (layer->operands[AS_OPERAND_OUT2] != AS_NONE) {
            as_cpu_store(call->operands[AS_OPERAND_OUT2], layer->dtypes[AS_OPERAND_OUT2], at, offset_step,
                         second, length);
        }
    }
}
