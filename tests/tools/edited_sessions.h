/* Sessions on a plan with each of its values spoilt in turn. */
#ifndef AS_TESTS_EDITED_SESSIONS_H
#define AS_TESTS_EDITED_SESSIONS_H

#include "tests/runtime/fixture.h"

typedef struct edit_counts {
    int64_t unread, unstarted; /* refused on reading, and by the session */
    int64_t run;
    int64_t planned, on_cudnn; /* of those that ran: on the plan's choices alone, and with a call on cuDNN */
} edit_counts;

/*
 * Each edit of a value whose JSON Pointer starts with `under` must be refused with a message, or else give
 * right results, with no write outside the operands. The network is a fixture's, or branched_network().
 */
edit_counts run_edited_plans(const fixture *setup, const char *under);

#endif
