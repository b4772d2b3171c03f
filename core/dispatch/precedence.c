#include "core/dispatch/precedence.h"

#include "core/base/error.h"

/* Operand i of a layer is use number layer * AS_OPERAND_COUNT + i. The tables hold such numbers plus one. */
typedef struct history {
    int32_t *latest;   /* by tensor: its latest use */
    int32_t *written;  /* by tensor: its latest write */
    int32_t *previous; /* by use: the one before it of the same tensor, if it is a read */
} history;

static void set_bit(uint64_t *bits, int32_t index) {
    bits[index / 64] |= (uint64_t)1 << (index % 64);
}

/* A use waits for its tensor's last write, and a write also for the reads since then. */
static void mark_conflicts(const history *uses, const as_layer *layer, uint64_t *conflicts) {
    for (int i = 0; i < AS_OPERAND_COUNT; i++) {
        int32_t tensor = layer->operands[i];
        if (tensor == AS_NONE || layer->op->shared_results >> i & 1) {
            continue;
        }
        if (uses->written[tensor] > 0) {
            set_bit(conflicts, (uses->written[tensor] - 1) / AS_OPERAND_COUNT);
        }
        for (int32_t use = uses->latest[tensor]; as_layer_writes(layer, i) && use > 0;
             use = uses->previous[use - 1]) {
            set_bit(conflicts, (use - 1) / AS_OPERAND_COUNT);
        }
    }
}

static void note_uses(const history *uses, const as_layer *layer, int32_t index) {
    for (int i = 0; i < AS_OPERAND_COUNT; i++) {
        int32_t tensor = layer->operands[i];
        int32_t use = index * AS_OPERAND_COUNT + i;
        if (tensor == AS_NONE) {
            continue;
        }
        uses->previous[use] = as_layer_writes(layer, i) ? 0 : uses->latest[tensor];
        uses->latest[tensor] = use + 1;
        uses->written[tensor] = as_layer_writes(layer, i) ? use + 1 : uses->written[tensor];
    }
}

/* Going backwards, a layer that is already an ancestor needs no edge of its own. False if memory runs out. */
static bool add_edges(as_arena *arena, as_precedence *order, int32_t later, const uint64_t *conflicts) {
    uint64_t *row = order->ancestors + (int64_t)later * order->row_words;
    int32_t edge_count = order->first[later];
    for (int32_t word = later / 64; word >= 0; word--) {
        while (conflicts[word] & ~row[word]) {
            int32_t earlier = 64 * word + 63 - __builtin_clzll(conflicts[word] & ~row[word]);
            int32_t *edge = AS_APPEND(arena, order->predecessors, edge_count);
            if (!edge) {
                return false;
            }
            *edge = earlier;
            set_bit(row, earlier);
            for (int32_t i = 0; i <= word; i++) {
                row[i] |= order->ancestors[(int64_t)earlier * order->row_words + i];
            }
        }
    }
    order->first[later + 1] = edge_count;
    return true;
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
    const history uses = {AS_NEW(arena, int32_t, (size_t)network->tensor_count),
                          AS_NEW(arena, int32_t, (size_t)network->tensor_count),
                          AS_NEW(arena, int32_t, (size_t)count * AS_OPERAND_COUNT)};
    if (!order.first || !order.ancestors || !uses.latest || !uses.written || !uses.previous) {
        return as_fail_memory(error);
    }
    bool is_serial = true;
    for (int32_t later = 0; later < count; later++) {
        uint64_t conflicts[AS_MAX_BRANCHED_LAYERS / 64] = {0};
        for (int32_t earlier = 0; earlier < network->stages[network->layers[later].stage].first; earlier++) {
            set_bit(order.ancestors + (int64_t)later * order.row_words, earlier); /* which needs no edge */
        }
        mark_conflicts(&uses, &network->layers[later], conflicts);
        note_uses(&uses, &network->layers[later], later);
        if (!add_edges(arena, &order, later, conflicts)) {
            return as_fail_memory(error);
        }
        is_serial = is_serial && (later == 0 || as_precedes(&order, later - 1, later));
    }
    if (!is_serial) {
        *out = order;
    }
    return AS_OK;
}

int32_t as_first_unfinished(const as_precedence *order, int32_t layer) {
    if (!order->has_branches) {
        return layer;
    }
    const uint64_t *row = order->ancestors + (int64_t)layer * order->row_words;
    int32_t word = 0;
    while (row[word] == UINT64_MAX) {
        word++;
    }
    return 64 * word + __builtin_ctzll(~row[word]);
}
