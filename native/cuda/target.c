/* What a GPU is, as families and the cost model see it. */
#include "native/cuda/cuda_device.h"

typedef struct properties {
    int major, minor, shared_bytes, units, cache_bytes;
    int clock_khz, memory_clock_khz, bus_bits; /* 0 where the driver does not say */
} properties;

static CUresult read_properties(const as_cuda_device *cuda, properties *out) {
    const struct {
        int *value;
        CUdevice_attribute attribute;
        bool is_needed;
    } wanted[] = {
        {&out->major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, true},
        {&out->minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, true},
        {&out->shared_bytes, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, true},
        {&out->units, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, true},
        {&out->cache_bytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, true},
        {&out->clock_khz, CU_DEVICE_ATTRIBUTE_CLOCK_RATE, false},
        {&out->memory_clock_khz, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, false},
        {&out->bus_bits, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, false},
    };
    for (size_t i = 0; i < AS_COUNT(wanted); i++) {
        CUresult result =
            cuda->driver->cuDeviceGetAttribute(wanted[i].value, wanted[i].attribute, cuda->handle);
        if (result != CUDA_SUCCESS && wanted[i].is_needed) {
            return result;
        }
    }
    return CUDA_SUCCESS;
}

/* From the clocks and each generation's units, less what no kernel reaches. Only the cost model uses them. */
static void estimate_rates(const properties *gpu, as_target *target) {
    double peak_bytes_per_us = 2 * (gpu->memory_clock_khz / 1e3) * gpu->bus_bits / 8;
    target->bytes_per_us = peak_bytes_per_us > 0 ? 0.9 * peak_bytes_per_us : 1e6;

    double cycles_per_us = (gpu->clock_khz > 0 ? gpu->clock_khz / 1e3 : 1500) * target->units;
    double tensor_flops = target->arch == 80                                  ? 2048
                          : target->arch / 10 == 9 || target->arch / 10 == 10 ? 4096
                                                                              : 1024;
    target->flops_per_us[AS_PRECISION_F32] = 0.78 * cycles_per_us * (target->arch == 80 ? 128 : 256);
    target->flops_per_us[AS_PRECISION_TF32] = 0.72 * cycles_per_us * tensor_flops / 2;
    target->flops_per_us[AS_PRECISION_F16] = 0.72 * cycles_per_us * tensor_flops;
    target->flops_per_us[AS_PRECISION_BF16] = target->flops_per_us[AS_PRECISION_F16];
}

CUresult as_cuda_describe_target(const as_cuda_device *cuda, as_target *out) {
    properties gpu = {0};
    CUresult result = read_properties(cuda, &gpu);
    *out = (as_target){
        .kind = AS_DEVICE_CUDA,
        .arch = 10 * gpu.major + gpu.minor,
        .shared_bytes = gpu.shared_bytes,
        .units = gpu.units,
        .cache_bytes = gpu.cache_bytes,
    };
    estimate_rates(&gpu, out);
    return result;
}
