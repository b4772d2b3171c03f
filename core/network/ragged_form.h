/* Copying a network into the form that ragged.h describes. */
#ifndef AS_NETWORK_RAGGED_FORM_H
#define AS_NETWORK_RAGGED_FORM_H

#include "core/network/ragged.h"

/* Whether there is room for the two axes, and their names are free. */
bool as_network_can_be_ragged(const as_network *network);

/* Makes the ragged form of each variant. It points to the network's names and weights. */
as_status as_network_make_ragged(const as_network *network, as_network **out, as_error *error);

#endif
