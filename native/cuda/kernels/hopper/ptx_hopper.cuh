// The instructions of sm_90a: barriers in shared memory, bulk copies, and warpgroup matrix products.
#pragma once

#include "ptx.cuh"

// An mbarrier. A phase ends when its arrivals, and the bytes that they announced, are all in.
struct Barrier {
    u64 state;
};

DEVICE void barrier_init(Barrier *barrier, int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(barrier)), "r"(arrivals)
                 : "memory");
}

DEVICE void barrier_arrive(Barrier *barrier) {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(barrier)) : "memory");
}

// Arrives once all of this thread's earlier copy_async calls have landed.
DEVICE void barrier_arrive_after_copies(Barrier *barrier) {
    asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(shared_address(barrier))
                 : "memory");
}

// Waits until the last phase with this parity has ended. On a new barrier, parity 1 passes at once.
DEVICE void barrier_wait(Barrier *barrier, u32 parity) {
    asm volatile("{ .reg .pred passed;\n"
                 "again: mbarrier.try_wait.parity.shared::cta.b64 passed, [%0], %1;\n"
                 "@!passed bra again; }" ::"r"(shared_address(barrier)),
                 "r"(parity)
                 : "memory");
}

// As copy_async<16> from `base` + `index` * STRIDE_BYTES, or zeros if `index` is negative.
template <int STRIDE_BYTES>
DEVICE void copy_indexed_async(void *shared, const void *base, int index) {
    asm volatile("{ .reg .pred absent; .reg .u64 from;\n"
                 "setp.lt.s32 absent, %2, 0;\n"
                 "mad.wide.s32 from, %2, %3, %1;\n"
                 "cp.async.cg.shared.global [%0], [from], 16, absent; }" ::"r"(shared_address(shared)),
                 "l"(base), "r"(index), "n"(STRIDE_BYTES)
                 : "memory");
}

// One arrival, and a copy by the TMA engine that the phase waits for. All is in multiples of 16 bytes.
DEVICE void copy_bulk(void *shared, const void *global, int bytes, Barrier *barrier) {
    asm volatile(
        "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%3], %2;\n"
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
            shared_address(shared)),
        "l"(global), "r"(bytes), "r"(shared_address(barrier))
        : "memory");
}

DEVICE void prefetch_bulk_to_l2(const void *global, int bytes) {
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(global), "r"(bytes));
}

// Orders ordinary accesses to shared memory before those of the TMA engine and of wgmma.
DEVICE void fence_async_proxy() {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// Adds 1 and gives the old count. It releases earlier writes and acquires those of earlier callers.
DEVICE u32 count_arrival(u32 *counter) {
    u32 count;
    asm volatile("atom.acq_rel.gpu.global.add.u32 %0, [%1], 1;" : "=r"(count) : "l"(counter) : "memory");
    return count;
}

// A whole warpgroup hands registers back to its block, or takes them, to end with COUNT for each thread.
template <int COUNT>
DEVICE void shrink_registers() {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(COUNT));
}

template <int COUNT>
DEVICE void grow_registers() {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(COUNT));
}

DEVICE void begin_products() {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

DEVICE void commit_products() {
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

// Waits until at most PENDING of this warp's committed groups are unfinished.
template <int PENDING>
DEVICE void wait_for_products() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}

// Keeps the compiler from moving a use of `sum` across the wait or the fence beside this call.
DEVICE void pin(float &sum) {
    asm volatile("" : "+f"(sum)::"memory");
}

DEVICE void pin(u32 &factors) {
    asm volatile("" : "+r"(factors)::"memory");
}

#define SUM_NAMES_32 "%2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17"
#define SUM_NAMES_64                                                                                         \
    SUM_NAMES_32 ", %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33"
#define SUM_NAMES_96                                                                                         \
    SUM_NAMES_64 ", %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49"
#define SUM_NAMES_128                                                                                        \
    SUM_NAMES_96 ", %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, %64, %65"
#define SUM_NAMES_192                                                                                        \
    SUM_NAMES_128 ", %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, %80, %81, %82, "  \
                  "%83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, %96, %97"
#define SUM_NAMES_256                                                                                        \
    SUM_NAMES_192                                                                                            \
    ", %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, %112, %113, "       \
    "%114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127, %128, %129"

#define FOUR_SUMS(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define SIXTEEN_SUMS(i) FOUR_SUMS(i), FOUR_SUMS(i + 4), FOUR_SUMS(i + 8), FOUR_SUMS(i + 12)
#define SUMS_32 SIXTEEN_SUMS(0)
#define SUMS_64 SUMS_32, SIXTEEN_SUMS(16)
#define SUMS_96 SUMS_64, SIXTEEN_SUMS(32)
#define SUMS_128 SUMS_96, SIXTEEN_SUMS(48)
#define SUMS_192 SUMS_128, SIXTEEN_SUMS(64), SIXTEEN_SUMS(80)
#define SUMS_256 SUMS_192, SIXTEEN_SUMS(96), SIXTEEN_SUMS(112)

// The descriptors are listed as outputs only so that their numbers do not depend on the width.
#define WGMMA(width, type, adds, transposed)                                                                 \
    asm volatile("wgmma.mma_async.sync.aligned.m64n" #width "k16.f32." #type "." #type                       \
                 " {" SUM_NAMES_##width "}, %0, %1, " #adds ", 1, 1, " transposed ";"                        \
                 : "+l"(a), "+l"(b), SUMS_##width                                                            \
                 : "n"(A_TRANSPOSED ? 1 : 0), "n"(B_TRANSPOSED ? 1 : 0))

#define PRODUCT(width, transposed)                                                                           \
    template <typename T, bool A_TRANSPOSED, bool B_TRANSPOSED, bool ADDS = true>                            \
    DEVICE void start_product(float(&sums)[width / 2], u64 a, u64 b) {                                       \
        if constexpr (same_type<T, f16> && ADDS) {                                                           \
            WGMMA(width, f16, 1, transposed);                                                                \
        } else if constexpr (same_type<T, f16>) {                                                            \
            WGMMA(width, f16, 0, transposed);                                                                \
        } else if constexpr (ADDS) {                                                                         \
            WGMMA(width, bf16, 1, transposed);                                                               \
        } else {                                                                                             \
            WGMMA(width, bf16, 0, transposed);                                                               \
        }                                                                                                    \
    }

// start_product: sums (64 by width) += a (64 by 16) * b (16 by width), from two matrix descriptors. Shared
// memory has the 16 terms of a sum side by side, or, if transposed, in 16 rows. In warp w of the warpgroup,
// sums[i] is row 16 * w + lane / 4 + i / 2 % 2 * 8 and column i / 4 * 8 + lane % 4 * 2 + i % 2. Without ADDS,
// it overwrites the sums.
PRODUCT(32, "%18, %19")
PRODUCT(64, "%34, %35")
PRODUCT(96, "%50, %51")
PRODUCT(128, "%66, %67")
PRODUCT(192, "%98, %99")
PRODUCT(256, "%130, %131")

// With the first factor in registers. The sums are numbered from asm operand 2 on, so an unused operand
// stands in for the second descriptor.
#define REGISTER_WGMMA(width, shape_and_types, a_names, tail)                                                \
    asm volatile("wgmma.mma_async.sync.aligned.m64n" #width shape_and_types " {" SUM_NAMES_##width           \
                 "}, {" a_names "}, %0, 1, 1, 1" tail ";"                                                    \
                 : "+l"(b), "+l"(unused), SUMS_##width                                                       \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]))

#define PRODUCT_FROM_REGISTERS(width, fragment)                                                              \
    template <typename T>                                                                                    \
    DEVICE void start_product_from_registers(float(&sums)[width / 2], const u32(&a)[4], u64 b) {             \
        u64 unused = 0;                                                                                      \
        if constexpr (same_type<T, f16>) {                                                                   \
            REGISTER_WGMMA(width, "k16.f32.f16.f16", fragment, ", 1");                                       \
        } else {                                                                                             \
            REGISTER_WGMMA(width, "k16.f32.bf16.bf16", fragment, ", 1");                                     \
        }                                                                                                    \
    }

// start_product_from_registers: the same with b transposed, and each warp's 16 rows of a laid out as for
// mma.sync.
PRODUCT_FROM_REGISTERS(64, "%34, %35, %36, %37")
PRODUCT_FROM_REGISTERS(128, "%66, %67, %68, %69")
PRODUCT_FROM_REGISTERS(192, "%98, %99, %100, %101")
PRODUCT_FROM_REGISTERS(256, "%130, %131, %132, %133")
