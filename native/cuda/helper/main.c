/*
 * anyshape-compiler: runs NVRTC for the library, so that a crash or an endless loop costs only one kernel.
 * It reports those itself, because a host program that ignores or reaps its children hides an exit status.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include "native/cuda/helper/protocol.h"
#include "native/cuda/nvrtc.h"

enum {
    CHANNEL = STDIN_FILENO,
    WAITS_PER_CPU_SECOND = 10
};

static volatile sig_atomic_t is_compiling;

/* Without a reply, the library takes the end for an accident, and holds nothing against the kernel. */
static void report_signal(int number, siginfo_t *cause, void *context) {
    (void)context;
    bool is_from_outside = cause->si_code <= 0 && cause->si_pid != getpid();
    if (is_compiling && !is_from_outside) {
        bool lacks_memory = number != SIGPROF && errno == ENOMEM;
        as_helper_reply reply = {lacks_memory ? AS_OUT_OF_MEMORY : AS_COMPILE_ERROR, number, 0};
        as_socket_send(CHANNEL, &reply, sizeof reply);
    }
    _exit(EXIT_FAILURE);
}

/* The library starts this program with every signal blocked. */
static void handle_signals(void) {
    static char stack[1 << 16]; /* as the crash may be an overflow of the usual one */
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    struct sigaction action = {.sa_sigaction = report_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigfillset(&action.sa_mask);
    static const int reported[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGPROF};
    for (size_t i = 0; i < AS_COUNT(reported); i++) {
        sigaction(reported[i], &action, NULL);
    }
    /* A scheduler sends these to a whole job. The host program decides what they mean. */
    static const int ignored[] = {SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};
    for (size_t i = 0; i < AS_COUNT(ignored); i++) {
        signal(ignored[i], SIG_IGN);
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* The host program's pipes, sockets and locks on files must close when it closes them. */
static void drop_inherited_files(void) {
    bool closed = false;
#ifdef SYS_close_range
    closed = syscall(SYS_close_range, CHANNEL + 1, ~0U, 0) == 0;
#endif
    for (long file = closed ? 0 : sysconf(_SC_OPEN_MAX) - 1; file > CHANNEL; file--) {
        close((int)file);
    }
    if (open("/dev/null", O_WRONLY) == STDOUT_FILENO) {
        dup2(STDOUT_FILENO, STDERR_FILENO);
    }
}

/* 0 lifts the limits. The alarm ends a compiler that hangs without using the CPU. */
static void limit_time(long cpu_seconds) {
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = cpu_seconds}, NULL);
    alarm((unsigned)cpu_seconds * WAITS_PER_CPU_SECOND);
}

static const char *take_string(const char **at) {
    const char *string = *at;
    *at += strlen(string) + 1;
    return string;
}

static as_nvrtc_input unpack(const as_helper_request *request, const char *strings) {
    as_nvrtc_input input = {.header_count = (int)request->header_count,
                            .option_count = (int)request->option_count};
    input.name = take_string(&strings);
    input.text = take_string(&strings);
    for (int i = 0; i < input.header_count; i++) {
        input.header_names[i] = take_string(&strings);
        input.header_texts[i] = take_string(&strings);
    }
    for (int i = 0; i < input.option_count; i++) {
        input.options[i] = take_string(&strings);
    }
    return input;
}

static bool send_reply(as_status status, const as_text *cubin, const as_error *error) {
    const char *data = status == AS_OK ? cubin->data : error->message;
    as_helper_reply reply = {status, 0, (uint32_t)(status == AS_OK ? cubin->bytes : strlen(data))};
    return as_socket_send(CHANNEL, &reply, sizeof reply) && as_socket_send(CHANNEL, data, reply.bytes);
}

/* False once the library has no more requests. */
static bool serve(const as_nvrtc *nvrtc, long cpu_seconds) {
    as_helper_request request;
    char *strings = as_socket_receive(CHANNEL, &request, sizeof request) ? malloc(request.bytes) : NULL;
    bool served = strings && as_socket_receive(CHANNEL, strings, request.bytes);
    if (served) {
        as_nvrtc_input input = unpack(&request, strings);
        as_text cubin = {0};
        as_error error;
        limit_time(cpu_seconds);
        is_compiling = true;
        as_status status = as_nvrtc_compile(nvrtc, &input, &cubin, NULL, &error);
        is_compiling = false;
        limit_time(0);
        served = send_reply(status, &cubin, &error);
        as_text_release(&cubin);
    }
    free(strings);
    return served;
}

static as_status open_nvrtc(const char *version, const char *path, as_nvrtc *out, as_error *error) {
    if (strcmp(version, AS_VERSION) != 0) {
        return as_fail(error, AS_UNAVAILABLE, "",
                       "anyshape %s found the anyshape-compiler of version " AS_VERSION "; install it again",
                       version);
    }
    return as_nvrtc_open(path, out, error);
}

int main(int argc, char **argv) {
    if (argc != 5) {
        fputs("anyshape-compiler " AS_VERSION
              " is started by the anyshape library, to compile its kernels.\n",
              stderr);
        return 2;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != strtol(argv[3], NULL, 10)) {
        return EXIT_FAILURE; /* the parent ended before that took effect */
    }
    drop_inherited_files();
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    handle_signals();

    as_nvrtc nvrtc;
    as_error error;
    if (open_nvrtc(argv[1], argv[2], &nvrtc, &error) != AS_OK) {
        send_reply(AS_UNAVAILABLE, NULL, &error);
        return EXIT_FAILURE;
    }
    while (serve(&nvrtc, strtol(argv[4], NULL, 10))) {
    }
    _exit(EXIT_SUCCESS); /* the library is waiting, and NVRTC's destructors would only take time */
}
