#include "native/runtime/trial/crowd.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/dtype.h"
#include "core/base/integer.h"
#include "core/network/ragged.h"
#include "core/plan/timed_items.h"

static bool is_items_own(const as_layer *layer, int operand) {
    return layer->operands[operand] != AS_NONE && !(layer->constant_operands >> operand & 1);
}

static uint64_t *row_of(const as_crowd *crowd, int32_t item) {
    return crowd->rows + (ptrdiff_t)item * AS_TRIAL_ROW_WORDS;
}

/* For now, an operand's word is its offset. Gives the item's elements, by which it shares in the blocks. */
static uint64_t place_item(const as_network *network, const as_layer *layer, const int64_t *values,
                           uint64_t *row, size_t *ends) {
    for (int i = 0; i < layer->operand_count; i++) {
        if (is_items_own(layer, i) && as_first_use(layer, i) == i) {
            int64_t elements = values[network->tensors[layer->operands[i]].elements];
            row[as_operand_word(layer, i)] = ends[i];
            ends[i] += (size_t)as_round_up(elements * (int64_t)as_dtype_bytes(layer->dtypes[i]),
                                           AS_ITEM_ALIGNMENT_BYTES);
        }
    }
    for (int32_t i = 0; i < layer->size_count; i++) {
        row[AS_WORD_SIZE + i] = (uint64_t)values[layer->sizes[i]];
    }
    return 1 + (uint64_t)values[network->tensors[layer->operands[AS_OPERAND_OUT]].elements];
}

static void share_out(as_crowd *crowd) {
    double total = 0;
    double before = 0;
    for (int32_t item = 0; item < crowd->count; item++) {
        total += (double)row_of(crowd, item)[AS_TRIAL_SHARE];
    }
    for (int32_t item = 0; item < crowd->count; item++) {
        double after = before + (double)row_of(crowd, item)[AS_TRIAL_SHARE];
        row_of(crowd, item)[AS_TRIAL_SHARE] = as_share_word(before / total, after / total);
        before = after;
    }
}

as_status as_crowd_gather(as_lab *lab, const as_network *network, const as_layer *layer, const int64_t *axes,
                          int64_t *values, as_crowd *crowd, as_error *error) {
    size_t ends[AS_OPERAND_COUNT] = {0};
    crowd->rows[AS_TRIAL_SHARE] =
        1 + (uint64_t)values[network->tensors[layer->operands[AS_OPERAND_OUT]].elements];
    for (int32_t item = 1; item < crowd->count; item++) {
        as_evaluate_timed_item(network, axes, item, crowd->count, values);
        row_of(crowd, item)[AS_TRIAL_SHARE] = place_item(network, layer, values, row_of(crowd, item), ends);
    }
    share_out(crowd);
    for (int i = 0; i < layer->operand_count; i++) {
        if (ends[i] > 0) {
            AS_TRY(as_buffer_create(lab, ends[i], 0, false, &crowd->buffers[i], error));
        }
    }
    /* In falling order, so that the first use of a tensor still has its offset when the later ones take it.
     */
    for (int i = layer->operand_count - 1; i >= 0; i--) {
        int first = as_first_use(layer, i);
        for (int32_t item = 1; is_items_own(layer, i) && item < crowd->count; item++) {
            uint64_t *row = row_of(crowd, item);
            row[as_operand_word(layer, i)] =
                (uintptr_t)crowd->buffers[first].data + row[as_operand_word(layer, first)];
        }
    }
    return AS_OK;
}

void as_crowd_release(as_lab *lab, as_crowd *crowd) {
    for (int i = 0; i < AS_OPERAND_COUNT; i++) {
        as_buffer_destroy(lab, &crowd->buffers[i]);
    }
    free(crowd->rows);
}
