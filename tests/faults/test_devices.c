/* Opening a device and compiling a kernel, under faults. */
#include <stdlib.h>

#include "native/device/utilities.h"
#include "tests/faults/sweep.h"

static as_device *opened;

static as_status open_uncached(void) {
    as_device_options options = AS_DEVICE_OPTIONS_INIT;
    options.threads = 1;
    options.cache_folder = "";
    return as_device_open(test_device_is_emulated() ? "auto" : "cpu", &options, &opened, &test_error);
}

static void expect_no_device(as_status status) {
    (void)status;
    CHECK(!opened);
}

/* So a fault is never taken for the lack of a GPU, nor for one with other properties. */
static void compare_and_close(void) {
    const as_device *right = test_device();
    CHECK_TEXT(opened->identity.name, right->identity.name);
    CHECK_TEXT(opened->identity.driver, right->identity.driver);
    CHECK_TEXT(opened->identity.kernels, right->identity.kernels);
    CHECK_INT(opened->target.arch, right->target.arch);
    CHECK_INT(opened->target.units, right->target.units);
    CHECK_INT(opened->target.shared_bytes, right->target.shared_bytes);
    CHECK_INT(opened->memory_bytes, right->memory_bytes);
    CHECK(opened->target.cache_bytes > 0);
    as_device_close(opened);
}

TEST(opening_a_device) {
    sweep(&(step){NULL, open_uncached, expect_no_device, compare_and_close});
}

static void prepare_uncached(void) {
    CHECK_OK(open_uncached());
}

static as_status compile(void) {
    as_module_request request = {.source_name = AS_TABLE_WRITER, .config = "constexpr int WORDS = 1;\n"};
    as_kernel *kernel;
    return as_device_find_kernel(opened, request, "write_table", &kernel, &test_error);
}

TEST(compiling_a_kernel) {
    sweep(&(step){prepare_uncached, compile, NULL, compare_and_close});
}

TEST(compiling_a_kernel_in_the_process) {
    setenv("ANYSHAPE_NO_FORK", "1", 1);
    sweep(&(step){prepare_uncached, compile, NULL, compare_and_close});
    unsetenv("ANYSHAPE_NO_FORK");
}
