/*
 * Reports indices that are out of range. A kernel that meets one raises its layer's flag in the host's
 * memory, so the next call or wait finds it without asking the device.
 */
#ifndef AS_DEVICE_INDEX_WATCH_H
#define AS_DEVICE_INDEX_WATCH_H

#include "native/device/device.h"

/* A session's flags. It must not move while it is open. */
typedef struct as_index_watch {
    as_device *device;
    const as_network *network;
    uint32_t *flags;  /* by layer; NULL if no layer follows indices */
    as_stream stream; /* of the last call */
    bool is_muted;    /* the inputs are made up, as for timing, so their indices mean nothing */
    struct as_index_watch *next;
} as_index_watch;

as_status as_index_watch_open(as_index_watch *watch, as_device *device, const as_network *network,
                              as_error *error);
/* No kernel may still be running. It accepts a watch that is zeroed or failed to open. */
void as_index_watch_close(as_index_watch *watch);

/* These fail once for the flags that are raised, and lower them. This one also notes the stream of a call. */
as_status as_index_watch_check(as_index_watch *watch, as_stream stream, as_error *error);
/* After a wait for the session's own calls. */
as_status as_index_watch_check_awaited(as_index_watch *watch, as_error *error);
/* After a wait: for the sessions whose last call was on this stream. */
as_status as_index_watch_check_stream(as_device *device, as_stream stream, as_error *error);

#endif
