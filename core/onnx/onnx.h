/* Turns the bytes of an ONNX file into a network. The file may be hostile. */
#ifndef AS_ONNX_ONNX_H
#define AS_ONNX_ONNX_H

#include "core/model/graph.h"

/*
 * Gives the whole of the file that a model names as `location`. The bytes must stay until as_onnx_read's
 * graph is released, or as_onnx_network returns.
 */
typedef struct as_external_files {
    as_status (*open)(void *context, const char *location, const void **data, size_t *bytes, as_error *error);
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
