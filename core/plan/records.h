/*
 * A network as an update plan sees it.
 *
 * A record is a launch that a call updates: a layer with an operand of the caller's or a size that is not
 * fixed. A layer with neither is no record, and has no entry. A record's keys are its operator's `operands`
 * and `sizes`. The inputs of a call are the network's input pointers, then its output pointers, then the
 * values[] of as_network_evaluate.
 */
#ifndef AS_PLAN_RECORDS_H
#define AS_PLAN_RECORDS_H

#include "core/json/writer.h"
#include "core/network/network.h"
#include "core/updates/updates.h"

/* On each call, one argument of a layer takes one input. */
typedef struct as_update {
    int32_t layer;
    bool is_size;
    int32_t slot;  /* an index into the layer's sizes, or an as_operand */
    int32_t input; /* below as_first_size_input for an operand; that plus the expression for a size */
} as_update;

/* Exactly the caller's operands and the sizes that are not fixed: by layer, operands first, then by slot. */
typedef struct as_updates {
    as_update *items;
    int32_t count;
    int32_t *first; /* [layer_count + 1]: the updates of a layer are from first[layer] to first[layer + 1] */
} as_updates;

static inline int32_t as_first_size_input(const as_network *network) {
    return network->input_count + network->output_count;
}

static inline int32_t as_call_input_count(const as_network *network) {
    return as_first_size_input(network) + network->exprs.count;
}

bool as_layer_is_record(const as_layer *layer);
/* The name under which an update plan sets it. */
const char *as_update_key(const as_network *network, const as_update *update);

/* Every update that the network needs, with the one input that is right for it. They live in `arena`. */
as_status as_updates_list(as_arena *arena, const as_network *network, as_updates *out, as_error *error);

/* Writes those as the entries of an update plan, into an open array. */
as_status as_update_plan_write_entries(const as_network *network, as_json_writer *writer, as_error *error);

/*
 * Validates a stored update plan against the network's records. AS_UNSAFE_UPDATE if it leaves out something
 * that changes, or if a source is anything but what the layer needs. It may also set a fixed size to its
 * value, and an operand that the layer lacks to none. So a valid one says just what as_updates_list does.
 */
as_status as_update_plan_validate(const as_network *network, const as_json *update_plan, as_error *error);

#endif
