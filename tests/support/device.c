#include "tests/support/device.h"

#include <stdlib.h>
#include <string.h>

static as_device *device;

void test_device_close(void) {
    as_device_close(device);
    device = NULL;
}

bool test_device_is_emulated(void) {
    const char *name = getenv("ANYSHAPE_TEST_DEVICE");
    return name && strcmp(name, "emulated") == 0;
}

bool test_device_checks_races(void) {
    const char *tool = getenv("ANYSHAPE_SANITIZER");
    return tool && strcmp(tool, "racecheck") == 0;
}

as_device *test_device_open(const as_device_options *options) {
    static bool closes_at_exit;
    CHECK(!device);
    const char *name = getenv("ANYSHAPE_TEST_DEVICE");
    setenv("ANYSHAPE_CACHE", TEST_CACHE, 0);
    if (test_device_is_emulated()) {
        setenv("ANYSHAPE_CUDA_DRIVER", TEST_EMULATOR, 1);
        setenv("ANYSHAPE_NVRTC", TEST_EMULATOR, !(options && options->compiler_is_optional));
        name = "cuda";
    }
    as_status status = as_device_open(name ? name : "cpu", options, &device, &test_error);
    if (status == AS_UNAVAILABLE && !test_device_is_emulated() && !getenv("ANYSHAPE_REQUIRE_GPU")) {
        check_skip(test_error.message);
    }
    CHECK_OK(status);
    if (getenv("ANYSHAPE_SANITIZER")) {
        /* Emptying the real cache before each timing would take minutes. */
        device->target.cache_bytes = 1 << 16;
    }
    closes_at_exit = closes_at_exit || atexit(test_device_close) == 0;
    return device;
}

as_device *test_device(void) {
    return device ? device : test_device_open(NULL);
}
