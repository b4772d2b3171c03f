#include "native/onnxruntime/plans.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "core/base/hash.h"

/* False if there is to be no cache. The default is the one of anyshape.compile. */
static bool find_folder(const char *option, char folder[PATH_MAX]) {
    const char *chosen = secure_getenv("ANYSHAPE_CACHE");
    const char *caches = secure_getenv("XDG_CACHE_HOME");
    const char *home = secure_getenv("HOME");
    const char *root = option ? option : chosen ? chosen : caches && *caches ? caches : home ? home : "";
    const char *below = option           ? ""
                        : chosen         ? "/plans"
                        : root == caches ? "/anyshape/plans"
                                         : "/.cache/anyshape/plans";
    return *root && snprintf(folder, PATH_MAX, "%s%s", root, below) < PATH_MAX;
}

static bool find_path(const as_provider_context *context, uint64_t key, char path[PATH_MAX]) {
    char folder[PATH_MAX];
    key = as_hash_string(as_hash_word(key, context->options.precision), as_device_name(context->device));
    return find_folder(context->options.cache, folder) &&
           snprintf(path, PATH_MAX, "%s/onnxruntime-%016" PRIx64 ".plan.json", folder, key) < PATH_MAX;
}

/* They are private, as the library keeps machine code beside the plans. Saving reports a failure. */
static void create_folders_of(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
}

static bool accepts_doubled(const as_network *network, const int64_t *axes, uint32_t axis_bits) {
    int64_t doubled[AS_MOST_AXES] = {0};
    for (int32_t i = 0; i < as_network_axis_count(network); i++) {
        doubled[i] = axis_bits >> i & 1 ? 2 * axes[i] : axes[i];
    }
    return as_network_ports(network, doubled, NULL, NULL, NULL) == AS_OK;
}

/* A bit for each of the most lengths above 1 that can double together. Channels cannot, though they may be
 * axes. */
static uint32_t find_varying_axes(const as_network *network, const int64_t *axes) {
    uint32_t lengths = 0;
    for (int32_t i = 0; i < as_network_axis_count(network); i++) {
        lengths |= (uint32_t)(axes[i] > 1 && !as_network_axis_element(network, i, NULL, NULL)) << i;
    }
    uint32_t best = 0;
    for (uint32_t some = lengths; some != 0; some = (some - 1) & lengths) {
        if (__builtin_popcount(some) > __builtin_popcount(best) && accepts_doubled(network, axes, some)) {
            best = some;
        }
    }
    return best;
}

/* Those of the options that the network has. With `axes`, each other axis gets one around its size. */
static int32_t list_ranges(const as_provider_options *options, const as_network *network, const int64_t *axes,
                           as_range ranges[AS_MOST_AXES]) {
    uint32_t varying = axes ? find_varying_axes(network, axes) : 0;
    int32_t count = 0;
    const char *name;
    for (int32_t i = 0; (name = as_network_axis_name(network, i)); i++) {
        const as_range *given = as_find_range(options, name);
        if (given) {
            ranges[count++] = *given;
        } else if (axes && varying >> i & 1) {
            ranges[count++] = (as_range){name, axes[i] - axes[i] / 2, 2 * axes[i]};
        } else if (axes) {
            ranges[count++] = (as_range){name, axes[i], axes[i]};
        }
    }
    for (int32_t i = 0; (name = as_network_data_axis_name(network, i)); i++) {
        const as_range *given = as_find_range(options, name);
        if (given) {
            ranges[count++] = *given;
        }
    }
    return count;
}

static bool has_all_ranges(const as_provider_options *options, const as_network *network) {
    for (int32_t i = 0; i < as_network_axis_count(network); i++) {
        if (!as_find_range(options, as_network_axis_name(network, i))) {
            return false;
        }
    }
    return true;
}

/* The plan at `path`, with the options' ranges too. NULL if there is none, or it is not the network's. */
static as_plan *load_plan(const as_provider_context *context, const as_network *network, const char *path) {
    as_plan *plan;
    as_error error;
    as_range ranges[AS_MOST_AXES];
    as_status status = as_plan_load(path, &plan, &error);
    if (status == AS_OK) {
        int32_t count = list_ranges(&context->options, network, NULL, ranges);
        status = as_plan_widen(plan, network, ranges, count, NULL, 0, &error);
    }
    if (status == AS_OK) {
        as_ort_log(&context->ort, ORT_LOGGING_LEVEL_INFO, "takes the plan %s", path);
        return plan;
    }
    if (status != AS_IO_ERROR) {
        as_ort_log(&context->ort, ORT_LOGGING_LEVEL_WARNING, "passes over the plan %s: %s", path,
                   error.message);
    }
    as_plan_destroy(plan);
    return NULL;
}

/* `path` is "" if there is no cache. */
static as_status tune(const as_provider_context *context, const as_plan_request *request, char *path,
                      as_plan **plan, as_error *error) {
    if (!*plan) {
        as_range ranges[AS_MOST_AXES];
        int32_t count = list_ranges(&context->options, request->network, request->axes, ranges);
        AS_TRY(as_plan_create(request->network, ranges, count, NULL, 0, plan, error));
    }
    as_tune_options options = AS_TUNE_OPTIONS_INIT;
    uint32_t share_ms = (uint32_t)(context->options.budget_ms * request->budget_share);
    options.budget_ms = share_ms == 0 && context->options.budget_ms > 0 ? 1 : share_ms;
    if (*path) {
        create_folders_of(path);
        options.checkpoint_path = as_plan_save(*plan, path, error) == AS_OK ? path : NULL;
    }
    if (*path && !options.checkpoint_path) {
        as_ort_log(&context->ort, ORT_LOGGING_LEVEL_WARNING, "cannot keep what it tunes: %s", error->message);
    }
    return as_tune(*plan, request->network, context->device, &options, error);
}

bool as_find_plan(const as_provider_context *context, const as_plan_request *request, as_plan **out) {
    const as_provider_options *options = &context->options;
    char path[PATH_MAX];
    if (!find_path(context, request->key, path)) {
        *path = '\0';
    }
    *out = *path ? load_plan(context, request->network, path) : NULL;
    if (options->range_count == 0 && options->budget_ms == 0) {
        return true;
    }
    if (!*out && !request->axes && !has_all_ranges(options, request->network)) {
        return false;
    }
    as_error error;
    if (tune(context, request, path, out, &error) != AS_OK) {
        as_ort_log(&context->ort, ORT_LOGGING_LEVEL_WARNING, "could not tune a partition: %s", error.message);
    }
    return true;
}
