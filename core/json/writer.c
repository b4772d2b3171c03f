#include "core/json/writer.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "core/json/decimal.h"
#include "core/json/utf8.h"

static void append(as_json_writer *writer, const char *text) {
    if (!as_json_is_full(writer)) {
        as_text_append(writer->text, text, strlen(text));
    }
}

as_status as_json_finish(const as_json_writer *writer, const char *what, as_error *error) {
    if (writer->text->failed) {
        return as_fail_memory(error);
    }
    if (as_json_is_full(writer)) {
        return as_fail(error, AS_LIMIT_EXCEEDED, "", "%s would pass %d MiB, the limit of a JSON text", what,
                       AS_JSON_MAX_BYTES >> 20);
    }
    return AS_OK;
}

/* Writes one character that is not plain ASCII, and gives its length. */
static size_t append_special(as_text *text, const unsigned char *at, size_t available_bytes) {
    static const char shortened[] = "\"\\\n\r\t";
    if (*at < 0x80) {
        const char *known = strchr(shortened, *at);
        if (known) {
            as_text_print(text, "\\%c", "\"\\nrt"[known - shortened]);
        } else {
            as_text_print(text, "\\u%04x", *at);
        }
        return 1;
    }
    size_t length = (size_t)as_utf8_length(at, available_bytes);
    if (length) {
        as_text_append(text, (const char *)at, length);
        return length;
    }
    if (at[0] == 0xC0 && at[1] == 0x80) {
        as_text_print(text, "\\u0000");
        return 2;
    }
    if (at[0] == 0xED && (at[1] & 0xE0) == 0xA0 && (at[2] & 0xC0) == 0x80) {
        as_text_print(text, "\\u%04x", 0xD000 | (at[1] & 0x3F) << 6 | (at[2] & 0x3F));
        return 3;
    }
    as_text_print(text, "\xEF\xBF\xBD");
    return 1;
}

static void append_string(as_json_writer *writer, const char *value) {
    if (as_json_is_full(writer)) {
        return;
    }
    const unsigned char *at = (const unsigned char *)value;
    const unsigned char *end = at + strlen(value);
    append(writer, "\"");
    while (at < end) {
        const unsigned char *run = at;
        while (*at >= ' ' && *at < 0x7F && *at != '"' && *at != '\\') {
            at++;
        }
        as_text_append(writer->text, (const char *)run, (size_t)(at - run));
        at += at < end ? append_special(writer->text, at, (size_t)(end - at)) : 0;
    }
    append(writer, "\"");
}

static void break_line(as_json_writer *writer, int32_t depth) {
    append(writer, "\n");
    for (int32_t i = 0; i < depth; i++) {
        append(writer, "  ");
    }
}

static void begin_item(as_json_writer *writer, const char *key) {
    bool lined = writer->depth == writer->lined_depth;
    if (writer->depth > 0 && writer->has_items) {
        append(writer, lined ? "," : ", ");
    }
    if (writer->depth > 0 && lined) {
        break_line(writer, writer->depth);
    }
    if (key) {
        append_string(writer, key);
        append(writer, ": ");
    }
    writer->has_items = true;
}

static void put_text(as_json_writer *writer, const char *key, const char *text) {
    begin_item(writer, key);
    append(writer, text);
}

static void open_container(as_json_writer *writer, const char *key, as_json_layout layout, bool keyed) {
    assert((size_t)writer->depth < sizeof writer->closers);
    put_text(writer, key, keyed ? "{" : "[");
    writer->lined_depth += layout == AS_JSON_LINES && writer->lined_depth == writer->depth;
    writer->closers[writer->depth++] = keyed ? '}' : ']';
    writer->has_items = false;
}

void as_json_open_object(as_json_writer *writer, const char *key, as_json_layout layout) {
    open_container(writer, key, layout, true);
}

void as_json_open_array(as_json_writer *writer, const char *key, as_json_layout layout) {
    open_container(writer, key, layout, false);
}

void as_json_close(as_json_writer *writer) {
    assert(writer->depth > 0);
    bool lined = writer->depth == writer->lined_depth;
    writer->depth--;
    writer->lined_depth -= lined;
    if (lined && writer->has_items) {
        break_line(writer, writer->depth);
    }
    append(writer, (char[]){writer->closers[writer->depth], '\0'});
    writer->has_items = true;
    if (writer->depth == 0) {
        append(writer, "\n");
    }
}

void as_json_put_null(as_json_writer *writer, const char *key) {
    put_text(writer, key, "null");
}

void as_json_put_boolean(as_json_writer *writer, const char *key, bool value) {
    put_text(writer, key, value ? "true" : "false");
}

void as_json_put_integer(as_json_writer *writer, const char *key, int64_t value) {
    put_text(writer, key, as_decimal_integer(value).text);
}

void as_json_put_number(as_json_writer *writer, const char *key, double value) {
    put_text(writer, key, isfinite(value) ? as_decimal_exact(value).text : "null");
}

void as_json_put_float(as_json_writer *writer, const char *key, float value) {
    put_text(writer, key, isfinite(value) ? as_decimal_float(value).text : "null");
}

void as_json_put_rounded(as_json_writer *writer, const char *key, double value, int decimals) {
    put_text(writer, key, isfinite(value) ? as_decimal_rounded(value, decimals).text : "null");
}

void as_json_put_string(as_json_writer *writer, const char *key, const char *value) {
    if (!value) {
        as_json_put_null(writer, key);
        return;
    }
    begin_item(writer, key);
    append_string(writer, value);
}

void as_json_put_integers(as_json_writer *writer, const char *key, const int64_t *values, int32_t count) {
    as_json_open_array(writer, key, AS_JSON_INLINE);
    for (int32_t i = 0; i < count; i++) {
        as_json_put_integer(writer, NULL, values[i]);
    }
    as_json_close(writer);
}

void as_json_put_strings(as_json_writer *writer, const char *key, const char *const *values, int32_t count) {
    as_json_open_array(writer, key, AS_JSON_INLINE);
    for (int32_t i = 0; i < count; i++) {
        as_json_put_string(writer, NULL, values[i]);
    }
    as_json_close(writer);
}

static void put_real(as_json_writer *writer, const char *key, double value) {
    as_decimal decimal = as_decimal_exact(value);
    put_text(writer, key, decimal.text);
    if (!strpbrk(decimal.text, ".e")) {
        append(writer, ".0");
    }
}

void as_json_put_value(as_json_writer *writer, const char *key, const as_json *value) {
    switch (value ? value->type : AS_JSON_NULL) {
    case AS_JSON_NULL:
        as_json_put_null(writer, key);
        break;
    case AS_JSON_BOOLEAN:
        as_json_put_boolean(writer, key, value->boolean);
        break;
    case AS_JSON_INTEGER:
        as_json_put_integer(writer, key, value->integer);
        break;
    case AS_JSON_BIG_INTEGER:
        put_text(writer, key, value->string);
        break;
    case AS_JSON_REAL:
        put_real(writer, key, value->real);
        break;
    case AS_JSON_STRING:
        as_json_put_string(writer, key, value->string);
        break;
    case AS_JSON_ARRAY:
    case AS_JSON_OBJECT:
        open_container(writer, key, AS_JSON_INLINE, value->type == AS_JSON_OBJECT);
        for (int32_t i = 0; i < value->count && !as_json_is_full(writer); i++) {
            as_json_put_value(writer, value->items[i].key, &value->items[i]);
        }
        as_json_close(writer);
        break;
    }
}

void as_json_put_error(as_json_writer *writer, const char *key, const as_error *error) {
    as_json_open_object(writer, key, AS_JSON_INLINE);
    as_json_put_string(writer, "code", as_status_name(error->status));
    as_json_put_string(writer, "path", error->path);
    as_json_put_string(writer, "message", error->message);
    if (error->line) {
        as_json_put_integer(writer, "line", error->line);
    }
    if (error->column) {
        as_json_put_integer(writer, "column", error->column);
    }
    as_json_close(writer);
}
