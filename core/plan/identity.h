/* What timings were measured on, and whether they still hold on something else. */
#ifndef AS_PLAN_IDENTITY_H
#define AS_PLAN_IDENTITY_H

#include "core/base/text.h"

/* No string is NULL; one that does not apply is empty. */
typedef struct as_identity {
    const char *name;     /* "NVIDIA H100 80GB HBM3" */
    const char *driver;   /* "13.0" */
    const char *compiler; /* "NVRTC 13.0" */
    const char *cudnn;    /* "9.19.0"; cuDNN's engines are the variants of the family "cudnn" */
    const char
        *kernels; /* hashes of their source: "family=hash family=hash". Any other text stands for all. */
} as_identity;

/* This version's `kernels` on each kind of device. cmake/KernelIdentity.cmake writes them. */
extern const char as_cpu_kernels_identity[], as_cuda_kernels_identity[];

/* Whether the family's timings under one identity hold under another. Other families do not matter. */
bool as_family_is_unchanged(const char *family, const as_identity *then, const as_identity *now);

/* Appends the names of the families whose kernels differ between the two, with commas, or "all". */
void as_list_changed_kernels(const as_identity *a, const as_identity *b, as_text *out);

#endif
