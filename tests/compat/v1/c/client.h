/* What the clients share. They see only the installed headers, as a user's program does. */
#ifndef CLIENT_H
#define CLIENT_H

#include <anyshape.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static as_error error;

static inline void expect(bool holds, const char *file, int line, const char *text) {
    if (!holds) {
        fprintf(stderr, "%s:%d: not %s\nthe last error: %s\n", file, line, text, error.message);
        exit(EXIT_FAILURE);
    }
}

#define EXPECT(condition) expect(condition, __FILE__, __LINE__, #condition)
#define TRY(call) EXPECT((call) == AS_OK)

static inline as_device *open_cpu(void) {
    as_device_options options = AS_DEVICE_OPTIONS_INIT;
    options.threads = 2;
    options.cache_folder = "";
    as_device *device = NULL;
    TRY(as_device_open("cpu", &options, &device, &error));
    return device;
}

static inline as_session *open_session(as_network *network, as_device *device, const as_plan *plan,
                                       bool accept_foreign_plan) {
    as_session_options options = AS_SESSION_OPTIONS_INIT;
    options.accept_foreign_plan = accept_foreign_plan;
    options.max_trace_rows = 4;
    as_session *session = NULL;
    TRY(as_session_create(network, device, plan, &options, &session, &error));
    return session;
}

static inline as_session_stats stats_of(const as_session *session) {
    as_session_stats stats = AS_SESSION_STATS_INIT;
    as_session_get_stats(session, &stats);
    return stats;
}

#endif
