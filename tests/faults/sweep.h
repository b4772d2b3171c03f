/* Running one step of a job again and again, with each call that can fail in it failing in turn. */
#ifndef AS_TESTS_FAULTS_SWEEP_H
#define AS_TESTS_FAULTS_SWEEP_H

#include "tests/emulator/faults.h"
#include "tests/support/spy.h"

/* Only `act` meets faults. It reports to test_error. All but `act` and `finish` may be NULL. */
typedef struct step {
    void (*prepare)(void);
    as_status (*act)(void);
    /* After `act` has failed, and before it is called again, which must then succeed. */
    void (*recover)(as_status status);
    /* Checks the result, and releases all that the others made. */
    void (*finish)(void);
} step;

/*
 * The calls are host allocations, the device's operations and, on the emulator, the driver's functions. Each
 * fails alone, and then with all that follow it. Every attempt has a fresh test_device(), and must leave
 * nothing behind on the host, the device or the driver.
 */
void sweep(const step *subject);

/* Those of the emulator, or else some that no call heeds. */
driver_faults *test_driver_faults(void);

#endif
