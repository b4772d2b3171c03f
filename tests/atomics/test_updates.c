/* Every operation against a plain model that shares no code with the library. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/base/dtype.h"
#include "tests/atomics/arrays.h"

typedef struct pair {
    as_atomic_op op;
    as_dtype dtype;
} pair;

static bool is_float(as_dtype dtype) {
    return dtype <= AS_F64;
}

static bool is_listed(pair p) {
    bool wide_float = p.dtype == AS_F32 || p.dtype == AS_F64;
    switch (p.op) {
    case AS_ATOMIC_FADD:
        return is_float(p.dtype);
    case AS_ATOMIC_MAX:
    case AS_ATOMIC_MIN:
        return wide_float || p.dtype == AS_I32 || p.dtype == AS_I64;
    case AS_ATOMIC_UMAX:
    case AS_ATOMIC_UMIN:
        return p.dtype == AS_U32 || p.dtype == AS_U64;
    default:
        return p.dtype >= AS_I32 || (p.op == AS_ATOMIC_XCHG && wide_float);
    }
}

/* The pairs in turn, listed or not. */
enum {
    DTYPES = AS_U64 + 1,
    PAIRS = (AS_ATOMIC_XCHG + 1) * DTYPES
};

static pair pair_at(int index) {
    return (pair){(as_atomic_op)(index / DTYPES), (as_dtype)(index % DTYPES)};
}

static double number(as_dtype dtype, uint64_t bits) {
    return as_element_load(&bits, dtype, 0);
}

static uint64_t bits_of(as_dtype dtype, double value) {
    uint64_t bits = 0;
    as_element_store(&bits, dtype, 0, value);
    return bits;
}

static bool is_less(as_dtype dtype, uint64_t a, uint64_t b) {
    if (is_float(dtype)) {
        double x = number(dtype, a);
        double y = number(dtype, b);
        return x < y || (x == y && signbit(x) && !signbit(y));
    }
    return dtype == AS_I32 ? (int32_t)a < (int32_t)b : dtype == AS_I64 ? (int64_t)a < (int64_t)b : a < b;
}

static uint64_t model(pair p, uint64_t cell, uint64_t value) {
    switch (p.op) {
    case AS_ATOMIC_ADD:
        return (cell + value) & (UINT64_MAX >> (64 - 8 * as_dtype_bytes(p.dtype)));
    case AS_ATOMIC_AND:
        return cell & value;
    case AS_ATOMIC_OR:
        return cell | value;
    case AS_ATOMIC_XOR:
        return cell ^ value;
    case AS_ATOMIC_FADD:
        return bits_of(p.dtype, number(p.dtype, cell) + number(p.dtype, value));
    case AS_ATOMIC_XCHG:
        return value;
    default:
        break;
    }
    if (is_float(p.dtype) && (isnan(number(p.dtype, cell)) || isnan(number(p.dtype, value)))) {
        return isnan(number(p.dtype, cell)) ? cell : value;
    }
    bool greatest = p.op == AS_ATOMIC_MAX || p.op == AS_ATOMIC_UMAX;
    return is_less(p.dtype, cell, value) == greatest ? value : cell;
}

static bool both_nan(as_dtype dtype, uint64_t a, uint64_t b) {
    return is_float(dtype) && isnan(number(dtype, a)) && isnan(number(dtype, b));
}

/* A sum's NaN may have any bits. */
static bool same(pair p, uint64_t a, uint64_t b) {
    return a == b || (p.op == AS_ATOMIC_FADD && both_nan(p.dtype, a, b));
}

enum {
    EDGES = 9
};

static uint64_t edge_value(as_dtype dtype, int64_t index) {
    static const double floats[EDGES] = {0.0,      -0.0,      1.5, -2.25, 1027.0 / 1024,
                                         INFINITY, -INFINITY, NAN, -NAN};
    uint64_t ones = UINT64_MAX >> (64 - 8 * as_dtype_bytes(dtype));
    const uint64_t integers[EDGES] = {
        0, 1, ones, ones / 2, ones / 2 + 1, ones / 3, ones / 5 * 4, ones - 6, 0xffff0000};
    return is_float(dtype) ? bits_of(dtype, floats[index % EDGES]) : integers[index % EDGES];
}

/* Whether the cell went from `start` to `end` through lane `first`, then lane `second`. */
static bool is_serial(pair p, uint64_t start, uint64_t end, const void *values, const void *old,
                      int64_t first, int64_t second) {
    size_t bytes = as_dtype_bytes(p.dtype);
    uint64_t between = model(p, start, bits_at(values, bytes, first));
    return bits_at(old, bytes, first) == start && same(p, bits_at(old, bytes, second), between) &&
           same(p, end, model(p, between, bits_at(values, bytes, second)));
}

/* Each triple of edge values meets in a cell: its start and two lanes. A third lane is masked off. */
static void check_update(pair p, as_memory_order order) {
    enum {
        CELLS = EDGES * EDGES * EDGES,
        LANES = 3 * CELLS
    };
    size_t bytes = as_dtype_bytes(p.dtype);
    uint64_t starts[CELLS], values[LANES];
    int64_t indices[LANES];
    uint8_t mask[LANES];
    for (int64_t lane = 0; lane < LANES; lane++) {
        int64_t cell = lane / 3;
        mask[lane] = lane % 3 == 2 ? 0 : (uint8_t)(1 << lane % 8);
        indices[lane] = mask[lane] || cell % 2 ? cell : -5;
        set_bits(starts, bytes, cell, edge_value(p.dtype, cell));
        set_bits(values, bytes, lane,
                 edge_value(p.dtype, lane % 3 == 0 ? cell / EDGES : cell / EDGES / EDGES));
    }
    void *cells = to_device(starts, CELLS * bytes);
    void *old = device_filled(0x5a, LANES * bytes);
    as_lanes lanes = indexed_lanes(cells, CELLS, indices, mask, LANES);
    CHECK_OK(as_atomic_update(test_device(), &lanes, p.op, p.dtype, order, to_device(values, LANES * bytes),
                              old, NULL, &test_error));
    cells = to_host(cells, CELLS * bytes);
    old = to_host(old, LANES * bytes);
    for (int64_t cell = 0; cell < CELLS; cell++) {
        check_context("op %d on %s in order %d, cell %" PRId64, p.op, as_dtype_name(p.dtype), order, cell);
        uint64_t start = bits_at(starts, bytes, cell);
        uint64_t end = bits_at(cells, bytes, cell);
        CHECK(is_serial(p, start, end, values, old, 3 * cell, 3 * cell + 1) ||
              (as_device_is_gpu(test_device()) &&
               is_serial(p, start, end, values, old, 3 * cell + 1, 3 * cell)));
        CHECK_INT(bits_at(old, bytes, 3 * cell + 2), 0);
    }
    drop_arrays();
}

TEST(every_pair_in_every_order) {
    int listed = 0;
    for (int i = 0; i < PAIRS; i++) {
        for (int order = 0; order <= AS_ORDER_RELAXED && is_listed(pair_at(i)); order++) {
            check_update(pair_at(i), (as_memory_order)order);
        }
        listed += is_listed(pair_at(i));
    }
    CHECK_INT(listed, 38);
}

TEST(other_pairs_are_refused) {
    as_lanes lanes = AS_LANES_INIT;
    for (int i = 0; i < PAIRS; i++) {
        pair p = pair_at(i);
        if (!is_listed(p)) {
            CHECK_STATUS(
                as_atomic_update(test_device(), &lanes, p.op, p.dtype, 0, NULL, NULL, NULL, &test_error),
                AS_WRONG_TYPE);
            CHECK_CONTAINS(test_error.message, as_dtype_name(p.dtype));
        }
    }
    CHECK_STATUS(as_atomic_reduce(test_device(), &lanes, AS_ATOMIC_MAX, AS_U32, NULL, NULL, &test_error),
                 AS_WRONG_TYPE);
    CHECK_TEXT(test_error.message, "no lane can do max on u32; it takes f32, f64, i32, i64");
    CHECK_STATUS(as_atomic_reduce(test_device(), &lanes, AS_ATOMIC_XCHG, AS_U32, NULL, NULL, &test_error),
                 AS_INVALID_ARGUMENT);
}

static void check_swap(size_t bytes, as_memory_order order) {
    /* Cell 0 is won by one of two lanes, 1 differs in its highest bit, 2 is masked off, 3 and 4 share a word.
     */
    const int64_t indices[] = {0, 0, 1, 2, 3, 4};
    const uint8_t mask[] = {1, 1, 1, 0, 1, 1};
    uint64_t high = (uint64_t)1 << (8 * bytes - 1);
    uint64_t starts[6], expected[6], desired[6];
    for (int64_t i = 0; i < 6; i++) {
        set_bits(starts, bytes, i, high + (uint64_t)i);
        set_bits(expected, bytes, i, (indices[i] == 1 ? 0 : high) + (uint64_t)indices[i]);
        set_bits(desired, bytes, i, 0x70 + (uint64_t)i);
    }
    void *cells = to_device(starts, 6 * bytes);
    void *old = device_filled(0x5a, 6 * bytes);
    as_lanes lanes = indexed_lanes(cells, 6, indices, mask, 6);
    check_context("%zu bytes in order %d", bytes, order);
    CHECK_OK(as_atomic_compare_swap(test_device(), &lanes, bytes, order, to_device(expected, 6 * bytes),
                                    to_device(desired, 6 * bytes), old, NULL, &test_error));
    cells = to_host(cells, 6 * bytes);
    old = to_host(old, 6 * bytes);
    bool second_won = as_device_is_gpu(test_device()) && bits_at(cells, bytes, 0) == 0x71;
    const uint64_t want_cells[] = {0x70 + second_won, high + 1, high + 2, 0x74, 0x75, high + 5};
    const uint64_t want_old[] = {
        second_won ? 0x71 : high, second_won ? high : 0x70, high + 1, 0, high + 3, high + 4};
    for (int64_t i = 0; i < 6; i++) {
        CHECK_INT(bits_at(cells, bytes, i), want_cells[i]);
        CHECK_INT(bits_at(old, bytes, i), want_old[i]);
    }
    drop_arrays();
}

TEST(compare_swap_of_every_width_in_every_order) {
    for (size_t bytes = 1; bytes <= 8; bytes *= 2) {
        for (int order = 0; order <= AS_ORDER_RELAXED; order++) {
            check_swap(bytes, (as_memory_order)order);
        }
    }
}

/* Values whose result does not depend on their order, and which leave something to see after many lanes. */
static uint64_t reduced_value(pair p, int64_t cell, int64_t lanes_per_cell, uint64_t *seed) {
    bool rare = check_random(seed, 0, lanes_per_cell / 16) == 0;
    uint64_t one_bit = (uint64_t)rare << check_random(seed, 0, 8 * (int64_t)as_dtype_bytes(p.dtype) - 1);
    if (p.op == AS_ATOMIC_AND || p.op == AS_ATOMIC_OR) {
        return p.op == AS_ATOMIC_AND ? ~one_bit : one_bit;
    }
    if (!is_float(p.dtype)) {
        return (uint64_t)check_random(seed, 0, UINT32_MAX) << 32 |
               (uint64_t)check_random(seed, 0, UINT32_MAX);
    }
    if (cell % 8 == 5) {
        return bits_of(p.dtype, rare && cell % 16 == 5 ? 0.0 : -0.0);
    }
    if (cell % 8 == 6) {
        return edge_value(p.dtype, check_random(seed, 5, 5 + cell / 8 % 4));
    }
    bool small = p.op == AS_ATOMIC_FADD && as_dtype_bytes(p.dtype) == 2;
    return bits_of(p.dtype,
                   small ? rare * (double)check_random(seed, -2, 2) : (double)check_random(seed, -99, 99));
}

/* A quarter of the lanes crowd into cell 1. */
static void check_reduce(pair p, int64_t count, int64_t length, bool by_address) {
    size_t bytes = as_dtype_bytes(p.dtype);
    uint64_t seed = (uint64_t)(count + length);
    void *want = host_zeros((size_t)length * bytes);
    void *values = host_zeros((size_t)count * bytes);
    int64_t *indices = host_zeros((size_t)count * sizeof *indices);
    uint8_t *mask = host_zeros((size_t)count);
    for (int64_t cell = 0; cell < length; cell++) {
        set_bits(want, bytes, cell, reduced_value(p, cell, 1, &seed));
    }
    void *cells = to_device(want, (size_t)length * bytes);
    for (int64_t lane = 0; lane < count; lane++) {
        int64_t cell = check_random(&seed, 0, 3) == 0 ? 1 : check_random(&seed, 0, length - 1);
        mask[lane] = check_random(&seed, 0, 7) > 0;
        indices[lane] = mask[lane] || lane % 2 ? cell : length;
        set_bits(values, bytes, lane, reduced_value(p, cell, cell == 1 ? count / 4 : count / length, &seed));
        if (mask[lane]) {
            set_bits(want, bytes, cell, model(p, bits_at(want, bytes, cell), bits_at(values, bytes, lane)));
        }
    }
    as_lanes lanes = by_address ? addressed_lanes(cells, bytes, indices, mask, count)
                                : indexed_lanes(cells, length, indices, mask, count);
    check_context("op %d on %s, %" PRId64 " lanes into %" PRId64, p.op, as_dtype_name(p.dtype), count,
                  length);
    CHECK_OK(as_atomic_reduce(test_device(), &lanes, p.op, p.dtype, to_device(values, (size_t)count * bytes),
                              NULL, &test_error));
    cells = to_host(cells, (size_t)length * bytes);
    for (int64_t cell = 0; cell < length; cell++) {
        if (!both_nan(p.dtype, bits_at(cells, bytes, cell), bits_at(want, bytes, cell))) {
            CHECK_INT(bits_at(cells, bytes, cell), bits_at(want, bytes, cell));
        }
    }
    drop_arrays();
}

TEST(every_pair_reduces_into_few_and_many_cells) {
    for (int i = 0; i < PAIRS; i++) {
        pair p = pair_at(i);
        /* Each pair is compiled apart, so the emulator leaves out those whose twin differs only in its sign.
         */
        bool has_twin = p.op <= AS_ATOMIC_XOR && (p.dtype == AS_I32 || p.dtype == AS_U64);
        if (is_listed(p) && p.op != AS_ATOMIC_XCHG && !(has_twin && test_device_is_emulated())) {
            check_reduce(p, 4099, 15, false);
            check_reduce(p, 1500, 300, false);
            check_reduce(p, 700, 1000, false);
        }
    }
    check_reduce((pair){AS_ATOMIC_FADD, AS_F32}, 3000, 40, true);
}

/* Large enough for the CPU's pool; on a GPU for all the shared memory, and for several sweeps. */
TEST(large_reductions) {
    pair add = {AS_ATOMIC_ADD, AS_U64};
    check_reduce(add, 70001, 16, false);
    check_reduce(add, 70001, 100000, false);
    if (!test_device_is_emulated()) {
        check_reduce((pair){AS_ATOMIC_FADD, AS_F32}, 300007, 4096, false);
        check_reduce((pair){AS_ATOMIC_MAX, AS_F32}, 1000003, 40000, false);
    }
    if (as_device_is_gpu(test_device()) && !test_device_is_emulated()) {
        check_reduce(add, 4000037, 20000, false);
        check_reduce(add, 4000037, test_device()->target.cache_bytes / 8 + 1, false);
    }
}

TEST(contending_lanes_draw_each_ticket_once) {
    enum {
        COUNT = 70001,
        CELLS = 3
    };
    int64_t *indices = host_zeros(COUNT * sizeof *indices);
    float *ones = host_zeros(COUNT * sizeof *ones);
    for (int64_t lane = 0; lane < COUNT; lane++) {
        indices[lane] = lane % CELLS;
        ones[lane] = 1;
    }
    float *old = device_filled(0xff, COUNT * sizeof *old);
    as_lanes lanes =
        addressed_lanes(device_filled(0, CELLS * sizeof *old), sizeof *old, indices, NULL, COUNT);
    CHECK_OK(as_atomic_update(test_device(), &lanes, AS_ATOMIC_FADD, AS_F32, AS_ORDER_RELAXED,
                              to_device(ones, COUNT * sizeof *ones), old, NULL, &test_error));
    old = to_host(old, COUNT * sizeof *old);
    bool *drawn = host_zeros(COUNT);
    for (int64_t lane = 0; lane < COUNT; lane++) {
        CHECK(old[lane] >= 0 && old[lane] < COUNT);
        int64_t ticket = (int64_t)old[lane] * CELLS + lane % CELLS;
        CHECK(ticket < COUNT && !drawn[ticket]);
        drawn[ticket] = true;
    }
    drop_arrays();
}
