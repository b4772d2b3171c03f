/* A layer before a device's operations, which counts them and makes some fail. Threads may share it. */
#ifndef AS_TESTS_SPY_H
#define AS_TESTS_SPY_H

#include "tests/support/device.h"
#include "tests/support/refusal.h"

typedef struct spy_state {
    /* Calls that reached the device. */
    _Atomic int64_t loads, allocations, host_copies, launches, instantiations, updates, replays;
    _Atomic int64_t events_created, events_destroyed;
    _Atomic int64_t held; /* allocations, streams, events and graphs: those made less those destroyed */
    struct {
        _Atomic(as_stream) stream;
        _Atomic(as_event *) event;
    } last_record, last_wait;

    /* What makes something then runs out of memory, and all else gives AS_DEVICE_ERROR. */
    refusal refuse_any; /* of the calls that can fail; each request of a load is one */
    refusal refuse_allocations, refuse_events, refuse_graphs, refuse_updates, refuse_launches, refuse_records;
    bool is_capturing; /* every stream says so */
    bool tuned_kernels_fail_to_compile, tuned_kernels_lose_the_compiler;
    bool drops_tuned_kernels; /* their launches do nothing */
} spy_state;

extern spy_state spy;

/* Clears the state, and watches test_device(). */
void spy_start(void);
void spy_stop(void);
/* Also watches another device of the same kind, until it closes. */
void spy_watch(as_device *device);

#endif
