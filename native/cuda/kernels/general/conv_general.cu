// Any convolution, in any layout, at any size and alignment: a thread for each element of the result. It is
// the fallback, and the plain version to read before the fast families.
#include "conv_sum.cuh"

KERNEL(THREADS, 4) conv_general(const Launch launch) {
    const Arguments arguments(launch);
    const Epilogue epilogue(arguments);
    for_each_sum<float>(
        arguments, 1, [&](float sum, i64 offset, int channel) { epilogue.finish_one(sum, offset, channel); });
}
