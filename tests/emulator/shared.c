/*
 * Shared memory, and asynchronous copies into it.
 *
 * A block's addresses are: 1024 reserved bytes, the static part, then the dynamic part from a multiple of
 * 1024. The static part is the module's zero-initialised data, which the blocks that are alive take turns to
 * hold. The dynamic part ends at a page that may not be touched.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/emulator/machine.h"

enum {
    ALIGNMENT = 1024,
    RANK_SHIFT = 24,
    DYNAMIC_PAGES_BYTES = (MAX_SHARED_BYTES / PAGE_BYTES + 1) * PAGE_BYTES
};

static block *holder; /* of the module's static shared memory */

static size_t aligned(size_t bytes) {
    return (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

/* It keeps the pointer's alignment. */
static size_t static_address(void) {
    return ALIGNMENT + (uintptr_t)machine.launch->static_shared % ALIGNMENT;
}

static size_t dynamic_address(void) {
    const size_t bytes = machine.launch->static_shared_bytes;
    return bytes ? aligned(static_address() + bytes) : ALIGNMENT;
}

static unsigned char *static_part(const block *owner) {
    unsigned char *live = machine.launch->static_shared;
    return owner == holder ? live : owner->saved_static_shared + (uintptr_t)live % ALIGNMENT;
}

bool is_poison(const unsigned char *bytes, size_t count) {
    return count == 0 || (bytes[0] == POISON && memcmp(bytes, bytes + 1, count - 1) == 0);
}

void shared_begin(block *owner) {
    const size_t static_bytes = machine.launch->static_shared_bytes;
    if (!owner->dynamic_pages) {
        unsigned char *pages = mmap(NULL, DYNAMIC_PAGES_BYTES + 2 * MAX_SHARED_BYTES, PROT_NONE,
                                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (pages == MAP_FAILED || mprotect(pages, DYNAMIC_PAGES_BYTES, PROT_READ | PROT_WRITE) != 0) {
            fail("no memory for shared memory");
        }
        owner->dynamic_pages = pages;
    }
    owner->dynamic_shared = owner->dynamic_pages + DYNAMIC_PAGES_BYTES - aligned(host.dynamic_shared_bytes);
    memset(owner->dynamic_shared - ALIGNMENT, POISON, ALIGNMENT + aligned(host.dynamic_shared_bytes));

    free(owner->saved_static_shared);
    owner->saved_static_shared = aligned_alloc(ALIGNMENT, aligned(static_bytes) + ALIGNMENT);
    if (!owner->saved_static_shared) {
        fail("no memory for shared memory");
    }
    memset(owner->saved_static_shared, POISON, static_bytes + ALIGNMENT);
}

void shared_activate(block *owner) {
    const size_t bytes = machine.launch->static_shared_bytes;
    block *earlier = holder;
    if (earlier != owner && bytes > 0) {
        holder = NULL;
        if (earlier) {
            memcpy(static_part(earlier), machine.launch->static_shared, bytes);
        }
        memcpy(machine.launch->static_shared, static_part(owner), bytes);
    }
    holder = owner;
}

void shared_end(block *owner) {
    const size_t bytes = host.dynamic_shared_bytes;
    if (!is_poison(owner->dynamic_shared - ALIGNMENT, ALIGNMENT) ||
        !is_poison(owner->dynamic_shared + bytes, aligned(bytes) - bytes)) {
        fail("this block wrote outside its %zu bytes of dynamic shared memory", bytes);
    }
    shared_forget();
}

void shared_forget(void) {
    holder = NULL;
}

unsigned shared_address(const void *pointer) {
    const block *leader = running()->block->leader;
    for (int rank = 0; rank < machine.cluster_blocks; rank++) {
        const size_t in_dynamic = (uintptr_t)pointer - (uintptr_t)leader[rank].dynamic_shared;
        const size_t in_static = (uintptr_t)pointer - (uintptr_t)static_part(leader + rank);
        if (in_dynamic <= host.dynamic_shared_bytes) {
            return rank << RANK_SHIFT | (dynamic_address() + in_dynamic);
        }
        if (in_static < machine.launch->static_shared_bytes) {
            return rank << RANK_SHIFT | (static_address() + in_static);
        }
    }
    return 0;
}

void *shared_pointer(unsigned address, unsigned bytes) {
    const int rank = (int)(address >> RANK_SHIFT);
    const size_t offset = address & ((1U << RANK_SHIFT) - 1);
    if (rank >= machine.cluster_blocks || running()->block->leader[rank].alive == 0) {
        fail("shared address %#x is in block %d of the cluster, which is not alive", address, rank);
    }
    const block *owner = running()->block->leader + rank;
    if (offset >= dynamic_address() && offset + bytes <= dynamic_address() + host.dynamic_shared_bytes) {
        return owner->dynamic_shared + (offset - dynamic_address());
    }
    if (offset < static_address() ||
        offset + bytes > static_address() + machine.launch->static_shared_bytes) {
        fail("%u bytes at shared address %#x are outside shared memory", bytes, address);
    }
    return static_part(owner) + (offset - static_address());
}

/* The data may land at any time until the wait, so the destination holds poison meanwhile. */
void copy_async(void *shared, const void *global, int bytes, int valid_bytes) {
    thread *self = running();
    if ((uintptr_t)shared % bytes != 0 || (valid_bytes > 0 && (uintptr_t)global % bytes != 0)) {
        fail("misaligned address in a copy of %d bytes from %p to %p", bytes, global, shared);
    }
    if (valid_bytes < 0 || valid_bytes > bytes) {
        fail("a copy of %d bytes reads %d", bytes, valid_bytes);
    }
    if (self->copy_count == self->copy_capacity) {
        pending_copy *larger = realloc(self->copies, (self->copy_capacity * 2 + 16) * sizeof *larger);
        if (!larger) {
            fail("no memory for a copy");
        }
        self->copies = larger;
        self->copy_capacity = self->copy_capacity * 2 + 16;
    }
    pending_copy *copy = &self->copies[self->copy_count++];
    *copy = (pending_copy){shared_pointer(shared_address(shared), bytes), {0}, bytes, self->copy_group};
    if (valid_bytes > 0) {
        memcpy(copy->data, global, valid_bytes);
    }
    memset(shared, POISON, bytes);
}

void commit_copies(void) {
    running()->copy_group++;
}

void wait_for_copies(int pending_groups) {
    thread *self = running();
    int done = 0;
    for (; done < self->copy_count && self->copies[done].group < self->copy_group - pending_groups; done++) {
        memcpy(self->copies[done].to, self->copies[done].data, self->copies[done].bytes);
    }
    if (done > 0) {
        self->copy_count -= done;
        memmove(self->copies, self->copies + done, self->copy_count * sizeof *self->copies);
    }
}
