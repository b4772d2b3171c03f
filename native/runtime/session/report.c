/* What a session says of its calls. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "native/runtime/session/session.h"
#include "native/system/file.h"

static void describe_event(const as_session *session, as_text *out) {
    as_text_print(out, "at");
    for (int32_t i = 0; i < session->network->axis_count; i++) {
        as_text_print(out, " %s=%" PRId64, session->network->axes[i], session->event_axes[i]);
    }
    if (session->event_reason) {
        as_text_print(out, " the cost model chose the kernels: %s", session->event_reason);
    } else {
        as_text_print(out, " a fallback kernel ran: the winners need pointers aligned to %d bytes",
                      AS_VECTOR_BYTES);
    }
}

void as_session_get_stats(const as_session *session, as_session_stats *stats) {
    as_session_stats own = session->stats;
    as_text event = {0};
    if (own.unplanned_calls + own.fallback_calls > 0) {
        describe_event(session, &event);
    }
    snprintf(own.last_event, sizeof own.last_event, "%s", event.data ? event.data : "");
    as_text_release(&event);
    own.struct_size = stats->struct_size < sizeof own ? stats->struct_size : (uint32_t)sizeof own;
    memcpy(stats, &own, own.struct_size);
}

static void write_cell(as_text *out, const char *name) {
    bool quoted = strpbrk(name, ",;\t\"\r\n") != NULL;
    as_text_append(out, "\"", quoted);
    for (; *name; name++) {
        as_text_append(out, "\"", *name == '"');
        as_text_append(out, name, 1);
    }
    as_text_append(out, "\"", quoted);
}

as_status as_session_save_trace(const as_session *session, const char *path, as_error *error) {
    size_t axis_count = (size_t)session->network->axis_count;
    if (session->trace_rows == 0) {
        return as_fail(error, AS_INVALID_ARGUMENT, "max_trace_rows",
                       "the session has recorded no sizes: it needs max_trace_rows, an axis and a call");
    }
    as_text text = {0};
    for (size_t i = 0; i < axis_count; i++) {
        write_cell(&text, session->network->axes[i]);
        as_text_append(&text, i + 1 < axis_count ? "," : "\n", 1);
    }
    for (size_t row = 0; row < session->trace_rows; row++) {
        for (size_t i = 0; i < axis_count; i++) {
            as_text_print(&text, "%" PRId64 "%c", session->trace[row * axis_count + i],
                          i + 1 < axis_count ? ',' : '\n');
        }
    }
    as_status status =
        text.failed ? as_fail_memory(error) : as_file_replace(path, text.data, text.bytes, true, error);
    as_text_release(&text);
    return status;
}
