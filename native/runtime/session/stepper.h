/* Repeats a session's last call one layer at a time, so that what each layer writes can be read. */
#ifndef AS_SESSION_STEPPER_H
#define AS_SESSION_STEPPER_H

#include "anyshape.h"
#include "core/dispatch/schedule.h"

typedef struct as_stepper {
    as_session *session;         /* of the variant that took the call */
    const as_network *network;   /* that variant */
    const int64_t *values;       /* of its expressions */
    const as_schedule *schedule; /* NULL if the call launched nothing, as its outputs are empty */
    int32_t node;                /* the next to launch */
} as_stepper;

/* That call had these axes, ran on the default stream, and had pointers from as_device_allocate. */
as_status as_stepper_start(as_session *session, const int64_t *axes, as_stepper *out, as_error *error);
/* Queues the launches up to the last of this layer. */
as_status as_stepper_run_through(as_stepper *stepper, int32_t layer, as_error *error);
/* On the device. The tensor is no constant, and an internal one lasts only until its last reader has run. */
void *as_stepper_tensor(const as_stepper *stepper, int32_t tensor);

#endif
