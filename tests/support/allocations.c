#include "tests/support/allocations.h"

#include <errno.h>
#include <malloc.h>

#include "core/base/arena.h"

refusal allocation_refusal;
static _Atomic int64_t held_blocks, held_bytes;

int64_t allocations_allow(void) {
    allocation_refusal.times = 0;
    return atomic_exchange(&allocation_refusal.refused, 0);
}

host_memory allocations_held(void) {
    return (host_memory){held_blocks, held_bytes};
}

static void *count(void *memory, int64_t sign) {
    if (memory) {
        held_blocks += sign;
        held_bytes += sign * (int64_t)malloc_usable_size(memory);
    }
    return memory;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap sets these names. */
WRAP(void *, malloc, (size_t bytes)) {
    return refuses(&allocation_refusal) ? NULL : count(__real_malloc(bytes), 1);
}

WRAP(void *, calloc, (size_t items, size_t bytes)) {
    return refuses(&allocation_refusal) ? NULL : count(__real_calloc(items, bytes), 1);
}

WRAP(void *, aligned_alloc, (size_t alignment, size_t bytes)) {
    return refuses(&allocation_refusal) ? NULL : count(__real_aligned_alloc(alignment, bytes), 1);
}

WRAP(int, posix_memalign, (void **out, size_t alignment, size_t bytes)) {
    int code = refuses(&allocation_refusal) ? ENOMEM : __real_posix_memalign(out, alignment, bytes);
    count(code == 0 ? *out : NULL, 1);
    return code;
}

WRAP(void *, realloc, (void *memory, size_t bytes)) {
    if (refuses(&allocation_refusal)) {
        return NULL;
    }
    void *moved = __real_realloc(count(memory, -1), bytes);
    count(moved ? moved : memory, 1);
    return moved;
}

WRAP(void, free, (void *memory)) {
    __real_free(count(memory, -1));
}

WRAP(void *, as_arena_allocate, (as_arena * arena, size_t items, size_t item_bytes)) {
    return refuses(&allocation_refusal) ? NULL : __real_as_arena_allocate(arena, items, item_bytes);
}

WRAP(char *, as_arena_string, (as_arena * arena, const char *text, size_t bytes)) {
    return refuses(&allocation_refusal) ? NULL : __real_as_arena_string(arena, text, bytes);
}

WRAP(bool, as_arena_grow, (as_arena * arena, void *items_address, size_t items, size_t item_bytes)) {
    return !refuses(&allocation_refusal) && __real_as_arena_grow(arena, items_address, items, item_bytes);
}
/* NOLINTEND(bugprone-reserved-identifier) */
