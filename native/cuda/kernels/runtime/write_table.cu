// The first node of a network's graph. See as_write_table in native/device/utilities.h.
#include "integer.cuh"

#include "config.cuh"

struct WriteTable {
    u64 *table;
    i64 count;
    u64 words[WORDS];
};

extern "C" __global__ void write_table(const __grid_constant__ WriteTable argument) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < argument.count; i += gridDim.x * blockDim.x) {
        argument.table[i] = argument.words[i];
    }
}
