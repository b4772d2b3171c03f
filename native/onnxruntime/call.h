/* One run of a partition. ONNX Runtime's tensors are on the host, so a GPU gets copies. */
#ifndef AS_ONNXRUNTIME_CALL_H
#define AS_ONNXRUNTIME_CALL_H

#include "native/onnxruntime/partition.h"

/* Threads may call it at once. */
as_status as_partition_run(as_partition *partition, OrtKernelContext *kernel, as_error *error);

#endif
