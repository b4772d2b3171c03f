/* The default ranges of the axes that depend on data. */
#ifndef AS_PLAN_DATA_RANGES_H
#define AS_PLAN_DATA_RANGES_H

#include "core/plan/plan.h"

/*
 * Gives a range from 0 to each such axis that has no bit in `named`; the other axes have theirs. It ends
 * where the network's rules say, or earlier: for a count, before its tensors outgrow all others, and for a
 * length, at eight times the longest dimension of an input.
 */
as_status as_default_data_ranges(const as_network *network, uint32_t named, as_interval *ranges,
                                 as_error *error);

#endif
