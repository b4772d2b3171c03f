/*
 * The size expressions of a network that is read from a plan. They stay exactly as the file lists them, in
 * whatever form the version that wrote it thought simplest, because the rest of the file names them by
 * position. So they bypass the builders, which must not be called on such a list.
 */
#ifndef AS_PLAN_STORED_EXPRS_H
#define AS_PLAN_STORED_EXPRS_H

#include "core/network/network.h"

/* The node's operands are in the list. */
as_status as_stored_exprs_append(as_exprs *exprs, as_expr_node node, as_error *error);

/* Sets each tensor's `elements`, which a file does not give. The expressions that this adds are unlisted. */
as_status as_stored_exprs_count_elements(as_network *network, as_error *error);

#endif
