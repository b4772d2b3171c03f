/* A hash table from 64-bit keys to indices, in an arena. Zeroed, it is empty and ready. */
#ifndef AS_PLAN_MAP_H
#define AS_PLAN_MAP_H

#include <stdint.h>

#include "core/base/arena.h"

typedef struct as_map {
    struct as_map_slot *slots;
    uint32_t slot_count, used_count;
} as_map;

/* -1 if the key is absent. */
int32_t as_map_get(const as_map *map, uint64_t key);
/* Makes room for `more` keys, so that putting them cannot fail. False if memory runs out. */
bool as_map_reserve(as_arena *arena, as_map *map, uint32_t more);
/* The key is absent, and there is room for it. */
void as_map_put(as_map *map, uint64_t key, int32_t index);

#endif
