/* The pool's bookkeeping: blocks in use by address, and cached blocks by size. It takes no lock. */
#ifndef AS_MEMORY_BLOCKS_H
#define AS_MEMORY_BLOCKS_H

#include "native/device/device.h"

#define AS_BLOCK_ALIGNMENT_BYTES 256
#define AS_MAX_BLOCK_BYTES ((size_t)1 << 56)
#define AS_SIZE_CLASSES 384

typedef struct as_block {
    struct as_block *next;
    void *memory;
    size_t bytes;
    as_event *released; /* the end of the last owner's work; NULL before the first release */
} as_block;

/* A zeroed one is empty and ready. */
typedef struct as_blocks {
    as_block **used; /* a hash table of lists, by address */
    size_t used_count, list_count;
    as_block *cached[AS_SIZE_CLASSES];
} as_blocks;

/* The next of eight sizes to each doubling, so that requests of nearly one size share blocks. */
size_t as_block_round(size_t bytes);

/* Makes room for one more block in use. False if memory runs out. */
bool as_blocks_reserve(as_blocks *blocks);
void as_blocks_add_used(as_blocks *blocks, as_block *block);
/* NULL if no block in use starts there. */
as_block *as_blocks_take_used(as_blocks *blocks, const void *memory);

void as_blocks_add_cached(as_blocks *blocks, as_block *block);
/* The smallest that holds `bytes` and is at most about twice as large, or NULL. */
as_block *as_blocks_take_cached(as_blocks *blocks, size_t bytes);

/* Both take out all such blocks, and give them as one list. The first also frees the table. */
as_block *as_blocks_take_all_used(as_blocks *blocks);
as_block *as_blocks_take_all_cached(as_blocks *blocks);

#endif
