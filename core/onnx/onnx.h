/* Turns the bytes of an ONNX file into a network. The file may be hostile. */
#ifndef AS_ONNX_ONNX_H
#define AS_ONNX_ONNX_H

#include "core/model/graph.h"

#define AS_MAX_EXTERNAL_BYTES ((int64_t)1 << 36)

/* Where a tensor says that its data are. Neither number is negative. */
typedef struct as_external_part {
    const char *tensor, *location;
    int64_t offset, bytes;
} as_external_part;

/* The data that `read` gives must stay until as_onnx_read's graph is released, or as_onnx_network returns. */
typedef struct as_external_files {
    as_status (*read)(void *context, const as_external_part *part, const void **data, as_error *error);
    void *context;
} as_external_files;

/*
 * Fills a zeroed graph, which points into `data`; release it whatever the status. With `files` NULL, external
 * weights stay unknown: the network then has the same layers, but no constants' data, and cannot run.
 */
as_status as_onnx_read(const void *data, size_t bytes, const as_external_files *files, as_graph *graph,
                       as_error *error);

/* as_onnx_read, then as_graph_lower. The network does not point into `data`. */
as_status as_onnx_network(const void *data, size_t bytes, const char *name, const as_external_files *files,
                          as_precision precision, as_network **out, as_error *error);

#endif
