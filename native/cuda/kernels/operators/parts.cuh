// For the kernels that cut a long sum or line into parts, so that a few of them still fill the GPU.
#pragma once

#include "layer.cuh"

constexpr int MAX_PARTS = 1024; // AS_MAX_PARTS

// The split that fits the workspace.
DEVICE int count_parts(const Arguments &arguments, i64 tiles) {
    if (arguments.split == 1) {
        return 1;
    }
    const int most = MAX_PARTS / static_cast<int>(greater(lesser(tiles, MAX_PARTS), 1));
    return lesser(static_cast<int>(arguments.split), most);
}
