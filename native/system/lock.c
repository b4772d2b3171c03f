#include "native/system/lock.h"

/*
 * A thread holds the gate for reading from its first mutex to its last, and a fork holds it for writing. So
 * a fork needs neither a list of the mutexes nor their order. Writers go first, or busy threads would starve
 * it.
 */
static pthread_rwlock_t gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static _Thread_local int held;

void as_private_lock(pthread_mutex_t *mutex) {
    if (held++ == 0) {
        pthread_rwlock_rdlock(&gate);
    }
    pthread_mutex_lock(mutex);
}

void as_private_unlock(pthread_mutex_t *mutex) {
    pthread_mutex_unlock(mutex);
    if (--held == 0) {
        pthread_rwlock_unlock(&gate);
    }
}

/* A callback or a signal handler may fork while its own thread holds a mutex, and must not wait for itself.
 */
static void before_fork(void) {
    if (held++ == 0) {
        pthread_rwlock_wrlock(&gate);
    }
}

static void after_fork_in_parent(void) {
    if (--held == 0) {
        pthread_rwlock_unlock(&gate);
    }
}

/* The gate still counts the parent's waiting threads, so the child makes a new one. */
static void after_fork_in_child(void) {
    gate = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    if (--held > 0) {
        pthread_rwlock_rdlock(&gate);
    }
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}
