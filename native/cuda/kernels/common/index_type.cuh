// The integers that count a tensor's pixels and elements. They have 32 bits, which is enough under the
// variant's needs (as_index_width), unless it has long indices.
#pragma once

#include "layer.cuh"

template <bool CONDITION, typename Then, typename Else>
struct Choice {
    using Type = Then;
};

template <typename Then, typename Else>
struct Choice<false, Then, Else> {
    using Type = Else;
};

using Index = Choice<LONG_INDICES, i64, int>::Type;
using Unsigned = Choice<LONG_INDICES, u64, u32>::Type;
