/* Device memory for all inputs and outputs of a network, for programs and measurements that run it whole. */
#ifndef AS_TRIAL_PORTS_H
#define AS_TRIAL_PORTS_H

#include "native/runtime/trial/lab.h"

/* Arrays hold the inputs, then the outputs. */
typedef struct as_ports {
    as_arena arena;
    as_lab *lab;
    const as_network *network;
    as_port *shapes; /* at the axes that were last reserved */
    void **pointers;
    size_t *capacities;
} as_ports;

/* Release it afterwards, whatever the status. */
as_status as_ports_create(as_lab *lab, const as_network *network, as_ports *out, as_error *error);
void as_ports_release(as_ports *ports);

/* Makes room for a call at these axes. New room for an input holds random numbers. */
as_status as_ports_reserve(as_ports *ports, const int64_t *axes, as_error *error);
/* Queues the call on the lab's stream. Sizes that depend on data are taken from `axes` too. */
as_status as_ports_run(const as_ports *ports, as_session *session, const int64_t *axes, as_error *error);
/* The same call as an item of a batch, which points to `results`. */
as_item as_ports_item(const as_ports *ports, const int64_t *axes, as_results *results);
/* Queues a batch of such items. */
as_status as_ports_run_many(const as_lab *lab, as_session *session, const as_item *items, int32_t count,
                            as_error *error);

#endif
