/* Watches the operations of test_device(), and makes some of them fail. For one thread. */
#ifndef AS_TESTS_ARRAYS_SPY_H
#define AS_TESTS_ARRAYS_SPY_H

#include "tests/support/device.h"

typedef struct spy_state {
    int64_t allocations, host_copies, events_created, events_destroyed;
    struct {
        as_stream stream;
        as_event *event;
    } last_record, last_wait;

    /* Once `*_allowed` more have succeeded, `*_refused` run out of memory. */
    int64_t allocations_allowed, allocations_refused;
    int64_t events_allowed, events_refused;
    bool is_capturing;
} spy_state;

extern spy_state spy;

/* Starting clears the state. */
void spy_start(void);
void spy_stop(void);

#endif
