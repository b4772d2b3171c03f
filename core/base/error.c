#include "core/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *as_status_name(as_status status) {
    static const char *const names[] = {
        [AS_OK] = "ok",
        [AS_INVALID_ARGUMENT] = "invalid_argument",
        [AS_OUT_OF_MEMORY] = "out_of_memory",
        [AS_LIMIT_EXCEEDED] = "limit_exceeded",
        [AS_UNSUPPORTED] = "unsupported",
        [AS_IO_ERROR] = "io_error",
        [AS_UNAVAILABLE] = "unavailable",
        [AS_DEVICE_ERROR] = "device_error",
        [AS_COMPILE_ERROR] = "compile_error",
        [AS_CANCELLED] = "cancelled",
        [AS_WRONG_RESULT] = "wrong_result",
        [AS_INVALID_SIZE] = "invalid_size",
        [AS_INVALID_JSON] = "invalid_json",
        [AS_INVALID_MODEL] = "invalid_model",
        [AS_INVALID_TRACE] = "invalid_trace",
        [AS_INVALID_ARRAY] = "invalid_array",
        [AS_WRONG_TYPE] = "wrong_type",
        [AS_UNSUPPORTED_PLAN] = "unsupported_plan",
        [AS_PLAN_MISMATCH] = "plan_mismatch",
        [AS_CONFLICT] = "conflict",
        [AS_SINGULAR] = "singular",
        [AS_MISSING_PLAN] = "missing_plan",
        [AS_LENGTH_MISMATCH] = "length_mismatch",
        [AS_INVALID_ENTRY] = "invalid_entry",
        [AS_OP_MISMATCH] = "op_mismatch",
        [AS_NO_UPDATES] = "no_updates",
        [AS_UNKNOWN_KEYS] = "unknown_keys",
        [AS_INVALID_SOURCE] = "invalid_source",
        [AS_INVALID_INDEX] = "invalid_index",
        [AS_INVALID_CONSTANT] = "invalid_constant",
        [AS_INVALID_ITEMS] = "invalid_items",
        [AS_UNKNOWN_KIND] = "unknown_kind",
        [AS_INDEX_OUT_OF_RANGE] = "index_out_of_range",
        [AS_UNSAFE_UPDATE] = "unsafe_update",
        [AS_DEVICE_LOST] = "device_lost",
    };
    return (size_t)status < AS_COUNT(names) ? names[status] : "unknown";
}

/* Drops the last UTF-8 character of a full buffer, as it may have been cut. */
static void trim_cut_character(char *text, size_t capacity) {
    size_t end = strlen(text);
    if (end + 1 < capacity || (unsigned char)text[end - 1] < 0x80) {
        return;
    }
    do {
        end--;
    } while (end > 0 && ((unsigned char)text[end] & 0xC0) == 0x80);
    text[end] = '\0';
}

void as_error_set(as_error *error, as_status status, const char *path, const char *format, ...) {
    if (!error) {
        return;
    }
    as_error fresh = {.status = status};
    snprintf(fresh.path, sizeof fresh.path, "%s", path ? path : "");
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    va_end(arguments);
    trim_cut_character(fresh.path, sizeof fresh.path);
    trim_cut_character(fresh.message, sizeof fresh.message);
    *error = fresh;
}

void as_error_keep_first(as_error *error, as_status status, const char *format, ...) {
    if (error->status != AS_OK) {
        return;
    }
    char text[sizeof error->message / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    as_error_set(error, status, "", "%s", text);
}
