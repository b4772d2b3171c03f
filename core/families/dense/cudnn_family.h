/*
 * cuDNN's engines as variants, so that a plan can store one. The family adds no variants of its own: only
 * the library knows its engines (native/cudnn/cudnn_engines.h). Its recipe has needs, but no steps.
 */
#ifndef AS_FAMILIES_CUDNN_FAMILY_H
#define AS_FAMILIES_CUDNN_FAMILY_H

#include "core/families/family.h"

enum {
    AS_CUDNN_MAX_KNOBS = AS_MAX_PARAMETERS - 1,
    AS_CUDNN_ALIGNMENT_BYTES = 16
};

extern const as_family as_family_cudnn;

typedef struct as_cudnn_knob {
    int32_t type; /* a cudnnBackendKnobType_t */
    int32_t value;
} as_cudnn_knob;

/* An engine and its settings. The numbers hold for one version of cuDNN and one pass. */
typedef struct as_cudnn_config {
    int32_t engine; /* its global index */
    int32_t knob_count;
    as_cudnn_knob knobs[AS_CUDNN_MAX_KNOBS]; /* by rising type; the rest are zero */
} as_cudnn_config;

/* Keeps the order. False if the config is full, or if a variant could not hold this knob. */
bool as_cudnn_config_add(as_cudnn_config *config, int64_t type, int64_t value);

as_variant as_cudnn_config_variant(const as_cudnn_config *config);
as_cudnn_config as_cudnn_variant_config(const as_variant *variant);

#endif
