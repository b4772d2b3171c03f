// The mean and variance of many short lines. The second pass over a line finds it in the L1 cache.
#include "short_lines.cuh"

KERNEL(THREADS) moments_lines(const Launch launch) {
    const Arguments arguments(launch);
    const Epilogue epilogue(arguments);
    TypeMean *means = arguments.operand<OPERAND_MEAN, TypeMean>();
    const auto add = [](float a, float b) { return a + b; };
    for_each_short_line(arguments, [&](const ShortLine &line) {
        const float count = static_cast<float>(line.length);
        const float mean = line.fold(0.0f, add, [](float x) { return x; }) / count;
        const float variance = line.fold(0.0f, add, [&](float x) { return (x - mean) * (x - mean); }) / count;
        if (line.stores) {
            means[line.number] = from_float<TypeMean>(variance == variance ? mean : variance);
            epilogue.finish_one(variance, line.number, static_cast<int>(line.channel));
        }
    });
}
