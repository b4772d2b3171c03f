#include "core/plan/map.h"

#include "core/base/hash.h"

typedef struct as_map_slot {
    uint64_t key;
    int32_t successor; /* the index plus one; 0 in an empty slot */
} as_map_slot;

static as_map_slot *find_slot(const as_map *map, uint64_t key) {
    for (uint32_t at = (uint32_t)as_mix(key);; at++) {
        as_map_slot *slot = &map->slots[at & (map->slot_count - 1)];
        if (slot->successor == 0 || slot->key == key) {
            return slot;
        }
    }
}

int32_t as_map_get(const as_map *map, uint64_t key) {
    return map->slot_count ? find_slot(map, key)->successor - 1 : -1;
}

bool as_map_reserve(as_arena *arena, as_map *map, uint32_t more) {
    uint64_t needed = 2 * ((uint64_t)map->used_count + more);
    if (needed <= map->slot_count) {
        return true;
    }
    if (needed > UINT32_MAX / 2) {
        return false;
    }
    as_map grown = {.slot_count = 16, .used_count = map->used_count};
    while (grown.slot_count < needed) {
        grown.slot_count *= 2;
    }
    grown.slots = AS_NEW(arena, as_map_slot, grown.slot_count);
    if (!grown.slots) {
        return false;
    }
    for (uint32_t i = 0; i < map->slot_count; i++) {
        if (map->slots[i].successor) {
            *find_slot(&grown, map->slots[i].key) = map->slots[i];
        }
    }
    *map = grown;
    return true;
}

void as_map_put(as_map *map, uint64_t key, int32_t index) {
    *find_slot(map, key) = (as_map_slot){key, index + 1};
    map->used_count++;
}
