/* What the clients share. They see only the installed headers, as a user's program does. */
#ifndef CLIENT_H
#define CLIENT_H

#include <anyshape.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define GARBAGE 0xA5

static as_error error;

static inline void expect(bool holds, const char *file, int line, const char *text) {
    if (!holds) {
        fprintf(stderr, "%s:%d: not %s\nthe last error: %s\n", file, line, text, error.message);
        exit(EXIT_FAILURE);
    }
}

#define EXPECT(condition) expect(condition, __FILE__, __LINE__, #condition)
#define TRY(call) EXPECT((call) == AS_OK)

/*
 * Leaves a struct as a binary of the first release would, before it sets each field. The library must not
 * read its padding, or anything past `bytes`.
 */
#define START_OLD(value, bytes)                                                                              \
    do {                                                                                                     \
        memset(&(value), GARBAGE, sizeof(value));                                                            \
        (value).struct_size = (bytes);                                                                       \
    } while (0)

/* Whether the library has written nothing past the end that an old binary knows. */
static inline bool is_untouched(const void *value, size_t old_bytes, size_t bytes) {
    for (size_t i = old_bytes; i < bytes; i++) {
        if (((const unsigned char *)value)[i] != GARBAGE) {
            return false;
        }
    }
    return true;
}

static inline as_device *open_cpu(void) {
    as_device_options options;
    START_OLD(options, 16);
    options.threads = 2;
    options.cache_folder = "";
    as_device *device = NULL;
    TRY(as_device_open("cpu", &options, &device, &error));
    return device;
}

static inline as_session *open_session(as_network *network, as_device *device, const as_plan *plan,
                                       bool accept_foreign_plan) {
    as_session_options options;
    START_OLD(options, 24);
    options.max_graphs = 0;
    options.max_arena_bytes = 0;
    options.accept_foreign_plan = accept_foreign_plan;
    options.max_trace_rows = 4;
    as_session *session = NULL;
    TRY(as_session_create(network, device, plan, &options, &session, &error));
    return session;
}

static inline as_session_stats stats_of(const as_session *session) {
    struct {
        as_session_stats stats;
        char after[64];
    } room;
    memset(&room, GARBAGE, sizeof room);
    room.stats.struct_size = 344;
    as_session_get_stats(session, &room.stats);
    EXPECT(is_untouched(&room, 344, sizeof room));
    return room.stats;
}

#endif
