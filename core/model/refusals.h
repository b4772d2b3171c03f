/* The nodes that anyshape cannot run, gathered into one message. */
#ifndef AS_MODEL_REFUSALS_H
#define AS_MODEL_REFUSALS_H

#include "core/model/graph.h"

enum {
    AS_MAX_REFUSAL_KINDS = 64,
    AS_NAMED_NODES = 4
};

/* Zeroed, it is empty. */
typedef struct as_refusals {
    struct as_refusal {
        const char *op;
        char reason[128]; /* "" if the operator is unknown */
        const char *nodes[AS_NAMED_NODES];
        int32_t count;
    } kinds[AS_MAX_REFUSAL_KINDS];
    int32_t kind_count, node_count;
} as_refusals;

void as_refusals_add(as_refusals *refusals, const as_graph_node *node, const char *reason);
/* Gives AS_UNSUPPORTED. Where the message would not fit, it names fewer nodes of each operator. */
as_status as_refusals_report(const as_refusals *refusals, as_error *error);

#endif
