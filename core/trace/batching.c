#include "core/trace/batching.h"

#include "core/base/integer.h"

bool as_batching_add(as_batching *batching, int32_t row, int64_t size) {
    const as_trace_column *calls = batching->calls;
    size = as_min(size, INT64_MAX / AS_TRACE_MAX_ROWS); /* so that no sum overflows */
    bool starts = row == 0 || (calls ? calls->values[row] != calls->values[row - 1]
                                     : batching->items >= batching->max_items ||
                                           batching->total_size + size > batching->max_total_size);
    batching->items = starts ? 1 : batching->items + 1;
    batching->total_size = starts ? size : batching->total_size + size;
    return starts;
}

as_status as_trace_need_calls(const as_trace *trace, const char *name, const as_trace_column **out,
                              as_error *error) {
    *out = as_trace_find(trace, name);
    if (!*out) {
        return as_fail(error, AS_INVALID_TRACE, name,
                       "the trace has no column \"%s\" to say which call each row belongs to; it has %s",
                       name, trace->header);
    }
    return AS_OK;
}
