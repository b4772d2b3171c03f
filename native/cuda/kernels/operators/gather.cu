// Gathers slices. A thread moves COUNT elements, so stores are coalesced, and so are loads within a slice.
#include "indexing.cuh"

KERNEL(THREADS) gather(const Launch launch) {
    const Arguments arguments(launch);
    const Places places(arguments);
    const TypeA *a = arguments.a();
    TypeOut *out = arguments.operand<OPERAND_OUT, TypeOut>();
    for_each_item(arguments, places.position_count * places.vectors, [&](i64 item) {
        const Unsigned vector = item;
        const i64 place = places.find(vector / places.vectors);
        Moved values[COUNT] = {};
        if (place >= 0) {
            load_values(values, a + (place * places.vectors + vector % places.vectors) * COUNT);
        }
        store_results(out + item * COUNT, values);
    });
}
