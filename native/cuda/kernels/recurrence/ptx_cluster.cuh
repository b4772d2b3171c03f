// Thread-block clusters, from sm_90 on: blocks that the hardware makes resident together, and that can write
// to each other's shared memory. The host gives such a kernel's step the same `cluster_blocks`.
#pragma once

#include "ptx.cuh"

#if __CUDA_ARCH__ >= 900
#define IN_CLUSTERS_OF(blocks) __cluster_dims__(blocks, 1, 1)
#else
#define IN_CLUSTERS_OF(blocks)
#endif

// A barrier of all threads of the cluster, which also orders their accesses to memory.
DEVICE void sync_cluster() {
    asm volatile("barrier.cluster.arrive.release;\n"
                 "barrier.cluster.wait.acquire;" ::
                     : "memory");
}

// An mbarrier whose phase ends when one thread has announced a number of bytes, and those have been sent.
// They may come before the announcement.
struct Mailbox {
    u64 state;
};

// Other blocks may use it after the next sync_cluster().
DEVICE void mailbox_init(Mailbox *mailbox) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;\n"
                 "fence.mbarrier_init.release.cluster;" ::"r"(shared_address(mailbox))
                 : "memory");
}

DEVICE void mailbox_expect(Mailbox *mailbox, int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(mailbox)),
                 "r"(bytes)
                 : "memory");
}

// Waits until the last phase with this parity has ended.
DEVICE void mailbox_wait(Mailbox *mailbox, u32 parity) {
    asm volatile("{ .reg .pred ended;\n"
                 "retry: mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 ended, [%0], %1;\n"
                 "@!ended bra retry; }" ::"r"(shared_address(mailbox)),
                 "r"(parity)
                 : "memory");
}

// Stores 16 aligned bytes in the block of that rank, and counts them in its mailbox. Both pointers are to the
// same places in this block's dynamic shared memory. The other block must not have ended.
DEVICE void send_to_block(int rank, void *to, const u32 (&words)[4], Mailbox *mailbox) {
    asm volatile("{ .reg .u32 to, mailbox;\n"
                 "mapa.shared::cluster.u32 to, %0, %2;\n"
                 "mapa.shared::cluster.u32 mailbox, %1, %2;\n"
                 "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [to], {%3, %4, %5, %6}, "
                 "[mailbox]; }" ::"r"(shared_address(to)),
                 "r"(shared_address(mailbox)), "r"(rank), "r"(words[0]), "r"(words[1]), "r"(words[2]),
                 "r"(words[3])
                 : "memory");
}
