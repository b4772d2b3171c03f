/*
 * Reads JSON (RFC 8259) into a tree whose every value knows its place, for error messages.
 *
 * A byte-order mark is skipped. Of members with one key, the last value counts, in the first one's position.
 * Strings are terminated UTF-8, in which \u0000 is the bytes C0 80 and a lone surrogate has its own three
 * bytes: so they work with <string.h>, and the writer gives back what was read.
 */
#ifndef AS_JSON_JSON_H
#define AS_JSON_JSON_H

#include "core/base/arena.h"
#include "core/base/error.h"

enum {
    AS_JSON_MAX_BYTES = 1 << 28,
    AS_JSON_MAX_VALUES = 1 << 25,
    AS_JSON_MAX_DEPTH = 256,
    AS_JSON_MAX_INTEGER_DIGITS = 4096, /* as turning one into a JavaScript bigint is not linear */
    AS_JSON_MAX_NAME_BYTES = 1 << 14   /* see as_json_need_short_strings */
};

typedef enum as_json_type {
    AS_JSON_NULL,
    AS_JSON_BOOLEAN,
    AS_JSON_INTEGER,     /* written without fraction or exponent, and within signed 64 bits */
    AS_JSON_BIG_INTEGER, /* written so, but past them; `string` has its sign and digits */
    AS_JSON_REAL,
    AS_JSON_STRING,
    AS_JSON_ARRAY,
    AS_JSON_OBJECT
} as_json_type;

typedef struct as_json {
    as_json_type type : 8;
    bool is_repeated;      /* an earlier member had the same key */
    int32_t count;         /* of `items` */
    uint32_t line, column; /* of the first character, from 1 */
    const char *key;       /* NULL unless it is a member of an object */
    const struct as_json *parent;
    union {
        bool boolean;
        int64_t integer;
        double real;
        const char *string;
        struct as_json *items; /* of an array or an object */
    };
} as_json;

/* AS_LIMIT_EXCEEDED if as_json_parse would refuse the text for its bytes or its values. */
as_status as_json_check_size(const char *text, size_t bytes, as_error *error);

/* The tree lives in `arena`, and does not point into `text`. */
as_status as_json_parse(as_arena *arena, const char *text, size_t bytes, const as_json **out,
                        as_error *error);

/* NULL if `object` is NULL, is no object, or has no such member. */
const as_json *as_json_get(const as_json *object, const char *key);

static inline bool as_json_is(const as_json *value, as_json_type type) {
    return value && value->type == type;
}

static inline bool as_json_is_absent(const as_json *value) {
    return !value || value->type == AS_JSON_NULL;
}

/* "a string", "an integer", ...; "nothing" for NULL. */
const char *as_json_describe(const as_json *value);

/* Like as_error_set, with the line, column and JSON Pointer of `at`, or of its member `key` if not NULL. */
void as_json_error_set(as_error *error, as_status status, const as_json *at, const char *key,
                       const char *format, ...) AS_PRINTF(5, 6);
#define as_json_fail(error, status, at, ...)                                                                 \
    (as_json_error_set(error, status, at, NULL, __VA_ARGS__), (status))

/*
 * Typed access to the member `key` of `at`, or to `at` itself if `key` is NULL. What is missing or of another
 * type is AS_WRONG_TYPE; a number out of range is AS_UNSUPPORTED_PLAN.
 */
as_status as_json_need(const as_json *at, const char *key, as_json_type type, const as_json **out,
                       as_error *error);
as_status as_json_need_boolean(const as_json *at, const char *key, bool *out, as_error *error);
as_status as_json_need_string(const as_json *at, const char *key, const char **out, as_error *error);
as_status as_json_need_integer(const as_json *at, const char *key, int64_t low, int64_t high, int64_t *out,
                               as_error *error);
as_status as_json_need_int32(const as_json *at, const char *key, int32_t low, int32_t high, int32_t *out,
                             as_error *error);
as_status as_json_need_number(const as_json *at, const char *key, double low, double high, double *out,
                              as_error *error);
/* Both give AS_LIMIT_EXCEEDED past `max_count` items. The first also counts the members of an object. */
as_status as_json_need_count(const as_json *value, int32_t max_count, as_error *error);
as_status as_json_need_array(const as_json *at, const char *key, int32_t max_count, const as_json **out,
                             as_error *error);

/*
 * AS_LIMIT_EXCEEDED if a key or a string in the tree passes AS_JSON_MAX_NAME_BYTES. It is for documents whose
 * names are compared and printed many times each.
 */
as_status as_json_need_short_strings(const as_json *value, as_error *error);

/* A deep copy that keeps its lines and columns. Its paths start at its own key. NULL if memory runs out. */
const as_json *as_json_copy(as_arena *arena, const as_json *value);

#endif
