/* A program that forks while its other threads are inside the library. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/runtime/fixture.h"

enum {
    FORKS = 64,
    PATIENCE_SECONDS = 60
};

static as_network *network;
static atomic_bool stopping;

/* Takes the locks of the weights, the modules, the memory pool, launches and the thread pool. */
static void use_a_new_session(void) {
    as_session *session;
    CHECK_OK(as_session_create(network, test_device(), NULL, NULL, &session, &test_error));
    branched_call call = branched_prepare(20, 19, 1, NULL);
    branched_run(session, &call, NULL);
    branched_check(&call, NULL);
    as_session_destroy(session);
}

static void *keep_busy(void *unused) {
    while (!stopping) {
        use_a_new_session();
    }
    return unused;
}

static void check_in_child(void (*action)(void)) {
    pid_t child = fork();
    if (child == 0) {
        alarm(PATIENCE_SECONDS);
        action();
        _exit(0);
    }
    int ending;
    CHECK_INT(waitpid(child, &ending, 0), child);
    CHECK_INT(ending, 0);
}

static void open_with_workers(void) {
    as_device_options options = AS_DEVICE_OPTIONS_INIT;
    options.threads = 3;
    test_device_open(&options);
}

TEST(the_child_can_use_the_device_and_the_network) {
#ifdef __SANITIZE_ADDRESS__
    check_skip("a fork can orphan the locks of the sanitizer's allocator");
#endif
    open_with_workers();
    network = branched_network();
    pthread_t threads[2];
    for (size_t i = 0; i < AS_COUNT(threads); i++) {
        CHECK_INT(pthread_create(&threads[i], NULL, keep_busy, NULL), 0);
    }
    for (int i = 0; i < FORKS; i++) {
        check_in_child(use_a_new_session);
    }
    stopping = true;
    for (size_t i = 0; i < AS_COUNT(threads); i++) {
        pthread_join(threads[i], NULL);
    }
    as_network_destroy(network);
    test_device_close();
}

/* The new device's workers get the stacks, and so the ids, of those that the fork left behind. */
static void close_beside_new_workers(void) {
    as_device_options options = AS_DEVICE_OPTIONS_INIT;
    options.threads = 3;
    as_device *own;
    CHECK_OK(as_device_open("cpu", &options, &own, &test_error));
    test_device_close();
    as_device_close(own);
}

TEST(the_child_can_close_the_device) {
    open_with_workers();
    check_in_child(close_beside_new_workers);
    test_device_close();
}
