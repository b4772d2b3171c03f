// For the kernels that cut a long sum or line into parts, so that a few of them still fill the GPU.
#pragma once

#include "layer.cuh"

// The host's as_actual_split: the split that fits a workspace of ROOM parts for all tiles. The default is
// AS_MAX_PARTS.
template <int ROOM = 1024>
DEVICE int count_parts(const Arguments &arguments, i64 tiles) {
    if (arguments.split == 1) {
        return 1;
    }
    const int fitting = ROOM / static_cast<int>(greater(lesser(tiles, ROOM), 1));
    return lesser(static_cast<int>(arguments.split), fitting);
}
