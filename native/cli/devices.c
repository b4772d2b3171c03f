/* anyshape devices */
#include <stdio.h>

#include "native/cli/cli.h"
#include "native/device/device.h"

static void list(cli *context, const char *name, const as_device *device) {
    as_json_writer *out = &context->writer;
    bool gpu = as_device_is_gpu(device);
    as_json_open_object(out, NULL, AS_JSON_INLINE);
    as_json_put_string(out, "device", name);
    as_json_put_string(out, "name", device->identity.name);
    as_json_put_integer(out, "arch", device->target.arch);
    as_json_put_integer(out, "units", device->target.units);
    as_json_put_integer(out, "memory_bytes", device->memory_bytes);
    as_json_close(out);
    if (!context->json) {
        printf(gpu ? "%-7s %s: sm_%d, %d multiprocessors, %.0f GiB"
                   : "%-7s %s: %d-bit vectors, %d threads, %.0f GiB",
               name, device->identity.name, device->target.arch, device->target.units,
               (double)device->memory_bytes / 0x1p30);
        printf(gpu ? ", driver %s, %s\n" : "%s%s\n", device->identity.driver, device->identity.compiler);
    }
}

static as_status run(cli *context, as_error *error) {
    as_json_writer *out = &context->writer;
    AS_TRY(as_device_open("cpu", NULL, &context->device, error));
    as_json_open_object(out, NULL, AS_JSON_LINES);
    as_json_open_array(out, "devices", AS_JSON_LINES);
    list(context, "cpu", context->device);
    as_error absence;
    int gpus = 0;
    for (;; gpus++) {
        char name[24];
        as_device *gpu;
        snprintf(name, sizeof name, "cuda:%d", gpus);
        if (as_device_open(name, NULL, &gpu, &absence) != AS_OK) {
            break;
        }
        list(context, name, gpu);
        as_device_close(gpu);
    }
    as_json_close(out);
    as_json_put_string(out, "no_gpu_because", gpus ? NULL : absence.message);
    as_json_close(out);
    if (!context->json && gpus == 0) {
        printf("No GPU: %s\n", absence.message);
    }
    return context->json ? cli_answer(context, error) : AS_OK;
}

const cli_command cli_devices = {
    .name = "devices",
    .summary = "list the CPU and the GPUs, or say why there is no GPU",
    .help = "usage: anyshape devices [--json]\n\nLists the names that --device takes.\n",
    .options = "",
    .run = run,
};
