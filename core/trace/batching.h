/* How the rows of a trace, which are items, form ragged batches. */
#ifndef AS_TRACE_BATCHING_H
#define AS_TRACE_BATCHING_H

#include "core/trace/trace.h"

typedef struct as_batching {
    /* Neighbouring rows with the same value here are one batch. If NULL, each batch is filled to the limits.
     */
    const as_trace_column *calls;
    int64_t max_items, max_total_size;

    int64_t items, total_size; /* of the batch so far */
} as_batching;

/* Takes the next row, whose item has this size. True if it starts a batch. */
bool as_batching_add(as_batching *batching, int32_t row, int64_t size);

/* Finds the column that says which call each row belongs to. */
as_status as_trace_need_calls(const as_trace *trace, const char *name, const as_trace_column **out,
                              as_error *error);

#endif
