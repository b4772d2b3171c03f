/* Using a tree that was read: typed access, faults with their place, and copies. */
#include "core/json/json.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/json/decimal.h"

static const char *const type_names[] = {
    [AS_JSON_NULL] = "null",          [AS_JSON_BOOLEAN] = "a boolean",
    [AS_JSON_INTEGER] = "an integer", [AS_JSON_BIG_INTEGER] = "an integer past 64 bits",
    [AS_JSON_REAL] = "a real number", [AS_JSON_STRING] = "a string",
    [AS_JSON_ARRAY] = "a list",       [AS_JSON_OBJECT] = "an object",
};

const as_json *as_json_get(const as_json *object, const char *key) {
    if (!as_json_is(object, AS_JSON_OBJECT)) {
        return NULL;
    }
    for (int32_t i = 0; i < object->count; i++) {
        const as_json *member = &object->items[i];
        if (member->key[0] == key[0] && strcmp(member->key, key) == 0) {
            return member;
        }
    }
    return NULL;
}

const char *as_json_describe(const as_json *value) {
    return value ? type_names[value->type] : "nothing";
}

/*
 * A JSON Pointer. It has more room than as_error's path, so that as_error_set does the cutting, at a
 * character's boundary.
 */
typedef struct pointer {
    char text[300];
    size_t bytes;
} pointer;

static void append_step(pointer *path, const char *step) {
    if (path->bytes + 3 < sizeof path->text) {
        path->text[path->bytes++] = '/';
    }
    for (; *step && path->bytes + 3 < sizeof path->text; step++) {
        if (*step == '~' || *step == '/') {
            path->text[path->bytes++] = '~';
            path->text[path->bytes++] = *step == '~' ? '0' : '1';
        } else {
            path->text[path->bytes++] = *step;
        }
    }
}

static void append_path(pointer *path, const as_json *value) {
    if (value->parent) {
        append_path(path, value->parent);
    }
    if (value->key) {
        append_step(path, value->key);
    } else if (value->parent) {
        char index[16];
        snprintf(index, sizeof index, "%d", (int)(value - value->parent->items));
        append_step(path, index);
    }
}

void as_json_error_set(as_error *error, as_status status, const as_json *at, const char *key,
                       const char *format, ...) {
    if (!error) {
        return;
    }
    char message[sizeof error->message + 8];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    pointer path = {0};
    if (at) {
        append_path(&path, at);
    }
    if (key) {
        append_step(&path, key);
    }
    as_error_set(error, status, path.text, "%s", message);
    const as_json *member = key ? as_json_get(at, key) : NULL;
    const as_json *place = member ? member : at;
    error->line = place ? place->line : 0;
    error->column = place ? place->column : 0;
}

/* What to call a value in a message. */
typedef struct subject {
    char text[96];
} subject;

static subject subject_of(const as_json *value) {
    subject name = {"the value"};
    if (value && value->key) {
        snprintf(name.text, sizeof name.text, "\"%.64s\"", value->key);
    } else if (value && value->parent && value->parent->key) {
        snprintf(name.text, sizeof name.text, "item %d of \"%.64s\"", (int)(value - value->parent->items),
                 value->parent->key);
    } else if (value && value->parent) {
        snprintf(name.text, sizeof name.text, "item %d", (int)(value - value->parent->items));
    }
    return name;
}

static void report_type(const as_json *at, const char *key, const char *wanted, as_error *error) {
    const as_json *value = key ? as_json_get(at, key) : at;
    if (key && !as_json_is(at, AS_JSON_OBJECT)) {
        as_json_error_set(error, AS_WRONG_TYPE, at, NULL, "%s is %s; it must be an object with \"%s\"",
                          subject_of(at).text, as_json_describe(at), key);
    } else if (key && !value) {
        as_json_error_set(error, AS_WRONG_TYPE, at, key, "\"%s\" is missing; it must be %s", key, wanted);
    } else {
        as_json_error_set(error, AS_WRONG_TYPE, value, NULL, "%s is %s; it must be %s",
                          subject_of(value).text, as_json_describe(value), wanted);
    }
}

as_status as_json_need(const as_json *at, const char *key, as_json_type type, const as_json **out,
                       as_error *error) {
    *out = key ? as_json_get(at, key) : at;
    if (!as_json_is(*out, type)) {
        report_type(at, key, type_names[type], error);
        return AS_WRONG_TYPE;
    }
    return AS_OK;
}

as_status as_json_need_boolean(const as_json *at, const char *key, bool *out, as_error *error) {
    const as_json *value;
    AS_TRY(as_json_need(at, key, AS_JSON_BOOLEAN, &value, error));
    *out = value->boolean;
    return AS_OK;
}

as_status as_json_need_string(const as_json *at, const char *key, const char **out, as_error *error) {
    const as_json *value;
    AS_TRY(as_json_need(at, key, AS_JSON_STRING, &value, error));
    *out = value->string;
    return AS_OK;
}

as_status as_json_need_integer(const as_json *at, const char *key, int64_t low, int64_t high, int64_t *out,
                               as_error *error) {
    const as_json *value = key ? as_json_get(at, key) : at;
    if (as_json_is(value, AS_JSON_BIG_INTEGER)) {
        return as_json_fail(error, AS_UNSUPPORTED_PLAN, value, "%s is past signed 64 bits",
                            subject_of(value).text);
    }
    if (!as_json_is(value, AS_JSON_INTEGER)) {
        report_type(at, key, type_names[AS_JSON_INTEGER], error);
        return AS_WRONG_TYPE;
    }
    if (value->integer < low || value->integer > high) {
        return as_json_fail(error, AS_UNSUPPORTED_PLAN, value,
                            "%s is %" PRId64 "; it must be from %" PRId64 " to %" PRId64,
                            subject_of(value).text, value->integer, low, high);
    }
    *out = value->integer;
    return AS_OK;
}

as_status as_json_need_int32(const as_json *at, const char *key, int32_t low, int32_t high, int32_t *out,
                             as_error *error) {
    int64_t value;
    AS_TRY(as_json_need_integer(at, key, low, high, &value, error));
    *out = (int32_t)value;
    return AS_OK;
}

as_status as_json_need_number(const as_json *at, const char *key, double low, double high, double *out,
                              as_error *error) {
    const as_json *value = key ? as_json_get(at, key) : at;
    if (as_json_is(value, AS_JSON_REAL)) {
        *out = value->real;
    } else if (as_json_is(value, AS_JSON_INTEGER)) {
        *out = (double)value->integer;
    } else if (as_json_is(value, AS_JSON_BIG_INTEGER)) {
        *out = strtod(value->string, NULL);
    } else {
        report_type(at, key, "a number", error);
        return AS_WRONG_TYPE;
    }
    if (*out < low || *out > high) {
        return as_json_fail(error, AS_UNSUPPORTED_PLAN, value, "%s is %s; it must be from %s to %s",
                            subject_of(value).text, as_decimal_exact(*out).text, as_decimal_exact(low).text,
                            as_decimal_exact(high).text);
    }
    return AS_OK;
}

as_status as_json_need_count(const as_json *value, int32_t max_count, as_error *error) {
    if (value->count > max_count) {
        return as_json_fail(error, AS_LIMIT_EXCEEDED, value, "%s has %d items; the limit is %d",
                            subject_of(value).text, value->count, max_count);
    }
    return AS_OK;
}

as_status as_json_need_array(const as_json *at, const char *key, int32_t max_count, const as_json **out,
                             as_error *error) {
    AS_TRY(as_json_need(at, key, AS_JSON_ARRAY, out, error));
    return as_json_need_count(*out, max_count, error);
}

static bool is_long(const char *text) {
    return text && strlen(text) > AS_JSON_MAX_NAME_BYTES;
}

as_status as_json_need_short_strings(const as_json *value, as_error *error) {
    if (is_long(value->key) || (value->type == AS_JSON_STRING && is_long(value->string))) {
        return as_json_fail(error, AS_LIMIT_EXCEEDED, value,
                            "a key or a string may have at most %d bytes here", AS_JSON_MAX_NAME_BYTES);
    }
    for (int32_t i = 0; i < value->count; i++) {
        const as_json *item = &value->items[i];
        /* Skips numbers in lists without a call, since they are most of a plan. */
        if (item->key || item->type >= AS_JSON_STRING) {
            AS_TRY(as_json_need_short_strings(item, error));
        }
    }
    return AS_OK;
}

static bool copy_value(as_arena *arena, const as_json *from, const as_json *parent, as_json *to) {
    *to = *from;
    to->parent = parent;
    if (!as_arena_keep_string(arena, &to->key)) {
        return false;
    }
    if (to->type == AS_JSON_STRING || to->type == AS_JSON_BIG_INTEGER) {
        return as_arena_keep_string(arena, &to->string);
    }
    if (to->type != AS_JSON_ARRAY && to->type != AS_JSON_OBJECT) {
        return true;
    }
    to->items = AS_NEW(arena, as_json, (size_t)to->count);
    bool copied = to->items != NULL;
    for (int32_t i = 0; copied && i < to->count; i++) {
        copied = copy_value(arena, &from->items[i], to, &to->items[i]);
    }
    return copied;
}

const as_json *as_json_copy(as_arena *arena, const as_json *value) {
    as_json *copy = AS_NEW(arena, as_json, 1);
    return copy && copy_value(arena, value, NULL, copy) ? copy : NULL;
}
