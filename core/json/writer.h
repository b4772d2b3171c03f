/*
 * Writes JSON to an as_text: the same bytes on every platform and in every locale.
 * `key` names the member inside an object, and is NULL elsewhere. Call as_json_finish once at the end.
 */
#ifndef AS_JSON_WRITER_H
#define AS_JSON_WRITER_H

#include "core/base/text.h"
#include "core/json/json.h"

typedef enum as_json_layout {
    AS_JSON_INLINE, /* on one line, with all that it holds */
    AS_JSON_LINES   /* an item a line */
} as_json_layout;

/* Zeroed, with `text` set, it is ready. A line break follows the outermost array or object. */
typedef struct as_json_writer {
    as_text *text;
    int32_t depth;
    int32_t lined_depth; /* this many of the open containers are AS_JSON_LINES */
    bool has_items;      /* the innermost one */
    char closers[2 * AS_JSON_MAX_DEPTH];
} as_json_writer;

/*
 * A short file can name one long thing many times, and so ask for an answer of any length. So once the text
 * is longer than the reader would take, the writer drops what it is given.
 */
static inline bool as_json_is_full(const as_json_writer *writer) {
    return writer->text->failed || writer->text->bytes > AS_JSON_MAX_BYTES;
}

/* Fails if memory ran out or the text is too long. `what` is for the message: "the plan". */
as_status as_json_finish(const as_json_writer *writer, const char *what, as_error *error);

void as_json_open_object(as_json_writer *writer, const char *key, as_json_layout layout);
void as_json_open_array(as_json_writer *writer, const char *key, as_json_layout layout);
void as_json_close(as_json_writer *writer);

void as_json_put_null(as_json_writer *writer, const char *key);
void as_json_put_boolean(as_json_writer *writer, const char *key, bool value);
void as_json_put_integer(as_json_writer *writer, const char *key, int64_t value);
/* Each reads back as the same value of its type. Null if it is not finite. */
void as_json_put_number(as_json_writer *writer, const char *key, double value);
void as_json_put_float(as_json_writer *writer, const char *key, float value);
/* Rounded to `decimals`, from 0 to 9, without trailing zeros. */
void as_json_put_rounded(as_json_writer *writer, const char *key, double value, int decimals);
/* Null for NULL. Bytes that are not UTF-8 become U+FFFD. */
void as_json_put_string(as_json_writer *writer, const char *key, const char *value);
void as_json_put_integers(as_json_writer *writer, const char *key, const int64_t *values, int32_t count);
void as_json_put_strings(as_json_writer *writer, const char *key, const char *const *values, int32_t count);
/* A tree that was read. Integers stay integers, and reals stay reals. */
void as_json_put_value(as_json_writer *writer, const char *key, const as_json *value);
/* {"code", "path", "message"}, and "line" and "column" where they are known. */
void as_json_put_error(as_json_writer *writer, const char *key, const as_error *error);

#endif
