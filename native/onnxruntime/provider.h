/* The provider of one of ONNX Runtime's sessions. */
#ifndef AS_ONNXRUNTIME_PROVIDER_H
#define AS_ONNXRUNTIME_PROVIDER_H

#include "native/onnxruntime/ort.h"

as_status as_provider_create(const as_ort *ort, const OrtSessionOptions *options, OrtEp **out,
                             as_error *error);
void as_provider_destroy(OrtEp *handle);

#endif
