/* The file of a model: an ONNX file, or a saved session. */
#ifndef AS_MODEL_FILE_H
#define AS_MODEL_FILE_H

#include "core/base/text.h"
#include "core/import/saved.h"
#include "native/model/external.h"

typedef enum as_file_kinds {
    AS_ONNX_FILE = 1,
    AS_SAVED_FILE = 2,
    AS_ANY_MODEL_FILE = AS_ONNX_FILE | AS_SAVED_FILE
} as_file_kinds;

/* A model, and the contents of the files that it points into. */
typedef struct as_model_file {
    as_model model;
    as_saved saved; /* its format is 0 unless the file is a saved session */
    as_text contents;
    as_model_folder folder;
    bool is_open; /* it is a regular file, which `descriptor` can read again */
    int descriptor;
} as_model_file;

/* Release the file whatever the status. It points to `path`. */
as_status as_model_file_read(const char *path, as_file_kinds kinds, as_model_file *file, as_error *error);
/* The same through a descriptor, which stays the caller's. */
as_status as_model_file_read_open(int descriptor, const char *path, as_file_kinds kinds, as_model_file *file,
                                  as_error *error);
/* The model points into `data`. External data is refused. */
as_status as_model_file_from_bytes(const void *data, size_t bytes, as_file_kinds kinds, as_model_file *file,
                                   as_error *error);
void as_model_file_release(as_model_file *file);

/* Of all that was read by path: the file, and its external data. */
uint64_t as_model_file_checksum(const as_model_file *file);

#endif
