// Joins a stream's kept columns and its new ones, and keeps the last. A thread moves ITEMS runs of COUNT
// neighbours, and starts all its loads before its first store.
#include "index_type.cuh"
#include "layer.cuh"
#include "padding.cuh"

constexpr int THREADS = 32 * NUM_WARPS;

class Splice {
    Index length, inner, count, second_count, kept;
    i64 low, existing, start, second_start;
    const TypeA *chunk;
    const TypeOut *state;
    TypeOut *out, *second, *next;

    // `length` stands for the constant.
    DEVICE i64 padded_source(i64 column) const {
        const i64 padded = existing > 0 ? pad_source(column - low, existing) : -1;
        return padded < 0 ? length : low + padded;
    }

  public:
    Unsigned runs;

    DEVICE explicit Splice(const Arguments &arguments)
        : length(arguments.size(SIZE_LENGTH)), inner(arguments.size(SIZE_INNER)),
          count(arguments.size(SIZE_COLUMNS)), second_count(arguments.size(SIZE_SECOND_COLUMNS)),
          kept(arguments.size(SIZE_KEPT)), low(arguments.size(SIZE_LOW)),
          existing(arguments.size(SIZE_HIGH) - low), start(arguments.size(SIZE_START)),
          second_start(arguments.size(SIZE_SECOND_START)), chunk(arguments.a()),
          out(arguments.operand<OPERAND_OUT, TypeOut>()),
          second(arguments.operand<OPERAND_SECOND, TypeOut>()) {
        const i64 place = arguments.size(SIZE_PLACE);
        state = reinterpret_cast<const TypeOut *>(arguments.b() + place);
        next = reinterpret_cast<TypeOut *>(arguments.operand<OPERAND_NEXT_STATE, TypeB>() + place);
        runs = static_cast<Unsigned>(arguments.size(SIZE_OUTER)) * columns() * (inner / COUNT);
    }

    DEVICE Unsigned columns() const {
        return static_cast<Unsigned>(count) + second_count + kept;
    }

    // Gives where the values belong.
    DEVICE TypeOut *load(float (&values)[COUNT], Unsigned run) const {
        const Unsigned column_runs = inner / COUNT;
        const Unsigned pixel = run / column_runs;
        const Index channel = (run - pixel * column_runs) * COUNT;
        const Index line = pixel / columns();
        const i64 column = pixel - line * columns();
        const i64 in_second = column - count;
        const i64 in_state = in_second - second_count;
        const i64 source = in_state >= 0
                               ? length - kept + in_state
                               : padded_source(in_second < 0 ? start + column : second_start + in_second);
        const Index place = in_second < 0  ? line * count + column
                            : in_state < 0 ? line * second_count + in_second
                                           : line * kept + in_state;
        TypeOut *const target = (in_second < 0  ? out
                                 : in_state < 0 ? second
                                                : next) +
                                (place * inner + channel);
        const bool is_new = source >= 0 && source < length;
        const bool is_kept = source < 0 && source >= -kept;
        const Index at =
            (is_new ? line * length + source : line * kept + kept + (is_kept ? source : 0)) * inner + channel;
        // One load without a branch lets those of several runs overlap. For the constant, any memory will do.
        if (same_type<TypeA, TypeOut> || !is_new) {
            load_floats(values, is_new    ? reinterpret_cast<const TypeOut *>(chunk) + at
                                : is_kept ? state + at
                                          : target);
        } else {
            load_floats(values, chunk + at);
        }
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            values[i] = is_new || is_kept ? values[i] : __uint_as_float(static_cast<u32>(VALUE));
        }
        return target;
    }
};

KERNEL(THREADS) splice(const Launch launch) {
    const Arguments arguments(launch);
    const Splice splice(arguments);
    begin_layer();
    for (u64 tile = arguments.block; tile * (THREADS * ITEMS) < splice.runs; tile += arguments.blocks) {
        const Unsigned first = static_cast<Unsigned>(tile * (THREADS * ITEMS) + threadIdx.x);
        float values[ITEMS][COUNT];
        TypeOut *targets[ITEMS];
#pragma unroll
        for (int item = 0; item < ITEMS; item++) {
            targets[item] = splice.load(values[item], lesser(first + item * THREADS, splice.runs - 1));
        }
#pragma unroll
        for (int item = 0; item < ITEMS; item++) {
            if (first + item * THREADS < splice.runs) {
                store_results(targets[item], values[item]);
            }
        }
    }
}
