/* anyshape devices */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "native/cli/cli.h"
#include "native/device/device.h"

#ifdef AS_HAVE_CUDA
#include "native/cuda/helper.h"
#endif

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

static int32_t count_gpus(void) {
#ifdef AS_HAVE_CUDA
    return as_cuda_count();
#else
    return 0;
#endif
}

static void list_unusable(cli *context, const as_error *failures, int32_t count) {
    as_json_writer *out = &context->writer;
    as_json_open_array(out, "unusable", AS_JSON_LINES);
    for (int32_t i = 0; i < count; i++) {
        if (failures[i].status == AS_OK) {
            continue;
        }
        char name[24];
        snprintf(name, sizeof name, "cuda:%d", i);
        as_json_open_object(out, NULL, AS_JSON_INLINE);
        as_json_put_string(out, "device", name);
        as_json_put_string(out, "because", failures[i].message);
        as_json_close(out);
        if (!context->json) {
            printf("%-7s cannot be used: %s\n", name, failures[i].message);
        }
    }
    as_json_close(out);
}

/* Without its helper the library still compiles, so only this tells that an installation lacks it. */
static void name_helper(cli *context, bool has_gpu) {
    char path[PATH_MAX];
    bool found = false;
#ifdef AS_HAVE_CUDA
    found = as_helper_find(path);
#endif
    as_json_put_string(&context->writer, "compiler_helper", found ? path : NULL);
    if (!context->json && has_gpu && !found) {
        printf("anyshape-compiler is not beside this program, so a crash of NVRTC would end it.\n");
    }
}

/* Returns how many can be used. */
static int32_t list_gpus(cli *context, as_error *failures, int32_t count) {
    int32_t usable = 0;
    for (int32_t i = 0; i < count; i++) {
        char name[24];
        as_device *gpu;
        snprintf(name, sizeof name, "cuda:%d", i);
        if (as_device_open(name, NULL, &gpu, &failures[i]) == AS_OK) {
            list(context, name, gpu);
            as_device_close(gpu);
            failures[i].status = AS_OK;
            usable++;
        }
    }
    return usable;
}

static as_status run(cli *context, as_error *error) {
    as_json_writer *out = &context->writer;
    AS_TRY(as_device_open("cpu", NULL, &context->device, error));
    int32_t gpus = count_gpus();
    int32_t tried = gpus > 0 ? gpus : 1; /* where there is none, opening the first says why */
    as_error *failures = calloc((size_t)tried, sizeof *failures);
    if (!failures) {
        return as_fail_memory(error);
    }
    as_json_open_object(out, NULL, AS_JSON_LINES);
    as_json_open_array(out, "devices", AS_JSON_LINES);
    list(context, "cpu", context->device);
    int32_t usable = list_gpus(context, failures, tried);
    as_json_close(out);
    list_unusable(context, failures, gpus);
    as_json_put_string(out, "no_gpu_because", usable ? NULL : failures[0].message);
    if (!context->json && gpus == 0 && usable == 0) {
        printf("No GPU: %s\n", failures[0].message);
    }
    name_helper(context, usable > 0);
    as_json_close(out);
    free(failures);
    return context->json ? cli_answer(context, error) : AS_OK;
}

static const struct option known_options[] = {CLI_COMMON_OPTIONS};

const cli_command cli_devices = {
    .name = "devices",
    .summary = "list the CPU and the GPUs, or say why there is no GPU",
    .help = "usage: anyshape devices [--json]\n\nLists the names that --device takes, and each GPU that "
            "cannot be used, with the reason.\n",
    .options = known_options,
    .run = run,
};
