#ifndef AS_TESTS_DEVICE_H
#define AS_TESTS_DEVICE_H

#include "native/device/device.h"
#include "tests/support/check.h"

/*
 * The device that ANYSHAPE_TEST_DEVICE names: cpu (the default), cuda, or emulated (CUDA on the CPU).
 * It is opened once, and closed at exit. If it is not there the test is skipped, unless ANYSHAPE_REQUIRE_GPU
 * is set, which makes that a failure. Kernels are cached in the build folder, unless ANYSHAPE_CACHE is set.
 */
as_device *test_device(void);
bool test_device_is_emulated(void);
/* Under compute-sanitizer's racecheck, work on shared memory takes hundreds of times as long. */
bool test_device_checks_races(void);
/* For a test that needs it fresh, or with options. */
as_device *test_device_open(const as_device_options *options);
void test_device_close(void);

/* A path in a folder that goes when the program ends. The last eight stay valid. */
const char *test_scratch_path(const char *name);

#endif
