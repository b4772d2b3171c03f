/* The objects of the main job, on the branched network of tests/runtime/fixture.h or on one convolution. */
#ifndef AS_TESTS_FAULTS_JOB_H
#define AS_TESTS_FAULTS_JOB_H

#include "tests/faults/sweep.h"
#include "tests/runtime/fixture.h"

extern fixture job;
extern bool job_is_conv;

/* Sweeps the step on each of the two. */
void job_sweep(const step *subject);

/* Each adds one object to `job`. The plan has two groups, with heights and widths up to 6. */
as_status job_describe(void);
as_status job_plan(void);
as_status job_start(void);

/* All up to an untuned plan, to a plan with winners, and to a session. */
void job_prepare_plan(void);
void job_prepare_winners(void);
void job_prepare_session(void);

/* One call at a time, whose result is checked exactly. */
void job_prepare_call(int64_t height, int64_t width);
as_status job_call(void);
void job_check_call(void);

/* Creates the session if there is none, checks a call in each group, and destroys all. */
void job_finish(void);

#endif
