#include "native/onnxruntime/ort.h"

#include <stdarg.h>
#include <stdio.h>

as_status as_from_ort_status(const as_ort *ort, OrtStatus *status, as_error *error) {
    if (!status) {
        return AS_OK;
    }
    as_error_set(error, AS_UNAVAILABLE, "", "ONNX Runtime failed: %s", ort->api->GetErrorMessage(status));
    ort->api->ReleaseStatus(status);
    return AS_UNAVAILABLE;
}

/* Never ORT_EP_FAIL, on which ONNX Runtime's Python package drops the provider for good. */
OrtStatus *as_to_ort_status(const as_ort *ort, as_status status, const as_error *error) {
    if (status == AS_OK) {
        return NULL;
    }
    char message[sizeof error->message + 64];
    snprintf(message, sizeof message, "anyshape (%s): %s", as_status_name(status), error->message);
    bool is_callers = status == AS_INVALID_ARGUMENT || status == AS_INVALID_SIZE;
    return ort->api->CreateStatus(is_callers ? ORT_INVALID_ARGUMENT : ORT_FAIL, message);
}

void as_ort_log(const as_ort *ort, OrtLoggingLevel level, const char *format, ...) {
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    as_from_ort_status(
        ort, ort->api->Logger_LogMessage(ort->logger, level, message, "anyshape", 0, "provider"), NULL);
}

static as_status read_shape(const as_ort *ort, const OrtTensorTypeAndShapeInfo *shape, as_port *port,
                            as_error *error) {
    ONNXTensorElementDataType type;
    size_t rank;
    AS_ORT_TRY(ort, GetTensorElementType(shape, &type));
    AS_ORT_TRY(ort, GetDimensionsCount(shape, &rank));
    if (!as_dtype_from_onnx(type, &port->dtype)) {
        return as_fail(error, AS_UNSUPPORTED, "", "a tensor has ONNX's type %d, which anyshape lacks",
                       (int)type);
    }
    if (rank > AS_MAX_RANK) {
        return as_fail(error, AS_UNSUPPORTED, "", "a tensor has %zu dimensions; the most is %d", rank,
                       AS_MAX_RANK);
    }
    port->rank = (int32_t)rank;
    AS_ORT_TRY(ort, GetDimensions(shape, port->dims, rank));
    port->bytes = as_dtype_bytes(port->dtype);
    for (int32_t d = 0; d < port->rank; d++) {
        port->bytes *= (size_t)port->dims[d];
    }
    return AS_OK;
}

as_status as_read_ort_tensor(const as_ort *ort, const OrtValue *tensor, as_port *port, const void **data,
                             as_error *error) {
    OrtTensorTypeAndShapeInfo *shape;
    AS_ORT_TRY(ort, GetTensorTypeAndShape(tensor, &shape));
    as_status status = read_shape(ort, shape, port, error);
    ort->api->ReleaseTensorTypeAndShapeInfo(shape);
    AS_TRY(status);
    AS_ORT_TRY(ort, GetTensorData(tensor, data));
    return AS_OK;
}
