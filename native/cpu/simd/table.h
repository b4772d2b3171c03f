/* Defines TABLE for one instruction set. */
#include "native/cpu/simd/dots.h"
#include "native/cpu/simd/elementwise.h"
#include "native/cpu/simd/moves.h"
#include "native/cpu/simd/products.h"
#include "native/cpu/simd/slide.h"
#include "native/cpu/simd/sums.h"
#include "native/cpu/simd/windows.h"

const as_simd TABLE = {
    LANES,           gather,         unzip,        zip,         list_places, narrow,           interpolate,
    apply_operation, fold_columns,   fold_windows, row_moments, row_largest, row_exponentials, row_rescale,
    along_pixels,    along_channels, depthwise,    slide,       dots};
