/* The ragged form of a network, which is made when it is first needed. */
#ifndef AS_RUNTIME_RAGGED_FORM_H
#define AS_RUNTIME_RAGGED_FORM_H

#include "core/plan/plan.h"

/* It lasts as long as the network. Any thread may call this. */
as_status as_ragged_form(const as_network *network, as_network **out, as_error *error);

/* The network itself, or its ragged form if the plan is for one. */
as_status as_form_for_plan(const as_network *network, const as_plan *plan, const as_network **out,
                           as_error *error);

#endif
