/*
 * A network of three stages, from x[n]: "kept" is twice each positive element, and "counted" runs from 0 up
 * to their sum. If just one is kept, that is a scalar, which takes a second variant.
 */
#ifndef AS_TESTS_RUNTIME_STAGED_H
#define AS_TESTS_RUNTIME_STAGED_H

#include "tests/runtime/fixture.h"

enum {
    STAGED_MOST = 5000 /* elements of an input or an output */
};

as_status staged_build(as_network **out);
/* With n from 1 to `most`, the default ranges for the sizes from data, and two groups. */
as_status staged_plan(const as_network *network, int64_t most, as_plan **out);

/* For batches of up to two items of up to four elements. */
as_status staged_plan_batches(const as_network *network, as_plan **out);

typedef struct staged_call {
    int64_t length, kept;
    void *input;
    void *outputs[2];
    size_t capacities[2];
    as_port ports[2];
} staged_call;

/* The last `kept` elements of x are 1 or 2, and the others negative. */
staged_call staged_prepare(int64_t length, int64_t kept);
as_status staged_try(as_session *session, staged_call *call, as_stream stream);
/* As one ragged batch, of at most 8. */
as_status staged_try_many(as_session *session, staged_call *calls, int32_t count);
/* Checks the shapes and the values, and frees the call. */
void staged_check(staged_call *call);
void staged_run(as_session *session, int64_t length, int64_t kept);

#endif
