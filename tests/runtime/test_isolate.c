/* Work in a child process, as the compiler's is. */
#include <signal.h>
#include <string.h>

#include "native/system/isolate.h"
#include "tests/support/check.h"

static as_status behave(const void *context, as_text *out, as_error *error) {
    if (strcmp(context, "crash") == 0) {
        raise(SIGSEGV);
    }
    if (strcmp(context, "be killed") == 0) {
        raise(SIGKILL);
    }
    if (strcmp(context, "despite a pre-emption") == 0) {
        raise(SIGTERM);
    }
    for (volatile bool spins = strcmp(context, "spin") == 0; spins;) {
    }
    if (strcmp(context, "refuse") == 0) {
        return as_fail(error, AS_UNSUPPORTED, "here", "no");
    }
    as_text_print(out, "did %s", (const char *)context);
    return AS_OK;
}

static as_status run(const char *how, as_text *out) {
    return as_isolate(behave, how, 1, AS_COMPILE_ERROR, "the work", out, &test_error);
}

TEST(results_and_refusals_come_back) {
    as_text out = {0};
    CHECK_STATUS(run("refuse", &out), AS_UNSUPPORTED);
    CHECK_TEXT(test_error.path, "here");
    CHECK_OK(run("well", &out));
    signal(SIGCHLD, SIG_IGN);
    CHECK_OK(run("it again", &out));
    signal(SIGCHLD, SIG_DFL);
    CHECK_TEXT(out.data, "did welldid it again");
    as_text_release(&out);
}

TEST(a_signal_from_outside_is_not_held_against_the_work) {
    as_text out = {0};
    CHECK_STATUS(run("be killed", &out), AS_OUT_OF_MEMORY);
    CHECK_OK(run("despite a pre-emption", &out));
    as_text_release(&out);
}

TEST(a_crash_or_an_endless_loop_is_a_status) {
    as_text out = {0};
    CHECK_STATUS(run("crash", &out), AS_COMPILE_ERROR);
    CHECK_TEXT(test_error.message, "the work crashed (signal 11)");
    CHECK_STATUS(run("spin", &out), AS_COMPILE_ERROR);
    CHECK_CONTAINS(test_error.message, "the work took too long");
    CHECK_INT(out.bytes, 0);
}
