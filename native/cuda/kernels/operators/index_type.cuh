// The integers of a kernel whose parameter NARROW says that every operand has under 2^30 elements.
#pragma once

#include "layer.cuh"

template <bool IS_NARROW>
struct IndexTypes {
    using Signed = i64;
    using Unsigned = u64;
};

template <>
struct IndexTypes<true> {
    using Signed = int;
    using Unsigned = u32;
};

using Index = IndexTypes<NARROW>::Signed;
using Unsigned = IndexTypes<NARROW>::Unsigned;
