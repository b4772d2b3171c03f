/* A network's inputs and outputs as the public calls describe them. */
#ifndef AS_API_PORTS_H
#define AS_API_PORTS_H

#include "anyshape.h"
#include "core/network/network.h"

/* `values` are those that this stage knows, or NULL for only what is fixed. Other lengths are AS_ANY. */
as_port as_describe_port(const as_network *network, int32_t tensor, const int64_t *values, int32_t stage);

/* Fills in the inputs and then the outputs, from all axes, of which some may stand for sizes from data. */
as_status as_describe_all_ports(const as_network *network, const int64_t *axes, as_port *ports,
                                as_error *error);

/* Passes a status on, and makes a failure name this item of a batch, unless `number` is AS_NONE. */
as_status as_name_item(int32_t number, as_status status, as_error *error);

#endif
