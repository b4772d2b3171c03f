#ifndef AS_MODEL_LOAD_H
#define AS_MODEL_LOAD_H

#include "anyshape/model.h"
#include "core/model/graph.h"

/* as_graph_lower, after the caller's options, which may be NULL. The graph is not changed. */
as_status as_network_from_graph(const as_graph *graph, const as_model_options *options, as_network **out,
                                as_error *error);

#endif
