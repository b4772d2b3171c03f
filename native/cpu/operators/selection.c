/* nonzero, in one tile, and suppress, whose tile is one class of one item. */
#include "core/ops/selection.h"

#include <math.h>

#include "native/cpu/kernel.h"

as_cpu_kernel as_cpu_nonzero, as_cpu_suppress;

void as_cpu_nonzero(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    if (first == end) {
        return;
    }
    const uint8_t *truths = call->operands[AS_OPERAND_A];
    int64_t *places = call->operands[AS_OPERAND_OUT];
    int64_t length = call->sizes[AS_NONZERO_LENGTH];
    int64_t count = 0;
    for (int64_t i = 0; i < length; i++) {
        places[count] = i;
        count += truths[i] != 0;
    }
    for (int64_t i = count; i < length; i++) {
        places[i] = 0;
    }
    *(int64_t *)call->operands[AS_NONZERO_COUNT] = count;
}

typedef struct box {
    float low[2], high[2];
} box;

static box load_box(const float *numbers, bool is_centered) {
    box own;
    for (int d = 0; d < 2; d++) {
        float a = numbers[d];
        float b = numbers[2 + d];
        own.low[d] = is_centered ? a - b / 2 : a < b ? a : b;
        own.high[d] = is_centered ? a + b / 2 : a < b ? b : a;
    }
    return own;
}

static float area_of(const box *own) {
    return (own->high[0] - own->low[0]) * (own->high[1] - own->low[1]);
}

static bool overlaps(const box *a, const box *b, float max_overlap) {
    box common;
    for (int d = 0; d < 2; d++) {
        common.low[d] = a->low[d] > b->low[d] ? a->low[d] : b->low[d];
        common.high[d] = a->high[d] < b->high[d] ? a->high[d] : b->high[d];
        if (common.high[d] <= common.low[d]) {
            return false;
        }
    }
    float shared = area_of(&common);
    return shared / (area_of(a) + area_of(b) - shared) > max_overlap;
}

/* Takes out the boxes that overlap `last`, unless that is -1, and gives the best of the others, or -1. */
static int64_t next_box(const as_cpu_call *call, const float *boxes, float *scores, int64_t last) {
    bool is_centered = call->layer->attributes[AS_SUPPRESS_CENTERED];
    float max_overlap = *(const float *)call->operands[AS_SUPPRESS_MAX_OVERLAP];
    box kept = last < 0 ? (box){0} : load_box(boxes + 4 * last, is_centered);
    int64_t best = -1;
    for (int64_t i = 0; i < call->sizes[AS_SUPPRESS_BOXES]; i++) {
        if (isnan(scores[i])) {
            continue;
        }
        box other = load_box(boxes + 4 * i, is_centered);
        if (i == last || (last >= 0 && overlaps(&kept, &other, max_overlap))) {
            scores[i] = NAN;
        } else if (best < 0 || scores[i] > scores[best]) {
            best = i;
        }
    }
    return best;
}

void as_cpu_suppress(const as_cpu_call *call, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    int64_t count = call->sizes[AS_SUPPRESS_BOXES];
    int64_t most = call->sizes[AS_SUPPRESS_MOST];
    for (int64_t tile = first; tile < end; tile++) {
        const float *given = (const float *)call->operands[AS_OPERAND_A] + tile * count;
        const float *boxes =
            (const float *)call->operands[AS_OPERAND_B] + tile / call->sizes[AS_SUPPRESS_CLASSES] * count * 4;
        float min_score = *(const float *)call->operands[AS_SUPPRESS_MIN_SCORE];
        float *scores = (float *)call->workspace + tile * count;
        int64_t *kept = (int64_t *)call->operands[AS_OPERAND_OUT] + tile * most;
        for (int64_t i = 0; i < count; i++) {
            scores[i] = given[i] <= min_score ? NAN : given[i];
        }
        int64_t last = -1;
        for (int64_t i = 0; i < most; i++) {
            kept[i] = last = i == 0 || last >= 0 ? next_box(call, boxes, scores, last) : -1;
        }
    }
}
