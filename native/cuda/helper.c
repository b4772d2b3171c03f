#include "native/cuda/helper.h"

#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "native/cuda/helper/protocol.h"
#include "native/device/device.h"
#include "native/system/library.h"
#include "native/system/lock.h"

/* Held while sockets are opened and closed, so that a fork sees exactly those of `running`. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static as_helper *running;

static void disown_in_child(void) {
    for (; running; running = running->next) {
        close(running->socket);
        running->process = 0;
    }
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, disown_in_child);
}

bool as_helper_find(char path[PATH_MAX]) {
    /* Beside a program or a wheel's library, in an installed tree, and in the build tree. */
    static const char *const folders[] = {".", AS_LIBRARIES_TO_PROGRAMS, "../bin"};
    for (size_t i = 0; i < AS_COUNT(folders) && *as_own_folder(); i++) {
        char guess[PATH_MAX];
        if (snprintf(guess, sizeof guess, "%s/%s/anyshape-compiler", as_own_folder(), folders[i]) <
                PATH_MAX &&
            realpath(guess, path) && access(path, X_OK) == 0) {
            return true;
        }
    }
    return false;
}

/* Its own process group keeps the terminal's signals from it. It inherits no ignored signal. */
static bool describe_process(posix_spawnattr_t *attributes) {
    sigset_t all;
    sigfillset(&all);
    return posix_spawnattr_setsigmask(attributes, &all) == 0 &&
           posix_spawnattr_setsigdefault(attributes, &all) == 0 &&
           posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                                    POSIX_SPAWN_SETPGROUP) == 0;
}

static bool spawn(const as_helper *helper, const char *program, int socket, pid_t *out) {
    char parent[24];
    char seconds[24];
    snprintf(parent, sizeof parent, "%d", (int)getpid());
    snprintf(seconds, sizeof seconds, "%d", helper->cpu_seconds);
    const char *words[] = {program, AS_VERSION, helper->nvrtc->path, parent, seconds, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    bool started = posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO) == 0 &&
                   describe_process(&attributes) &&
                   posix_spawn(out, program, &actions, &attributes, (char *const *)words, environ) == 0;
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return started;
}

static bool start_locked(as_helper *helper, const char *program) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return false;
    }
    pid_t process;
    bool started = spawn(helper, program, ends[1], &process);
    close(ends[1]);
    if (!started) {
        close(ends[0]);
        return false;
    }
    helper->process = process;
    helper->socket = ends[0];
    helper->next = running;
    running = helper;
    return true;
}

static bool start(as_helper *helper) {
    char program[PATH_MAX];
    if (secure_getenv("ANYSHAPE_NO_FORK") || !*helper->nvrtc->path || !as_helper_find(program)) {
        return false;
    }
    as_lock(&lock);
    bool started = start_locked(helper, program);
    as_unlock(&lock);
    return started;
}

void as_helper_stop(as_helper *helper) {
    if (!helper->process) {
        return;
    }
    as_lock(&lock);
    as_helper **link = &running;
    while (*link != helper) {
        link = &(*link)->next;
    }
    *link = helper->next;
    shutdown(helper->socket, SHUT_RDWR); /* unlike closing, this is seen whoever else has a copy */
    close(helper->socket);
    as_unlock(&lock);
    /* This fails if the host program ignores or reaps its children, but only once the process has ended. */
    while (waitpid(helper->process, NULL, 0) < 0 && errno == EINTR) {
    }
    helper->process = 0;
}

static void pack_string(as_text *out, const char *string) {
    as_text_append(out, string, strlen(string) + 1);
}

static void pack(const as_nvrtc_input *input, as_text *out) {
    pack_string(out, input->name);
    pack_string(out, input->text);
    for (int i = 0; i < input->header_count; i++) {
        pack_string(out, input->header_names[i]);
        pack_string(out, input->header_texts[i]);
    }
    for (int i = 0; i < input->option_count; i++) {
        pack_string(out, input->options[i]);
    }
}

static bool receive_text(int socket, size_t bytes, as_text *out) {
    as_text_append(out, "", 0);
    while (bytes > 0) {
        char chunk[1 << 14];
        size_t part = bytes < sizeof chunk ? bytes : sizeof chunk;
        if (!as_socket_receive(socket, chunk, part)) {
            return false;
        }
        as_text_append(out, chunk, part);
        bytes -= part;
    }
    return true;
}

/* A process that ends without a word is taken for killed. */
static as_helper_reply exchange(int socket, const as_nvrtc_input *input, const as_text *strings,
                                as_text *answer) {
    as_helper_request request = {(uint32_t)input->header_count, (uint32_t)input->option_count,
                                 (uint32_t)strings->bytes};
    /* A helper that could not start has said why and gone, so a reply may wait even if sending fails. */
    if (!as_socket_send(socket, &request, sizeof request) ||
        !as_socket_send(socket, strings->data, strings->bytes)) {
        shutdown(socket, SHUT_WR);
    }
    as_helper_reply reply;
    bool replied =
        as_socket_receive(socket, &reply, sizeof reply) && receive_text(socket, reply.bytes, answer);
    return replied ? reply : (as_helper_reply){AS_OUT_OF_MEMORY, SIGKILL, 0};
}

static as_status explain(as_helper_reply reply, const char *name, const as_text *answer, as_error *error) {
    as_status status = (as_status)reply.status;
    const char *path = status == AS_COMPILE_ERROR ? name : AS_COMPILER_FAULT;
    if (reply.signal == 0) {
        return as_fail(error, status, path, "%s", answer->data);
    }
    const char *fate = reply.signal == SIGKILL      ? "was killed, most likely for lack of host memory"
                       : reply.signal == SIGPROF    ? "took too long"
                       : status == AS_OUT_OF_MEMORY ? "ran out of host memory"
                                                    : "crashed";
    return as_fail(error, status, path, "compiling %s, NVRTC %s (signal %d)", name, fate, reply.signal);
}

/* `may_retry` tells whether a new process could do better. */
static as_status attempt(as_helper *helper, const as_nvrtc_input *input, const as_text *strings,
                         as_text *cubin, bool *may_retry, as_error *error) {
    bool is_new = !helper->process;
    *may_retry = false;
    if (is_new && !start(helper)) {
        return as_nvrtc_compile(helper->nvrtc, input, cubin, NULL, error);
    }
    as_helper_reply reply = exchange(helper->socket, input, strings, cubin);
    as_status status = cubin->failed           ? as_fail_memory(error)
                       : reply.status == AS_OK ? AS_OK
                                               : explain(reply, input->name, cubin, error);
    if (status != AS_OK) {
        /* A failure may have left NVRTC unsound, and what it met may be the doing of an earlier kernel. */
        as_text_release(cubin);
        as_helper_stop(helper);
        *may_retry = reply.signal == SIGKILL || (!is_new && reply.signal != SIGPROF);
    }
    return status;
}

as_status as_helper_compile(as_helper *helper, const as_nvrtc_input *input, as_text *cubin, as_error *error) {
    as_text strings = {0};
    pack(input, &strings);
    bool may_retry = false;
    as_error failure;
    as_status status = strings.failed ? as_fail_memory(&failure)
                                      : attempt(helper, input, &strings, cubin, &may_retry, &failure);
    if (may_retry) {
        status = attempt(helper, input, &strings, cubin, &may_retry, &failure);
    }
    as_text_release(&strings);
    return status == AS_OK ? AS_OK : as_fail(error, status, failure.path, "%s", failure.message);
}
