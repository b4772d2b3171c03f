#include "core/updates/updates.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_RECORD_KEYS = 128, /* in each of a record's two lists */
    LISTED_NAMES = 12      /* in a message */
};

static as_status read_keys(const as_json *list, as_record *record, as_error *error) {
    for (int32_t i = 0; i < list->count; i++) {
        if (list->items[i].key) {
            record->keys[record->key_count++] = list->items[i].key;
        } else {
            AS_TRY(as_json_need_string(&list->items[i], NULL, &record->keys[record->key_count++], error));
        }
    }
    return AS_OK;
}

static as_status read_record(as_arena *arena, const as_json *json, as_record *out, as_error *error) {
    const as_json *kwargs = as_json_get(json, "kwargs");
    const as_json *spec_keys;
    AS_TRY(as_json_need_string(json, "op", &out->op, error));
    if (!as_json_is(kwargs, AS_JSON_OBJECT)) {
        AS_TRY(as_json_need(json, "kwargs", AS_JSON_ARRAY, &kwargs, error));
    }
    AS_TRY(as_json_need_count(kwargs, MAX_RECORD_KEYS, error));
    AS_TRY(as_json_need_array(json, "spec_keys", MAX_RECORD_KEYS, &spec_keys, error));
    out->keys = AS_NEW(arena, const char *, (size_t)kwargs->count + (size_t)spec_keys->count);
    if (!out->keys) {
        return as_fail_memory(error);
    }
    AS_TRY(read_keys(kwargs, out, error));
    return read_keys(spec_keys, out, error);
}

as_status as_records_read(as_arena *arena, const as_json *json, as_record **out, int32_t *out_count,
                          as_error *error) {
    AS_TRY(as_json_need(json, NULL, AS_JSON_ARRAY, &json, error));
    *out_count = json->count;
    *out = AS_NEW(arena, as_record, (size_t)json->count);
    if (!*out) {
        return as_fail_memory(error);
    }
    for (int32_t i = 0; i < json->count; i++) {
        AS_TRY(read_record(arena, &json->items[i], &(*out)[i], error));
    }
    return AS_OK;
}

static size_t stem_bytes(const char *name) {
    const char *dot = strrchr(name, '.');
    bool overload = dot && (strcmp(dot, ".default") == 0 || strcmp(dot, ".out") == 0);
    return overload ? (size_t)(dot - name) : strlen(name);
}

/* Equal after removing one trailing ".default" or ".out" from each. */
static bool op_names_match(const char *a, const char *b) {
    size_t bytes = stem_bytes(a);
    return bytes == stem_bytes(b) && memcmp(a, b, bytes) == 0;
}

static bool is_kind(const as_json *source, const char *name) {
    const as_json *kind = as_json_get(source, "kind");
    return as_json_is(kind, AS_JSON_STRING) && strcmp(kind->string, name) == 0;
}

static as_status validate_index(const as_json *source, as_error *error) {
    const as_json *index = as_json_get(source, "index");
    bool small = as_json_is(index, AS_JSON_INTEGER);
    bool big = as_json_is(index, AS_JSON_BIG_INTEGER);
    if ((small && index->integer >= 0) || (big && index->string[0] != '-')) {
        return AS_OK;
    }
    as_json_error_set(error, AS_INVALID_INDEX, source, "index",
                      "an input's index must be an integer of at least 0, but it is %s",
                      small || big ? "negative" : as_json_describe(index));
    return AS_INVALID_INDEX;
}

static as_status validate_constant(const as_json *value, as_error *error) {
    if (as_json_is(value, AS_JSON_OBJECT)) {
        return as_json_fail(error, AS_INVALID_CONSTANT, value,
                            "a constant may be null, a boolean, a number, a string or a list of those, "
                            "but not an object");
    }
    for (int32_t i = 0; value && i < value->count; i++) {
        AS_TRY(validate_constant(&value->items[i], error));
    }
    return AS_OK;
}

static as_status validate_source(const as_json *source, as_error *error) {
    if (source->type != AS_JSON_OBJECT) {
        return as_json_fail(error, AS_INVALID_SOURCE, source,
                            "a source must be an object with a \"kind\", but it is %s",
                            as_json_describe(source));
    }
    if (is_kind(source, "input")) {
        return validate_index(source, error);
    }
    if (is_kind(source, "constant")) {
        return validate_constant(as_json_get(source, "value"), error);
    }
    if (is_kind(source, "none")) {
        return AS_OK;
    }
    if (!is_kind(source, "list")) {
        const as_json *kind = as_json_get(source, "kind");
        const char *quote = as_json_is(kind, AS_JSON_STRING) ? "\"" : "";
        as_json_error_set(error, AS_UNKNOWN_KIND, source, "kind",
                          "a source's kind must be input, constant, none or list, but it is %s%s%s", quote,
                          *quote ? kind->string : as_json_describe(kind), quote);
        return AS_UNKNOWN_KIND;
    }
    const as_json *items = as_json_get(source, "items");
    if (!as_json_is(items, AS_JSON_ARRAY)) {
        as_json_error_set(error, AS_INVALID_ITEMS, source, "items",
                          "a list's items must be a list of sources, but they are %s",
                          as_json_describe(items));
        return AS_INVALID_ITEMS;
    }
    for (int32_t i = 0; i < items->count; i++) {
        AS_TRY(validate_source(&items->items[i], error));
    }
    return AS_OK;
}

static int compare_names(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* Appends item `index` of a list in a message, which stays short. */
static void list_name(as_text *text, const char *name, int32_t index, int32_t count) {
    if (index < LISTED_NAMES) {
        as_text_print(text, "%s%s", index ? ", " : "", name);
    } else if (index == LISTED_NAMES) {
        as_text_print(text, " and %d more", count - index);
    }
}

static bool takes_key(const as_record *record, const char *key) {
    for (int32_t i = 0; i < record->key_count; i++) {
        if (strcmp(record->keys[i], key) == 0) {
            return true;
        }
    }
    return false;
}

static as_status refuse_keys(const as_json *updates, const as_record *record, as_error *error) {
    const char **unknown = malloc((size_t)updates->count * sizeof *unknown);
    if (!unknown) {
        return as_fail_memory(error);
    }
    int32_t count = 0;
    for (int32_t i = 0; i < updates->count; i++) {
        if (!takes_key(record, updates->items[i].key)) {
            unknown[count++] = updates->items[i].key;
        }
    }
    qsort(unknown, (size_t)count, sizeof *unknown, compare_names);
    as_text text = {0};
    as_text_print(&text, "%s cannot take the keys ", record->op);
    for (int32_t i = 0; i < count; i++) {
        as_text_print(&text, "%s%s", i ? ", " : "", unknown[i]);
    }
    as_text_print(&text, record->key_count ? "; it takes " : "; it takes none");
    for (int32_t i = 0; i < record->key_count; i++) {
        list_name(&text, record->keys[i], i, record->key_count);
    }
    as_status status =
        text.failed ? as_fail_memory(error) : as_json_fail(error, AS_UNKNOWN_KEYS, updates, "%s", text.data);
    as_text_release(&text);
    free(unknown);
    return status;
}

/* `record` is NULL if it is not known. */
static as_status validate_entry(const as_json *entry, const as_record *record, as_error *error) {
    const as_json *op = as_json_get(entry, "op");
    const as_json *updates = as_json_get(entry, "updates");
    if (!as_json_is(op, AS_JSON_STRING)) {
        return as_json_fail(error, AS_INVALID_ENTRY, op ? op : entry,
                            "an entry must be an object whose \"op\" is a string");
    }
    if (record && !op_names_match(op->string, record->op)) {
        return as_json_fail(error, AS_OP_MISMATCH, op, "the entry is for %s, but the record there is %s",
                            op->string, record->op);
    }
    if (updates && updates->type != AS_JSON_OBJECT) {
        return as_json_fail(error, AS_INVALID_ENTRY, updates, "\"updates\" is %s; it must be an object",
                            as_json_describe(updates));
    }
    if (!updates || updates->count == 0) {
        return as_json_fail(error, AS_NO_UPDATES, updates ? updates : entry,
                            "the entry for %s has no updates; it needs at least one", op->string);
    }
    AS_TRY(as_json_need_count(updates, 2 * MAX_RECORD_KEYS, error));
    for (int32_t i = 0; record && i < updates->count; i++) {
        if (!takes_key(record, updates->items[i].key)) {
            return refuse_keys(updates, record, error);
        }
    }
    for (int32_t i = 0; i < updates->count; i++) {
        AS_TRY(validate_source(&updates->items[i], error));
    }
    return AS_OK;
}

static as_status count_entries(const as_json *plan, int32_t *out, as_error *error) {
    *out = 0;
    if (!as_json_is_absent(plan)) {
        AS_TRY(as_json_need(plan, NULL, AS_JSON_ARRAY, &plan, error));
        *out = plan->count;
    }
    return AS_OK;
}

static as_status refuse_missing(const as_json *plan, const as_record *records, int32_t record_count,
                                as_error *error) {
    as_text ops = {0};
    for (int32_t i = 0; i < record_count; i++) {
        list_name(&ops, records[i].op, i, record_count);
    }
    as_status status = ops.failed
                           ? as_fail_memory(error)
                           : as_json_fail(error, AS_MISSING_PLAN, plan,
                                          "the update plan has no entries, so it may be stale: the graph "
                                          "has records for %s",
                                          ops.data);
    as_text_release(&ops);
    return status;
}

as_status as_updates_validate(const as_json *plan, const as_record *records, int32_t record_count,
                              as_error *error) {
    int32_t count;
    AS_TRY(count_entries(plan, &count, error));
    if (count == 0 && record_count > 0) {
        return refuse_missing(plan, records, record_count, error);
    }
    if (count != record_count) {
        return as_json_fail(error, AS_LENGTH_MISMATCH, plan,
                            "the update plan must have one entry for each record: %d, not %d", record_count,
                            count);
    }
    for (int32_t i = 0; i < count; i++) {
        AS_TRY(validate_entry(&plan->items[i], &records[i], error));
    }
    return AS_OK;
}

as_status as_updates_validate_form(const as_json *plan, as_error *error) {
    int32_t count;
    AS_TRY(count_entries(plan, &count, error));
    for (int32_t i = 0; i < count; i++) {
        AS_TRY(validate_entry(&plan->items[i], NULL, error));
    }
    return AS_OK;
}

static as_status check_inputs(const as_json *source, int32_t input_count, as_error *error) {
    if (is_kind(source, "input")) {
        const as_json *index = as_json_get(source, "index");
        if (index->type == AS_JSON_BIG_INTEGER || index->integer >= input_count) {
            return as_json_fail(error, AS_INDEX_OUT_OF_RANGE, index,
                                "the index must be below %d, the number of this call's inputs", input_count);
        }
    } else if (is_kind(source, "list")) {
        const as_json *items = as_json_get(source, "items");
        for (int32_t i = 0; i < items->count; i++) {
            AS_TRY(check_inputs(&items->items[i], input_count, error));
        }
    }
    return AS_OK;
}

static void resolve_source(const as_json *source, const as_json *inputs, as_json_writer *writer) {
    if (is_kind(source, "input")) {
        as_json_put_value(writer, source->key, &inputs->items[as_json_get(source, "index")->integer]);
    } else if (is_kind(source, "constant")) {
        as_json_put_value(writer, source->key, as_json_get(source, "value"));
    } else if (is_kind(source, "none")) {
        as_json_put_null(writer, source->key);
    } else {
        const as_json *items = as_json_get(source, "items");
        as_json_open_array(writer, source->key, AS_JSON_INLINE);
        for (int32_t i = 0; i < items->count; i++) {
            resolve_source(&items->items[i], inputs, writer);
        }
        as_json_close(writer);
    }
}

as_status as_updates_check_inputs(const as_json *plan, int32_t input_count, as_error *error) {
    int32_t count;
    AS_TRY(count_entries(plan, &count, error));
    for (int32_t i = 0; i < count; i++) {
        const as_json *updates = as_json_get(&plan->items[i], "updates");
        for (int32_t k = 0; k < updates->count; k++) {
            AS_TRY(check_inputs(&updates->items[k], input_count, error));
        }
    }
    return AS_OK;
}

as_status as_updates_resolve(const as_json *plan, const as_json *inputs, as_json_writer *writer,
                             const char *key, as_error *error) {
    AS_TRY(as_updates_check_inputs(plan, inputs->count, error));
    int32_t count = plan ? plan->count : 0;
    as_json_open_array(writer, key, AS_JSON_LINES);
    for (int32_t i = 0; i < count; i++) {
        const as_json *updates = as_json_get(&plan->items[i], "updates");
        as_json_open_object(writer, NULL, AS_JSON_INLINE);
        for (int32_t k = 0; k < updates->count; k++) {
            resolve_source(&updates->items[k], inputs, writer);
        }
        as_json_close(writer);
    }
    as_json_close(writer);
    return as_json_finish(writer, "the resolved values", error);
}
