#include "native/memory/blocks.h"

#include <stdlib.h>

#include "core/base/hash.h"

#define CLASSES_PER_DOUBLING 8
#define FIRST_LIST_COUNT 64

/* The largest class that is no larger than `bytes`. Up to 16 units, each size has its own. */
static size_t class_below(size_t bytes) {
    size_t units = bytes / AS_BLOCK_ALIGNMENT_BYTES;
    size_t doublings = 0;
    for (; units >= 2 * CLASSES_PER_DOUBLING; units /= 2) {
        doublings++;
    }
    return doublings * CLASSES_PER_DOUBLING + units;
}

static size_t class_bytes(size_t size_class) {
    if (size_class < CLASSES_PER_DOUBLING) {
        return size_class * AS_BLOCK_ALIGNMENT_BYTES;
    }
    size_t units = CLASSES_PER_DOUBLING + size_class % CLASSES_PER_DOUBLING;
    return (units << (size_class / CLASSES_PER_DOUBLING - 1)) * AS_BLOCK_ALIGNMENT_BYTES;
}

size_t as_block_round(size_t bytes) {
    return class_bytes(class_below(bytes - 1) + 1);
}

static void push(as_block **list, as_block *block) {
    block->next = *list;
    *list = block;
}

static as_block *pop(as_block **list) {
    as_block *block = *list;
    if (block) {
        *list = block->next;
        block->next = NULL;
    }
    return block;
}

static as_block *join(as_block **lists, size_t count) {
    as_block *all = NULL;
    for (size_t i = 0; i < count; i++) {
        while (lists[i]) {
            push(&all, pop(&lists[i]));
        }
    }
    return all;
}

static as_block **list_of(as_blocks *blocks, const void *memory) {
    return &blocks->used[as_mix((uintptr_t)memory) & (blocks->list_count - 1)];
}

bool as_blocks_reserve(as_blocks *blocks) {
    if (blocks->used_count < blocks->list_count) {
        return true;
    }
    size_t list_count = blocks->list_count ? 2 * blocks->list_count : FIRST_LIST_COUNT;
    as_block **lists = calloc(list_count, sizeof(as_block *));
    if (!lists) {
        return false;
    }
    as_block *all = as_blocks_take_all_used(blocks);
    blocks->used = lists;
    blocks->list_count = list_count;
    while (all) {
        as_blocks_add_used(blocks, pop(&all));
    }
    return true;
}

void as_blocks_add_used(as_blocks *blocks, as_block *block) {
    push(list_of(blocks, block->memory), block);
    blocks->used_count++;
}

as_block *as_blocks_take_used(as_blocks *blocks, const void *memory) {
    if (blocks->used_count == 0) {
        return NULL;
    }
    for (as_block **link = list_of(blocks, memory); *link; link = &(*link)->next) {
        if ((*link)->memory == memory) {
            blocks->used_count--;
            return pop(link);
        }
    }
    return NULL;
}

void as_blocks_add_cached(as_blocks *blocks, as_block *block) {
    push(&blocks->cached[class_below(block->bytes)], block);
}

as_block *as_blocks_take_cached(as_blocks *blocks, size_t bytes) {
    /* Only the first class can hold blocks that are too small. */
    size_t first = class_below(bytes);
    size_t last = class_below(2 * as_block_round(bytes));
    for (size_t size_class = first; size_class <= last; size_class++) {
        as_block *newest = blocks->cached[size_class];
        if (newest && newest->bytes >= bytes) {
            return pop(&blocks->cached[size_class]);
        }
    }
    return NULL;
}

as_block *as_blocks_take_all_used(as_blocks *blocks) {
    as_block *all = join(blocks->used, blocks->list_count);
    free(blocks->used);
    blocks->used = NULL;
    blocks->used_count = 0;
    blocks->list_count = 0;
    return all;
}

as_block *as_blocks_take_all_cached(as_blocks *blocks) {
    return join(blocks->cached, AS_SIZE_CLASSES);
}
