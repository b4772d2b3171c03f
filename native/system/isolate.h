/* Running code that may crash or never end, such as a compiler, in a child process. */
#ifndef AS_SYSTEM_ISOLATE_H
#define AS_SYSTEM_ISOLATE_H

#include "core/base/text.h"

/* Appends its result to `out`. All else that it changes is lost, and it must not use the GPU. */
typedef as_status as_isolated_work(const void *context, as_text *out, as_error *error);

/*
 * Does the work in a fork of this process, or in this one if the system refuses a fork. If the child crashes
 * or uses up `cpu_seconds`, the status is `if_lost`, and the message starts with `title`. One that is killed
 * from outside is no fault of the work, and gives AS_OUT_OF_MEMORY.
 */
as_status as_isolate(as_isolated_work *work, const void *context, int cpu_seconds, as_status if_lost,
                     const char *title, as_text *out, as_error *error);

#endif
