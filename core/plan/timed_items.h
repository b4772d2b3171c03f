/* The batch on which a layer that runs for each item is timed. Its items differ, as a real batch's do. */
#ifndef AS_PLAN_TIMED_ITEMS_H
#define AS_PLAN_TIMED_ITEMS_H

#include "core/network/network.h"

/* Item 0 has the sample's axes, which the network accepts. The longest of them then falls towards half. */
void as_evaluate_timed_item(const as_network *network, const int64_t *sample, int32_t item, int32_t count,
                            int64_t *values);

#endif
