/*
 * Shared memory, and asynchronous copies into it.
 *
 * A block's addresses are: 1024 reserved bytes, the static part, then the dynamic part from a multiple of
 * 1024. The static part is the module's zero-initialised data. The dynamic part ends at a page that may
 * not be touched.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/emulator/machine.h"

enum {
    ALIGNMENT = 1024,
    DYNAMIC_PAGES_BYTES = (MAX_SHARED_BYTES / PAGE_BYTES + 1) * PAGE_BYTES
};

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

bool is_poison(const unsigned char *bytes, size_t count) {
    return count == 0 || (bytes[0] == POISON && memcmp(bytes, bytes + 1, count - 1) == 0);
}

void shared_begin(void) {
    if (!resident->dynamic_pages) {
        unsigned char *pages = mmap(NULL, DYNAMIC_PAGES_BYTES + 2 * MAX_SHARED_BYTES, PROT_NONE,
                                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (pages == MAP_FAILED || mprotect(pages, DYNAMIC_PAGES_BYTES, PROT_READ | PROT_WRITE) != 0) {
            fail("no memory for shared memory");
        }
        resident->dynamic_pages = pages;
    }
    resident->dynamic_shared =
        resident->dynamic_pages + DYNAMIC_PAGES_BYTES - aligned(host.dynamic_shared_bytes);
    memset(resident->dynamic_shared - ALIGNMENT, POISON, ALIGNMENT + aligned(host.dynamic_shared_bytes));
    if (machine.launch->static_shared) {
        memset(machine.launch->static_shared, POISON, machine.launch->static_shared_bytes);
    }
}

void shared_end(void) {
    const size_t bytes = host.dynamic_shared_bytes;
    if (!is_poison(resident->dynamic_shared - ALIGNMENT, ALIGNMENT) ||
        !is_poison(resident->dynamic_shared + bytes, aligned(bytes) - bytes)) {
        fail("this block wrote outside its %zu bytes of dynamic shared memory", bytes);
    }
}

unsigned shared_address(const void *pointer) {
    const size_t in_dynamic = (uintptr_t)pointer - (uintptr_t)resident->dynamic_shared;
    const size_t in_static = (uintptr_t)pointer - (uintptr_t)machine.launch->static_shared;
    if (in_dynamic <= host.dynamic_shared_bytes) {
        return dynamic_address() + in_dynamic;
    }
    return in_static < machine.launch->static_shared_bytes ? static_address() + in_static : 0;
}

void *shared_pointer(unsigned address, unsigned bytes) {
    const size_t end = (size_t)address + bytes;
    if (address >= dynamic_address() && end <= dynamic_address() + host.dynamic_shared_bytes) {
        return resident->dynamic_shared + (address - dynamic_address());
    }
    if (address < static_address() || end > static_address() + machine.launch->static_shared_bytes) {
        fail("%u bytes at shared address %#x are outside shared memory", bytes, address);
    }
    return machine.launch->static_shared + (address - static_address());
}

void *cluster_pointer(int rank, const void *pointer) {
    const size_t offset = (uintptr_t)pointer - (uintptr_t)resident->dynamic_shared;
    if (rank < 0 || rank >= machine.cluster_blocks || cluster[rank].alive == 0) {
        fail("its cluster has no running block of rank %d", rank);
    }
    if (offset >= host.dynamic_shared_bytes) {
        fail("an address in another block is outside dynamic shared memory");
    }
    return cluster[rank].dynamic_shared + offset;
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
