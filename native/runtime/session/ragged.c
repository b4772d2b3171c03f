/* Running the items that one variant takes, stage by stage, with one launch of each kernel for all of them.
 */
#include "core/network/ragged.h"

#include <stdlib.h>
#include <string.h>

#include "native/runtime/session/batch.h"

static as_queued_item *queued(as_batch_item *item) {
    return (as_queued_item *)item;
}

as_status as_session_reserve_table(as_session *session, int64_t bytes, as_error *error) {
    as_item_queue *queue = &session->first->queue;
    if (bytes > queue->table_capacity_bytes) {
        free(queue->table);
        queue->table = malloc((size_t)bytes);
        queue->table_capacity_bytes = queue->table ? bytes : 0;
    }
    return bytes <= queue->table_capacity_bytes ? AS_OK : as_fail_memory(error);
}

as_status as_session_route_batch(as_session *session, const as_batch *batch, as_route *route,
                                 as_error *error) {
    int32_t alignment_bytes = AS_FULL_ALIGNMENT_BYTES;
    for (int32_t i = 0; i < batch->count; i++) {
        const as_call_ports ports = as_ports_of_item(queued(batch->items[i]));
        alignment_bytes = (int32_t)as_min(alignment_bytes, as_common_alignment(&ports));
    }
    AS_TRY(as_batch_route(session->dispatch, batch, alignment_bytes, route, error));
    AS_TRY(as_session_reserve_table(session, as_rows_bytes(route->schedule), error));
    as_item_queue *queue = &session->first->queue;
    as_batch_fill_table(session->dispatch, batch, queue->table, route);
    queue->table_bytes = (size_t)(batch->count + 1) * (size_t)route->schedule->row_words * sizeof(uint64_t);
    return AS_OK;
}

/* Waits for the stage, and gives each item the axes that it found. */
static as_status read_sizes(as_session *session, const as_batch *batch, as_stream stream, as_error *error) {
    const as_stage *ended = &session->network->stages[batch->stage];
    size_t bytes = (size_t)(ended[1].axis_count - ended->axis_count) * sizeof(int64_t);
    int64_t pitch_bytes = as_round_up((int64_t)bytes, AS_ITEM_ALIGNMENT_BYTES);
    AS_TRY(as_session_reserve_table(session, batch->count * pitch_bytes, error));
    char *lists = (char *)session->first->queue.table;
    AS_TRY(session->device->ops->copy(
        session->device, lists, session->arena + session->dispatch->placement.offsets[ended->sizes],
        (size_t)((batch->count - 1) * pitch_bytes) + bytes, AS_COPY_TO_HOST, stream, error));
    AS_TRY(as_index_watch_check(&session->watch, stream, error)); /* before its zeros count as sizes */
    for (int32_t i = 0; i < batch->count; i++) {
        const void *sizes = lists + i * pitch_bytes;
        if (session->first->has_made_up_inputs) {
            sizes = queued(batch->items[i])->given.axes + ended->axis_count - AS_RAGGED_AXES;
        }
        memcpy(batch->items[i]->axes + ended->axis_count, sizes, bytes);
    }
    return AS_OK;
}

/*
 * Takes out the items whose sizes from data break a rule of this variant. Each runs alone, which finds it
 * another variant or refuses it, while no output of the others has been written.
 */
static as_status weed_out(as_session *session, int32_t stage, as_batch_item **items, int32_t *count,
                          as_stream stream, as_error *error) {
    for (int32_t i = *count - 1; i >= 0; i--) {
        if (!as_stage_accepts(session->network, stage, items[i]->axes, items[i]->values)) {
            AS_TRY(as_session_run_alone(session->first, queued(items[i]), stream, error));
            items[i] = items[--*count];
        }
    }
    return AS_OK;
}

static as_status take_late_outputs(as_session *session, const as_batch *batch, as_error *error) {
    for (int32_t i = 0; i < batch->count; i++) {
        const as_queued_item *item = queued(batch->items[i]);
        const as_call_ports ports = as_ports_of_item(item);
        AS_TRY(as_blame_item(item, as_take_outputs(&ports, item->given.results, error), error));
        AS_TRY(as_blame_item(item, as_check_pointers(&ports, batch->stage, error), error));
    }
    return as_check_items_apart(&session->first->queue, error);
}

static void finish_items(as_session *session, const as_batch *batch, const as_route *route) {
    const as_network *network = session->network;
    for (int32_t i = 0; i < batch->count; i++) {
        int64_t axes[AS_MAX_AXES];
        memcpy(axes, batch->items[i]->axes, sizeof axes);
        memcpy(axes + as_item_count_axis(network), batch->items[i]->axes + as_given_axis_count(network),
               (size_t)network->data_axis_count * sizeof *axes);
        as_session_account(session->first, route, axes);
        queued(batch->items[i])->is_done = true;
    }
}

/* A single item that is too large for the ragged kernels is left to run alone. It fills the GPU anyway. */
static as_status run_halves(as_session *session, as_batch_item **items, int32_t count, as_stream stream,
                            as_error *error) {
    if (count > 1) {
        AS_TRY(as_session_run_ragged(session, items, count / 2, stream, error));
        AS_TRY(as_session_run_ragged(session, items + count / 2, count - count / 2, stream, error));
    }
    return AS_OK;
}

static int heaviest_first(const void *left, const void *right) {
    const as_queued_item *a = *(const as_queued_item *const *)left;
    const as_queued_item *b = *(const as_queued_item *const *)right;
    return a->sizes.weight != b->sizes.weight ? (a->sizes.weight > b->sizes.weight ? -1 : 1)
                                              : a->number - b->number;
}

/* The arena holds the items end to end, so when the list changes, it starts again from the first stage. */
as_status as_session_run_ragged(as_session *session, as_batch_item **items, int32_t count, as_stream stream,
                                as_error *error) {
    const as_network *network = session->network;
    as_route reasons = {0};
    for (as_batch batch = {items, count, 0}; batch.count > 0;) {
        bool is_last = batch.stage == as_last_stage(network);
        as_route route;
        if (!as_batch_survey(session->dispatch, &batch)) {
            return run_halves(session, items, batch.count, stream, error);
        }
        if (batch.stage == 0) {
            /* Blocks start in order, and a long item of a recurrence must not be the last to start. */
            qsort((void *)items, (size_t)batch.count, sizeof(as_batch_item *), heaviest_first);
        }
        AS_TRY(is_last && network->data_axis_count > 0 ? take_late_outputs(session, &batch, error) : AS_OK);
        AS_TRY(as_session_launch_stage(session, batch.stage, NULL, &batch, stream, &route, error));
        as_route_add_reasons(&reasons, &route);
        if (is_last) {
            finish_items(session, &batch, &reasons);
            break;
        }
        AS_TRY(read_sizes(session, &batch, stream, error));
        count = batch.count;
        AS_TRY(weed_out(session, batch.stage + 1, items, &batch.count, stream, error));
        batch.stage = batch.count < count ? 0 : batch.stage + 1;
    }
    return AS_OK;
}
