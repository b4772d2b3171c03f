/* arg_extreme and top_k. A tile is a line. */
#include "core/ops/ranking.h"

#include "core/base/dtype.h"
#include "native/cpu/kernel.h"

as_cpu_kernel as_cpu_arg_extreme, as_cpu_top_k;

/* Where a line has this element, in a tensor whose lines have this length. */
static int64_t locate(const as_cpu_call *call, int64_t line, int64_t length, int64_t element) {
    int64_t inner = call->sizes[AS_LINE_INNER];
    return (line / inner * length + element) * inner + line % inner;
}

static uint64_t key_at(const as_cpu_call *call, int64_t at) {
    const void *a = call->operands[AS_OPERAND_A];
    as_dtype dtype = call->layer->dtypes[AS_OPERAND_A];
    return as_dtype_is_float(dtype) ? as_real_key(as_element_load(a, dtype, at))
                                    : as_integer_key(as_integer_load(a, dtype, at));
}

void as_cpu_arg_extreme(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    const as_layer *layer = call->layer;
    int64_t length = call->sizes[AS_LINE_LENGTH];
    bool is_real = as_dtype_is_float(layer->dtypes[AS_OPERAND_A]);
    for (int64_t line = first; line < end; line++) {
        uint64_t best = 0;
        int64_t found = 0;
        int64_t at = locate(call, line, length, 0);
        for (int64_t i = 0; i < length; i++, at += call->sizes[AS_LINE_INNER]) {
            uint64_t score =
                as_extreme_score(key_at(call, at), is_real, layer->attributes[AS_RANKING_LARGEST]);
            if (score > best || (score == best && layer->attributes[AS_ARG_EXTREME_LAST])) {
                best = score;
                found = i;
            }
        }
        as_integer_store(call->operands[AS_OPERAND_OUT], layer->dtypes[AS_OPERAND_OUT], line, found);
    }
}

typedef struct ranked {
    uint64_t score;
    int64_t index;
} ranked;

static bool beats(ranked a, ranked b) {
    return a.score != b.score ? a.score > b.score : a.index < b.index;
}

/* The heap has its worst item first. This replaces that one. */
static void replace_worst(ranked *heap, int64_t count, ranked item) {
    int64_t at = 0;
    for (int64_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && beats(heap[child], heap[child + 1]);
        if (!beats(item, heap[child])) {
            break;
        }
        heap[at] = heap[child];
    }
    heap[at] = item;
}

static void choose(const as_cpu_call *call, int64_t line, ranked *heap, int64_t k) {
    int64_t length = call->sizes[AS_LINE_LENGTH];
    for (int64_t i = 0; i < k; i++) {
        heap[i] = (ranked){0, INT64_MAX}; /* every element beats it */
    }
    int64_t at = locate(call, line, length, 0);
    for (int64_t i = 0; i < length; i++, at += call->sizes[AS_LINE_INNER]) {
        uint64_t key = key_at(call, at);
        ranked item = {call->layer->attributes[AS_RANKING_LARGEST] ? key : ~key, i};
        if (beats(item, heap[0])) {
            replace_worst(heap, k, item);
        }
    }
}

void as_cpu_top_k(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    int64_t k = call->sizes[AS_TOP_K_COUNT];
    for (int64_t line = first; line < end && k > 0; line++) {
        ranked *heap = (ranked *)call->workspace + line * k;
        choose(call, line, heap, k);
        for (int64_t rank = k - 1; rank >= 0; rank--) {
            int64_t to = locate(call, line, k, rank);
            int64_t index = heap[0].index;
            as_cpu_copy_to_out(call, to, AS_OPERAND_A, locate(call, line, call->sizes[AS_LINE_LENGTH], index),
                               1);
            as_integer_store(call->operands[AS_TOP_K_INDICES], call->layer->dtypes[AS_TOP_K_INDICES], to,
                             index);
            replace_worst(heap, rank, heap[rank]);
        }
    }
}
