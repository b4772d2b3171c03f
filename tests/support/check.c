#include "tests/support/check.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/hash.h"

enum {
    MAX_TESTS = 256,
    EXIT_SKIPPED = 77
};

_Thread_local as_error test_error;

static struct {
    const char *name;
    void (*run)(void);
} tests[MAX_TESTS];
static int test_count;
static const char *program = "", *running = "";
static _Thread_local char context[1024];

void check_register(const char *name, void (*run)(void)) {
    if (test_count == MAX_TESTS) {
        abort();
    }
    tests[test_count].name = name;
    tests[test_count++].run = run;
}

void check_context(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
}

void check_fail(const char *file, int line, const char *format, ...) {
    printf("FAILED %s\n  %s:%d: ", running, file, line);
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    if (*context) {
        printf("\n  case: %s", context);
    }
    const char *device = getenv("ANYSHAPE_TEST_DEVICE");
    printf("\n  rerun: %s%s%s%s %s\n", device ? "ANYSHAPE_TEST_DEVICE=" : "", device ? device : "",
           device ? " " : "", program, running);
    fflush(stdout);
    _Exit(EXIT_FAILURE);
}

void check_skip(const char *reason) {
    printf("skipped: %s\n", reason);
    fflush(stdout);
    _Exit(EXIT_SKIPPED);
}

void check_integer(const char *file, int line, const char *text, int64_t got, int64_t want) {
    if (got != want) {
        check_fail(file, line, "%s is %" PRId64 ", expected %" PRId64, text, got, want);
    }
}

void check_near(const char *file, int line, const char *text, double got, double want, double tolerance) {
    if (!(got == want || fabs(got - want) <= tolerance)) {
        check_fail(file, line, "%s is %.17g, expected %.17g within %g", text, got, want, tolerance);
    }
}

void check_text(const char *file, int line, const char *got, const char *want, bool whole) {
    if (!got || (whole ? strcmp(got, want) != 0 : !strstr(got, want))) {
        check_fail(file, line, "got \"%s\", expected %s\"%s\"", got ? got : "NULL",
                   whole ? "" : "it to contain ", want);
    }
}

void check_fail_status(const char *file, int line, const char *text, as_status got, as_status want) {
    check_fail(file, line, "%s gave %s, expected %s\n  last error: %s: %s", text, as_status_name(got),
               as_status_name(want), test_error.path, test_error.message);
}

int64_t check_random(uint64_t *state, int64_t low, int64_t high) {
    *state += 0x9E3779B97F4A7C15u;
    return low + (int64_t)(as_mix(*state) % ((uint64_t)(high - low) + 1));
}

static bool is_chosen(const char *name, int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], name) == 0) {
            return true;
        }
    }
    return argc < 2;
}

int check_run(int argc, char **argv) {
    program = argv[0];
    int passed = 0;
    for (int i = 0; i < test_count; i++) {
        if (is_chosen(tests[i].name, argc, argv)) {
            running = tests[i].name;
            *context = '\0';
            tests[i].run();
            printf("ok %s\n", running);
            fflush(stdout);
            passed++;
        }
    }
    if (passed == 0 || passed < argc - 1) {
        printf("FAILED: no such test\n");
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
