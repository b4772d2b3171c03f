#include "native/system/isolate.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MAX_RESULT_BYTES = 1 << 26,
    WAITS_PER_CPU_SECOND = 10
};

/* Shared with the child. Only the pages that it writes take memory. */
typedef struct mailbox {
    bool complete;
    as_error error;
    size_t bytes;
    char data[];
} mailbox;

static _Noreturn void serve(as_isolated_work *work, const void *context, int cpu_seconds, mailbox *box) {
    /* The host program's crash handlers, sockets and locks on files are not the child's business. */
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGXCPU, SIGALRM};
    sigset_t unblocked;
    sigemptyset(&unblocked);
    for (size_t i = 0; i < AS_COUNT(fatal); i++) {
        signal(fatal[i], SIG_DFL);
        sigaddset(&unblocked, fatal[i]);
    }
    sigprocmask(SIG_UNBLOCK, &unblocked, NULL);
    /* These go to a whole process group. The parent decides what they mean, and the child ends with it. */
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_IGN);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
#ifdef SYS_close_range
    syscall(SYS_close_range, STDERR_FILENO + 1, ~0u, 0);
#endif
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    setrlimit(RLIMIT_CPU, &(struct rlimit){(rlim_t)cpu_seconds, (rlim_t)cpu_seconds + 1});
    alarm((unsigned)cpu_seconds * WAITS_PER_CPU_SECOND); /* in case another thread held a lock at the fork */

    as_text result = {0};
    box->error.status = work(context, &result, &box->error);
    if (result.failed || result.bytes > MAX_RESULT_BYTES) {
        (void)as_fail_memory(&box->error);
    } else if (result.bytes > 0) {
        memcpy(box->data, result.data, result.bytes);
        box->bytes = result.bytes;
    }
    box->complete = true;
    _exit(0);
}

static as_status explain_loss(int ending, bool used_its_time, as_status if_lost, const char *title,
                              as_error *error) {
    int number = WIFSIGNALED(ending) ? WTERMSIG(ending) : 0;
    bool too_long = used_its_time || number == SIGXCPU || number == SIGALRM;
    if (number == SIGKILL && !too_long) {
        return as_fail(error, AS_OUT_OF_MEMORY, "", "%s was killed, most likely for lack of host memory",
                       title);
    }
    return as_fail(error, if_lost, "", "%s %s (signal %d)", title, too_long ? "took too long" : "crashed",
                   number);
}

static as_status collect(pid_t child, const mailbox *box, int cpu_seconds, as_status if_lost,
                         const char *title, as_text *out, as_error *error) {
    /* If the host program reaps or ignores its children this fails, but only once the child has ended. */
    int ending = 0;
    struct rusage used = {0};
    while (wait4(child, &ending, 0, &used) < 0 && errno == EINTR) {
    }
    if (!box->complete) {
        bool used_its_time = used.ru_utime.tv_sec + used.ru_stime.tv_sec >= cpu_seconds;
        return explain_loss(ending, used_its_time, if_lost, title, error);
    }
    if (box->error.status != AS_OK) {
        return as_fail(error, box->error.status, box->error.path, "%s", box->error.message);
    }
    as_text_append(out, box->data, box->bytes);
    return out->failed ? as_fail_memory(error) : AS_OK;
}

as_status as_isolate(as_isolated_work *work, const void *context, int cpu_seconds, as_status if_lost,
                     const char *title, as_text *out, as_error *error) {
    size_t box_bytes = sizeof(mailbox) + MAX_RESULT_BYTES;
    mailbox *box =
        mmap(NULL, box_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (box == MAP_FAILED) {
        return work(context, out, error);
    }
    pid_t child = fork();
    if (child == 0) {
        serve(work, context, cpu_seconds, box);
    }
    as_status status =
        child < 0 ? work(context, out, error) : collect(child, box, cpu_seconds, if_lost, title, out, error);
    munmap(box, box_bytes);
    return status;
}
