#ifndef AS_SAVED_WRITE_MODEL_H
#define AS_SAVED_WRITE_MODEL_H

#include "core/base/text.h"
#include "core/import/model.h"

/*
 * Appends the bytes from which as_onnx_read makes the same model, but for its name. All its data must have
 * been read. They are not meant for other programs: every numeric attribute is a tensor, and an operator's
 * name includes its domain.
 */
void as_write_model(const as_model *model, as_text *out);

#endif
