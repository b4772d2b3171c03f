/* What the tests of sessions and of the tuner share. */
#ifndef AS_TESTS_RUNTIME_FIXTURE_H
#define AS_TESTS_RUNTIME_FIXTURE_H

#include "native/runtime/trial/measure.h"
#include "tests/support/conformance.h"
#include "tests/support/spy.h"

/* A convolution with the axes batch (0 to 3), height (3 to 24) and width (3 to 40), bucketed by width at 8
 * and 20. */
typedef struct fixture {
    as_network *network;
    as_plan *plan; /* untuned, until a test tunes it */
    as_session *session;
} fixture;

#define THIN_LAYER "pass=dgrad c=3 k=8 filter=3"

/* Also starts the spy. */
fixture fixture_open(const char *conv);
/* Tuned, and with a session. */
fixture fixture_ready(const char *conv);
void fixture_tune(fixture *setup);
/* Makes the cost model's choices the winners, without the thousands of launches that timing takes. */
void fixture_estimate(const fixture *setup);
void fixture_start(fixture *setup, const as_session_options *options);
void fixture_close(fixture *setup);

/* Runs one call on operands of its own, and checks it exactly against float64. */
void fixture_check(const fixture *setup, int64_t batch, int64_t height, int64_t width);
as_trial *fixture_trial(const fixture *setup, const int64_t *axes, as_trial_options options);
/* Checks what a trial's output holds now, running nothing. */
void check_output(as_trial *trial);
as_status run_trial(const fixture *setup, const as_trial *trial, const int64_t *axes, as_stream stream);

as_session_stats stats_of(const as_session *session);

/*
 * Two branches of two convolutions each, and their sum, from "x" (1 by 4 by height by width) to "y".
 * Its weights and the inputs of branched_call are small integers, so its results are exact.
 */
as_network *branched_network(void);
as_status branched_build(as_network **out);

typedef struct branched_call {
    int64_t axes[2];
    float *input;
    void *pointers[2];
} branched_call;

branched_call branched_prepare(int64_t height, int64_t width, uint64_t seed, as_stream stream);
as_status branched_try(as_session *session, const branched_call *call, as_stream stream);
void branched_run(as_session *session, const branched_call *call, as_stream stream);
/* As one ragged batch, of at most 8. */
as_status branched_try_many(as_session *session, const branched_call *calls, int32_t count);
/* For batches of 1 to `most_items`, with a height of 1 to 6 and a width of 1 to 9, and one group. */
as_status branched_plan_batches(const as_network *network, int64_t most_items, as_plan **out);
/* Compares with plain loops, and frees the call. */
void branched_check(branched_call *call, as_stream stream);
void branched_free(branched_call *call, as_stream stream);

#endif
