#include "native/device/device.h"

#include <unistd.h>

bool as_machine_has_gpu(void) {
    return access("/dev/nvidiactl", F_OK) == 0;
}

as_status as_device_find_kernel(as_device *device, as_module_request request, const char *entry,
                                as_kernel **out, as_error *error) {
    device->ops->load(device, &request, 1);
    if (request.module) {
        return device->ops->kernel(device, request.module, entry, out, error);
    }
    if (error) {
        *error = request.error;
    }
    return request.error.status;
}
