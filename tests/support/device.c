#include "tests/support/device.h"

#include <stdlib.h>
#include <string.h>

static as_device *device;

static void close_device(void) {
    as_device_close(device);
}

bool test_device_is_emulated(void) {
    const char *name = getenv("ANYSHAPE_TEST_DEVICE");
    return name && strcmp(name, "emulated") == 0;
}

as_device *test_device(void) {
    if (device) {
        return device;
    }
    const char *name = getenv("ANYSHAPE_TEST_DEVICE");
    setenv("ANYSHAPE_CACHE", TEST_CACHE, 0);
    if (test_device_is_emulated()) {
        setenv("ANYSHAPE_CUDA_DRIVER", TEST_EMULATOR, 1);
        setenv("ANYSHAPE_NVRTC", TEST_EMULATOR, 1);
        name = "cuda";
    }
    as_status status = as_device_open(name ? name : "cpu", NULL, &device, &test_error);
    if (status == AS_UNAVAILABLE && !test_device_is_emulated() && !getenv("ANYSHAPE_REQUIRE_GPU")) {
        check_skip(test_error.message);
    }
    CHECK_OK(status);
    if (getenv("ANYSHAPE_SANITIZER")) {
        device->target.cache_bytes =
            1 << 16; /* emptying the real cache before each timing would take minutes */
    }
    atexit(close_device);
    return device;
}
