/* The provider's options, which docs/onnxruntime.md lists. */
#ifndef AS_ONNXRUNTIME_OPTIONS_H
#define AS_ONNXRUNTIME_OPTIONS_H

#include "native/onnxruntime/ort.h"

typedef struct as_provider_options {
    const char *device;
    as_precision precision;
    uint32_t threads;
    as_range *ranges;
    int32_t range_count;
    uint32_t budget_ms;          /* for all partitions together. 0: none was given. */
    const char *cache;           /* the folder of plans, "" for none, or NULL for the default */
    const char *package_folders; /* as in as_device_options */
} as_provider_options;

/* They point into the arena. */
as_status as_read_provider_options(const as_ort *ort, const OrtSessionOptions *session, as_arena *arena,
                                   as_provider_options *out, as_error *error);

/* NULL if the axis has none. */
const as_range *as_find_range(const as_provider_options *options, const char *axis);

#endif
