#include "native/onnxruntime/options.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>

#include "core/base/dtype.h"

/* ONNX Runtime keeps a provider's options among the session's, with this in lower case before each key. */
static const char prefix[] = "ep." AS_PROVIDER_NAME ".";

/* Takes digits, and moves the text past them. */
static bool take_number(const char **text, int64_t *out) {
    if (!isdigit((unsigned char)**text)) {
        return false;
    }
    char *end;
    errno = 0;
    *out = strtoll(*text, &end, 10);
    *text = end;
    return errno == 0;
}

static as_status parse_count(const char *key, const char *value, uint32_t *out, as_error *error) {
    const char *rest = value;
    int64_t number;
    if (!take_number(&rest, &number) || *rest || number > UINT32_MAX) {
        return as_fail(error, AS_INVALID_ARGUMENT, key,
                       "%s is \"%s\"; it must be a whole number from 0 to %u", key, value, UINT32_MAX);
    }
    *out = (uint32_t)number;
    return AS_OK;
}

static as_status parse_precision(const char *value, as_precision *out, as_error *error) {
    if (as_precision_parse(value, out)) {
        return AS_OK;
    }
    return as_fail(error, AS_INVALID_ARGUMENT, "precision",
                   "precision is \"%s\"; it must be f32, tf32, f16 or bf16", value);
}

/* Cuts the text after the axis's name. */
static as_status parse_range(char *text, as_range *out, as_error *error) {
    char *sign = strchr(text, '=');
    const char *rest = sign ? sign + 1 : "";
    bool is_read = sign && sign != text && take_number(&rest, &out->low);
    out->high = out->low;
    if (is_read && *rest == ':') {
        rest++;
        is_read = take_number(&rest, &out->high);
    }
    if (!is_read || *rest || out->low > out->high) {
        return as_fail(
            error, AS_INVALID_ARGUMENT, "ranges",
            "ranges holds \"%s\"; each must be as height=200:1333, with the lower end first, or batch=8",
            text);
    }
    *sign = '\0';
    out->axis = text;
    return AS_OK;
}

const as_range *as_find_range(const as_provider_options *options, const char *axis) {
    for (int32_t i = 0; i < options->range_count; i++) {
        if (strcmp(options->ranges[i].axis, axis) == 0) {
            return &options->ranges[i];
        }
    }
    return NULL;
}

static as_status parse_ranges(char *value, as_arena *arena, as_provider_options *out, as_error *error) {
    char *rest;
    for (char *text = strtok_r(value, ", ", &rest); text; text = strtok_r(NULL, ", ", &rest)) {
        as_range range = {0};
        AS_TRY(parse_range(text, &range, error));
        if (as_find_range(out, range.axis)) {
            return as_fail(error, AS_INVALID_ARGUMENT, "ranges", "the axis \"%s\" has two ranges",
                           range.axis);
        }
        as_range *added = AS_APPEND(arena, out->ranges, out->range_count);
        if (!added) {
            return as_fail_memory(error);
        }
        *added = range;
    }
    return AS_OK;
}

static as_status set_option(const char *key, const char *given, as_arena *arena, as_provider_options *out,
                            as_error *error) {
    char *value = as_arena_string(arena, given, strlen(given));
    if (!value) {
        return as_fail_memory(error);
    }
    if (strcmp(key, "precision") == 0) {
        return parse_precision(value, &out->precision, error);
    }
    if (strcmp(key, "ranges") == 0) {
        return parse_ranges(value, arena, out, error);
    }
    uint32_t *count = strcmp(key, "threads") == 0     ? &out->threads
                      : strcmp(key, "budget_ms") == 0 ? &out->budget_ms
                                                      : NULL;
    if (count) {
        return parse_count(key, value, count, error);
    }
    const char **text = strcmp(key, "device") == 0            ? &out->device
                        : strcmp(key, "cache") == 0           ? &out->cache
                        : strcmp(key, "package_folders") == 0 ? &out->package_folders
                                                              : NULL;
    if (!text) {
        return as_fail(
            error, AS_INVALID_ARGUMENT, key,
            "\"%s\" is no option; they are device, precision, threads, ranges, budget_ms, cache and "
            "package_folders",
            key);
    }
    *text = value;
    return AS_OK;
}

as_status as_read_provider_options(const as_ort *ort, const OrtSessionOptions *session, as_arena *arena,
                                   as_provider_options *out, as_error *error) {
    *out = (as_provider_options){.device = "auto"};
    OrtKeyValuePairs *entries;
    AS_ORT_TRY(ort, GetSessionOptionsConfigEntries(session, &entries));
    const char *const *keys;
    const char *const *values;
    size_t count;
    ort->api->GetKeyValuePairs(entries, &keys, &values, &count);
    as_status status = AS_OK;
    for (size_t i = 0; i < count && status == AS_OK; i++) {
        if (strncasecmp(keys[i], prefix, sizeof prefix - 1) == 0) {
            status = set_option(keys[i] + sizeof prefix - 1, values[i], arena, out, error);
        }
    }
    ort->api->ReleaseKeyValuePairs(entries);
    return status;
}
