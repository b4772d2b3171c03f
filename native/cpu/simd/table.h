/* Defines TABLE for one instruction set. */
#include "native/cpu/simd/dots.h"
#include "native/cpu/simd/elementwise.h"
#include "native/cpu/simd/moves.h"
#include "native/cpu/simd/products.h"
#include "native/cpu/simd/slide.h"

const as_simd TABLE = {LANES,        gather,         unzip,     zip,   narrow, apply_operation,
                       along_pixels, along_channels, depthwise, slide, dots};
