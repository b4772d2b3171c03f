// The twin of native/cuda/kernels/hopper/ptx_hopper.cuh.
//
// Copies land as early as they can and products read as late as they can, so that a buffer that is handed
// back too soon gives a wrong result.
#pragma once

#include "ptx.cuh"

struct alignas(8) Barrier {
    u16 arrivals, missing;
    u32 parity; // of the phase that is going on
};

DEVICE void barrier_init(Barrier *barrier, int arrivals) {
    *barrier = {static_cast<u16>(arrivals), static_cast<u16>(arrivals), 0};
}

DEVICE void barrier_arrive(Barrier *barrier) {
    emulated::require(barrier->parity < 2, "an mbarrier is used before it is initialised");
    if (--barrier->missing == 0) {
        barrier->missing = barrier->arrivals;
        barrier->parity ^= 1;
    }
    emulated::host().progress();
}

DEVICE void barrier_arrive_after_copies(Barrier *barrier) {
    emulated::finish_all_copies();
    barrier_arrive(barrier);
}

DEVICE void barrier_wait(Barrier *barrier, u32 parity) {
    emulated::require(barrier->parity < 2, "an mbarrier is used before it is initialised");
    emulated::wait_until("an mbarrier's phase", [&] { return barrier->parity != parity; });
}

template <int STRIDE_BYTES>
DEVICE void copy_indexed_async(void *shared, const void *base, int index) {
    const u8 *from = static_cast<const u8 *>(base) + static_cast<i64>(greater(index, 0)) * STRIDE_BYTES;
    copy_async_part<16>(shared, from, index < 0 ? 0 : 16);
}

DEVICE void copy_bulk(void *shared, const void *global, int bytes, Barrier *barrier) {
    const u32 address = shared_address(shared);
    emulated::require((address | reinterpret_cast<u64>(global) | bytes) % 16 == 0,
                      "a bulk copy is misaligned");
    __builtin_memcpy(emulated::shared_pointer(address, bytes), global, bytes);
    barrier_arrive(barrier);
}

DEVICE void prefetch_bulk_to_l2(const void *global, int bytes) {
    emulated::require((reinterpret_cast<u64>(global) | bytes) % 16 == 0, "a bulk prefetch is misaligned");
}

DEVICE void fence_async_proxy() {
}

DEVICE u32 count_arrival(u32 *counter) {
    return (*counter)++;
}

template <int COUNT>
DEVICE void shrink_registers() {
    static_assert(COUNT >= 24 && COUNT <= 256 && COUNT % 8 == 0);
    emulated::sync_warpgroup();
}

template <int COUNT>
DEVICE void grow_registers() {
    shrink_registers<COUNT>();
}

namespace wgmma {

struct Product {
    float *sums;
    u64 a, b;
    short width, group;
    bool is_f16, a_transposed, b_transposed;
    const u32 *a_fragment; // if not null, this thread's part of a
};

// A thread's unfinished products, oldest first. The first `due` of them are being waited for.
struct Queue {
    Product items[40];
    int count, due;
    short group;
};

inline Queue &queue() {
    return emulated::thread_state<Queue>("wgmma");
}

// Reads `count` rows of a, or columns of b, from `first` on, into to[term][row or column].
template <int MOST>
void read_matrix(float (&to)[16][MOST], const Product &product, u64 descriptor, bool transposed, int first,
                 int count) {
    const u32 start = (descriptor & 0x3fff) * 16;
    const u32 leading_bytes = (descriptor >> 16 & 0x3fff) * 16;
    const u32 stride_bytes = (descriptor >> 32 & 0x3fff) * 16;
    emulated::require(descriptor >> 62 != 0, "only swizzled matrices are emulated");
    const u32 row_bytes = 256 >> (descriptor >> 62);
    // Each iteration reads 16 bytes: 8 terms of one row, or, if transposed, one term of 8 rows.
    for (int i = 0; i < 2 * count; i++) {
        const int index = transposed ? i / 16 * 8 : i / 2;
        const int term = transposed ? i % 16 : i % 2 * 8;
        const u32 row = transposed ? term : first + index;
        const u32 across_bytes = 2 * (transposed ? first + index : term);
        const u32 plain = start + row / 8 * stride_bytes + row % 8 * row_bytes +
                          across_bytes / row_bytes * leading_bytes + across_bytes % row_bytes;
        const u16 *bits = emulated::shared_pointer<u16>(plain ^ (plain >> 7 & (row_bytes / 16 - 1)) << 4, 16);
        for (int i = 0; i < 8; i++) {
            float &element = transposed ? to[term][index + i] : to[term + i][index];
            element = product.is_f16 ? emulated::from_f16(bits[i]) : emulated::from_bf16(bits[i]);
        }
    }
}

inline void read_fragments(float (&to)[16][16], Queue *const *lanes, int item) {
    for (int lane = 0; lane < 32; lane++) {
        const Product &product = lanes[lane]->items[item];
        for (int i = 0; i < 8; i++) {
            const u16 bits = static_cast<u16>(product.a_fragment[i / 2] >> (i % 2 * 16));
            float &element = to[i / 4 * 8 + lane % 4 * 2 + i % 2][i / 2 % 2 * 8 + lane / 4];
            element = product.is_f16 ? emulated::from_f16(bits) : emulated::from_bf16(bits);
        }
    }
}

// Tensor cores round their sums towards zero, which shows in long ones.
inline float add_towards_zero(float a, float b) {
    return emulated::bit_cast<double>(emulated::bit_cast<u64>(static_cast<double>(a) + b) & ~u64{0x1fffffff});
}

// One warp's 16 rows of one product.
inline void run_product(Queue *const *lanes, int item) {
    using Eight = float __attribute__((vector_size(32), aligned(4)));
    const Product &product = lanes[0]->items[item];
    // compute-sanitizer wants each operand inside shared memory also if it were packed.
    emulated::shared_pointer((product.b & 0x3fff) * 16, product.width * 16 * 2);
    float a[16][16];
    float b[16][256];
    if (product.a_fragment) {
        read_fragments(a, lanes, item);
    } else {
        emulated::shared_pointer((product.a & 0x3fff) * 16, 64 * 16 * 2);
        read_matrix(a, product, product.a, product.a_transposed, emulated::thread() / 32 % 4 * 16, 16);
    }
    read_matrix(b, product, product.b, product.b_transposed, 0, product.width);
    for (int row = 0; row < 16; row++) {
        for (int column = 0; column < product.width; column += 8) {
            Eight terms = {};
            for (int term = 0; term < 16; term++) {
                terms += a[term][row] * *reinterpret_cast<const Eight *>(&b[term][column]);
            }
            for (int i = 0; i < 8; i++) {
                float &sum = lanes[row % 8 * 4 + i / 2]->items[item].sums[column / 2 + row / 8 * 2 + i % 2];
                sum = add_towards_zero(sum, terms[i]);
            }
        }
    }
}

inline void run_due(Queue *const *lanes) {
    for (int lane = 0; lane < 32; lane++) {
        emulated::require(lanes[lane] && lanes[lane]->due == lanes[0]->due, "wgmma needs the whole warp");
    }
    for (int item = 0; item < lanes[0]->due; item++) {
        run_product(lanes, item);
    }
}

} // namespace wgmma

DEVICE void begin_products() {
    emulated::sync_warpgroup();
}

DEVICE void commit_products() {
    wgmma::queue().group++;
}

template <int PENDING>
DEVICE void wait_for_products() {
    wgmma::Queue &queue = wgmma::queue();
    queue.due = 0;
    const auto age = [&](int item) { return static_cast<short>(queue.group - queue.items[item].group); };
    while (queue.due != queue.count && age(queue.due) > PENDING) {
        queue.due++;
    }
    emulated::meet_warp<wgmma::Queue, wgmma::run_due>(queue);
    queue.count -= queue.due;
    __builtin_memmove(queue.items, queue.items + queue.due, queue.count * sizeof *queue.items);
}

DEVICE void pin(float &) {
}

DEVICE void pin(u32 &) {
}

template <typename T, bool A_TRANSPOSED, bool B_TRANSPOSED, bool ADDS = true, int COUNT>
DEVICE void start_product(float (&sums)[COUNT], u64 a, u64 b) {
    static_assert(COUNT == 16 || COUNT == 32 || COUNT == 48 || COUNT == 64 || COUNT == 96 || COUNT == 128);
    wgmma::Queue &queue = wgmma::queue();
    emulated::require(queue.count < 40, "more products are unfinished than the twin can hold");
    for (int i = 0; !ADDS && i < COUNT; i++) {
        sums[i] = 0;
    }
    queue.items[queue.count++] = {
        sums, a, b, 2 * COUNT, queue.group, same_type<T, f16>, A_TRANSPOSED, B_TRANSPOSED, nullptr};
}

template <typename T, int COUNT>
DEVICE void start_product_from_registers(float (&sums)[COUNT], const u32 (&a)[4], u64 b) {
    start_product<T, false, true>(sums, 0, b);
    wgmma::Queue &queue = wgmma::queue();
    queue.items[queue.count - 1].a_fragment = a;
}
