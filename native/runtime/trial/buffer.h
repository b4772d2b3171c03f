/* Device memory between guards. Every bit of both guards is set, which is NaN in every type. */
#ifndef AS_TRIAL_BUFFER_H
#define AS_TRIAL_BUFFER_H

#include "native/runtime/trial/lab.h"

typedef struct as_buffer {
    char *data;
    size_t bytes;
    size_t lead_bytes, trail_bytes; /* the guards */
} as_buffer;

/* `data` is `skew_bytes` past a multiple of 256. A bare buffer is an allocation of its own with no guards. */
as_status as_buffer_create(as_lab *lab, size_t bytes, size_t skew_bytes, bool bare, as_buffer *out,
                           as_error *error);
void as_buffer_destroy(as_lab *lab, as_buffer *buffer); /* accepts a zeroed one */
as_status as_buffer_fill(as_lab *lab, const as_buffer *buffer, uint8_t byte, as_error *error);
/* AS_WRONG_RESULT if something wrote to a guard, which is then restored. */
as_status as_buffer_check_guards(as_lab *lab, const as_buffer *buffer, const char *name, as_error *error);

#endif
