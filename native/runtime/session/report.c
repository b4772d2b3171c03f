/* What a session says of its calls. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "native/runtime/session/session.h"
#include "native/system/file.h"

static void describe_event(const as_session *session, char *text, size_t capacity) {
    size_t used = (size_t)snprintf(text, capacity, "at");
    for (int32_t i = 0; i < session->network->axis_count && used < capacity; i++) {
        used += (size_t)snprintf(text + used, capacity - used, " %s=%" PRId64, session->network->axes[i],
                                 session->event.axes[i]);
    }
    if (used < capacity) {
        snprintf(text + used, capacity - used, " %s: %s", session->event.what, session->event.why);
    }
}

/* The first session counts the calls, and each what it has set up or updated. */
static void add_stats(as_session_stats *sum, const as_session_stats *part) {
    sum->patched_nodes += part->patched_nodes;
    sum->cudnn_calls += part->cudnn_calls;
    sum->modules_loaded += part->modules_loaded;
    sum->allocations += part->allocations;
    sum->instantiations += part->instantiations;
    sum->graphs += part->graphs;
    sum->arena_bytes += part->arena_bytes;
}

void as_session_get_stats(const as_session *session, as_session_stats *stats) {
    as_session_stats own = session->stats;
    for (int32_t i = 1; i < AS_SESSION_SLOTS; i++) {
        if (session->variants[i]) {
            add_stats(&own, &session->variants[i]->stats);
        }
    }
    if (session->event.what) {
        describe_event(session, own.last_event, sizeof own.last_event);
    }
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
    if (!session || !path) {
        return as_fail(error, AS_INVALID_ARGUMENT, "", "saving a trace needs a session and a path");
    }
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
