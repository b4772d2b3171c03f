/* Telling files apart by content, and opening them. */
#include <stdlib.h>
#include <string.h>

#include "core/import/saved.h"
#include "core/json/utf8.h"
#include "core/report/document.h"
#include "core/trace/cells.h"

enum {
    JSON_KINDS = AS_DOCUMENT_PLAN | AS_DOCUMENT_GROUPING | AS_DOCUMENT_UPDATE_PLAN | AS_DOCUMENT_JSON,
    ONNX_VERSION_TAG = 0x08 /* the first field of a model */
};

static const char *const phrases_by_bit[] = {
    "a plan", "a grouping payload", "an update plan", "a trace", "an ONNX model", "JSON", "a model's nodes"};

static bool has_any(const as_json *object, const char *const *keys) {
    while (*keys && !as_json_get(object, *keys)) {
        keys++;
    }
    return *keys != NULL;
}

static bool is_row_of_sizes(const as_json *row) {
    for (int32_t i = 0; row->type == AS_JSON_OBJECT && i < row->count; i++) {
        if (row->items[i].type == AS_JSON_INTEGER || row->items[i].type == AS_JSON_REAL) {
            return !has_any(row, (const char *[]){"op", "updates", NULL});
        }
    }
    return false;
}

/* 0 if it looks like none. A file that lacks some of its keys is still known by the others. */
static uint32_t kind_of_json(const as_json *root, uint32_t kinds) {
    if (root->type == AS_JSON_NULL || root->type == AS_JSON_ARRAY) {
        bool rows = kinds & AS_DOCUMENT_TRACE && root->count > 0 && is_row_of_sizes(&root->items[0]);
        return rows ? AS_DOCUMENT_TRACE : AS_DOCUMENT_UPDATE_PLAN;
    }
    if (has_any(root, (const char *[]){"format", "network", "devices", NULL})) {
        return AS_DOCUMENT_PLAN;
    }
    if (has_any(root, (const char *[]){"meta", "group_features", "template", "axis_static_values", NULL})) {
        return AS_DOCUMENT_GROUPING;
    }
    if (has_any(root, (const char *[]){"plan", "records", NULL})) {
        return AS_DOCUMENT_UPDATE_PLAN;
    }
    return is_row_of_sizes(root) ? AS_DOCUMENT_TRACE : 0;
}

static as_status refuse_kind(uint32_t found, uint32_t kinds, as_error *error) {
    as_text wanted = {0};
    for (; kinds; kinds &= kinds - 1) {
        const char *separator = !wanted.data ? "" : kinds & (kinds - 1) ? ", " : " or ";
        as_text_print(&wanted, "%s%s", separator, phrases_by_bit[__builtin_ctz(kinds)]);
    }
    as_status status = wanted.failed ? as_fail_memory(error)
                                     : as_fail(error, AS_WRONG_TYPE, "", "this is %s%snot %s",
                                               found ? phrases_by_bit[__builtin_ctz(found)] : "",
                                               found ? ", " : "", wanted.data);
    as_text_release(&wanted);
    return status;
}

/* Whether the first line is a whole row, as in JSON Lines. */
static bool starts_with_row(as_span text) {
    as_span line = as_span_take_line(&text);
    as_arena scratch = {0};
    const as_json *row;
    bool found = text.at < text.end &&
                 as_json_parse(&scratch, line.at, (size_t)(line.end - line.at), &row, NULL) == AS_OK &&
                 row->type == AS_JSON_OBJECT && !as_json_get(row, "format");
    as_arena_release(&scratch);
    return found;
}

/* Sets the kind, and parses what is JSON. */
static as_status find_kind(as_document *document, as_span data, uint32_t kinds, as_error *error) {
    size_t bytes = (size_t)(data.end - data.at);
    as_span text = as_span_trim((as_span){data.at + as_utf8_mark_bytes(data.at, bytes), data.end});
    bool like_json =
        text.at < text.end && (*text.at == '{' || *text.at == '[' || as_span_is_name(text, "null"));
    uint32_t found;
    if (kinds == AS_DOCUMENT_NODES) {
        found = AS_DOCUMENT_NODES;
    } else if ((bytes > 0 && *data.at == ONNX_VERSION_TAG) || kinds == AS_DOCUMENT_MODEL) {
        found = AS_DOCUMENT_MODEL;
    } else if (kinds & AS_DOCUMENT_TRACE && (!(kinds & JSON_KINDS) || !like_json || starts_with_row(text))) {
        found = AS_DOCUMENT_TRACE;
    } else {
        AS_TRY(as_json_parse(&document->tree, data.at, bytes, &document->json, error));
        found = kinds == AS_DOCUMENT_JSON ? kinds : kind_of_json(document->json, kinds);
    }
    document->kind = (as_document_kind)found;
    return found & kinds ? AS_OK : refuse_kind(found, kinds, error);
}

static as_status open_update_plan(as_document *document, as_error *error) {
    const as_json *json = as_json_get(document->json, "records");
    if (!json) {
        return as_updates_validate_form(as_document_entries(document), error);
    }
    as_record *records;
    int32_t count;
    AS_TRY(as_records_read(&document->arena, json, &records, &count, error));
    return as_updates_validate(as_document_entries(document), records, count, error);
}

static as_status keep_data(as_document *document, as_span data, as_error *error) {
    document->data_bytes = (size_t)(data.end - data.at);
    document->data = as_arena_string(&document->arena, data.at, document->data_bytes);
    return document->data ? AS_OK : as_fail_memory(error);
}

static as_status open_trace(as_document *document, as_span data, uint32_t kinds, as_error *error) {
    const as_trace *trace;
    AS_TRY(as_trace_check_bytes((size_t)(data.end - data.at), error));
    AS_TRY(keep_data(document, data, error));
    /*
     * Only a query says which columns to read, so a known trace is not read yet. If the kind was only
     * guessed, the file is read now to confirm the guess.
     */
    return kinds == AS_DOCUMENT_TRACE ? AS_OK : as_document_trace(document, NULL, 0, &trace, error);
}

static as_status open_model(as_document *document, as_span data, as_error *error) {
    AS_TRY(keep_data(document, data, error));
    return as_document_compile(document, document->saved_options.precision, &document->network, error);
}

static void drop_tree(as_document *document) {
    as_arena_release(&document->tree);
    document->json = NULL;
}

static as_status open_any(as_document *document, as_span data, uint32_t kinds, as_error *error) {
    AS_TRY(find_kind(document, data, kinds, error));
    switch (document->kind) {
    case AS_DOCUMENT_PLAN:
        AS_TRY(as_plan_from_json(document->json, &document->plan, error));
        AS_TRY(as_find_key_faults(document, error));
        drop_tree(document);
        return AS_OK;
    case AS_DOCUMENT_TRACE:
        drop_tree(document);
        return open_trace(document, data, kinds, error);
    case AS_DOCUMENT_MODEL:
        return open_model(document, data, error);
    case AS_DOCUMENT_NODES:
        return keep_data(document, data, error);
    case AS_DOCUMENT_GROUPING:
        AS_TRY(as_grouping_read(&document->arena, document->json, &document->grouping, error));
        return as_find_key_faults(document, error);
    case AS_DOCUMENT_UPDATE_PLAN:
        AS_TRY(open_update_plan(document, error));
        return as_find_key_faults(document, error);
    default:
        return AS_OK;
    }
}

static as_status open_saved_part(as_document *document, const as_saved *saved, uint32_t kinds,
                                 as_error *error) {
    if (saved->plan.at && kinds & AS_DOCUMENT_PLAN) {
        const as_span plan = {(const char *)saved->plan.at, (const char *)saved->plan.end};
        return open_any(document, plan, AS_DOCUMENT_PLAN, error);
    }
    if (!(kinds & (AS_DOCUMENT_MODEL | AS_DOCUMENT_NODES))) {
        return as_fail(error, AS_WRONG_TYPE, "", "this is a saved session, which holds only a model%s",
                       saved->plan.at ? " and a plan" : ", and no plan");
    }
    document->saved_options =
        (as_compile_options){.precision = saved->precision, .stream_axis = saved->stream_axis};
    const as_span model = {(const char *)saved->model.at, (const char *)saved->model.end};
    return open_any(document, model, kinds == AS_DOCUMENT_NODES ? kinds : AS_DOCUMENT_MODEL, error);
}

static as_status open_file(as_document *document, const char *data, size_t bytes, uint32_t kinds,
                           as_error *error) {
    if (!as_is_saved(data, bytes)) {
        return open_any(document, (as_span){data, data + bytes}, kinds, error);
    }
    as_model names = {.arena = document->arena};
    as_saved saved;
    as_status status = as_saved_read(data, bytes, &names, &saved, error);
    document->arena = names.arena;
    return status == AS_OK ? open_saved_part(document, &saved, kinds, error) : status;
}

as_status as_document_open(const char *data, size_t bytes, const char *name, uint32_t kinds,
                           as_document **out, as_error *error) {
    *out = NULL;
    if (kinds == 0 || kinds >> AS_COUNT(phrases_by_bit)) {
        return as_fail(error, AS_INVALID_ARGUMENT, "kinds", "%u is no set of as_document_kind", kinds);
    }
    as_document *document = calloc(1, sizeof *document);
    if (!document) {
        return as_fail_memory(error);
    }
    data = bytes ? data : "";
    document->name = as_arena_string(&document->arena, name, strlen(name));
    as_status status =
        document->name ? open_file(document, data, bytes, kinds, error) : as_fail_memory(error);
    if (status != AS_OK) {
        as_document_close(document);
        return status;
    }
    *out = document;
    return AS_OK;
}
