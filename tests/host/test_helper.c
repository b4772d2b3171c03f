/* The helper program that runs NVRTC, with a stub in NVRTC's place. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "native/cuda/helper.h"
#include "native/device/device.h"
#include "tests/support/check.h"

static as_nvrtc nvrtc;
static as_helper helper = {.nvrtc = &nvrtc, .cpu_seconds = 1};
static long compiler_id, compiler_files; /* of the last compilation that succeeded */

static as_status compile(const char *order) {
    CHECK_OK(as_nvrtc_open(STUB_NVRTC, &nvrtc, &test_error));
    as_text code = {0};
    as_status status =
        as_helper_compile(&helper, &(as_nvrtc_input){.name = "k.cu", .text = order}, &code, &test_error);
    if (status == AS_OK) {
        char *rest;
        compiler_id = strtol(code.data, &rest, 10);
        compiler_files = strtol(rest, NULL, 10);
    }
    as_text_release(&code);
    return status;
}

static int open_files(void) {
    int files = 0;
    for (int file = 0; file < 1024; file++) {
        files += fcntl(file, F_GETFD) >= 0;
    }
    return files;
}

static void check_no_children(void) {
    CHECK(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
}

TEST(one_process_serves_several_kernels_and_leaves_nothing_behind) {
    int inheritable = open("/dev/null", O_RDONLY);
    int files = open_files();
    CHECK_OK(compile("one"));
    long first = compiler_id;
    CHECK(first != getpid());
    CHECK_INT(compiler_files, 3);
    CHECK_OK(compile("two"));
    CHECK_INT(compiler_id, first);
    as_helper_stop(&helper);
    CHECK_INT(open_files(), files);
    check_no_children();
    close(inheritable);
}

static void check_verdicts(void) {
    static const struct {
        const char *order;
        as_status status;
        const char *path, *message;
    } cases[] = {
        {"refuse", AS_COMPILE_ERROR, "k.cu", "k.cu does not compile (the stub's error): error: no"},
        {"crash", AS_COMPILE_ERROR, "k.cu", "compiling k.cu, NVRTC crashed (signal 11)"},
        {"spin", AS_COMPILE_ERROR, "k.cu", "took too long"},
        {"be killed", AS_OUT_OF_MEMORY, AS_COMPILER_FAULT, "was killed"},
        {"abort for lack of memory", AS_OUT_OF_MEMORY, AS_COMPILER_FAULT, "ran out of host memory"},
        {"lack its built-ins", AS_UNAVAILABLE, AS_COMPILER_FAULT, "NVRTC 12.4 failed"},
    };
    for (size_t i = 0; i < AS_COUNT(cases); i++) {
        check_context("%s", cases[i].order);
        CHECK_STATUS(compile(cases[i].order), cases[i].status);
        CHECK_TEXT(test_error.path, cases[i].path);
        CHECK_CONTAINS(test_error.message, cases[i].message);
        CHECK_OK(compile("be pre-empted"));
    }
    as_helper_stop(&helper);
}

TEST(only_what_a_kernel_causes_is_held_against_it) {
    check_verdicts();
    check_no_children();
}

TEST(also_where_children_are_ignored_and_signals_blocked) {
    sigset_t all;
    sigset_t earlier;
    sigfillset(&all);
    signal(SIGCHLD, SIG_IGN);
    sigprocmask(SIG_SETMASK, &all, &earlier);
    check_verdicts();
    sigprocmask(SIG_SETMASK, &earlier, NULL);
    signal(SIGCHLD, SIG_DFL);
}

TEST(a_crash_counts_only_in_a_new_process) {
    CHECK_OK(compile("one"));
    CHECK_OK(compile("crash after another"));
    as_helper_stop(&helper);
}

/* Writing to its socket would raise SIGPIPE. */
TEST(a_helper_that_the_program_kills_and_reaps_is_replaced) {
    signal(SIGPIPE, SIG_DFL);
    CHECK_OK(compile("one"));
    long first = compiler_id;
    kill((pid_t)first, SIGKILL);
    CHECK_INT(wait(NULL), first);
    CHECK_OK(compile("two"));
    CHECK(compiler_id != first && compiler_id != getpid());
    as_helper_stop(&helper);
}

TEST(a_forked_child_gets_a_helper_of_its_own) {
    int files = open_files();
    CHECK_OK(compile("one"));
    long first = compiler_id;
    pid_t child = fork();
    if (child == 0) {
        bool is_apart = open_files() == files && compile("two") == AS_OK && compiler_id != first;
        as_helper_stop(&helper);
        _exit(!is_apart);
    }
    int ending;
    CHECK_INT(waitpid(child, &ending, 0), child);
    CHECK_INT(ending, 0);
    CHECK_OK(compile("three"));
    CHECK_INT(compiler_id, first);
    as_helper_stop(&helper);
}

TEST(a_busy_helper_ends_with_its_parent) {
    CHECK_INT(prctl(PR_SET_CHILD_SUBREAPER, 1), 0); /* so that the orphan comes to this process */
    if (fork() == 0) {
        compile("kill the parent");
        _exit(0);
    }
    for (int i = 0; i < 2; i++) {
        int ending;
        CHECK(wait(&ending) > 0 && WIFSIGNALED(ending));
        CHECK_INT(WTERMSIG(ending), SIGKILL);
    }
    prctl(PR_SET_CHILD_SUBREAPER, 0);
}

TEST(the_environment_can_keep_the_work_in_the_process) {
    setenv("ANYSHAPE_NO_FORK", "1", 1);
    CHECK_OK(compile("one"));
    unsetenv("ANYSHAPE_NO_FORK");
    CHECK_INT(compiler_id, getpid());
}
