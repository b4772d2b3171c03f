#include "core/report/document.h"

#include <stdlib.h>

#include "core/base/hash.h"

const char *as_document_kind_name(as_document_kind kind) {
    static const char *const names_by_bit[] = {"plan",  "grouping", "update_plan", "trace",
                                               "model", "json",     "nodes"};
    return names_by_bit[__builtin_ctz(kind)];
}

as_document_kind as_document_kind_of(const as_document *document) {
    return document->kind;
}

const as_json *as_document_entries(const as_document *document) {
    return document->json->type == AS_JSON_OBJECT ? as_json_get(document->json, "plan") : document->json;
}

as_status as_document_compile(const as_document *model, as_precision precision, as_network **out,
                              as_error *error) {
    as_compile_options options = model->saved_options;
    options.precision = precision;
    return as_compile_onnx(model->data, model->data_bytes, model->name, NULL, &options, out, error);
}

void as_document_close(as_document *document) {
    if (document) {
        as_dispatch_free(document->dispatch);
        as_plan_free(document->plan);
        as_trace_free(document->trace);
        as_network_free(document->network);
        as_arena_release(&document->tree);
        as_arena_release(&document->arena);
        free(document);
    }
}

as_status as_document_trace(as_document *document, const char *const *names, int32_t name_count,
                            const as_trace **out, as_error *error) {
    uint64_t key = 0;
    bool has_all = document->trace && name_count > 0;
    for (int32_t i = 0; i < name_count; i++) {
        key = as_hash_string(key, names[i]);
        has_all = has_all && as_trace_find(document->trace, names[i]);
    }
    if (!has_all && !(document->trace && key == document->trace_key)) {
        as_trace_free(document->trace);
        document->trace_key = key;
        AS_TRY(
            as_trace_read(document->data, document->data_bytes, names, name_count, &document->trace, error));
    }
    *out = document->trace;
    return AS_OK;
}
