#include "core/base/map.h"

#include <string.h>

#include "core/base/hash.h"

enum {
    BRANCH_BITS = 2,
    BRANCHES = 1 << BRANCH_BITS
};

/*
 * The path from the root to a node is given by the low bits of its mixed key. Mixing is one-to-one, and keeps
 * the tree balanced.
 */
typedef struct as_map_node {
    uint64_t key;
    int32_t index;
    uint32_t children[BRANCHES]; /* 0 for none, as the root is nobody's child */
} as_map_node;

int32_t as_map_get(const as_map *map, uint64_t key) {
    if (map->count == 0) {
        return -1;
    }
    const as_map_node *node = map->nodes;
    for (uint64_t way = as_mix(key); node->key != key; way >>= BRANCH_BITS) {
        uint32_t child = node->children[way % BRANCHES];
        if (child == 0) {
            return -1;
        }
        node = &map->nodes[child];
    }
    return node->index;
}

bool as_map_reserve(as_arena *arena, as_map *map, uint32_t more) {
    uint64_t needed = (uint64_t)map->count + more;
    if (needed <= map->capacity) {
        return true;
    }
    uint64_t capacity = needed + map->capacity;
    as_map_node *nodes = capacity <= INT32_MAX ? AS_NEW(arena, as_map_node, (size_t)capacity) : NULL;
    if (!nodes) {
        return false;
    }
    if (map->count > 0) {
        memcpy(nodes, map->nodes, map->count * sizeof *nodes);
    }
    map->nodes = nodes;
    map->capacity = (uint32_t)capacity;
    return true;
}

void as_map_put(as_map *map, uint64_t key, int32_t index) {
    uint32_t added = map->count++;
    map->nodes[added] = (as_map_node){.key = key, .index = index};
    uint32_t at = 0;
    for (uint64_t way = as_mix(key); at != added; way >>= BRANCH_BITS) {
        uint32_t *child = &map->nodes[at].children[way % BRANCHES];
        if (*child == 0) {
            *child = added;
        }
        at = *child;
    }
}
