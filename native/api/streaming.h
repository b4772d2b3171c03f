#ifndef AS_API_STREAMING_H
#define AS_API_STREAMING_H

#include "anyshape.h"
#include "core/network/network.h"

/* Refuses a network that is no streaming form. */
as_status as_check_streaming(const as_network *network, as_error *error);
/* Makes the model's axes those of an empty push at the start of a stream. */
as_status as_push_axes(const as_network *network, const int64_t *given, int64_t *axes, as_error *error);
/* The model's outputs and the state, either of which may be NULL, or the rule that these axes break. */
as_status as_describe_push(const as_network *network, const int64_t *axes, as_port *outputs, as_port *state,
                           as_error *error);

#endif
