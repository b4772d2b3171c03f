/*
 * A network of two variants: a convolution of "x" (batch by 4 by 6), and a Squeeze without axes, which drops
 * a batch of 1. Its weights and inputs are small integers, so its results are exact.
 */
#ifndef AS_TESTS_RUNTIME_SQUEEZED_H
#define AS_TESTS_RUNTIME_SQUEEZED_H

#include "tests/runtime/fixture.h"

typedef struct squeezed_call {
    int64_t batch; /* up to 8 */
    void *input, *output;
} squeezed_call;

as_status squeezed_build(as_network **out);
/* For batches from `low` to `high`, in one group. */
as_status squeezed_plan(const as_network *network, int64_t low, int64_t high, as_plan **out);

squeezed_call squeezed_prepare(int64_t batch);
as_status squeezed_try(as_session *session, const squeezed_call *call);
/* Compares with plain loops, and frees the call. */
void squeezed_check(const squeezed_call *call);
/* All three. */
void squeezed_run(as_session *session, int64_t batch);

#endif
