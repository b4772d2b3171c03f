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
    AS_WORD_SIZE, /* the layer's sizes, then its extra operands; the words after them are not passed */
    AS_MAX_WORDS = AS_WORD_SIZE + AS_MAX_SIZES + AS_OPERAND_COUNT - AS_OPERAND_EXTRA
};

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

static inline uint32_t as_argument_bytes(const as_layer *layer) {
    return (uint32_t)sizeof(uint64_t) * (uint32_t)as_operand_word(layer, layer->operand_count);
}

#endif
