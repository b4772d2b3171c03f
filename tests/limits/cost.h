/* The processor time and the memory that it takes to read an input, in a child process. */
#ifndef AS_TESTS_LIMITS_COST_H
#define AS_TESTS_LIMITS_COST_H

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

/* Several times what a refusal takes, so that only a change in kind fails. */
static const caps usual = {.megabytes = 64, .cpu_seconds = 3};
/* For a limit that shows only when it is reached. */
static const caps large = {.megabytes = 600, .cpu_seconds = 15};

/* Leaves the consumer's error in test_error. */
cost cost_of(consumer *consume, const as_text *input, caps most);

/* Fails unless the consumer gives `status`, with `limit` in its message. Releases the input. */
void check_stops(consumer *consume, as_text input, caps most, as_status status, const char *limit);

#endif
