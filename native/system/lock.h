/*
 * Taking mutexes so that a fork in the host program cannot orphan them. A fork waits until no thread holds
 * one, so the child finds them all free, and what they guard whole.
 *
 * A thread that holds one must not wait for a thread that has yet to take its first.
 */
#ifndef AS_SYSTEM_LOCK_H
#define AS_SYSTEM_LOCK_H

#include <pthread.h>
#include <stdbool.h>

#include "anyshape/status.h"

/* Exported for libanyshape_fields alone. The two libraries' locks nest both ways, so they share one gate. */
AS_API void as_private_lock(pthread_mutex_t *mutex);
AS_API void as_private_unlock(pthread_mutex_t *mutex);

/* Takes the mutex only if it is free. */
bool as_try_lock(pthread_mutex_t *mutex);

static inline void as_lock(pthread_mutex_t *mutex) {
    as_private_lock(mutex);
}

static inline void as_unlock(pthread_mutex_t *mutex) {
    as_private_unlock(mutex);
}

#endif
