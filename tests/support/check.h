/*
 * The whole test harness. A test program is a file of TEST(name) { ... } blocks, linked with check.c.
 * Run it with no argument for all its tests, or with the names of some.
 */
#ifndef AS_TESTS_CHECK_H
#define AS_TESTS_CHECK_H

#include <stdbool.h>
#include <stdint.h>

#include "core/base/error.h"

void check_register(const char *name, void (*run)(void));
int check_run(int argc, char **argv);
/* Ends the program, after printing the place, the reason and the command that reruns the test. */
_Noreturn void check_fail(const char *file, int line, const char *format, ...) AS_PRINTF(3, 4);
/* Ends the program with the code that CTest reports as skipped. */
_Noreturn void check_skip(const char *reason);
/* Says which case a loop is in. A failure prints it. */
void check_context(const char *format, ...) AS_PRINTF(1, 2);

void check_integer(const char *file, int line, const char *text, int64_t got, int64_t want);
void check_near(const char *file, int line, const char *text, double got, double want, double tolerance);
void check_text(const char *file, int line, const char *got, const char *want, bool whole);
_Noreturn void check_fail_status(const char *file, int line, const char *text, as_status got, as_status want);

/* For the calls under test to fill: CHECK_OK(as_plan_read(json, bytes, &plan, &test_error)). */
extern _Thread_local as_error test_error;

#define TEST(name)                                                                                           \
    static void test_##name(void);                                                                           \
    __attribute__((constructor)) static void register_##name(void) {                                         \
        check_register(#name, test_##name);                                                                  \
    }                                                                                                        \
    static void test_##name(void)

#define FAIL(...) check_fail(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(condition) ((condition) ? (void)0 : FAIL("%s is false", #condition))
#define CHECK_INT(got, want) check_integer(__FILE__, __LINE__, #got, (int64_t)(got), (int64_t)(want))
/* NaN never passes. */
#define CHECK_NEAR(got, want, tolerance) check_near(__FILE__, __LINE__, #got, got, want, tolerance)
#define CHECK_TEXT(got, want) check_text(__FILE__, __LINE__, got, want, true)
#define CHECK_CONTAINS(got, part) check_text(__FILE__, __LINE__, got, part, false)
#define CHECK_STATUS(call, want)                                                                             \
    do {                                                                                                     \
        as_status checked_status = (call);                                                                   \
        if (checked_status != (want)) {                                                                      \
            check_fail_status(__FILE__, __LINE__, #call, checked_status, want);                              \
        }                                                                                                    \
    } while (0)
#define CHECK_OK(call) CHECK_STATUS(call, AS_OK)

/* A seeded generator: a number from low to high, both included. */
int64_t check_random(uint64_t *state, int64_t low, int64_t high);

#endif
