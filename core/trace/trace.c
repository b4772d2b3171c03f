#include "core/trace/trace.h"

#include <stdlib.h>
#include <string.h>

#include "core/trace/cells.h"

const as_trace_column *as_trace_find(const as_trace *trace, const char *name) {
    as_span span = as_span_of(name);
    for (int32_t i = 0; i < trace->column_count; i++) {
        if (as_span_is_name(span, trace->columns[i].name)) {
            return &trace->columns[i];
        }
    }
    return NULL;
}

void as_trace_free(as_trace *trace) {
    if (!trace) {
        return;
    }
    for (int32_t i = 0; i < trace->column_count; i++) {
        free(trace->columns[i].values);
    }
    as_arena_release(&trace->arena);
    free(trace);
}

as_status as_trace_add_constant(as_trace *trace, const char *name, int64_t value, as_error *error) {
    if (trace->column_count == AS_TRACE_MAX_COLUMNS || value < 0) {
        return as_fail(error, AS_INVALID_ARGUMENT, name, "a trace holds at most %d columns, of sizes from 0",
                       AS_TRACE_MAX_COLUMNS);
    }
    const char *copy = as_arena_string(&trace->arena, name, strlen(name));
    int64_t *values = copy ? malloc((size_t)trace->row_count * sizeof *values) : NULL;
    if (!values) {
        return as_fail_memory(error);
    }
    for (int32_t row = 0; row < trace->row_count; row++) {
        values[row] = value;
    }
    trace->columns[trace->column_count++] = (as_trace_column){copy, values, value, value};
    return AS_OK;
}
