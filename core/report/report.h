/*
 * The tools' one way into the core: open files, then ask questions about them in JSON.
 * The WebAssembly module exports just this, so native and WebAssembly answers can be compared byte for byte.
 * js/src/answers.ts describes the answers.
 */
#ifndef AS_REPORT_REPORT_H
#define AS_REPORT_REPORT_H

#include "core/base/text.h"

typedef enum as_document_kind {
    AS_DOCUMENT_PLAN = 1,
    AS_DOCUMENT_GROUPING = 2,
    AS_DOCUMENT_UPDATE_PLAN = 4,
    AS_DOCUMENT_TRACE = 8,
    AS_DOCUMENT_MODEL = 16,
    AS_DOCUMENT_JSON = 32 /* any JSON at all, if it is the only kind asked for */
} as_document_kind;

/* A parsed file, and what was worked out from it so far. One thread at a time. */
typedef struct as_document as_document;

/*
 * Tells by content which of `kinds`, a set of bits, the bytes are, and validates them. `name` is for
 * messages. The document does not point into either. On failure *out is NULL.
 */
as_status as_document_open(const char *data, size_t bytes, const char *name, uint32_t kinds,
                           as_document **out, as_error *error);
void as_document_close(as_document *document); /* accepts NULL */
as_document_kind as_document_kind_of(const as_document *document);

/* Answers {"query": name, ...} about some documents, replacing the text of `out`. */
as_status as_report(const char *request, size_t request_bytes, as_document *const *documents,
                    int32_t document_count, as_text *out, as_error *error);

/* Replaces the text of `out` with {"error": {...}}. */
void as_report_error(const as_error *error, as_text *out);

#endif
