/* Keys that the readers pass over in silence: one that is given twice, and one that no reader knows. */
#include <string.h>

#include "core/report/document.h"

enum {
    MAX_KEY_FAULTS = 32
};

typedef const char *const key_list[];

static key_list wrapper_keys = {"meta", "axis_names", "axis_static_values", NULL};
static key_list payload_keys = {"enabled",
                                "template",
                                "primary_group_axis",
                                "static_split_axes",
                                "secondary_runtime_symbolic_axes",
                                "group_features",
                                "runtime_block_arg_names",
                                NULL};
static key_list feature_keys = {"name", "source", "axis_names", "buckets", NULL};
static key_list case_keys = {"plan", "records", "inputs", NULL};
static key_list record_keys = {"op", "kwargs", "spec_keys", NULL};
static key_list entry_keys = {"op", "updates", NULL};

static const struct {
    const char *kind;
    const char *const keys[3];
} source_keys[] = {{"input", {"kind", "index"}},
                   {"constant", {"kind", "value"}},
                   {"list", {"kind", "items"}},
                   {"none", {"kind"}}};

typedef struct key_search {
    as_document *document;
    bool lacks_memory;
} key_search;

/* Adds a fault and returns the as_error to describe it in, or NULL if the list is full. */
static as_error *add_fault(key_search *search, const char *code) {
    as_document *document = search->document;
    if (document->key_fault_count == MAX_KEY_FAULTS) {
        return NULL;
    }
    as_key_fault *added = AS_APPEND(&document->arena, document->key_faults, document->key_fault_count);
    if (!added) {
        search->lacks_memory = true;
        return NULL;
    }
    added->code = code;
    return &added->detail;
}

static void find_repeated(key_search *search, const as_json *value) {
    for (int32_t i = 0; i < value->count; i++) {
        const as_json *item = &value->items[i];
        if (item->is_repeated) {
            as_json_error_set(add_fault(search, "repeated_key"), AS_INVALID_JSON, item, NULL,
                              "the key \"%.80s\" is repeated, and only this last value counts", item->key);
        }
        if (item->count > 0) {
            find_repeated(search, item);
        }
    }
}

static void report_unknown(key_search *search, const as_json *member, const char *const *known) {
    as_text list = {0};
    for (int32_t i = 0; known[i]; i++) {
        as_text_print(&list, "%s%s", i ? ", " : "", known[i]);
    }
    search->lacks_memory |= list.failed;
    if (!list.failed) {
        as_json_error_set(add_fault(search, "unknown_key"), AS_UNKNOWN_KEYS, member, NULL,
                          "the key \"%.40s\" is unknown and has no effect; the keys here are %s", member->key,
                          list.data);
    }
    as_text_release(&list);
}

static void find_unknown(key_search *search, const as_json *object, const char *const *known) {
    for (int32_t i = 0; as_json_is(object, AS_JSON_OBJECT) && i < object->count; i++) {
        const char *const *key = known;
        while (*key && strcmp(*key, object->items[i].key) != 0) {
            key++;
        }
        if (!*key) {
            report_unknown(search, &object->items[i], known);
        }
    }
}

static void find_unknown_in_each(key_search *search, const as_json *list, const char *const *known) {
    for (int32_t i = 0; list && i < list->count; i++) {
        find_unknown(search, &list->items[i], known);
    }
}

static void check_sources(key_search *search, const as_json *sources) {
    for (int32_t i = 0; i < sources->count; i++) {
        const as_json *source = &sources->items[i];
        const char *kind = as_json_get(source, "kind")->string;
        for (size_t row = 0; row < AS_COUNT(source_keys); row++) {
            if (strcmp(source_keys[row].kind, kind) == 0) {
                find_unknown(search, source, source_keys[row].keys);
            }
        }
        if (strcmp(kind, "list") == 0) {
            check_sources(search, as_json_get(source, "items"));
        }
    }
}

static void check_update_plan(key_search *search) {
    const as_json *root = search->document->json;
    const as_json *entries = as_document_entries(search->document);
    find_unknown(search, root, case_keys);
    find_unknown_in_each(search, as_json_get(root, "records"), record_keys);
    find_unknown_in_each(search, entries, entry_keys);
    for (int32_t i = 0; entries && i < entries->count; i++) {
        check_sources(search, as_json_get(&entries->items[i], "updates"));
    }
}

static void check_grouping(key_search *search) {
    const as_json *root = search->document->json;
    const as_json *payload = search->document->grouping.origin;
    if (payload != root) {
        find_unknown(search, root, wrapper_keys);
    }
    find_unknown(search, payload, payload_keys);
    find_unknown_in_each(search, as_json_get(payload, "group_features"), feature_keys);
}

as_status as_find_key_faults(as_document *document, as_error *error) {
    key_search search = {.document = document};
    find_repeated(&search, document->json);
    if (document->kind == AS_DOCUMENT_GROUPING) {
        check_grouping(&search);
    } else if (document->kind == AS_DOCUMENT_UPDATE_PLAN) {
        check_update_plan(&search);
    }
    return search.lacks_memory ? as_fail_memory(error) : AS_OK;
}

void as_put_key_faults(as_json_writer *out, const as_document *document) {
    for (int32_t i = 0; i < document->key_fault_count; i++) {
        const as_key_fault *fault = &document->key_faults[i];
        as_json_open_object(out, NULL, AS_JSON_INLINE);
        as_json_put_string(out, "code", fault->code);
        as_json_put_string(out, "path", fault->detail.path);
        as_json_put_string(out, "message", fault->detail.message);
        as_json_put_integer(out, "line", fault->detail.line);
        as_json_put_integer(out, "column", fault->detail.column);
        as_json_put_integer(out, "count", 1);
        as_json_put_integers(out, "group_ids", NULL, 0);
        as_json_close(out);
    }
}
