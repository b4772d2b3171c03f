/*
 * What measuring on a device needs: a stream of its own, the utility kernels, and events for timing. One
 * thread may use it at a time.
 */
#ifndef AS_TRIAL_LAB_H
#define AS_TRIAL_LAB_H

#include "native/device/device.h"
#include "native/device/utilities.h"

enum {
    AS_MAX_REPEATS = 31
};

typedef struct as_lab {
    as_device *device;
    as_stream stream;
    as_kernel *fill_random, *compare, *read_all;
    as_event *events[2 * AS_MAX_REPEATS];
    as_difference *differences;
    as_read_all eviction; /* allocated when a cold timing first needs it */
} as_lab;

/* Something to check or time. Each call of `run` queues it `copies` times on the lab's stream. */
typedef struct as_runner {
    as_status (*run)(void *context, as_error *error);
    void *context;
    int32_t copies;
} as_runner;

typedef struct as_stopwatch {
    bool cold;       /* empty the caches before each repeat */
    int32_t repeats; /* at most; fewer if they would pass the budget, but at least 3 */
    double budget_us;
    double give_up_us; /* if above 0, a first repeat that is slower than this is the only one */
    bool rested;       /* first leave the device idle, so that its clock is not held down for earlier work */
    bool unqueued;     /* each repeat waits for the one before, so the time to start it counts too */
} as_stopwatch;

typedef struct as_measurement {
    double us;        /* the median */
    double spread_us; /* between the quartiles */
} as_measurement;

as_status as_lab_create(as_device *device, as_lab **out, as_error *error);
void as_lab_destroy(as_lab *lab);

as_status as_lab_fill(as_lab *lab, const as_fill_random *fill, as_error *error);
/* Ignores compare->results. */
as_status as_lab_compare(as_lab *lab, const as_compare *compare, as_difference *out, as_error *error);
/* Device time, by events. The runner must have run before, so that no first-call cost is counted. */
as_status as_lab_time(as_lab *lab, const as_runner *runner, const as_stopwatch *stopwatch,
                      as_measurement *out, as_error *error);

/* Sorts the values, of which there is at least one. */
as_measurement as_summarise(double *values, size_t count);

#endif
