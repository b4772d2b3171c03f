#include "native/system/lock.h"

/*
 * A thread holds the gate for reading from its first mutex to its last, and a fork holds it for writing. So
 * a fork needs neither a list of the mutexes nor their order. Writers go first, or busy threads would starve
 * it.
 */
static pthread_rwlock_t gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static _Thread_local int held;

static void enter_gate(void) {
    if (held++ == 0) {
        pthread_rwlock_rdlock(&gate);
    }
}

static void leave_gate(void) {
    if (--held == 0) {
        pthread_rwlock_unlock(&gate);
    }
}

void as_private_lock(pthread_mutex_t *mutex) {
    enter_gate();
    pthread_mutex_lock(mutex);
}

bool as_try_lock(pthread_mutex_t *mutex) {
    enter_gate();
    bool is_taken = pthread_mutex_trylock(mutex) == 0;
    if (!is_taken) {
        leave_gate();
    }
    return is_taken;
}

void as_private_unlock(pthread_mutex_t *mutex) {
    pthread_mutex_unlock(mutex);
    leave_gate();
}

/* A callback or a signal handler may fork while its own thread holds a mutex, and must not wait for itself.
 */
static void before_fork(void) {
    if (held++ == 0) {
        pthread_rwlock_wrlock(&gate);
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
    pthread_atfork(before_fork, leave_gate, after_fork_in_child);
}
