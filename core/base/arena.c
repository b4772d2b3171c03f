#include "core/base/arena.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_BLOCK_BYTES = 1 << 12,
    LARGEST_BLOCK_BYTES = 1 << 20,
    FIRST_CAPACITY = 4
};

typedef struct as_arena_block {
    struct as_arena_block *older;
    size_t used_bytes, capacity_bytes;
    alignas(max_align_t) unsigned char data[];
} as_arena_block;

static as_arena_block *add_block(as_arena *arena, size_t needed_bytes) {
    as_arena_block *newest = arena->newest;
    size_t usual_bytes = FIRST_BLOCK_BYTES;
    if (newest) {
        usual_bytes =
            newest->capacity_bytes < LARGEST_BLOCK_BYTES ? 2 * newest->capacity_bytes : LARGEST_BLOCK_BYTES;
    }
    size_t capacity_bytes = needed_bytes > usual_bytes ? needed_bytes : usual_bytes;
    as_arena_block *block = calloc(1, sizeof *block + capacity_bytes);
    if (!block) {
        return NULL;
    }
    block->capacity_bytes = capacity_bytes;
    /*
     * A block that this one request fills is linked behind the newest block, so that the newest one's free
     * room stays in use.
     */
    as_arena_block **link = newest && needed_bytes >= usual_bytes ? &newest->older : &arena->newest;
    block->older = *link;
    *link = block;
    return block;
}

void *as_arena_allocate(as_arena *arena, size_t count, size_t item_bytes) {
    size_t bytes;
    if (__builtin_mul_overflow(count, item_bytes, &bytes) || bytes > SIZE_MAX / 2) {
        return NULL;
    }
    bytes = (bytes + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    as_arena_block *block = arena->newest;
    if (!block || block->capacity_bytes - block->used_bytes < bytes) {
        block = add_block(arena, bytes);
    }
    if (!block) {
        return NULL;
    }
    block->used_bytes += bytes;
    return block->data + block->used_bytes - bytes;
}

char *as_arena_string(as_arena *arena, const char *text, size_t bytes) {
    char *copy = as_arena_allocate(arena, bytes + 1, 1);
    if (copy && bytes) {
        memcpy(copy, text, bytes);
    }
    return copy;
}

bool as_arena_keep_string(as_arena *arena, const char **text) {
    return !*text || (*text = as_arena_string(arena, *text, strlen(*text)));
}

bool as_arena_grow(as_arena *arena, void *items_address, size_t count, size_t item_bytes) {
    /* Capacities are powers of two, so the count alone says when the array is full. */
    bool full = count == 0 || (count >= FIRST_CAPACITY && (count & (count - 1)) == 0);
    if (!full) {
        return true;
    }
    void *grown = as_arena_allocate(arena, count ? 2 * count : FIRST_CAPACITY, item_bytes);
    if (!grown) {
        return false;
    }
    if (count) {
        void *items;
        memcpy(&items, items_address, sizeof items);
        memcpy(grown, items, count * item_bytes);
    }
    memcpy(items_address, &grown, sizeof grown);
    return true;
}

void as_arena_release(as_arena *arena) {
    while (arena->newest) {
        as_arena_block *block = arena->newest;
        arena->newest = block->older;
        free(block);
    }
}
