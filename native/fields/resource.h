/*
 * The cache of what vendor libraries are slow to make: FFT plans, handles and generators.
 *
 * A call takes a resource out of the cache while it queues work, so no two threads share one, and reclaiming
 * never frees one in use. An event orders each use after the last, whatever their streams.
 */
#ifndef AS_FIELDS_RESOURCE_H
#define AS_FIELDS_RESOURCE_H

#include "native/fields/call.h"

typedef struct as_resource_key {
    int64_t words[6];
} as_resource_key;

typedef struct as_resource {
    struct as_resource *next;
    const struct as_resource_kind *kind;
    as_resource_key key;
    as_event *used;
    union {
        void *pointer;
        int number;
    } handle;
    union {
        size_t work_bytes; /* that a plan needs */
        struct {
            bool is_seeded;
            uint64_t seed, offset;
        } position; /* of a generator */
    };
} as_resource;

/* `job` is the caller's description of its work. The device is bound for all three functions. */
typedef as_status as_resource_action(const as_call *call, as_resource *resource, const void *job);

typedef struct as_resource_kind {
    as_resource_action *create;
    void (*destroy)(as_resource *resource);
} as_resource_kind;

/* Runs `action` with a cached or a new resource, which is dropped if that fails. */
as_status as_resource_use(const as_call *call, const as_resource_kind *kind, as_resource_key key,
                          as_resource_action *action, const void *job);

/* Frees all idle resources but the `keep` last used. */
void as_resources_trim(as_context *context, int keep);

#endif
