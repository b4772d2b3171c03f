/* Repeats a session's last call one layer at a time, so that what each layer writes can be read. */
#ifndef AS_SESSION_STEPPER_H
#define AS_SESSION_STEPPER_H

#include "anyshape.h"
#include "core/dispatch/schedule.h"

typedef struct as_stepper {
    as_session *session;          /* of the variant that took the call */
    const as_network *network;    /* that variant */
    const int64_t *axes, *values; /* with those from data */
    int32_t layer_count; /* that the call ran: it leaves out the last stage if its outputs are empty */
    const as_schedule *schedules[AS_MAX_STAGES];
    int32_t stage, node; /* the next to launch */
} as_stepper;

/*
 * Makes the next calls take their sizes from data as given, after the other axes, whatever their data say.
 * Indices out of range are then passed over.
 */
void as_stepper_impose_sizes(as_session *session);
/* That call was as_session_run_sized's, on the default stream, with pointers from as_device_allocate. */
as_status as_stepper_start(as_session *session, as_stepper *out, as_error *error);
/* Queues the launches of this layer. The layers must come in order, and none be left out. */
as_status as_stepper_run_through(as_stepper *stepper, int32_t layer, as_error *error);
/* On the device. The tensor is no constant, and an internal one lasts only until its last reader has run. */
void *as_stepper_tensor(const as_stepper *stepper, int32_t tensor);

#endif
