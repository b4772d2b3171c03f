#ifndef AS_SESSION_CALL_PORTS_H
#define AS_SESSION_CALL_PORTS_H

#include "anyshape.h"
#include "core/network/network.h"

typedef struct as_call_ports {
    const as_network *network; /* the variant that takes the call */
    const int64_t *values;     /* of its expressions */
    uint64_t *pointers;        /* the inputs, then the outputs */
} as_call_ports;

/* Ports are numbered as the pointers are. */
const as_tensor *as_port_tensor(const as_network *network, int32_t port);
uint64_t as_port_bytes(const as_call_ports *ports, int32_t port);

/* `outputs` may be NULL, if as_take_outputs is to set them. */
void as_set_pointers(const as_call_ports *ports, const void *const *inputs, void *const *outputs);
/* Of all the pointers, in bytes. */
int32_t as_common_alignment(const as_call_ports *ports);
/* Checks those that the stage may use. */
as_status as_check_pointers(const as_call_ports *ports, int32_t stage, as_error *error);
/* Whether any output has an element. */
bool as_has_results(const as_call_ports *ports);

as_status as_check_results(const as_results *results, as_error *error);
/* Once all sizes are known, this tells the caller those of the outputs, and takes its memory for them. */
as_status as_take_outputs(const as_call_ports *ports, const as_results *results, as_error *error);

#endif
