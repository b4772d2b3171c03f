/* The public calls that check an ONNX file or its bytes. */
#include "native/model/check/check.h"
#include "native/model/load.h"

static as_status check_file(as_status status, as_model_file *file, const as_model_options *model_options,
                            as_device *device, const as_check_options *options, as_check **out,
                            as_error *error) {
    if (out) {
        *out = NULL;
    }
    if (status == AS_OK) {
        status = out ? as_check_model(&file->model, model_options, device, options, out, error)
                     : as_fail(error, AS_INVALID_ARGUMENT, "out", "out must not be NULL");
    }
    as_model_file_release(file);
    return status;
}

as_status as_check_onnx(const char *path, const as_model_options *model_options, as_device *device,
                        const as_check_options *options, as_check **out, as_error *error) {
    as_model_file file;
    return check_file(as_model_file_read(path, AS_ONNX_FILE, &file, error), &file, model_options, device,
                      options, out, error);
}

as_status as_check_onnx_bytes(const void *data, size_t bytes, const as_model_options *model_options,
                              as_device *device, const as_check_options *options, as_check **out,
                              as_error *error) {
    as_model_file file;
    return check_file(as_model_file_from_bytes(data, bytes, AS_ONNX_FILE, &file, error), &file, model_options,
                      device, options, out, error);
}
