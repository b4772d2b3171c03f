/* The module's exports: core/report/report.h for js/src/core.ts, which can only pass numbers. */
#include <stdlib.h>

#include "core/report/report.h"

#ifdef __wasm__
#define EXPORT(name) __attribute__((export_name(#name))) name
#else /* for linters, which read this file as the host's */
#define EXPORT(name) name
#endif

void *EXPORT(allocate)(size_t bytes);
void EXPORT(release)(void *memory);
as_document *EXPORT(open_document)(const char *data, size_t bytes, const char *name, uint32_t kinds);
void EXPORT(close_document)(as_document *document);
uint32_t EXPORT(document_kind)(const as_document *document);
as_status EXPORT(ask)(const char *request, size_t bytes, as_document *const *documents, int32_t count);
const char *EXPORT(answer_data)(void);
size_t EXPORT(answer_bytes)(void);

/* The last answer, or the last error. It is empty if there was no memory even for that. */
static as_text answer;

void *allocate(size_t bytes) {
    return malloc(bytes);
}

void release(void *memory) {
    free(memory);
}

as_document *open_document(const char *data, size_t bytes, const char *name, uint32_t kinds) {
    as_document *document;
    as_error error;
    if (as_document_open(data, bytes, name, kinds, &document, &error) != AS_OK) {
        as_report_error(&error, &answer);
    }
    return document;
}

void close_document(as_document *document) {
    as_document_close(document);
}

uint32_t document_kind(const as_document *document) {
    return as_document_kind_of(document);
}

as_status ask(const char *request, size_t bytes, as_document *const *documents, int32_t count) {
    as_error error;
    as_status status = as_report(request, bytes, documents, count, &answer, &error);
    if (status != AS_OK) {
        as_report_error(&error, &answer);
    }
    return status;
}

const char *answer_data(void) {
    return answer.data;
}

size_t answer_bytes(void) {
    return answer.failed ? 0 : answer.bytes;
}
