/*
 * The tools' one way into the core: open files, then ask questions about them in JSON.
 * The WebAssembly module exports just this, so native and WebAssembly answers can be compared byte for byte.
 * js/src/answers.ts describes the answers.
 */
#ifndef AS_REPORT_REPORT_H
#define AS_REPORT_REPORT_H

#include "core/report/document.h"

/* Answers {"query": name, ...} about some documents, replacing the text of `out`. */
as_status as_report(const char *request, size_t request_bytes, as_document *const *documents,
                    int32_t document_count, as_text *out, as_error *error);

/* Replaces the text of `out` with {"error": {...}}. */
void as_report_error(const as_error *error, as_text *out);

#endif
