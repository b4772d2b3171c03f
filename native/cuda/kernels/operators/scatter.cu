// Scatters slices with the same bits on every run. The first launches list each place's positions in rising
// order, and the last is then a gather: each element of the result has one writer, and no float atomics.
// One thread sorts a place's list, so a reduction is slow where very many updates meet.
#include "indexing.cuh"

enum {
    REPLACE,
    ADD,
    MUL,
    MAX,
    MIN
};

// The workspace has a head for each place, then a link for each position. Both hold a position plus 1, or
// END.
constexpr u64 END = 0;

KERNEL(THREADS) scatter_clear(const Launch launch) {
    const Arguments arguments(launch);
    u64 *heads = arguments.workspace<u64>();
    for_each_item(arguments, Places(arguments).place_count, [&](i64 place) { heads[place] = END; });
}

// When updates replace, only the last counts, and there are no links.
KERNEL(THREADS) scatter_link(const Launch launch) {
    const Arguments arguments(launch);
    const Places places(arguments);
    u64 *heads = arguments.workspace<u64>();
    for_each_item(arguments, places.position_count, [&](i64 position) {
        const i64 place = places.find(position);
        if (place >= 0 && MODE == REPLACE) {
            atomicMax(heads + place, static_cast<u64>(position + 1));
        } else if (place >= 0) {
            heads[places.place_count + position] = atomicExch(heads + place, static_cast<u64>(position + 1));
        }
    });
}

// Merges the next two runs of up to `width` nodes from `rest` onto `tail`, and moves both on.
DEVICE void merge_runs(u64 *links, i64 width, u64 &rest, u64 *&tail) {
    u64 left = rest;
    i64 left_count = 0;
    for (; left_count < width && rest != END; left_count++) {
        rest = links[rest - 1];
    }
    i64 right_count = width;
    while (left_count > 0 || (right_count > 0 && rest != END)) {
        const bool takes_left = left_count > 0 && (right_count == 0 || rest == END || left < rest);
        const u64 node = takes_left ? left : rest;
        const u64 next = links[node - 1];
        left = takes_left ? next : left;
        rest = takes_left ? rest : next;
        left_count -= takes_left;
        right_count -= !takes_left;
        *tail = node;
        tail = links + node - 1;
    }
}

DEVICE void sort_list(u64 *head, u64 *links) {
    i64 merges = 2;
    for (i64 width = 1; merges > 1; width *= 2) {
        u64 rest = *head;
        u64 *tail = head;
        for (merges = 0; rest != END; merges++) {
            merge_runs(links, width, rest, tail);
        }
        *tail = END;
    }
}

KERNEL(THREADS) scatter_sort(const Launch launch) {
    const Arguments arguments(launch);
    const i64 count = Places(arguments).place_count;
    u64 *heads = arguments.workspace<u64>();
    for_each_item(arguments, count, [&](i64 place) { sort_list(heads + place, heads + count); });
}

DEVICE Moved combine(Moved a, Moved b) {
    return MODE == ADD   ? elementwise_add<Moved>(a, b, 0, 0)
           : MODE == MUL ? elementwise_mul<Moved>(a, b, 0, 0)
           : MODE == MAX ? elementwise_max<Moved>(a, b, 0, 0)
           : MODE == MIN ? elementwise_min<Moved>(a, b, 0, 0)
                         : b;
}

KERNEL(THREADS) scatter(const Launch launch) {
    const Arguments arguments(launch);
    const Places places(arguments);
    const TypeA *a = arguments.a();
    const TypeB *updates = arguments.b();
    TypeOut *out = arguments.operand<OPERAND_OUT, TypeOut>();
    const u64 *heads = arguments.workspace<u64>();
    for_each_item(arguments, places.place_count * places.vectors, [&](i64 item) {
        const Unsigned vector = item;
        Moved values[COUNT];
        load_values(values, a + item * COUNT);
        u64 node = heads[vector / places.vectors];
        for (; node != END; node = MODE == REPLACE ? END : heads[places.place_count + node - 1]) {
            Moved update[COUNT];
            load_values(update, updates + ((node - 1) * places.vectors + vector % places.vectors) * COUNT);
#pragma unroll
            for (int i = 0; i < COUNT; i++) {
                values[i] = combine(values[i], update[i]);
            }
        }
        store_results(out + item * COUNT, values);
    });
}
