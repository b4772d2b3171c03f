/* What batch.c and ragged.c share. */
#ifndef AS_SESSION_BATCH_H
#define AS_SESSION_BATCH_H

#include "native/runtime/session/session.h"

struct as_queued_item {
    as_batch_item sizes; /* first, so that a pointer to it is one to the whole */
    as_item given;
    int32_t number; /* for errors; AS_NONE in a single call */
    as_network *variant;
    bool is_done;
};

static inline as_call_ports as_ports_of_item(const as_queued_item *item) {
    return (as_call_ports){item->variant, item->sizes.values, item->sizes.pointers};
}

/* Gives the status, after making the error name the item. */
as_status as_blame_item(const as_queued_item *item, as_status status, as_error *error);

/* As a call of its own, on the network that is not ragged. `session` is the first. */
as_status as_session_run_alone(as_session *session, as_queued_item *item, as_stream stream, as_error *error);

/* Runs checked items on the session of their ragged variant. It may reorder the list. */
as_status as_session_run_ragged(as_session *session, as_batch_item **items, int32_t count, as_stream stream,
                                as_error *error);

#endif
