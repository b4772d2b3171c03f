/* Host memory that is freed all at once. A zeroed as_arena is empty and ready. */
#ifndef AS_BASE_ARENA_H
#define AS_BASE_ARENA_H

#include <stdbool.h>
#include <stddef.h>

typedef struct as_arena {
    struct as_arena_block *newest;
} as_arena;

/* Zeroed and aligned for any type. NULL only if memory runs out or the product overflows. */
void *as_arena_allocate(as_arena *arena, size_t count, size_t item_bytes);
#define AS_NEW(arena, type, count) ((type *)as_arena_allocate(arena, count, sizeof(type)))

/* A copy with a terminator. */
char *as_arena_string(as_arena *arena, const char *text, size_t bytes);
/* Puts a copy in the string's place. NULL stays NULL. False if memory runs out. */
bool as_arena_keep_string(as_arena *arena, const char **text);

/*
 * Makes room for one more zeroed item in an array of `count`, which only this function has grown, from NULL.
 * `items_address` is the address of the array's pointer, which may change. False if memory runs out.
 */
bool as_arena_grow(as_arena *arena, void *items_address, size_t count, size_t item_bytes);

/* Appends a zeroed item and gives its address, or NULL. */
#define AS_APPEND(arena, items, count)                                                                       \
    (as_arena_grow(arena, &(items), (size_t)(count), sizeof *(items)) ? &(items)[(count)++] : NULL)

void as_arena_release(as_arena *arena);

#endif
