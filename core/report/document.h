/* A file that the tools have opened. */
#ifndef AS_REPORT_DOCUMENT_H
#define AS_REPORT_DOCUMENT_H

#include "core/dispatch/dispatch.h"
#include "core/passes/compile.h"
#include "core/trace/trace.h"

typedef enum as_document_kind {
    AS_DOCUMENT_PLAN = 1,
    AS_DOCUMENT_GROUPING = 2,
    AS_DOCUMENT_UPDATE_PLAN = 4,
    AS_DOCUMENT_TRACE = 8,
    AS_DOCUMENT_MODEL = 16,
    AS_DOCUMENT_JSON = 32, /* any JSON at all, if it is the only kind asked for */
    AS_DOCUMENT_NODES = 64 /* likewise an ONNX model, whether or not it can run */
} as_document_kind;

/* A key that has no effect, and its place. */
typedef struct as_key_fault {
    const char *code; /* of its warning */
    as_error detail;
} as_key_fault;

/* A parsed file, and what was worked out from it so far. One thread at a time. */
typedef struct as_document {
    as_document_kind kind;
    as_arena arena;
    const char *name;

    as_plan *plan;
    as_dispatch *dispatch; /* for the device last explained */

    const as_json *json; /* of a grouping, an update plan or any JSON */
    as_arena tree;       /* holds it */
    as_grouping grouping;
    as_key_fault *key_faults;
    int32_t key_fault_count;

    const char *data; /* of a trace or a model, which are read again for other columns or precisions */
    size_t data_bytes;
    as_compile_options saved_options; /* those of a saved session's model; else f32, and no streams */
    as_trace *trace;                  /* as last read */
    uint64_t trace_key;               /* a hash of the names that it was read with */
    as_network *network;
} as_document;

/*
 * Tells by content which of `kinds`, a set of bits, the bytes are, and validates them. `name` is for
 * messages. A saved session opens as its plan, if it has one and that is among `kinds`, else as its model.
 * The document does not point into either. On failure *out is NULL.
 */
as_status as_document_open(const char *data, size_t bytes, const char *name, uint32_t kinds,
                           as_document **out, as_error *error);
void as_document_close(as_document *document); /* accepts NULL */
as_document_kind as_document_kind_of(const as_document *document);

const char *as_document_kind_name(as_document_kind kind);
/* The entries of an update plan, which may be bare or come with its records and inputs. May be NULL. */
const as_json *as_document_entries(const as_document *document);
/* A model's network in that precision, which the caller frees. */
as_status as_document_compile(const as_document *model, as_precision precision, as_network **out,
                              as_error *error);
/* The trace with those of these columns that it has. It lasts until the next call. */
as_status as_document_trace(as_document *document, const char *const *names, int32_t name_count,
                            const as_trace **out, as_error *error);

/* Fills the `key_faults` of a plan, a grouping or an update plan that is valid and still has its JSON. */
as_status as_find_key_faults(as_document *document, as_error *error);
/* As items of a list of warnings. */
void as_put_key_faults(as_json_writer *out, const as_document *document);

#endif
