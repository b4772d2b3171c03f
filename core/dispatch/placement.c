/*
 * Buffers are placed largest first, each at the lowest offset that is free for its whole life. A tree over
 * their lifetimes finds those that are in its way. Where very many live at once that would take quadratic
 * time, so the search has a budget, and a buffer that it does not cover goes above all the others.
 */
#include "core/dispatch/placement.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"
#include "core/base/integer.h"

enum {
    FIRST_BUDGET = 1 << 20, /* of neighbours to look at */
    BUDGET_PER_BUFFER = 32
};

typedef struct resident {
    int32_t slot;
    int64_t bytes, offset;
    int32_t *users; /* layers, in order */
    int32_t user_count;
    int32_t start; /* all layers before this one have ended when its first user starts */
    int32_t leaf;  /* its place in the order of `start` */
} resident;

typedef struct placer {
    const as_precedence *order;
    resident **by_start;
    int32_t leaf_count; /* a power of two */
    /*
     * Node i has the children 2i and 2i + 1. Each holds one past the last user of the placed buffers under
     * it.
     */
    int32_t *ends;
    as_interval *taken; /* the bytes that are in the way of the buffer being placed */
    int32_t taken_count;
    int64_t budget, top_bytes;
} placer;

as_status as_placement_new(const as_network *network, const as_placement *from, as_placement *out,
                           as_error *error) {
    size_t slot_count = (size_t)as_table_slot(network) + 1;
    *out = (as_placement){.capacities = calloc(2 * slot_count, sizeof(int64_t))};
    if (!out->capacities) {
        return as_fail_memory(error);
    }
    out->offsets = out->capacities + slot_count;
    if (from) {
        memcpy(out->capacities, from->capacities, slot_count * sizeof(int64_t));
    }
    return AS_OK;
}

void as_placement_release(as_placement *placement) {
    free(placement->capacities);
    *placement = (as_placement){0};
}

bool as_slot_holds(as_placement *placement, int32_t slot, int64_t bytes, double headroom) {
    if (bytes <= placement->capacities[slot]) {
        return true;
    }
    if (headroom > 0) {
        placement->capacities[slot] = (int64_t)ceil((double)bytes * headroom);
    }
    return false;
}

bool as_placement_holds(as_placement *placement, const as_network *network, const int64_t *needs,
                        double headroom) {
    bool holds = true;
    for (int32_t slot = 0; slot <= as_table_slot(network); slot++) {
        holds &= as_slot_holds(placement, slot, needs[slot], headroom);
    }
    return holds;
}

static bool add_user(as_arena *arena, resident *buffer, int32_t layer) {
    int32_t *user = AS_APPEND(arena, buffer->users, buffer->user_count);
    if (user) {
        *user = layer;
    }
    return user != NULL;
}

static bool find_users(as_arena *arena, const as_network *network, resident *buffers) {
    bool enough_memory = true;
    for (int32_t layer = 0; layer < network->layer_count; layer++) {
        enough_memory = enough_memory && add_user(arena, &buffers[as_scratch_slot(network, layer)], layer);
        for (int i = 0; i < AS_OPERAND_COUNT; i++) {
            int32_t tensor = network->layers[layer].operands[i];
            enough_memory = enough_memory && (tensor == AS_NONE || add_user(arena, &buffers[tensor], layer));
        }
        /* The host reads a stage's sizes just before the next one's first layer. */
        int32_t stage = network->layers[layer].stage;
        if (stage > 0 && network->stages[stage].first == layer) {
            enough_memory =
                enough_memory && add_user(arena, &buffers[network->stages[stage - 1].sizes], layer);
        }
    }
    return enough_memory;
}

/* A buffer's first user writes it, so all its other users come after that one. */
static bool ends_before(const as_precedence *order, const resident *a, const resident *b) {
    for (int32_t i = a->user_count - 1; i >= 0; i--) {
        if (!as_precedes(order, a->users[i], b->users[0])) {
            return false;
        }
    }
    return true;
}

static int compare_largest_first(const void *left, const void *right) {
    const resident *a = left;
    const resident *b = right;
    return a->bytes != b->bytes ? (a->bytes > b->bytes ? -1 : 1) : a->slot - b->slot;
}

static int compare_starts(const void *left, const void *right) {
    const resident *a = *(resident *const *)left;
    const resident *b = *(resident *const *)right;
    return a->start != b->start ? a->start - b->start : a->slot - b->slot;
}

static int compare_lows(const void *left, const void *right) {
    const as_interval *a = left;
    const as_interval *b = right;
    return (a->low > b->low) - (a->low < b->low);
}

static int32_t end_of(const resident *buffer) {
    return buffer->users[buffer->user_count - 1] + 1;
}

/* Looks under a node that covers `width` leaves. False if the budget runs out. */
static bool find_taken(placer *state, const resident *buffer, int32_t node, int32_t width) {
    if (state->ends[node] <= buffer->start) {
        return true;
    }
    const resident *first = state->by_start[node * width - state->leaf_count];
    if (first->start >= end_of(buffer)) {
        return true;
    }
    if (width > 1) {
        return find_taken(state, buffer, 2 * node, width / 2) &&
               find_taken(state, buffer, 2 * node + 1, width / 2);
    }
    if (!ends_before(state->order, first, buffer) && !ends_before(state->order, buffer, first)) {
        state->taken[state->taken_count++] = (as_interval){first->offset, first->offset + first->bytes - 1};
    }
    return --state->budget > 0;
}

static int64_t lowest_free_offset(placer *state, const resident *buffer) {
    state->budget += BUDGET_PER_BUFFER;
    state->taken_count = 0;
    if (!find_taken(state, buffer, 1, state->leaf_count)) {
        return state->top_bytes;
    }
    qsort(state->taken, (size_t)state->taken_count, sizeof *state->taken, compare_lows);
    int64_t offset = 0;
    for (int32_t i = 0; i < state->taken_count && state->taken[i].low < offset + buffer->bytes; i++) {
        offset = as_max(offset, state->taken[i].high + 1);
    }
    return offset;
}

static void place(placer *state, resident *buffer) {
    buffer->offset = lowest_free_offset(state, buffer);
    state->top_bytes = as_max(state->top_bytes, buffer->offset + buffer->bytes);
    for (int32_t node = state->leaf_count + buffer->leaf; node > 0; node /= 2) {
        state->ends[node] = (int32_t)as_max(state->ends[node], end_of(buffer));
    }
}

/* Sets the buffers' offsets. False if memory runs out. */
static bool place_all(as_arena *scratch, const as_precedence *order, resident *buffers, int32_t count) {
    placer state = {.order = order, .leaf_count = 1, .budget = FIRST_BUDGET};
    while (state.leaf_count < count) {
        state.leaf_count *= 2;
    }
    state.by_start = (resident **)as_arena_allocate(scratch, (size_t)count, sizeof(resident *));
    state.ends = AS_NEW(scratch, int32_t, 2 * (size_t)state.leaf_count);
    state.taken = AS_NEW(scratch, as_interval, (size_t)count);
    if (!state.by_start || !state.ends || !state.taken) {
        return false;
    }
    qsort(buffers, (size_t)count, sizeof *buffers, compare_largest_first);
    for (int32_t i = 0; i < count; i++) {
        state.by_start[i] = &buffers[i];
    }
    qsort((void *)state.by_start, (size_t)count, sizeof(resident *), compare_starts);
    for (int32_t i = 0; i < count; i++) {
        state.by_start[i]->leaf = i;
    }
    for (int32_t i = 0; i < count; i++) {
        place(&state, &buffers[i]);
    }
    return true;
}

static bool arrange_shared(as_arena *scratch, as_placement *placement, const as_precedence *order,
                           resident *buffers, int32_t slot_count) {
    int32_t count = 0;
    for (int32_t slot = 0; slot < slot_count; slot++) {
        resident buffer = buffers[slot];
        buffer.slot = slot;
        buffer.bytes = as_round_up(placement->capacities[slot], AS_SLOT_ALIGNMENT_BYTES);
        placement->offsets[slot] = 0;
        if (buffer.bytes > 0 && buffer.user_count > 0) {
            buffer.start = as_first_unfinished(order, buffer.users[0]);
            buffers[count++] = buffer;
        }
    }
    if (!place_all(scratch, order, buffers, count)) {
        return false;
    }
    for (int32_t i = 0; i < count; i++) {
        int64_t offset = placement->offsets[buffers[i].slot] = placement->lasting_bytes + buffers[i].offset;
        placement->total_bytes = as_max(placement->total_bytes, offset + buffers[i].bytes);
    }
    return true;
}

/* Refuses a total so large that a sum of offsets and sizes could overflow. */
static as_status check_total(const as_placement *placement, const as_network *network, as_error *error) {
    double bytes = 0;
    for (int32_t slot = 0; slot <= as_table_slot(network); slot++) {
        bytes += (double)placement->capacities[slot];
    }
    if (bytes > 0x1p62) {
        return as_fail(error, AS_LIMIT_EXCEEDED, network->name,
                       "the tensors and workspaces of a session may have at most 2^62 bytes in all");
    }
    return AS_OK;
}

as_status as_placement_arrange(as_placement *placement, const as_network *network, const as_precedence *order,
                               as_error *error) {
    AS_TRY(check_total(placement, network, error));
    int32_t shared_slots = as_counter_slot(network, 0);
    placement->lasting_bytes = 0;
    for (int32_t slot = shared_slots; slot <= as_table_slot(network); slot++) {
        placement->offsets[slot] = placement->lasting_bytes;
        placement->lasting_bytes += as_round_up(placement->capacities[slot], AS_SLOT_ALIGNMENT_BYTES);
    }
    placement->total_bytes = placement->lasting_bytes;

    as_arena scratch = {0};
    resident *buffers = AS_NEW(&scratch, resident, (size_t)shared_slots);
    bool enough_memory = buffers && find_users(&scratch, network, buffers) &&
                         arrange_shared(&scratch, placement, order, buffers, shared_slots);
    as_arena_release(&scratch);
    return enough_memory ? AS_OK : as_fail_memory(error);
}
