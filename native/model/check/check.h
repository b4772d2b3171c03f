#ifndef AS_CHECK_CHECK_H
#define AS_CHECK_CHECK_H

#include "anyshape/model.h"
#include "core/import/model.h"

/* as_check_onnx for a model that has been read. */
as_status as_check_model(const as_model *model, const as_model_options *model_options, as_device *device,
                         const as_check_options *options, as_check **out, as_error *error);

#endif
