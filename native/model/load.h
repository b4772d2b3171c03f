#ifndef AS_MODEL_LOAD_H
#define AS_MODEL_LOAD_H

#include "anyshape/model.h"
#include "core/base/text.h"
#include "core/import/model.h"
#include "native/model/external.h"

/* A model, and the contents of the files that it points into. */
typedef struct as_onnx_file {
    as_model model;
    as_text contents;
    as_model_folder folder;
} as_onnx_file;

/* Release the file whatever the status. */
as_status as_onnx_file_read(const char *path, as_onnx_file *file, as_error *error);
/* The model points into `data`. External data is refused. */
as_status as_onnx_file_from_bytes(const void *data, size_t bytes, as_onnx_file *file, as_error *error);
void as_onnx_file_release(as_onnx_file *file);

/* as_compile_model, after the caller's options, which may be NULL. The model is not changed. */
as_status as_network_from_model(const as_model *model, const as_model_options *options, as_network **out,
                                as_error *error);

#endif
