#include "core/dispatch/precedence.h"

#include "core/base/error.h"

static bool writes_what_other_uses(const as_layer *writer, const as_layer *other) {
    for (int out = AS_OPERAND_OUT; out <= AS_OPERAND_OUT2; out++) {
        for (int i = 0; i < AS_OPERAND_COUNT && writer->operands[out] != AS_NONE; i++) {
            if (other->operands[i] == writer->operands[out]) {
                return true;
            }
        }
    }
    return false;
}

as_status as_precedence_find(as_arena *arena, const as_network *network, as_precedence *out,
                             as_error *error) {
    *out = (as_precedence){0};
    int32_t count = network->layer_count;
    if (count > AS_MAX_BRANCHED_LAYERS) {
        return AS_OK;
    }
    as_precedence order = {.has_branches = true, .row_words = (count + 63) / 64};
    order.first = AS_NEW(arena, int32_t, (size_t)count + 1);
    order.ancestors = AS_NEW(arena, uint64_t, (size_t)count * (size_t)order.row_words);
    if (!order.first || !order.ancestors) {
        return as_fail_memory(error);
    }
    bool is_chain = true;
    int32_t edge_count = 0;
    for (int32_t later = 0; later < count; later++) {
        uint64_t *row = order.ancestors + (int64_t)later * order.row_words;
        /* Going backwards, a layer that is already an ancestor needs no edge of its own. */
        for (int32_t earlier = later - 1; earlier >= 0; earlier--) {
            const as_layer *a = &network->layers[earlier];
            const as_layer *b = &network->layers[later];
            if (as_precedes(&order, earlier, later) ||
                !(writes_what_other_uses(a, b) || writes_what_other_uses(b, a))) {
                continue;
            }
            int32_t *edge = AS_APPEND(arena, order.predecessors, edge_count);
            if (!edge) {
                return as_fail_memory(error);
            }
            *edge = earlier;
            row[earlier / 64] |= (uint64_t)1 << (earlier % 64);
            for (int32_t word = 0; word < order.row_words; word++) {
                row[word] |= order.ancestors[(int64_t)earlier * order.row_words + word];
            }
        }
        order.first[later + 1] = edge_count;
        is_chain = is_chain && (later == 0 || as_precedes(&order, later - 1, later));
    }
    if (!is_chain) {
        *out = order;
    }
    return AS_OK;
}
