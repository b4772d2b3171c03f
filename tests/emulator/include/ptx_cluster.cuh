// The twin of native/cuda/kernels/recurrence/ptx_cluster.cuh.
//
// What is sent lands at once, so that a buffer that is written again too soon gives a wrong result.
#pragma once

#include "ptx.cuh"

#if __CUDA_ARCH__ >= 900
#define IN_CLUSTERS_OF(blocks) __cluster_dims__(blocks, 1, 1)
#else
#define IN_CLUSTERS_OF(blocks)
#endif

DEVICE void sync_cluster() {
    emulated::host().sync_cluster();
}

struct alignas(8) Mailbox {
    i32 missing_bytes;
    u16 is_announced;
    u16 parity; // of the phase that is going on

    void count(int bytes) {
        emulated::require(parity < 2, "an mbarrier is used before it is initialised");
        missing_bytes += bytes;
        if (is_announced && missing_bytes == 0) {
            is_announced = false;
            parity ^= 1;
        }
        emulated::host().progress();
    }
};

DEVICE void mailbox_init(Mailbox *mailbox) {
    *mailbox = {};
}

DEVICE void mailbox_expect(Mailbox *mailbox, int bytes) {
    emulated::require(!mailbox->is_announced, "an mbarrier gets two arrivals in a phase that takes one");
    mailbox->is_announced = true;
    mailbox->count(bytes);
}

DEVICE void mailbox_wait(Mailbox *mailbox, u32 parity) {
    emulated::require(mailbox->parity < 2, "an mbarrier is used before it is initialised");
    emulated::wait_until("bytes from its cluster", [&] { return mailbox->parity != parity; });
}

DEVICE void send_to_block(int rank, void *to, const u32 (&words)[4], Mailbox *mailbox) {
    emulated::require(shared_address(to) % sizeof words == 0, "a store to another block is misaligned");
    __builtin_memcpy(emulated::in_block(rank, static_cast<u8 *>(to)), words, sizeof words);
    emulated::in_block(rank, mailbox)->count(-static_cast<int>(sizeof words));
}
