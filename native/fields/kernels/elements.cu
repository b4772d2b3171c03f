// Maps, reductions, transposes and spectra on arrays of any floating type.
//
// Types and operations are arguments, not constants: a branch that all threads take alike costs nothing
// beside the memory traffic, and two modules, for as_real as float and as double, then serve every call.
// config.cuh holds that type, arguments.h and number.h.
#include "element.cuh"

#include "config.cuh"

constexpr int THREADS = AS_KERNEL_THREADS;

template <typename T>
DEVICE as_number to_number(T element) {
    return number_of(to_float(element), 0);
}

DEVICE as_number to_number(double element) {
    return number_of(static_cast<as_real>(element), 0);
}

template <typename T>
DEVICE as_number to_number(Vector<T, 2> element) {
    return number_of(static_cast<as_real>(element.items[0]), static_cast<as_real>(element.items[1]));
}

template <typename T>
DEVICE void store_number(T *to, as_number value) {
    *to = from_float<T>(static_cast<float>(value.re));
}

DEVICE void store_number(double *to, as_number value) {
    *to = value.re;
}

template <typename T>
DEVICE void store_number(Vector<T, 2> *to, as_number value) {
    *to = {{static_cast<T>(value.re), static_cast<T>(value.im)}};
}

// Calls `action` with the operand's elements in their own type.
template <typename Action>
DEVICE void with_elements(const as_elements &operand, Action action) {
    switch (operand.type) {
    case AS_ELEMENT_F32:
        return action(static_cast<float *>(operand.data));
    case AS_ELEMENT_C64:
        return action(static_cast<Vector<float, 2> *>(operand.data));
    case AS_ELEMENT_F64:
        return action(static_cast<double *>(operand.data));
    case AS_ELEMENT_C128:
        return action(static_cast<Vector<double, 2> *>(operand.data));
    case AS_ELEMENT_F16:
        return action(static_cast<f16 *>(operand.data));
    default:
        return action(static_cast<bf16 *>(operand.data));
    }
}

// Elements first, first + THREADS and so on. An operand repeats past its end, so every load is in bounds,
// and all are in flight together.
template <int ITEMS>
DEVICE void load_items(as_number (&items)[ITEMS], const as_elements &operand, i64 first) {
    if (!operand.data) {
#pragma unroll
        for (int i = 0; i < ITEMS; i++) {
            items[i] = number_of(static_cast<as_real>(operand.re), static_cast<as_real>(operand.im));
        }
        return;
    }
    i64 places[ITEMS];
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        const i64 place = i == 0 ? first : places[i - 1] + THREADS;
        places[i] = place < operand.count ? place : place % operand.count;
    }
    with_elements(operand, [&](const auto *elements) {
#pragma unroll
        for (int i = 0; i < ITEMS; i++) {
            items[i] = to_number(elements[places[i]]);
        }
    });
}

DEVICE as_number load(const as_elements &operand, i64 index) {
    as_number item[1];
    load_items(item, operand, index);
    return item[0];
}

DEVICE void store(const as_elements &operand, i64 index, as_number value) {
    with_elements(operand, [&](auto *elements) { store_number(elements + index, value); });
}

DEVICE i64 first_item(int items_per_thread) {
    return static_cast<i64>(blockIdx.x) * THREADS * items_per_thread + threadIdx.x;
}

extern "C" __global__ void __launch_bounds__(THREADS) light_map(const as_map_arguments map) {
    const i64 first = first_item(AS_MAP_ITEMS);
    as_number a[AS_MAP_ITEMS], b[AS_MAP_ITEMS], weights[AS_MAP_ITEMS];
    load_items(a, map.a, first);
    load_items(b, map.b, first);
    load_items(weights, map.weights, first);
#pragma unroll
    for (int i = 0; i < AS_MAP_ITEMS; i++) {
        a[i] = map_light(&map, a[i], b[i]);
        a[i] = map.weights.data ? number_scale(a[i], weights[i].re) : a[i];
    }
    with_elements(map.out, [&](auto *elements) {
#pragma unroll
        for (int i = 0; i < AS_MAP_ITEMS; i++) {
            if (first + i * THREADS < map.out.count) {
                store_number(elements + first + i * THREADS, a[i]);
            }
        }
    });
}

extern "C" __global__ void __launch_bounds__(THREADS) heavy_map(const as_map_arguments map) {
    const i64 index = first_item(1);
    if (index < map.out.count) {
        store(map.out, index, map_heavy(&map, load(map.a, index), load(map.b, index)));
    }
}

// The rest always work in double.
#if AS_WIDE

// A block for each element of the output.
extern "C" __global__ void __launch_bounds__(THREADS) reduce(const as_reduce_arguments arguments) {
    const as_reduce_op op = arguments.op;
    const i64 count = arguments.a.count;
    as_number total = reduce_identity(op);
    for (i64 first = first_item(AS_MAP_ITEMS); first < count;
         first += static_cast<i64>(gridDim.x) * THREADS * AS_MAP_ITEMS) {
        as_number a[AS_MAP_ITEMS], b[AS_MAP_ITEMS];
        load_items(a, arguments.a, first);
        load_items(b, arguments.b, first);
#pragma unroll
        for (int i = 0; i < AS_MAP_ITEMS; i++) {
            if (first + i * THREADS < count) {
                total = reduce_merge(op, total, reduce_term(op, a[i], b[i], first + i * THREADS));
            }
        }
    }
    auto &totals = dynamic_shared<as_number[THREADS]>();
    totals[threadIdx.x] = total;
    for (u32 half = THREADS / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) {
            totals[threadIdx.x] = reduce_merge(op, totals[threadIdx.x], totals[threadIdx.x + half]);
        }
    }
    if (threadIdx.x == 0) {
        store(arguments.out, blockIdx.x, totals[0]);
    }
}

extern "C" __global__ void __launch_bounds__(THREADS) sum_batch(const as_sum_batch_arguments arguments) {
    const i64 index = first_item(1);
    if (index >= arguments.out.count) {
        return;
    }
    as_number total = number_of(0, 0);
    for (i64 place = index; place < arguments.a.count; place += arguments.out.count) {
        total = number_add(total, load(arguments.a, place));
    }
    store(arguments.out, index, total);
}

// A block for each tile, through shared memory, so that both sides are read and written along their rows.
extern "C" __global__ void __launch_bounds__(THREADS) transpose(const as_transpose_arguments arguments) {
    constexpr int TILE = AS_TRANSPOSE_TILE;
    auto &tile = dynamic_shared<as_number[TILE][TILE + 1]>();
    const i64 tiles_across = ceil_div(arguments.columns, TILE);
    const i64 first_row = blockIdx.x / tiles_across * TILE;
    const i64 first_column = blockIdx.x % tiles_across * TILE;
    const int lane = threadIdx.x % TILE;
    for (int line = threadIdx.x / TILE; line < TILE; line += THREADS / TILE) {
        const i64 row = first_row + line, column = first_column + lane;
        const bool is_kept =
            row < arguments.rows && column < arguments.columns && !(arguments.zero_above && column > row);
        tile[line][lane] = is_kept ? load(arguments.a, row * arguments.pitch + column) : number_of(0, 0);
    }
    __syncthreads();
    for (int line = threadIdx.x / TILE; line < TILE; line += THREADS / TILE) {
        const i64 row = first_row + lane, column = first_column + line;
        if (row < arguments.rows && column < arguments.columns) {
            store(arguments.out, column * arguments.rows + row, tile[lane][line]);
        }
    }
}

extern "C" __global__ void __launch_bounds__(THREADS) spectrum(const as_spectrum_arguments arguments) {
    const i64 index = first_item(1);
    if (index < arguments.out.count) {
        store(arguments.out, index, spectrum_of_mode(&arguments, index));
    }
}

extern "C" __global__ void __launch_bounds__(THREADS) widen(const as_widen_arguments arguments) {
    const i64 index = first_item(1);
    if (index >= arguments.pair_count) {
        return;
    }
    const auto words = static_cast<const Vector<u32, 4> *>(arguments.words)[index];
    Vector<double, 2> pair = {
        {uniform_of_words(words.items[0], words.items[1]), uniform_of_words(words.items[2], words.items[3])}};
    if (arguments.is_normal) {
        make_normal(pair.items);
    }
    static_cast<Vector<double, 2> *>(arguments.words)[index] = pair;
}

#endif
