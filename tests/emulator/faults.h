/* What a test finds in the emulator with dlsym, to make the driver fail and to see what is left behind. */
#ifndef AS_EMULATOR_FAULTS_H
#define AS_EMULATOR_FAULTS_H

#include "tests/support/refusal.h"

typedef struct driver_faults {
    refusal refuse;       /* of all calls but those that destroy something or choose the context */
    _Atomic int64_t held; /* contexts, allocations, streams, events, modules and graphs */
    bool is_lost;         /* a refusal then reads as an illegal address, which ends a real context */
} driver_faults;

#define DRIVER_FAULTS_SYMBOL "emulated_faults"
extern __attribute__((visibility("default"))) driver_faults emulated_faults;

#endif
