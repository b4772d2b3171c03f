/* Which networks, layers and shapes are alike. */
#ifndef AS_NETWORK_IDENTITY_H
#define AS_NETWORK_IDENTITY_H

#include "core/network/network.h"

/* The last step of as_network_finish: sets the fingerprint, the layers' twins and the distinct shapes. */
as_status as_network_identify(as_network *network, as_error *error);

#endif
