// Reduces many short lines.
#include "reduce.cuh"
#include "short_lines.cuh"

KERNEL(THREADS) reduce_lines(const Launch launch) {
    const Arguments arguments(launch);
    const Epilogue epilogue(arguments);
    const TypeB *centers = arguments.b();
    for_each_short_line(arguments, [&](const ShortLine &line) {
        const TypeValue center = HAS_CENTER ? to_value<TypeValue>(centers[line.number]) : 0;
        const TypeValue total = line.fold(nothing(), join, [&](TypeValue x) { return term_of(x, center); });
        if (line.stores) {
            finish(epilogue, total, line.length, line.number, line.channel);
        }
    });
}
