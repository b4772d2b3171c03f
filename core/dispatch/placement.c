#include "core/dispatch/placement.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"
#include "core/base/integer.h"

typedef struct resident {
    int32_t slot;
    int64_t bytes, offset;
    int32_t *users; /* layers, in order */
    int32_t user_count;
} resident;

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

/* Gives the buffer the lowest offset that is free for its whole life, and keeps `placed` sorted by offset. */
static void place(const as_precedence *order, resident *placed, int32_t placed_count, resident buffer) {
    for (int32_t i = 0; i < placed_count && placed[i].offset < buffer.offset + buffer.bytes; i++) {
        const resident *other = &placed[i];
        if (other->offset + other->bytes > buffer.offset && !ends_before(order, other, &buffer) &&
            !ends_before(order, &buffer, other)) {
            buffer.offset = other->offset + other->bytes;
        }
    }
    int32_t at = placed_count;
    for (; at > 0 && placed[at - 1].offset > buffer.offset; at--) {
        placed[at] = placed[at - 1];
    }
    placed[at] = buffer;
}

static void arrange_shared(as_placement *placement, const as_precedence *order, resident *buffers,
                           int32_t slot_count) {
    int32_t count = 0;
    for (int32_t slot = 0; slot < slot_count; slot++) {
        resident buffer = buffers[slot];
        buffer.slot = slot;
        buffer.bytes = as_round_up(placement->capacities[slot], AS_SLOT_ALIGNMENT_BYTES);
        placement->offsets[slot] = 0;
        if (buffer.bytes > 0 && buffer.user_count > 0) {
            buffers[count++] = buffer;
        }
    }
    qsort(buffers, (size_t)count, sizeof *buffers, compare_largest_first);
    for (int32_t i = 0; i < count; i++) {
        place(order, buffers, i, buffers[i]);
    }
    for (int32_t i = 0; i < count; i++) {
        int64_t offset = placement->offsets[buffers[i].slot] = placement->lasting_bytes + buffers[i].offset;
        placement->total_bytes = as_max(placement->total_bytes, offset + buffers[i].bytes);
    }
}

as_status as_placement_arrange(as_placement *placement, const as_network *network, const as_precedence *order,
                               as_error *error) {
    int32_t shared_slots = as_counter_slot(network, 0);
    placement->lasting_bytes = 0;
    for (int32_t slot = shared_slots; slot <= as_table_slot(network); slot++) {
        placement->offsets[slot] = placement->lasting_bytes;
        placement->lasting_bytes += as_round_up(placement->capacities[slot], AS_SLOT_ALIGNMENT_BYTES);
    }
    placement->total_bytes = placement->lasting_bytes;

    as_arena scratch = {0};
    resident *buffers = AS_NEW(&scratch, resident, (size_t)shared_slots);
    bool enough_memory = buffers && find_users(&scratch, network, buffers);
    if (enough_memory) {
        arrange_shared(placement, order, buffers, shared_slots);
    }
    as_arena_release(&scratch);
    return enough_memory ? AS_OK : as_fail_memory(error);
}
