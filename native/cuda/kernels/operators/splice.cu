// Joins a stream's kept columns and its new ones, and keeps the last. A thread moves COUNT neighbours of one
// column, for `out` or for the next state.
#include "index_type.cuh"
#include "layer.cuh"
#include "padding.cuh"

constexpr int THREADS = 32 * NUM_WARPS;

KERNEL(THREADS) splice(const Launch launch) {
    const Arguments arguments(launch);
    const Index length = arguments.size(SIZE_LENGTH);
    const Index inner = arguments.size(SIZE_INNER);
    const Index count = arguments.size(SIZE_COLUMNS);
    const Index kept = arguments.size(SIZE_KEPT);
    const i64 low = arguments.size(SIZE_LOW);
    const i64 existing = arguments.size(SIZE_HIGH) - low;
    const i64 start = arguments.size(SIZE_START) - low;
    const i64 place = arguments.size(SIZE_PLACE);
    const TypeA *chunk = arguments.a();
    const TypeOut *state = reinterpret_cast<const TypeOut *>(arguments.b() + place);
    TypeOut *out = arguments.operand<OPERAND_OUT, TypeOut>();
    TypeOut *next = reinterpret_cast<TypeOut *>(arguments.operand<OPERAND_NEXT_STATE, TypeB>() + place);
    const Unsigned column_runs = inner / COUNT;
    const Unsigned columns = count + kept;
    const Unsigned runs = static_cast<Unsigned>(arguments.size(SIZE_OUTER)) * columns * column_runs;
    begin_layer();
    for (u64 wide = u64{arguments.block} * THREADS + threadIdx.x; wide < runs;
         wide += u64{arguments.blocks} * THREADS) {
        const Unsigned run = static_cast<Unsigned>(wide);
        const Unsigned pixel = run / column_runs;
        const Index channel = (run - pixel * column_runs) * COUNT;
        const Index line = pixel / columns;
        const Index column = pixel - line * columns;
        i64 source = length - kept + column - count;
        if (column < count) {
            const i64 padded = existing > 0 ? pad_source(start + column, existing) : -1;
            source = padded < 0 ? length : low + padded;
        }
        float values[COUNT];
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            values[i] = __uint_as_float(static_cast<u32>(VALUE));
        }
        if (source >= 0 && source < length) {
            load_floats(values, chunk + (line * length + static_cast<Index>(source)) * inner + channel);
        } else if (source < 0 && source >= -kept) {
            load_floats(values, state + (line * kept + kept + static_cast<Index>(source)) * inner + channel);
        }
        store_floats(column < count ? out + (line * count + column) * inner + channel
                                    : next + (line * kept + column - count) * inner + channel,
                     values);
    }
}
