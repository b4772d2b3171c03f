/* Reads the bytes of an ONNX file, which may be hostile. */
#ifndef AS_IMPORT_ONNX_H
#define AS_IMPORT_ONNX_H

#include "core/import/external.h"
#include "core/import/model.h"

/*
 * Fills a zeroed model, which points into `data`; release it whatever the status. With `files` NULL, external
 * weights stay unknown: a network of it then has the same layers, but no constants' data, and cannot run.
 */
as_status as_onnx_read(const void *data, size_t bytes, const as_external_files *files, as_model *model,
                       as_error *error);

#endif
