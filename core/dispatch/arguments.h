/*
 * The one argument of every layer's kernels. native/cuda/kernels/common/layer.cuh declares it for the device.
 */
#ifndef AS_DISPATCH_ARGUMENTS_H
#define AS_DISPATCH_ARGUMENTS_H

#include "core/network/network.h"

enum {
    AS_WORD_OPERAND = 0, /* addresses, in the order of as_operand, up to the extra ones */
    AS_WORD_WORKSPACE = AS_OPERAND_EXTRA,
    AS_WORD_COUNTERS,
    AS_WORD_PREPARED,
    AS_WORD_SPLIT,
    AS_WORD_SIZE, /* the layer's sizes, then its extra operands */
};

/*
 * Further words of a layer that runs for each item of a ragged batch. Like all addresses in the table, these
 * are of the first item's row.
 */
enum {
    AS_ITEM_WORD_COUNT,  /* the address of the number of items */
    AS_ITEM_WORD_MOST,   /* the rows that may be read. 0 for a launch that prepares weights for all items. */
    AS_ITEM_WORD_SHARES, /* the address of an as_share_word */
    AS_ITEM_WORD_ROW_BYTES,
    AS_ITEM_WORD_BLOCK_MULTIPLE, /* which divides each item's blocks. The grid has one for each item. */
    AS_ITEM_WORD_SCRATCH, /* the address of the item's offset in the workspace and the prepared weights */
    AS_ITEM_WORD_COUNTER_BYTES, /* of each item */
    AS_ITEM_WORD_OFFSETS,       /* by operand: the address of the item's offset in an internal tensor */
    AS_MAX_WORDS = AS_WORD_SIZE + AS_MAX_SIZES + AS_OPERAND_COUNT - AS_OPERAND_EXTRA + AS_ITEM_WORD_OFFSETS +
                   AS_OPERAND_COUNT
};

/* The part of a launch's blocks that an item gets, from `first` up to `end`, both within 0 to 1. */
static inline uint64_t as_share_word(double first, double end) {
    return (uint64_t)(first * UINT32_MAX) | (uint64_t)(end * UINT32_MAX) << 32;
}

/*
 * A layer that follows indices prepares no weights. That word is instead the address of a 32-bit flag, which
 * it sets to 1 if an index is out of range. In a trial the address is 0.
 */
enum {
    AS_WORD_INDEX_FLAG = AS_WORD_PREPARED
};

/* In a layer that takes a seed, that word is the call's seed. It comes from the table if the sizes do. */
enum {
    AS_WORD_SEED = AS_WORD_PREPARED
};

/*
 * Where sizes come from the table, the word of a caller's operand or of a size that is not fixed is the
 * address of the table's entry that holds it. So such a launch stays the same from call to call.
 */
typedef struct as_arguments {
    uint64_t words[AS_MAX_WORDS];
} as_arguments;

/* The word of an operand. Extra operands come last, so that they cost the kinds without them nothing. */
static inline int as_operand_word(const as_layer *layer, int operand) {
    return operand < AS_OPERAND_EXTRA ? AS_WORD_OPERAND + operand
                                      : AS_WORD_SIZE + layer->size_count + operand - AS_OPERAND_EXTRA;
}

static inline int as_item_word(const as_layer *layer, int word) {
    return as_operand_word(layer, layer->operand_count) + word;
}

static inline uint32_t as_argument_bytes(const as_layer *layer) {
    int words = as_item_word(layer, layer->per_item ? AS_ITEM_WORD_OFFSETS + layer->operand_count : 0);
    return (uint32_t)sizeof(uint64_t) * (uint32_t)words;
}

#endif
