/* The program's own as_version() stands in for that of a main library from another release. */
#include "anyshape/fields.h"
#include "tests/support/check.h"

const char *as_version(void) {
    return "99.0.0";
}

TEST(a_main_library_of_another_version_is_refused) {
    as_device *device = NULL;
    as_array *array = NULL;
    CHECK_OK(as_device_open("cpu", NULL, &device, &test_error));
    CHECK_OK(as_array_create(device, AS_F32, 0, NULL, NULL, &array, &test_error));
    CHECK_STATUS(as_fill(array, (as_scalar){0, 0}, NULL, &test_error), AS_UNAVAILABLE);
    CHECK_CONTAINS(test_error.message, "of the same version, not 99.0.0");
    as_array_release(array, NULL);
    as_device_close(device);
}
