/* The processor time and the memory that it takes to read an input, in a child process. */
#ifndef AS_TESTS_SCALING_COST_H
#define AS_TESTS_SCALING_COST_H

#include "core/base/text.h"
#include "tests/support/check.h"

/* Reads the input, does something with it, and frees all. */
typedef as_status consumer(const as_text *input, as_error *error);

typedef struct cost {
    as_status status;
    double cpu_ms;
    double peak_mb; /* resident, beyond what the process had with the input */
} cost;

/*
 * What the child may use. Past `cpu_seconds` it is killed, which fails the test, and past `megabytes` more of
 * address space its allocations fail. Sanitizers need far more of both, so there only a looser time holds.
 */
typedef struct caps {
    int megabytes, cpu_seconds;
} caps;

/* Leaves the consumer's error in test_error. */
cost cost_of(consumer *consume, const as_text *input, caps most);

#endif
