/* Option structs that were compiled against other headers. */
#include "anyshape.h"
#include "tests/support/check.h"

TEST(a_struct_of_another_size_is_refused) {
    static const uint32_t sizes[] = {0, sizeof(as_device_options) - 8, sizeof(as_device_options) + 8};
    for (size_t i = 0; i < AS_COUNT(sizes); i++) {
        as_device_options options = AS_DEVICE_OPTIONS_INIT;
        options.struct_size = sizes[i];
        as_device *device = NULL;
        CHECK_STATUS(as_device_open("cpu", &options, &device, &test_error), AS_INVALID_ARGUMENT);
        CHECK_CONTAINS(test_error.message, "compile with the headers of anyshape");
        CHECK(!device);
    }
}
