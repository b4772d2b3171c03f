/* Another library that the benchmark times beside ours, at its best. */
#ifndef AS_CLI_PEER_H
#define AS_CLI_PEER_H

#include "native/runtime/trial/measure.h"

typedef struct cli_peer_result {
    double us; /* of its fastest engine whose result is within our tolerance; 0 if it has none */
    double error;
    char engine[96];
    int32_t tried, inaccurate; /* engines that ran, and those of them that missed the tolerance */
    /*
     * Of the fastest that a plan may name, with repeatable bits waived, if it is for this one size and if its
     * sizes vary. 0 if none.
     */
    double plan_us, varying_plan_us;
} cli_peer_result;

typedef struct cli_peer {
    const char *name;
    /* AS_UNAVAILABLE if the library is not there. `version` lasts as long as the state. */
    as_status (*open)(as_device *device, void **state, const char **version, as_error *error);
    void (*close)(void *state);
    /*
     * Checks each engine with as_trial_check and times it with as_lab_time. Unless `thorough`, it may try
     * only those that the library itself ranks first.
     */
    as_status (*measure)(void *state, as_trial *trial, const as_timing_rules *rules, bool thorough,
                         cli_peer_result *out, as_error *error);
} cli_peer;

/*
 * With --lock, benchmarks in several processes use the device one at a time. A peer may release the lock
 * during long work on the host, while the lab's stream is idle.
 */
void cli_lock_device(void);
void cli_unlock_device(void);
as_status cli_open_device_lock(const char *path, as_error *error);

/* NULL if the kind of device has none. */
const cli_peer *cli_peer_for(const as_device *device);

#endif
