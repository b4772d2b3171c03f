/* Ragged batches: batch.c checks the items, and ragged.c runs those of one variant. */
#ifndef AS_SESSION_BATCH_H
#define AS_SESSION_BATCH_H

#include "native/runtime/session/session.h"

/* The memory of one input or output of an item. */
struct as_item_span {
    uint64_t start, end;
    int32_t item, port;
};

struct as_queued_item {
    as_batch_item sizes; /* first, so that a pointer to it is one to the whole */
    as_item given;
    int32_t number; /* for errors; AS_NONE in a single call */
    as_network *variant;
    bool is_empty; /* it has no results, so nothing runs for it */
    bool is_done;
};

static inline as_call_ports as_ports_of_item(const as_queued_item *item) {
    return (as_call_ports){item->variant, item->sizes.values, item->sizes.pointers};
}

as_status as_session_reserve_items(as_session *session, const as_network *form, int32_t count,
                                   as_error *error);
void as_item_queue_release(as_item_queue *queue);

/* Gives the status, after making the error name the item. */
as_status as_blame_item(const as_queued_item *item, as_status status, as_error *error);

/* As a call of its own, on the network that is not ragged. `session` is the first. */
as_status as_session_run_alone(as_session *session, as_queued_item *item, as_stream stream, as_error *error);

/* as_session_arena_bytes, where a plan for batches makes each call a batch of one. */
as_status as_session_item_arena_bytes(as_session *session, const int64_t *axes, uint64_t *bytes,
                                      as_error *error);

/* overlaps.c: refuses an output that shares memory with an array of another of the queue's items. */
as_status as_check_items_apart(const as_item_queue *queue, as_error *error);

/* ragged.c */
as_status as_session_reserve_table(as_session *session, int64_t bytes, as_error *error);
/* Also fills the queue's table. */
as_status as_session_route_batch(as_session *session, const as_batch *batch, as_route *route,
                                 as_error *error);
/* Runs checked items on the session of their ragged variant. It may reorder the list. */
as_status as_session_run_ragged(as_session *session, as_batch_item **items, int32_t count, as_stream stream,
                                as_error *error);

#endif
