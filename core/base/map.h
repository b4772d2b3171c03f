/*
 * A map from 64-bit keys to indices, in an arena. Zeroed, it is empty and ready.
 *
 * Keys come from untrusted files, and the core has no randomness with which to keep them from colliding in a
 * hash table. So this is a digital search tree: no choice of keys makes an operation take over 33 steps.
 */
#ifndef AS_BASE_MAP_H
#define AS_BASE_MAP_H

#include <stdint.h>

#include "core/base/arena.h"

typedef struct as_map {
    struct as_map_node *nodes; /* the first is the root */
    uint32_t count, capacity;
} as_map;

static inline uint64_t as_pair_key(int32_t a, int32_t b) {
    return (uint64_t)(uint32_t)a << 32 | (uint32_t)b;
}

/* -1 if the key is absent. */
int32_t as_map_get(const as_map *map, uint64_t key);
/* Makes room for `more` keys, so that putting them cannot fail. False if memory runs out. */
bool as_map_reserve(as_arena *arena, as_map *map, uint32_t more);
/* The key is absent, and there is room for it. */
void as_map_put(as_map *map, uint64_t key, int32_t index);

/* Keeps its room. */
static inline void as_map_clear(as_map *map) {
    map->count = 0;
}

#endif
