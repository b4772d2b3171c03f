// What resample and grid_sample share. MODE is an as_filter_mode, which is also the filter's reach.
#pragma once

#include "plane.cuh"

enum {
    NEAREST,
    LINEAR,
    CUBIC
};

// The polynomials are factored, so that they are exactly 0 at whole distances.
DEVICE float filter_weight(float distance, float a) {
    const float d = fabsf(distance);
    if (MODE == LINEAR) {
        return d < 1 ? 1 - d : 0.0f;
    }
    if (d < 1) {
        return (d - 1) * (((a + 2) * d - 1) * d - 1);
    }
    return d < 2 ? a * (d - 1) * (d - 2) * (d - 2) : 0.0f;
}

// A term with a weight of 0 is left out, since 0 times infinity would spread NaN.
DEVICE void add_weighted(float (&values)[COUNT], const float (&term)[COUNT], float weight) {
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        values[i] = weight != 0 ? values[i] + weight * term[i] : values[i];
    }
}
