/* The public calls. A batch has its items checked, and sorted by the variant of the network that takes each.
 */
#include "native/runtime/session/batch.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/hash.h"
#include "core/network/ragged_form.h"
#include "core/network/variants.h"
#include "native/api/ports.h"
#include "native/runtime/ragged_form.h"

as_status as_blame_item(const as_queued_item *item, as_status status, as_error *error) {
    return as_name_item(item->number, status, error);
}

void as_item_queue_release(as_item_queue *queue) {
    as_arena_release(&queue->arena);
    free(queue->table);
    *queue = (as_item_queue){0};
}

as_status as_session_reserve_items(as_session *session, const as_network *form, int32_t count,
                                   as_error *error) {
    as_item_queue *queue = &session->queue;
    if (count <= queue->capacity) {
        return AS_OK;
    }
    size_t capacity = (size_t)as_power_of_two_over(count, AS_MAX_ITEMS);
    size_t value_count = (size_t)as_variants_expr_count(form);
    size_t pointer_count = (size_t)as_first_size_input(form);
    as_arena_release(&queue->arena);
    queue->capacity = 0;
    queue->items = AS_NEW(&queue->arena, as_queued_item, capacity);
    queue->chosen = (as_batch_item **)as_arena_allocate(&queue->arena, capacity, sizeof(as_batch_item *));
    queue->values = AS_NEW(&queue->arena, int64_t, capacity * value_count);
    uint64_t *pointers = AS_NEW(&queue->arena, uint64_t, capacity * pointer_count);
    queue->spans = AS_NEW(&queue->arena, as_item_span, capacity * pointer_count);
    if (!queue->items || !queue->chosen || !queue->spans || !queue->values || !pointers) {
        return as_fail_memory(error);
    }
    for (size_t i = 0; i < capacity; i++) {
        queue->items[i].sizes.pointers = pointers + i * pointer_count;
    }
    queue->value_count = value_count;
    queue->capacity = (int32_t)capacity;
    return AS_OK;
}

/* An earlier item of the call with the same axes, if one is remembered. Otherwise this one is remembered. */
static const as_queued_item *find_alike(as_item_queue *queue, const as_queued_item *item) {
    const int64_t *axes = item->sizes.axes;
    uint64_t hash = 0;
    for (int32_t i = 0; i < AS_MAX_AXES; i++) {
        hash = hash * 31 + (uint64_t)axes[i];
    }
    int16_t *latest = &queue->latest[as_hash_word(0, hash) % AS_COUNT(queue->latest)];
    if (*latest < item - queue->items &&
        memcmp(queue->items[*latest].sizes.axes, axes, sizeof item->sizes.axes) == 0) {
        return &queue->items[*latest];
    }
    *latest = (int16_t)(item - queue->items);
    return NULL;
}

/* The ragged form accepts what the network does, and the network has the words for what it refuses. */
static as_status find_variant(as_session *session, as_network *form, as_queued_item *item, as_error *error) {
    int64_t *axes = memset(item->sizes.axes, 0, sizeof item->sizes.axes);
    for (int32_t i = 0; i < as_given_axis_count(session->network); i++) {
        axes[i] = item->given.axes[i];
    }
    if (form->is_ragged) {
        axes[as_item_count_axis(form)] = 1;
    }
    as_item_queue *queue = &session->queue;
    const as_queued_item *alike = form->data_axis_count == 0 ? find_alike(queue, item) : NULL;
    if (alike) {
        item->variant = alike->variant;
        item->sizes.values = alike->sizes.values;
        return AS_OK;
    }
    item->sizes.values = queue->values + (size_t)(item - queue->items) * queue->value_count;
    for (item->variant = form; item->variant; item->variant = item->variant->next_variant) {
        if (form->data_axis_count > 0 ? as_stage_accepts(item->variant, 0, axes, item->sizes.values)
                                      : as_network_accepts(item->variant, axes, item->sizes.values)) {
            return AS_OK;
        }
    }
    const as_network *none;
    AS_TRY(as_variants_evaluate_given(session->network, axes, session->scratch, &none, error));
    return as_fail(error, AS_INVALID_SIZE, "", "at these sizes a tensor's size passes 64 bits");
}

static as_status check_item(as_session *session, as_network *form, as_queued_item *item, as_error *error) {
    const as_item *given = &item->given;
    AS_TRY(given->results ? as_check_results(given->results, error) : AS_OK);
    AS_TRY(as_session_check_call(session, given->axes, given->inputs,
                                 given->results ? given->results->pointers : given->outputs, error));
    if (form->data_axis_count > 0 && !given->results) {
        return as_fail(error, AS_INVALID_ARGUMENT, "results",
                       "the network's sizes depend on data, so its outputs need `results`");
    }
    AS_TRY(find_variant(session, form, item, error));
    const as_call_ports ports = as_ports_of_item(item);
    as_set_pointers(&ports, given->inputs, given->results ? NULL : given->outputs);
    bool knows_outputs = form->data_axis_count == 0;
    if (given->results && knows_outputs) {
        AS_TRY(as_take_outputs(&ports, given->results, error));
    }
    item->is_empty = knows_outputs && !as_has_results(&ports);
    item->is_done = item->is_empty;
    return knows_outputs || item->variant->stage_count > 1 ? as_check_pointers(&ports, 0, error) : AS_OK;
}

/* With a seed from the caller, each item draws what it would alone. Otherwise each draws its own numbers. */
static as_status seed_items(as_session *session, int32_t count, as_error *error) {
    bool is_given = session->has_seed;
    for (const as_network *variant = session->network; variant; variant = variant->next_variant) {
        AS_TRY(as_session_choose_seed(session, variant, false, error));
    }
    for (int32_t i = 0; i < count; i++) {
        session->queue.items[i].sizes.seed =
            is_given ? session->seed : as_hash_word(session->seed, (uint64_t)i);
    }
    return AS_OK;
}

as_status as_session_run_alone(as_session *session, as_queued_item *item, as_stream stream, as_error *error) {
    const as_item *given = &item->given;
    void **outputs = given->results ? given->results->pointers : (void **)given->outputs;
    as_session_seed_next_call(session, item->sizes.seed);
    item->is_done = true;
    as_status status =
        session->network->data_axis_count > 0
            ? as_session_call_sized(session, given->axes, given->inputs, given->results, stream, error)
            : as_session_call(session, given->axes, given->inputs, outputs, stream, error);
    return as_blame_item(item, status, error);
}

static as_status find_taker(as_session *session, as_network *variant, as_session **out, as_error *error) {
    as_session **slot = as_session_slot(session, variant);
    AS_TRY(*slot ? AS_OK : as_session_open_variant(session, variant, slot, error));
    *out = *slot;
    return AS_OK;
}

as_status as_session_item_arena_bytes(as_session *session, const int64_t *axes, uint64_t *bytes,
                                      as_error *error) {
    AS_TRY(as_session_reserve_items(session, session->ragged, 1, error));
    as_queued_item *item = session->queue.items;
    item->given = (as_item){.axes = axes};
    AS_TRY(find_variant(session, session->ragged, item, error));
    memset(item->sizes.pointers, 0, (size_t)as_first_size_input(item->variant) * sizeof(uint64_t));
    as_session *taker;
    AS_TRY(find_taker(session, item->variant, &taker, error));
    const as_batch batch = {(as_batch_item *[]){&item->sizes}, 1, 0};
    if (!as_batch_survey(taker->dispatch, &batch)) {
        return as_session_call_arena_bytes(session, axes, bytes, error);
    }
    as_route route;
    AS_TRY(as_session_route_batch(taker, &batch, &route, error));
    return as_session_routed_bytes(taker, &route, bytes, error);
}

static as_status run_variant(as_session *session, as_network *variant, int32_t count, as_stream stream,
                             as_error *error) {
    as_item_queue *queue = &session->queue;
    int32_t chosen = 0;
    for (int32_t i = 0; i < count; i++) {
        if (queue->items[i].variant == variant && !queue->items[i].is_done) {
            queue->chosen[chosen++] = &queue->items[i].sizes;
        }
    }
    if (chosen == 0) {
        return AS_OK;
    }
    as_session *taker;
    as_status status = find_taker(session, variant, &taker, error);
    if (status == AS_OK) {
        status = as_session_run_ragged(taker, queue->chosen, chosen, stream, error);
    }
    if (status == AS_UNAVAILABLE && session->device->lacks_compiler && !as_session_has_ragged_plan(session)) {
        session->lacks_ragged_kernels = true;
        return AS_OK;
    }
    return status;
}

/* A CPU gains nothing from a batch, and an item alone stays in its caches. */
static as_status choose_form(as_session *session, as_network **out, as_error *error) {
    bool is_ragged = as_session_has_ragged_plan(session) ||
                     (as_device_is_gpu(session->device) && !session->lacks_ragged_kernels &&
                      as_network_can_be_ragged(session->network));
    if (is_ragged && !session->ragged) {
        AS_TRY(as_ragged_form(session->network, &session->ragged, error));
    }
    *out = is_ragged ? session->ragged : session->network;
    return AS_OK;
}

static as_status run_items(as_session *session, const as_item *items, int32_t count, bool names_items,
                           as_stream stream, as_error *error) {
    as_network *form;
    AS_TRY(choose_form(session, &form, error));
    AS_TRY(as_session_reserve_items(session, form, count, error));
    as_queued_item *queued = session->queue.items;
    for (int32_t i = 0; i < count; i++) {
        queued[i].given = items[i];
        queued[i].number = names_items ? i : AS_NONE;
        AS_TRY(as_blame_item(&queued[i], check_item(session, form, &queued[i], error), error));
    }
    session->queue.count = count;
    AS_TRY(as_check_items_apart(&session->queue, error));
    AS_TRY(seed_items(session, count, error));
    for (as_network *variant = form; variant && form->is_ragged; variant = variant->next_variant) {
        AS_TRY(run_variant(session, variant, count, stream, error));
    }
    for (int32_t i = 0; i < count; i++) {
        if (queued[i].is_empty) {
            as_session_account(session, &(as_route){0}, queued[i].given.axes);
        }
        AS_TRY(queued[i].is_done ? AS_OK : as_session_run_alone(session, &queued[i], stream, error));
    }
    return AS_OK;
}

static as_status refuse_capture(as_session *session, as_stream stream, as_error *error) {
    bool capturing;
    AS_TRY(session->device->ops->stream_is_capturing(session->device, stream, &capturing, error));
    return capturing ? as_fail(error, AS_UNSUPPORTED, "stream",
                               "a ragged batch copies its sizes from the host, so it cannot be captured, nor "
                               "can any call of a session whose plan is for batches")
                     : AS_OK;
}

static as_status run_many(as_session *session, const as_item *items, int32_t count, as_stream stream,
                          as_error *error) {
    if (!session || count < 0 || (!items && count > 0)) {
        return as_fail(error, AS_INVALID_ARGUMENT, session ? "items" : "session",
                       "a batch needs a session, and 0 or more items");
    }
    if (count > AS_MAX_ITEMS) {
        return as_fail(error, AS_LIMIT_EXCEEDED, "items", "a batch may have at most %d items, not %d",
                       AS_MAX_ITEMS, count);
    }
    AS_TRY(refuse_capture(session, stream, error));
    return count > 0 ? run_items(session, items, count, true, stream, error) : AS_OK;
}

static as_status end_call(as_session *session, as_status status) {
    if (session) {
        session->has_seed = false;
    }
    return status;
}

as_status as_session_run_many(as_session *session, const as_item *items, int32_t count, as_stream stream,
                              as_error *error) {
    return end_call(session, run_many(session, items, count, stream, error));
}

/* The kernels that a ragged plan has timed are those of batches, so a single call then is a batch of one. */
static as_status run_one(as_session *session, const as_item *item, as_stream stream, as_error *error) {
    if (session && as_session_has_ragged_plan(session) &&
        (item->results || session->network->data_axis_count == 0)) {
        AS_TRY(refuse_capture(session, stream, error));
        return run_items(session, item, 1, false, stream, error);
    }
    return item->results
               ? as_session_call_sized(session, item->axes, item->inputs, item->results, stream, error)
               : as_session_call(session, item->axes, item->inputs, item->outputs, stream, error);
}

as_status as_session_run(as_session *session, const int64_t *axes, const void *const *inputs,
                         void *const *outputs, as_stream stream, as_error *error) {
    return end_call(session, run_one(session, &(as_item){axes, inputs, outputs, NULL}, stream, error));
}

as_status as_session_run_sized(as_session *session, const int64_t *axes, const void *const *inputs,
                               const as_results *results, as_stream stream, as_error *error) {
    return end_call(session, run_one(session, &(as_item){axes, inputs, NULL, results}, stream, error));
}
