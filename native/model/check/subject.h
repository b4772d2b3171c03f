/* One side of a check: a model in one precision, after a call on the user's inputs. */
#ifndef AS_CHECK_SUBJECT_H
#define AS_CHECK_SUBJECT_H

#include "native/model/check/comparison.h"
#include "native/model/configure.h"
#include "native/runtime/session/stepper.h"

/* Start with only `device` set, and release it whatever the status. */
typedef struct as_check_subject {
    as_device *device;
    /* May be set too: all axes of the other side's call, since tensors compare only if they have one size. */
    const int64_t *imposed_axes;
    as_arena arena;
    as_network *network;
    as_session *session;
    void **pointers; /* on the device: the inputs, then the outputs */
    int32_t pointer_count;
    as_stepper stepper;
    void *copy; /* of the tensor that was read last */
} as_check_subject;

/* Compiles the model, runs it once, and starts the stepper. */
as_status as_check_subject_start(as_check_subject *subject, const as_configured_model *configured,
                                 const as_input_value *inputs, int32_t input_count, as_error *error);
void as_check_subject_release(as_check_subject *subject);

int64_t as_check_subject_elements(const as_check_subject *subject, int32_t tensor);
as_status as_check_subject_clear(as_check_subject *subject, int32_t tensor, as_error *error);
/* The data last until the next read. */
as_status as_check_subject_read(as_check_subject *subject, int32_t tensor, as_host_tensor *out,
                                as_error *error);

#endif
