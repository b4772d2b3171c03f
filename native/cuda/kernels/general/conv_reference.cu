// The float64 reference, as core/families/general/conv_general.h describes it.
#include "conv_sum.cuh"

KERNEL(THREADS) conv_reference(const Launch launch) {
    const Arguments arguments(launch);
    const Epilogue epilogue(arguments);
    for_each_sum<double>(arguments, arguments.split, [&](double sum, i64 offset, int channel) {
        const Sides<1> fetched = epilogue.fetch<1, false>(offset, channel);
        const double sides[4] = {fetched.values[0][0], fetched.values[1][0], fetched.values[2][0],
                                 fetched.values[3][0]};
        double *results = arguments.workspace<double>() + offset / arguments.split * 2;
        apply_epilogue(sum, sides, results[0], results[1]);
    });
}
