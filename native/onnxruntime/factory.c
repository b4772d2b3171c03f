/* The two functions that ONNX Runtime seeks in the library, and the factory of providers that they give. */
#include "native/onnxruntime/provider.h"

typedef struct factory {
    OrtEpFactory handle; /* first, so that it points to the whole */
    as_ort ort;
} factory;

AS_API OrtStatus *CreateEpFactories(const char *registered_name, const OrtApiBase *base,
                                    const OrtLogger *logger, OrtEpFactory **factories, size_t most,
                                    size_t *count);
AS_API OrtStatus *ReleaseEpFactory(OrtEpFactory *handle);

static const char *get_name(const OrtEpFactory *handle) {
    (void)handle;
    return AS_PROVIDER_NAME;
}

static const char *get_vendor(const OrtEpFactory *handle) {
    (void)handle;
    return "anyshape";
}

static uint32_t get_vendor_id(const OrtEpFactory *handle) {
    (void)handle;
    return 0;
}

static const char *get_version(const OrtEpFactory *handle) {
    (void)handle;
    return as_version();
}

/* Tensors come and go in the host's memory, so to ONNX Runtime this is a provider for the CPU. */
static OrtStatus *get_supported_devices(OrtEpFactory *handle, const OrtHardwareDevice *const *devices,
                                        size_t device_count, OrtEpDevice **out, size_t most, size_t *count) {
    const OrtApi *api = ((factory *)handle)->ort.api;
    *count = 0;
    for (size_t i = 0; i < device_count && most > 0; i++) {
        if (api->HardwareDevice_Type(devices[i]) == OrtHardwareDeviceType_CPU) {
            OrtStatus *status = api->GetEpApi()->CreateEpDevice(handle, devices[i], NULL, NULL, out);
            *count = status ? 0 : 1;
            return status;
        }
    }
    return NULL;
}

static OrtStatus *create_provider(OrtEpFactory *handle, const OrtHardwareDevice *const *devices,
                                  const OrtKeyValuePairs *const *metadata, size_t device_count,
                                  const OrtSessionOptions *options, const OrtLogger *logger, OrtEp **out) {
    (void)devices, (void)metadata, (void)device_count;
    as_ort ort = ((factory *)handle)->ort;
    ort.logger = logger;
    as_error error;
    return as_to_ort_status(&ort, as_provider_create(&ort, options, out, &error), &error);
}

static void release_provider(OrtEpFactory *handle, OrtEp *provider) {
    (void)handle;
    as_provider_destroy(provider);
}

static OrtStatus *create_no_data_transfer(OrtEpFactory *handle, OrtDataTransferImpl **out) {
    (void)handle;
    *out = NULL;
    return NULL;
}

static bool is_stream_aware(const OrtEpFactory *handle) {
    (void)handle;
    return false;
}

/* Asking for a version that it lacks makes ONNX Runtime print, so this goes by its name, such as "1.24.2". */
static uint32_t minor_version(const OrtApiBase *base) {
    char *rest;
    unsigned long major = strtoul(base->GetVersionString(), &rest, 10);
    return major == 1 && *rest == '.' ? (uint32_t)strtoul(rest + 1, NULL, 10) : UINT32_MAX;
}

OrtStatus *CreateEpFactories(const char *registered_name, const OrtApiBase *base, const OrtLogger *logger,
                             OrtEpFactory **factories, size_t most, size_t *count) {
    (void)registered_name;
    uint32_t minor = minor_version(base);
    if (minor < AS_OLDEST_ORT) {
        return base->GetApi(1)->CreateStatus(ORT_FAIL,
                                             "anyshape's provider needs ONNX Runtime 1.23 or later");
    }
    uint32_t needed = minor < AS_ORT_TELLS_UNKNOWN_RANKS ? AS_OLDEST_ORT : AS_ORT_TELLS_UNKNOWN_RANKS;
    const as_ort ort = {base->GetApi(needed), minor, logger};
    factory *own = most > 0 ? calloc(1, sizeof *own) : NULL;
    if (!own) {
        return ort.api->CreateStatus(ORT_FAIL, "there is no room for anyshape's provider");
    }
    own->ort = ort;
    own->handle = (OrtEpFactory){.ort_version_supported = AS_OLDEST_ORT,
                                 .GetName = get_name,
                                 .GetVendor = get_vendor,
                                 .GetSupportedDevices = get_supported_devices,
                                 .CreateEp = create_provider,
                                 .ReleaseEp = release_provider,
                                 .GetVendorId = get_vendor_id,
                                 .GetVersion = get_version,
                                 .CreateDataTransfer = create_no_data_transfer,
                                 .IsStreamAware = is_stream_aware};
    factories[0] = &own->handle;
    *count = 1;
    return NULL;
}

OrtStatus *ReleaseEpFactory(OrtEpFactory *handle) {
    free(handle);
    return NULL;
}
